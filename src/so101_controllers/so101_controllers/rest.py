"""Keeping still. A stuck joint needs a large push to move its last tick, and then slips past: that is hunting."""

import numpy as np

from so101_controllers.controller import Tick
from so101_description import TICK, Array
from so101_description.compiling import compiled

_ARRIVED = 1.0 * TICK  # error at which a joint may rest, at first
_TOLERATED = 1.99 * TICK  # error to which that widens, and which ends a rest
_WIDENING = 0.6  # s from the one to the other
_STILL = 0.04  # s for which a reading must not have changed
_WAITED, _UNCHANGED, _READING, _RESTING = range(4)


@compiled
def _rest(memory: Array, q: Array, targets: Array, written: Array, elapsed: float, goals: Array) -> None:
    for j in range(5):
        target_rests = True
        for row in range(len(targets)):
            target_rests &= abs(targets[row, j] - targets[1, j]) < 0.1 * TICK
        memory[_WAITED, j] = memory[_WAITED, j] + elapsed if target_rests else 0.0
        if not np.isnan(q[j]):
            memory[_UNCHANGED, j] = memory[_UNCHANGED, j] + elapsed if q[j] == memory[_READING, j] else 0.0
            memory[_READING, j] = q[j]
        error = abs(targets[1, j] - memory[_READING, j])
        allowed = _ARRIVED + (_TOLERATED - _ARRIVED) * min(memory[_WAITED, j] / _WIDENING, 1.0)
        stays = memory[_RESTING, j] > 0 and error <= _TOLERATED
        memory[_RESTING, j] = target_rests and (stays or (error <= allowed and memory[_UNCHANGED, j] >= _STILL))
        if memory[_RESTING, j]:
            goals[j] = written[j]


class Rest:
    """Keeps the goal in force while a joint sits close to a target that does not move."""

    def __init__(self) -> None:
        self._memory = np.zeros((4, 5))

    def __call__(self, tick: Tick, goals: Array) -> Array:
        _rest(self._memory, tick.q, tick.targets, tick.written, tick.elapsed, goals)
        return goals
