"""Keeping still at a target that does not move.

A stuck joint needs a large push to move its last tick, and then slips past; a link with no load coasts across its
gear play. Left to itself, any controller hunts. So a joint that has arrived keeps its goal. One that swings to and fro
gets a steady goal until it is calm, and only then another try, and each try is judged less strictly than the last.
"""

import numpy as np

from so101_description import TICK, Array
from so101_description.compiling import compiled

_ARRIVED = 1.0 * TICK  # rad of error at which a joint rests at once
_TOLERATED = np.array([1.5, 1.5, 1.75, 2.5, 4.0, 6.0]) * TICK  # after a while, by the number of tries so far
_DISTURBED = 10 * TICK  # error that ends a calming
_A_WHILE, _STILL, _CALM = 0.4, 0.08, 0.25  # s: of trying; and with an unchanged reading, to rest and to be calm
_SWINGS = 3  # turns of the reading that make a try a failure
_MEAN_TIME = 0.15  # s over which the steady goal is the mean of the written ones
_TRYING, _CALMING, _RESTING = range(3)
_JOINT = np.dtype(
    [(name, float) for name in ("trying_for", "unchanged_for", "reading", "direction", "mean_goal", "goal")]
    + [(name, np.int64) for name in ("mode", "tries", "turns")]
)


@compiled
def _rest(joints: np.ndarray, q: Array, targets: Array, written: Array, elapsed: float, goals: Array) -> None:
    for j in range(5):
        joint, target_rests = joints[j], True
        for row in range(1, len(targets)):
            target_rests &= abs(targets[row, j] - targets[1, j]) < 0.1 * TICK
        joint.mean_goal += (written[j] - targets[1, j] - joint.mean_goal) * min(elapsed / _MEAN_TIME, 1.0)
        joint.trying_for += elapsed
        joint.unchanged_for += elapsed
        change = q[j] - joint.reading
        if abs(change) > TICK / 2:
            joint.turns += change * joint.direction < 0
            joint.unchanged_for, joint.reading, joint.direction = 0.0, q[j], change
        error = abs(targets[1, j] - joint.reading)
        tolerated = _TOLERATED[min(joint.tries, len(_TOLERATED) - 1)]

        if not target_rests or error > _DISTURBED:
            joint.mode, joint.tries, joint.turns, joint.trying_for = _TRYING, 0, 0, 0.0
        elif joint.mode == _TRYING:
            if joint.unchanged_for >= _STILL and error <= (tolerated if joint.trying_for > _A_WHILE else _ARRIVED):
                joint.mode, joint.goal = _RESTING, written[j]
            elif joint.turns >= _SWINGS and joint.trying_for > _A_WHILE:
                joint.mode, joint.goal, joint.unchanged_for = _CALMING, targets[1, j] + joint.mean_goal, 0.0
        elif error <= tolerated:
            joint.mode = _RESTING if joint.unchanged_for >= _CALM else joint.mode
        elif joint.mode == _RESTING or joint.unchanged_for >= _CALM:
            joint.mode, joint.tries, joint.turns, joint.trying_for = _TRYING, joint.tries + 1, 0, 0.0
        if joint.mode != _TRYING:
            goals[j] = joint.goal


class Rest:
    def __init__(self) -> None:
        self._joints = np.zeros(5, _JOINT)

    def __call__(self, q: Array, targets: Array, written: Array, elapsed: float, goals: Array) -> Array:
        """`goals` (6,), but for the joints that are to keep still. The other arguments are as in a `Tick`."""
        kept = goals.copy()
        _rest(self._joints, q, targets, written, elapsed, kept)
        return kept
