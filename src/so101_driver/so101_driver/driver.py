"""The driver: one arm, real or simulated, behind the guard."""

import logging
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np

from so101_description import APPROACH_SPEED, GRIPPER, JOINTS, ArmInfo, Array, ServoSettings, So101Error
from so101_driver.calibration import Calibration
from so101_driver.calibration_files import load_calibration
from so101_driver.connection import Connection
from so101_driver.faults import Fault
from so101_driver.guard import Guard
from so101_driver.interrupts import uninterrupted
from so101_driver.pacing import Pacer
from so101_driver.parking import Parking, is_folded
from so101_driver.sampling import Reading
from so101_driver.wire import SerialWire, Wire

# connected: not yet enabled. holding: waiting for goals. stopped, released and fault: ignoring them until enabled.
State = Literal["connected", "holding", "following", "stopped", "parking", "released", "fault", "closed"]
STALL_TIME = 0.045  # s without a goal, after which the arm is held
_MINDER_PERIOD = 0.02  # s
_BRAKING_TIME = 0.2  # s
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Status:
    state: State
    fault: Fault | None
    warnings: tuple[str, ...]
    voltage: float  # V
    temperatures: tuple[float, ...]  # °C
    losses: tuple[int, ...]  # readings lost so far, for each servo
    rate_hz: float  # achieved
    overruns: int  # ticks that came late
    stalls: int  # times that goals stopped coming


