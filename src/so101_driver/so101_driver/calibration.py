"""How one arm's ticks map to the URDF's angles, and to LeRobot's units."""

import math
from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from so101_description import GRIPPER, JOINTS, LOWER, TICK, UPPER, Array, Record, So101Error
from so101_driver.registers import TURN

Ticks = NDArray[np.int64]
Units = Literal["radians", "degrees", "normalized"]  # LeRobot's gripper is 0..100 in both of the last two
WRIST_ROLL = JOINTS.index("wrist_roll")
LARGEST_OFFSET = 1.0  # rad
_LEAST_SWEPT = 0.4  # share of the URDF's range
_MOST_SWEPT = 3600  # ticks; only wrist_roll turns further


class JointCalibration(Record):
    """One entry of a LeRobot calibration file. The last three fields mirror the servo's registers."""

    id: int
    drive_mode: Literal[0, 1]
    homing_offset: int = Field(ge=-2047, le=2047)
    range_min: int = Field(ge=0, lt=TURN)
    range_max: int = Field(ge=0, lt=TURN)


class Calibration:
    """An arm joint's zero is the middle of its range; the gripper's closed end is the URDF's lower limit.

    `offsets` (rad) is added to each angle, for an arm on which that rule misses the URDF's zero. Ticks are as the
    servos report them: they apply the homing offset themselves.
    """

    def __init__(self, joints: Sequence[JointCalibration], source: str, offsets: Array | None = None) -> None:
        self.joints, self.source = tuple(joints), source
        self.offsets = np.zeros(6) if offsets is None else offsets
        self.range_min = np.array([joint.range_min for joint in joints])
        self.range_max = np.array([joint.range_max for joint in joints])
        self.sign = np.array([1 - 2 * joint.drive_mode for joint in joints])
        zero = (self.range_min + self.range_max + 1) // 2
        closed = (self.range_min if self.sign[GRIPPER] > 0 else self.range_max)[GRIPPER]
        zero[GRIPPER] = closed - self.sign[GRIPPER] * math.ceil(LOWER[GRIPPER] / TICK)
        self.zero = zero - self.sign * np.rint(self.offsets / TICK).astype(np.int64)

    def to_radians(self, ticks: Array | Ticks) -> Array:
        return (ticks - self.zero) * (self.sign * TICK)

    def to_ticks(self, q: Array) -> Ticks:
        return np.rint(q / TICK).astype(np.int64) * self.sign + self.zero

    def limits(self) -> tuple[Array, Array]:
        """Lower and upper: the narrower of the URDF's and the swept range, on whole ticks."""
        ends = np.sort([self.to_radians(self.range_min), self.to_radians(self.range_max)], axis=0)
        return np.maximum(ends[0], np.ceil(LOWER / TICK) * TICK), np.minimum(ends[1], np.floor(UPPER / TICK) * TICK)

    def problems(self) -> list[str]:
        """What makes this calibration unsafe to move by."""
        found = []
        for index, (name, joint) in enumerate(zip(JOINTS, self.joints, strict=True)):
            span = joint.range_max - joint.range_min
            where = f"{name} covers {joint.range_min}..{joint.range_max} ({span * 360 / TURN:.1f}°)"
            if joint.id != index + 1:
                found.append(f"{name} has id {joint.id}, where an SO-101 has {index + 1}")
            elif span * TICK < _LEAST_SWEPT * (UPPER[index] - LOWER[index]):
                found.append(f"{where}: it was not swept from end to end")
            elif span > _MOST_SWEPT and index != WRIST_ROLL:
                found.append(f"{where}, more than it can turn: it was never calibrated, or crossed the encoder's seam")
        return found

    def to_units(self, q: Array, units: Units) -> Array:
        """Angles as LeRobot would report them for this arm."""
        if _known(units) == "radians":
            return q
        origin, step, low, high = self._scale(units)
        return np.clip((q / TICK * self.sign + self.zero - origin) / step, low, high)

    def from_units(self, values: Array, units: Units) -> Array:
        """The angles that a LeRobot action stands for on this arm."""
        if _known(units) == "radians":
            return values
        origin, step, low, high = self._scale(units)
        return self.to_radians(np.clip(values, low, high) * step + origin)

    def _scale(self, units: Units) -> tuple[Array, Array, Array, Array]:
        """The tick of value zero, ticks for each unit, and the least and greatest values."""
        span = (self.range_max - self.range_min) * self.sign
        origin = (self.range_min + self.range_max) / 2
        # LeRobot's degrees have 4095 ticks to a turn, ignore drive_mode, and are not clamped.
        step, high = (
            (np.full(6, 4095 / 360), np.full(6, np.inf)) if units == "degrees" else (span / 200, np.full(6, 100.0))
        )
        low = -high
        origin[GRIPPER] -= span[GRIPPER] / 2
        step[GRIPPER], low[GRIPPER], high[GRIPPER] = span[GRIPPER] / 100, 0.0, 100.0
        return origin, step, low, high


def _known(units: Units) -> Units:
    if units not in get_args(Units):
        raise So101Error(f"say which units the angles are in: one of {', '.join(get_args(Units))}, not {units!r}")
    return units
