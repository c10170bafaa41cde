"""A cable to the emulator, in this process, that can be made to misbehave."""

import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from so101_description import Array, So101Error
from so101_driver.calibration import Calibration
from so101_driver.sim.arm import SimulatedArm
from so101_driver.sim.emulator import Emulator
from so101_driver.sim.figures import load_figures

_SETTLING = 0.3  # s, in which the arm takes up its own weight


@dataclass
class Noise:
    """Chances are for each reply, or for each request."""

    dropped: float = 0.0
    corrupted: float = 0.0
    delayed: float = 0.0
    delay: float = 0.012  # s; later replies queue behind a delayed one
    requests_lost: float = 0.0
    latency: float = 0.0  # s, for every reply


class SimulatedCable:
    """A `Wire`. Unless `real_time`, its clock is the arm's own, and runs as fast as the machine allows."""

    name = "the simulated arm"
    simulated = True

    def __init__(self, emulator: Emulator, real_time: bool = False, noise: Noise | None = None) -> None:
        self.emulator, self.real_time, self.noise = emulator, real_time, noise or Noise()
        self.plugged = True
        self._is_open = False
        self._in_transit: deque[tuple[float, bytes]] = deque()  # arrival time and bytes
        self._epoch = time.monotonic() - emulator.arm.time

    def open(self) -> None:
        if not self.plugged:
            raise So101Error(f"{self.name} is unplugged")
        self._is_open = True
        self._in_transit.clear()

    def close(self) -> None:
        self._is_open = False

    def now(self) -> float:
        return time.monotonic() if self.real_time else self.emulator.arm.time

    def sleep(self, seconds: float) -> None:
        if self.real_time:
            time.sleep(seconds)
        else:
            self.emulator.advance(max(seconds, 1e-8))

    def send(self, data: bytes) -> None:
        self._require_link()
        if self.real_time:
            self.emulator.advance(self.now() - self._epoch - self.emulator.arm.time)
        noise = self.noise
        if self._happens(noise.requests_lost):
            return
        for reply in self.emulator.answer(data):
            if self._happens(noise.corrupted):
                damaged = bytearray(reply)
                damaged[self.emulator.random.integers(len(reply))] ^= int(self.emulator.random.integers(1, 256))
                reply = bytes(damaged)
            if not self._happens(noise.dropped):
                self._in_transit.append(
                    (self.now() + noise.latency + noise.delay * self._happens(noise.delayed), reply)
                )

    def receive(self, timeout: float) -> bytes:
        self._require_link()
        wait = min(timeout, self._in_transit[0][0] - self.now()) if self._in_transit else timeout
        if wait > 0:
            self.sleep(wait)
        arrived, now = b"", self.now()
        while self._in_transit and self._in_transit[0][0] <= now:
            arrived += self._in_transit.popleft()[1]
        return arrived

    def _require_link(self) -> None:
        # As with USB, plugging in again does not revive an open port.
        self._is_open &= self.plugged
        if not self._is_open:
            raise OSError(f"{self.name} is unplugged")

    def _happens(self, chance: float) -> bool:
        return chance > 0 and self.emulator.random.random() < chance


def simulated_cable(
    profile: str | Path | None = None,
    q: Array | None = None,
    real_time: bool = False,
    calibration: Calibration | None = None,
    table: float | None = 0.0,
    seed: int = 0,
) -> SimulatedCable:
    """What `Driver` takes in place of a port: a shipped arm or a profile's twin, holding the pose `q`."""
    emulator = Emulator(SimulatedArm(load_figures(profile), q, seed=seed, table=table), calibration, seed=seed)
    emulator.advance(_SETTLING)
    return SimulatedCable(emulator, real_time)
