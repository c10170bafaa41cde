"""Whether an action's goal has been met, judged from measured positions alone."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from so101_controllers.stream import Motion
from so101_description import GRIPPER, JOINTS, TICK, Array

# The result codes of FollowJointTrajectory.
SUCCESSFUL, INVALID_GOAL, PATH_TOLERANCE_VIOLATED, GOAL_TOLERANCE_VIOLATED = 0, -1, -4, -5
GOAL_TOLERANCES = (0.02,) * 5 + (0.05,)  # rad
GOAL_TIME = 2.0  # s
STALL_TIME = 0.5  # s without moving, after which the gripper has met something


class Verdict(NamedTuple):
    code: int
    text: str
    stalled: bool = False


REACHED = Verdict(SUCCESSFUL, "reached the goal")


@dataclass(frozen=True, eq=False)
class Tolerances:
    """Zero leaves one unchecked."""

    path: Array  # (6,) rad, on the way
    goal: Array  # (6,) rad, after the last point
    goal_time: float  # s allowed for settling

    def overridden(
        self, path: Iterable[tuple[str, float]], goal: Iterable[tuple[str, float]], goal_time: float
    ) -> "Tolerances":
        """As joint_trajectory_controller: positive overrides, 0 keeps, -1 removes; anything else keeps them all."""
        try:
            time = _resolved(self.goal_time, goal_time)
            return Tolerances(_resolved_each(self.path, path), _resolved_each(self.goal, goal), time)
        except ValueError:
            return self


def _resolved(default: float, given: float) -> float:
    if given == -1:
        return 0.0
    if not given >= 0:
        raise ValueError(given)
    return given or default


def _resolved_each(defaults: Array, given: Iterable[tuple[str, float]]) -> Array:
    resolved = defaults.copy()
    for name, value in given:
        resolved[JOINTS.index(name)] = _resolved(defaults[JOINTS.index(name)], value)
    return resolved


class TrajectoryJudge:
    def __init__(self, motion: Motion, tolerances: Tolerances) -> None:
        self.motion, self._tolerances = motion, tolerances

    def verdict(self, t: float, q: Array, desired: Array) -> Verdict | None:
        """None while the goal is still open. A lost reading neither meets a tolerance nor breaks one."""
        motion, tolerances = self.motion, self._tolerances
        if t < motion.end:
            worst = self._worst(np.nan_to_num(q - desired), tolerances.path)
            return Verdict(PATH_TOLERANCE_VIOLATED, f"off the path: {worst}") if worst and t >= motion.start else None
        worst = self._worst(q - motion.final, tolerances.goal)
        if worst is None:
            return REACHED
        if 0 < tolerances.goal_time < t - motion.end:
            return Verdict(GOAL_TOLERANCE_VIOLATED, f"not settled after {tolerances.goal_time:g} s: {worst}")
        return None

    def _worst(self, errors: Array, tolerances: Array) -> str | None:
        for joint in self.motion.joints:
            if not abs(errors[joint]) <= (tolerances[joint] or math.inf):
                return f"{JOINTS[joint]} is {abs(errors[joint]):.4f} rad away, and {tolerances[joint]:g} is allowed"
        return None


class GripperJudge:
    """A gripper that stalls has succeeded too: that is a grasp."""

    def __init__(self, motion: Motion, tolerances: Tolerances) -> None:
        self.motion, self._tolerance = motion, tolerances.goal[GRIPPER] or GOAL_TOLERANCES[GRIPPER]
        self._angle, self._moved_at = math.inf, motion.start

    def verdict(self, t: float, q: Array, desired: Array) -> Verdict | None:
        if math.isnan(angle := q[GRIPPER]):
            return None
        if abs(angle - self._angle) > 2 * TICK:
            self._angle, self._moved_at = angle, t
        if t < self.motion.end:
            return None
        if abs(angle - self.motion.final[GRIPPER]) <= self._tolerance:
            return REACHED
        return Verdict(SUCCESSFUL, "stalled", stalled=True) if t - self._moved_at > STALL_TIME else None
