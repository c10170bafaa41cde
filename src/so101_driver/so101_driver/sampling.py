"""One reading of all six servos. Whatever is late, corrupt or impossible comes out as NaN."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from so101_description import TICK, Array
from so101_driver import registers as reg
from so101_driver.bus import Bus
from so101_driver.calibration import Calibration
from so101_driver.checks import Inspection
from so101_driver.packets import Packet

_FASTEST = 12 / TICK  # ticks/s: twice what a servo can do, or a falling arm
_JITTER = 60  # ticks
_REPLY_TIMEOUT = 0.007  # s
_BUDGET = 0.7  # share of a tick that may go on waiting for replies
_FIELDS = (reg.POSITION, reg.SPEED, reg.LOAD, reg.VOLTAGE, reg.TEMPERATURE)


class Reading(NamedTuple):
    """Arrays are (6,), with NaN for a joint whose reply was lost."""

    time: float  # s, when it was sampled: `time.monotonic()`, unless the arm's clock is simulated
    q: Array  # rad
    speed: Array  # rad/s, as the servo reports it: coarse, and 10 to 30 ms old
    load: Array  # duty in -1..1, with the sign of goal less position


@dataclass
class Sample:
    reading: Reading
    voltage: Array  # V
    temperature: Array  # °C
    alarms: Array
    torque_on: Array  # these two are NaN unless the sample is an audit
    torque_limit: Array


class Sampler:
    """`ticks` is each servo's last good position, continuous across the encoder's seam; `seen_at` is its time."""

    def __init__(self, bus: Bus, seen: Inspection, calibration: Calibration, rate_hz: float) -> None:
        self._bus, self._calibration = bus, calibration
        self._timeout = max(min(_BUDGET / rate_hz, _REPLY_TIMEOUT), 1.5 * seen.round_trip + 0.001)
        self.tries = max(int(_BUDGET / rate_hz / self._timeout), 1)
        self._speed_unit = np.where(seen[reg.PHASE] & reg.FINE_SPEED_UNIT, 1, 50) * TICK * calibration.sign
        self.ticks = seen[reg.POSITION]
        self.seen_at = np.full(6, bus.wire.now())

    def sample(self, audit: bool = False) -> Sample:
        """An audit also reads whether torque is still on. Raises OSError when the cable is out."""
        first = reg.TORQUE_ENABLE if audit else reg.POSITION
        time, replies = self._bus.wire.now(), dict[int, Packet]()
        for _ in range(self.tries):
            asked_at, answers = self._bus.wire.now(), self._bus.read(first, reg.TEMPERATURE, self._timeout)
            if len(answers) > len(replies):
                time, replies = asked_at, answers
            if len(replies) == 6:
                break
        return self._decode(time, replies, first)

    def nothing(self) -> Sample:
        """A sample in which every reply is lost."""
        return self._decode(self._bus.wire.now(), {}, reg.POSITION)

    def _decode(self, time: float, replies: dict[int, Packet], first: reg.Register) -> Sample:
        fields = _FIELDS if first is reg.POSITION else (*_FIELDS, reg.TORQUE_ENABLE, reg.TORQUE_LIMIT)
        rows = np.full((6, 8), np.nan)
        for servo_id, reply in replies.items():
            rows[servo_id - 1, : len(fields) + 1] = (
                reply.code,
                *(field.decode(reply.body, first.address) for field in fields),
            )
        alarms, position, speed, load, voltage, temperature, torque_on, torque_limit = rows.T

        # The short way round, so that 4095 to 3 is a step of 4. One checksum in 256 passes by chance.
        step = (position - self.ticks + reg.TURN // 2) % reg.TURN - reg.TURN // 2
        good = np.abs(step) <= _JITTER + _FASTEST * (time - self.seen_at)
        rows[~good] = np.nan
        self.ticks = self.ticks + np.where(good, step, 0).astype(np.int64)
        self.seen_at[good] = time
        q = np.where(good, self._calibration.to_radians(self.ticks), np.nan)
        reading = Reading(time, q, speed * self._speed_unit, load * self._calibration.sign / -1000)
        return Sample(reading, voltage / 10, temperature, alarms, torque_on, torque_limit)
