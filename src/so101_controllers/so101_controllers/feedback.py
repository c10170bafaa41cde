"""Proportional and integral feedback that neither winds up nor hunts."""

import numpy as np

from so101_controllers.controller import Tick
from so101_controllers.figures import Gains
from so101_description import TICK, Array
from so101_description.compiling import compiled

_PROPORTIONAL_LIMIT = 0.1  # rad
_INTEGRAL_LIMIT = 0.25  # rad; a worn, loaded joint needs most of the guard's cap
_SETTLED = 1.5 * TICK  # rad of error that is left alone while the target rests


@compiled
def _feedback(
    integral: Array, error: Array, q: Array, targets: Array, held_back: Array, gains: Array, elapsed: float
) -> Array:
    out = np.empty(5)
    for j in range(5):
        if not np.isnan(q[j]):
            error[j] = targets[1, j] - q[j]
            # Integrating the last ticks of error against stiction ends in a slip past the target, over and over.
            settled = abs(error[j]) <= _SETTLED and abs(targets[2, j] - targets[0, j]) < 1e-3 * elapsed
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
        self._integral, self._error = np.zeros(5), np.zeros(5)

    def __call__(self, tick: Tick) -> Array:
        return _feedback(self._integral, self._error, tick.q, tick.targets, tick.held_back, self._gains, tick.elapsed)
