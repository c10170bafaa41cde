"""The best destination of a list."""

import numpy as np

from so101_controllers.controller import Tick
from so101_controllers.model.horizon import GUIDE, TARGETS, Horizon, roll_out
from so101_controllers.model.kernel import LANES
from so101_controllers.servo_modelled import WithDisturbance
from so101_description import TICK, Array
from so101_description.compiling import compiled

_SIZES = (1, 2, 3, 4, 5, 7, 9, 12, 16, 22, 30)
_LIST = np.array([0, *_SIZES, *(-size for size in _SIZES), 0], dtype=float)  # ticks from the look-ahead goal


@compiled
def _best_of_list(horizon: Horizon, fade: float, effort: float) -> Array:
    ticks, samples = horizon.path.shape[1], horizon.path.shape[2] - TARGETS
    goals, offsets, errors = np.empty(5), np.empty((ticks, LANES)), np.empty((ticks * samples, LANES))
    span = horizon.period / samples
    for j in range(5):
        guide = horizon.path[j, 0, GUIDE]
        for lane in range(LANES):
            for tick in range(ticks):
                offsets[tick, lane] = (round(guide / TICK) + _LIST[lane]) * TICK - guide
                offsets[tick, lane] *= np.exp(-tick * horizon.period / fade)
        roll_out(horizon, j, offsets, errors)
        least = np.inf
        for lane in range(LANES):
            cost = effort * offsets[0, lane] ** 2
            for row in range(len(errors)):
                cost += span / 0.01 * errors[row, lane] ** 2
            if cost < least:
                least, goals[j] = cost, guide + offsets[0, lane]
    return goals


class Solve(WithDisturbance):
    """One whole-tick destination a joint: the best of a list, over 0.25 s of the servo model.

    Over the horizon, the destination fades into the look-ahead goal of the moving target.
    """

    lookahead = 0.25
    fade = 0.04  # s
    effort = 0.1  # weight of the squared distance from the look-ahead goal

    def decide(self, tick: Tick) -> Array:
        return _best_of_list(self.horizon, self.fade, self.effort)
