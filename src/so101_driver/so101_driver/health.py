"""Watches the link, temperature, voltage and the servos' own alarms while the arm runs."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from so101_description import GRIPPER, JOINTS, Array
from so101_driver import registers as reg
from so101_driver.checks import HOT, LOW_VOLTAGE, WARM, Inspection
from so101_driver.faults import Fault, FaultName
from so101_driver.sampling import Sample

Mask = NDArray[np.bool_]
WATCHED = ("alarms", "temperature", "voltage")  # the checks that `warnings` keeps up to date
SILENCE = 0.13  # s without a reply that counts as a lost link
_LEAST_MISSES = 6  # tries in that time; a pause of the host alone proves nothing
_CHECK_PERIOD = 0.045  # s
_WINDOW = 7  # checks; the median of these outvotes three wild readings
_STOPPING = reg.Alarm.ENCODER | reg.Alarm.TEMPERATURE | reg.Alarm.CURRENT | reg.Alarm.OVERLOAD


def _names(mask: Mask) -> tuple[str, ...]:
    return tuple(JOINTS[joint] for joint in np.flatnonzero(mask))


def _fault(name: FaultName, mask: Mask, detail: str) -> Fault | None:
    return Fault(name, _names(mask), detail) if mask.any() else None


class Health:
    """Turns samples into faults and warnings.

    Attributes:
        voltage, temperature: Of each servo, with wild readings taken out.
        misses: Tries in a row that each servo has not answered.
        cut_off: Servos that must get no more goals, since a goal would switch their torque back on.
    """

    def __init__(self, seen: Inspection, tries_per_sample: int) -> None:
        self._voltage_range = seen[reg.MIN_VOLTAGE] / 10, seen[reg.MAX_VOLTAGE] / 10
        self._tries = tries_per_sample
        self.voltage, self.temperature = np.full(6, seen.voltage), seen.temperatures
        self._alarms = seen.alarms
        self._history = deque([np.array([self.voltage, self.temperature, np.zeros(6)])] * _WINDOW, _WINDOW)
        self._checked_at = -np.inf
        self.misses, self.cut_off = np.zeros(6, int), np.zeros(6, bool)

    def watch(self, sample: Sample, silent_for: Array, torque_limits: Array | None) -> Fault | None:
        """The fault that this sample shows. `torque_limits` are the ones that we set; None while torque is not ours."""
        fault = None
        lost = np.isnan(sample.reading.q)
        self.misses = (self.misses + self._tries) * lost
        if lost.any():
            gone = (silent_for >= SILENCE) & (self.misses >= _LEAST_MISSES)
            self.cut_off |= gone
            fault = _fault("disconnected", gone, "no reply. Check the cables and the power, then enable again")
        if torque_limits is not None and not np.isnan(sample.torque_on).all():
            # A servo reloads its torque limit when it starts, so ours is the sign that it has not.
            off = (sample.torque_on == 0) & (sample.alarms == 0)
            self.cut_off |= off
            detail = "it lost power, and our settings with it. Check the supply and the cables, then enable again"
            fault = fault or _fault("servo_restarted", off | (np.abs(sample.torque_limit - torque_limits) > 0), detail)
        if sample.reading.time - self._checked_at >= _CHECK_PERIOD:
            self._checked_at = sample.reading.time
            fault = self._check_slow_values(sample, lost) or fault
        return fault

    def _check_slow_values(self, sample: Sample, lost: Mask) -> Fault | None:
        self._history.append(np.where(lost, self._history[-1], [sample.voltage, sample.temperature, sample.alarms]))
        self.voltage, self.temperature, alarms = np.sort(self._history, axis=0)[_WINDOW // 2]
        self._alarms = alarms.astype(int)
        if (hot := self.temperature >= HOT).any():
            return _fault(
                "overheated", hot, f"{self.temperature.max():.0f} °C. Support the arm and switch it off to cool"
            )
        low, high = self._voltage_range
        if (unfit := (self.voltage < low) | (self.voltage > high)).any():
            joint = unfit.argmax()
            return _fault(
                "voltage", unfit, f"{self.voltage[joint]:.1f} V, outside {low[joint]:.1f} to {high[joint]:.1f} V"
            )
        stopping = self._alarms & int(_STOPPING)
        stopping[GRIPPER] &= ~reg.Alarm.OVERLOAD.value  # its trip only limits the grip
        if stopping.any():
            names = reg.alarm_names(int(np.bitwise_or.reduce(stopping)))
            return _fault(
                "servo_alarm", stopping > 0, f"{names}. If it stays, support the arm and switch it off and on"
            )
        return None

    def warnings(self) -> list[str]:
        found = [f"{JOINTS[j]} is at {self.temperature[j]:.0f} °C" for j in np.flatnonzero(self.temperature >= WARM)]
        found += [f"{JOINTS[j]} reports {reg.alarm_names(self._alarms[j])}" for j in np.flatnonzero(self._alarms)]
        if (supply := np.median(self.voltage)) < LOW_VOLTAGE:
            found.append(f"the supply is only {supply:.1f} V")
        return found
