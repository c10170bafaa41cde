"""A slow way back to the pose in which the arm rested, clear of the table and of the arm itself."""

from itertools import pairwise

import numpy as np

from so101_description import APPROACH_SPEED, GRIPPER, ArmInfo, Array, So101Error
from so101_description.geometry import clearances

ARRIVED = 0.12  # rad; a bare servo stops this short under load
_SETTLING = 0.5  # s
_LIFT, _ELBOW, _WRIST = 1, 2, 3
_RAISED = (-0.6, 0.3, 0.3)  # rad, for those three
_TOLERANCE = 0.005  # m by which the way may be tighter than its ends


def is_folded(q: Array, info: ArmInfo) -> bool:
    """Whether the upper arm lies back and the forearm on it, so that there is nowhere to fall."""
    return bool(q[_LIFT] < info.lower[_LIFT] + ARRIVED and q[_ELBOW] > info.upper[_ELBOW] - ARRIVED)


def _is_clear(waypoints: list[Array]) -> bool:
    path = np.concatenate([np.linspace(start, end, 25) for start, end in pairwise(waypoints)])
    return all(gap.min() >= min(gap[0], gap[-1], _TOLERANCE) - _TOLERANCE for gap in clearances(path))


class Parking:
    """The goals from `start` (the goal in force) to `rest`. The gripper stays as it is."""

    def __init__(self, now: float, start: Array, rest: Array) -> None:
        self.rest = rest = np.append(rest[:GRIPPER], start[GRIPPER])
        lifted, turned = start.copy(), rest.copy()
        lifted[[_LIFT, _ELBOW, _WRIST]] = turned[[_LIFT, _ELBOW, _WRIST]] = _RAISED
        ways = ([start, rest], [start, turned, rest], [start, lifted, turned, rest])
        if (way := next(filter(_is_clear, ways), None)) is None:
            raise So101Error("found no way back to the rest pose that is clear of the table. Move the arm up first.")
        self._waypoints = np.array(way)
        # A smoothstep peaks at 1.5 times its mean speed.
        durations = np.maximum(1.5 * np.abs(np.diff(way, axis=0)).max(axis=1) / (0.9 * APPROACH_SPEED), 0.3)
        self._times = now + np.append(0.0, np.cumsum(durations))
        self.end = self._times[-1] + _SETTLING

    def goal(self, t: float) -> Array:
        progress = np.interp(t, self._times, np.arange(len(self._times)))
        leg = min(int(progress), len(self._times) - 2)
        share = progress - leg
        start, end = self._waypoints[leg : leg + 2]
        return start + (end - start) * share**2 * (3 - 2 * share)

    def has_arrived(self, q: Array) -> bool:
        return bool(np.abs(q - self.rest)[:GRIPPER].max() <= ARRIVED)
