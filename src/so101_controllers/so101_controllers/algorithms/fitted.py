"""One held goal, solved for by Newton's method."""

import numpy as np

from so101_controllers.controller import Tick
from so101_controllers.feedback import Feedback
from so101_controllers.figures import Gains
from so101_controllers.model import kernel
from so101_controllers.model.horizon import GUIDE, TARGETS, Horizon, roll_out
from so101_controllers.model.kernel import LANES
from so101_controllers.servo_modelled import MOTION_ONLY, ServoModelled
from so101_description import Array
from so101_description.compiling import compiled

_SECANT = 0.01  # rad either way; wide enough to reach out of the dead band's flat cost
_NEWTON_STEPS, _LONGEST_STEP = 3, 0.03  # rad


@compiled
def _land(horizon: Horizon, effort: float) -> Array:
    ticks, samples = horizon.path.shape[1], horizon.path.shape[2] - TARGETS
    goals, offsets, errors = np.empty(5), np.empty((ticks, LANES)), np.empty((ticks * samples, LANES))
    hold, span = ticks * horizon.period, horizon.period / samples
    for j in range(5):
        offset = 0.0
        for _ in range(_NEWTON_STEPS):
            for tick in range(ticks):
                for lane in range(LANES):
                    offsets[tick, lane] = offset + _SECANT * (lane % 3 - 1)
            roll_out(horizon, j, offsets, errors)
            gradient, curvature = effort * offset, effort
            for weight, before in ((1.0, 0.0), (hold / 2 / span, 1.0)):  # position, then speed
                error = weight * (errors[-1, 1] - before * errors[-2, 1])
                slope = (
                    weight * (errors[-1, 2] - errors[-1, 0] - before * (errors[-2, 2] - errors[-2, 0])) / (2 * _SECANT)
                )
                gradient, curvature = gradient + slope * error, curvature + slope**2
            offset -= kernel.clip(gradient / curvature, _LONGEST_STEP)
        goals[j] = horizon.path[j, 0, GUIDE] + offset
    return goals


class Fitted(ServoModelled):
    """The goal that the fitted servo model lands on the target at the end of a hold, plus ki·∫e.

    The cost is position error² + (Δt/2)²·speed error². At 100 Hz one tick is too short a hold to land in without
    saturating, so the hold is the article's, about 33 ms, and moves with the target.
    """

    default_gains = Gains(proportional=0.0, integral=3.0)
    lookahead = 0.04
    noise = MOTION_ONLY
    effort = 0.1  # weight of the squared distance from the look-ahead goal

    def start(self, q: Array) -> None:
        super().start(q)
        self._feedback = Feedback(self.gains, np.ones(5))

    def decide(self, tick: Tick) -> Array:
        return _land(self.horizon, self.effort) + self._feedback(tick)
