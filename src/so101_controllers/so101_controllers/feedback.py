"""Proportional and integral feedback that neither winds up nor hunts."""

import numpy as np

from so101_controllers.controller import Tick
from so101_controllers.figures import Gains
from so101_description import TICK, Array
from so101_description.compiling import compiled

_PROPORTIONAL_LIMIT = 0.1  # rad
_INTEGRAL_LIMIT = 0.25  # rad; a worn, loaded joint needs most of the guard's cap
_SETTLED = 1.5 * TICK  # rad of error that is left alone while the target rests
_UNLOADED = (0, 4)  # shoulder_pan and wrist_roll, which gravity holds against no flank
_SWING, _STILL = 6 * TICK, 0.06  # rad that a link swings, and s for which a reading must not have changed


@compiled
def _feedback(memory: Array, q: Array, targets: Array, held_back: Array, gains: Array, elapsed: float) -> Array:
    out, integral, error, reading, unchanged_for = np.empty(5), memory[0], memory[1], memory[2], memory[3]
    for j in range(5):
        if not np.isnan(q[j]):
            unchanged_for[j] = unchanged_for[j] + elapsed if q[j] == reading[j] else 0.0
            error[j], reading[j] = targets[1, j] - q[j], q[j]
            target_rests = abs(targets[2, j] - targets[0, j]) + abs(targets[-1, j] - targets[0, j]) < 0.1 * TICK
            # Feedback on a link that swings in its gear play keeps it swinging; the servo alone stops it.
            if j in _UNLOADED and target_rests and unchanged_for[j] < _STILL and abs(error[j]) < _SWING:
                error[j] = 0.0
            # Integrating the last ticks of error against stiction ends in a slip past the target, over and over.
            settled = target_rests and abs(error[j]) <= _SETTLED
            winding_up = abs(held_back[j]) > TICK and held_back[j] * error[j] > 0
            if not settled and not winding_up:
                integral[j] += gains[1, j] * min(max(error[j], -0.05), 0.05) * elapsed
                integral[j] = min(max(integral[j], -_INTEGRAL_LIMIT), _INTEGRAL_LIMIT)
        out[j] = min(max(gains[0, j] * error[j], -_PROPORTIONAL_LIMIT), _PROPORTIONAL_LIMIT) + integral[j]
    return out


class Feedback:
    """proportional·e + integral·∫e, both terms limited. A lost reading keeps the last error and integrates nothing."""

    def __init__(self, gains: Gains, scale: Array) -> None:
        self._gains = np.outer([gains.proportional, gains.integral], scale)
        self._memory = np.zeros((4, 5))

    def __call__(self, tick: Tick) -> Array:
        return _feedback(self._memory, tick.q, tick.targets, tick.held_back, self._gains, tick.elapsed)