class Driver:
    """Connecting checks the arm and applies `settings`; only `enable` brings torque. Leaving always leaves it held.

    Call `read` once a tick, and `write` when there is a goal. The methods are thread-safe.

    Args:
        port: A serial device, or a `Wire` such as `so101_driver.sim.cable.simulated_cable()`.
        calibration: A LeRobot file or id; None for the one in the servos' registers.
        profile: Passed on in `info`. With None or a shipped one, a real arm keeps to half speed.
    """

    def __init__(
        self,
        port: str | Wire,
        calibration: Calibration | str | Path | None = None,
        settings: ServoSettings | None = None,
        rate_hz: float = 100.0,
        profile: str | None = None,
    ) -> None:
        self.wire = SerialWire(port) if isinstance(port, str) else port
        self.rate_hz, self._pacer = rate_hz, Pacer(self.wire, rate_hz)
        if isinstance(calibration, str | Path):
            calibration = load_calibration(calibration)
        self._guard = Guard(ArmInfo(), rate_hz)  # compiles now, before there is anything to undo
        self._arm = Connection(self.wire, calibration, settings or ServoSettings(), profile, rate_hz)
        self._lock, self._closing = threading.RLock(), threading.Event()
        self.state: State = "connected"
        self.fault: Fault | None = None
        self._rest: Array | None = None
        self._reading = self._arm.sampler.nothing().reading
        self._can_release, self._stalls, self._written_at = False, 0, -np.inf
        self._minder = threading.Thread(target=self._mind, name="so101 driver", daemon=True)
        if self.wire.real_time:
            self._minder.start()

    @property
    def info(self) -> ArmInfo:
        return self._arm.info

    @property
    def calibration(self) -> Calibration:
        return self._arm.calibration

    @property
    def q(self) -> Array:
        """The last good reading of each joint: never NaN, but not always fresh."""
        return self._arm.q

    @property
    def goal(self) -> Array:
        """The goal in force."""
        return self._arm.goal

    @property
    def status(self) -> Status:
        with self._lock:
            arm, health = self._arm, self._arm.health
            return Status(
                self.state,
                self.fault,
                (*arm.notes, *health.warnings()),
                float(np.median(health.voltage)),
                tuple(health.temperature.tolist()),
                tuple(arm.losses.tolist()),
                self._pacer.achieved_hz,
                self._pacer.overruns,
                self._stalls,
            )

    def enable(self) -> None:
        """Check the arm again, clear any fault, and hold it where it is until goals come. Takes up to about 0.3 s."""
        with self._lock:
            if self.state == "closed":
                raise So101Error("this driver has been closed")
            if self.state in ("holding", "following"):
                return
            self._brake()
            goal, is_limp = self._arm.survey()
            self.state = "fault" if self.fault else "connected"  # in case what follows fails
            guard = Guard(self.info, self.rate_hz)
            guard.reset(self.q, goal)
            self._arm.engage(guard.hold())
            if self._rest is None:
                self._rest = self.q
                self._can_release = is_limp or is_folded(self.q, self.info) or self.wire.simulated
            self._guard, self.state, self.fault = guard, "holding", None
            self._reading = self._arm.sampler.nothing().reading
            self._pacer.restart()

    @property
    def time_to_tick(self) -> float:
        """How long `wait` would sleep, s."""
        return self._pacer.time_to_tick

    def wait(self) -> None:
        """Sleep until the next tick, for a caller that has no timer of its own."""
        self._pacer.wait()

    def read(self) -> Reading:
        """Sample the arm, watch for faults, and carry on any hold or park. It waits only for the replies."""
        with self._lock:
            self._pacer.count(self.wire.now())
            return self._tick()

    def write(self, goal: Array) -> Array:
        """Send a goal through the guard. Returns the goal in force, which after a stop or a fault is the hold."""
        with self._lock:
            if self.state in ("holding", "following"):
                allowed = self._guard.apply(self._reading.time, self._reading.q, goal)
                self.state, self._written_at = "following", self.wire.now()
                self._latch(self._guard.fault)
                self._arm.send(allowed)
            return self.goal

    def back_off(self, joints: tuple[str, ...]) -> None:
        """For a controller that finds joints blocked before the guard does: the same hold, and the same fault."""
        with self._lock:
            if joints and self.state == "following":
                self._guard.back_off(joints)
                self._latch(self._guard.fault)
                self._arm.send(self._guard.hold())

    def stop(self) -> None:
        """Hold the arm, and ignore goals until `enable`."""
        with self._lock:
            if self.state in ("holding", "following", "parking"):
                self.state = "stopped"
                self._arm.send(self._guard.hold())

    def park(self) -> None:
        """Start back to the pose of the first `enable`; `read` carries it on while `state` is "parking".

        It ends "released", or "stopped" with a warning if letting go there might drop the arm.
        """
        with self._lock:
            if self.fault is not None:
                raise So101Error(f"will not park after a fault: {self.fault}")
            if self._rest is None or self.state not in ("holding", "following", "stopped"):
                raise So101Error(f"cannot park an arm that is {self.state}")
            self.stop()
            self._brake()
            if self.state != "stopped":
                raise So101Error(f"will not park after a fault: {self.fault}")
            self._parking = Parking(self.wire.now(), self.goal, self._rest)
            wider = {
                "lower": tuple(np.minimum(self.info.lower, self._rest)),
                "upper": tuple(np.maximum(self.info.upper, self._rest)),
                "max_speed": 2 * APPROACH_SPEED,
            }
            self._guard = Guard(self.info.model_copy(update=wider), self.rate_hz)
            self._guard.reset(self.q, self.goal)
            self.state = "parking"

    def close(self) -> None:
        """Bring the arm to a hold, and put back the settings that were found. Torque stays as it is."""
        with uninterrupted(), self._lock:
            if self.state == "closed":
                return
            self._closing.set()
            try:
                self._brake()
                self._arm.close()
            except So101Error as error:
                _log.warning("could not put back the servo settings; switching the arm off and on will. %s", error)
            self.state = "closed"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _tick(self) -> Reading:
        if self.state == "closed":
            raise So101Error("this driver has been closed")
        self._reading, fault = self._arm.read()
        time, q = self._reading[:2]
        if self._arm.engaged:
            self._guard.observe(time, q)
            if fault is not None and fault.name == "overheated" and JOINTS[GRIPPER] in fault.joints and not self.fault:
                self._guard.relax(GRIPPER)
            fault = self._guard.fault or fault
        self._latch(fault)
        if self.state == "following" and self.wire.now() - self._written_at > STALL_TIME:
            self.state, self._stalls = "holding", self._stalls + 1
        if self.state == "parking":
            self._go_on_parking(time, q)
        elif self._arm.engaged and self.state != "following":
            self._arm.send(self._guard.hold())
        return self._reading

    def _latch(self, fault: Fault | None) -> None:
        if fault is not None and self.fault is None:
            self.state, self.fault = "fault", fault

    def _go_on_parking(self, time: float, q: Array) -> None:
        self._arm.send(self._guard.apply(time, q, self._parking.goal(time)))
        if time < self._parking.end:
            return
        self.state = "stopped"
        if not self._can_release:
            self._arm.notes.append("still holding: the arm was not at rest when it started, so it has no rest pose")
        elif not self._parking.has_arrived(self.q):
            self._arm.notes.append("still holding: the arm did not reach its rest pose")
        else:
            try:
                self._arm.release()
                self.state = "released"
            except So101Error as error:
                self._latch(Fault("disconnected", JOINTS, str(error)))

    def _brake(self) -> None:
        """If the arm may be moving, stop it and watch it come to rest."""
        if self._arm.engaged:
            self.stop()
            end = self.wire.now() + _BRAKING_TIME
            while np.nansum(np.abs(self._tick().speed)) > 0 and self.wire.now() < end:
                self.wire.sleep(1 / self.rate_hz)

    def _mind(self) -> None:
        """Takes over the ticks while the caller is stuck, since the servos have no watchdog of their own."""
        while not self._closing.wait(_MINDER_PERIOD):
            with self._lock:
                if self._arm.engaged and self.wire.now() - self._pacer.last_tick > STALL_TIME:
                    self._tick()
