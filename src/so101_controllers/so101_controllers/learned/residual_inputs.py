"""What PhysR's network is told of each joint.

It hears nothing that tells one recording from another, such as the pose or the other joints' motion: it would learn
each recording's habits. Every input that it hears changes sign in a mirror.
"""

import math

import numpy as np

from so101_controllers.model import state as part
from so101_controllers.model.estimator import Estimator
from so101_controllers.model.kernel import clip
from so101_controllers.model.model import Model, link_loads
from so101_controllers.model.state import State
from so101_description import Array
from so101_description.compiling import compiled
from so101_description.dynamics import TORQUE

SPEED, MOTOR_SPEED, DIRECTION, GAP, WEIGHT, LEAD, ERROR_CHANGE, GOAL_STEP, GOAL_STEPS = range(9)
SURPRISE_SIGN, SURPRISE, MEAN_SURPRISES = range(9, 12)
_MEAN_TIMES = np.array([0.06, 0.2, 0.6])  # s
# After those that it hears come the filter's estimates, from MISSING on. They only tell whether the arm is familiar.
HEARD = MEAN_SURPRISES + len(_MEAN_TIMES)
_ESTIMATES = np.array([part.MISSING, part.FRICTION, part.DAMPING, part.MASS, part.DELAY, part.STRENGTH])
INPUTS = HEARD + len(_ESTIMATES)
# Half-widths under which an input counts as constant, in its own unit.
LEAST_SCALE = np.array([0.5, 0.5, 1, 0.01, 0.2, 0.05, 0.01, 0.02, 0.03, 1, 0.004, 0.002, 0.001, 0.001])
LEAST_SCALE = np.r_[LEAST_SCALE, 0.02, 0.1, 0.04, 0.01, 0.002, 0.02]


@compiled
def _update(model: Model, state: State, surprise: Array, goals: Array, elapsed: float, inputs: Array) -> None:
    q, still, loads = goals[-1].copy(), np.zeros(6), np.empty((4, 6))
    for j in range(5):
        q[j] = state.mean[part.index(j, part.ANGLE)]
    link_loads(model, q, still, still, loads)
    for j in range(5):
        own, out = state.mean[j * part.OWN :], inputs[j]
        out[SPEED], out[MOTOR_SPEED] = own[part.SPEED], own[part.MOTOR_SPEED]
        out[DIRECTION], out[GAP] = math.tanh(own[part.MOTOR_SPEED] / 0.03), own[part.MOTOR_ANGLE] - q[j]
        out[WEIGHT], out[LEAD], out[ERROR_CHANGE] = loads[TORQUE, j], goals[-1, j] - q[j], state.firmware[j, 1]
        out[GOAL_STEP], out[GOAL_STEPS] = goals[-1, j] - goals[-2, j], goals[-1, j] - goals[-4, j]
        out[SURPRISE_SIGN], out[SURPRISE] = math.tanh(surprise[j] / 0.003), clip(surprise[j], 0.01)
        for k, time in enumerate(_MEAN_TIMES):
            out[MEAN_SURPRISES + k] += (clip(surprise[j], 0.005) - out[MEAN_SURPRISES + k]) * min(elapsed / time, 1.0)
        for k, estimate in enumerate(_ESTIMATES):
            out[HEARD + k] = state.mean[part.index(j, estimate)]


class Inputs:
    """Call it after each reading of one run.

    `ahead_of_reading` counts the newest goals that a live controller would not have chosen yet.
    """

    def __init__(self, ahead_of_reading: int = 0) -> None:
        self._ahead, self._inputs = ahead_of_reading, np.zeros((5, INPUTS))

    def __call__(self, estimator: Estimator, elapsed: float) -> Array:
        """Shape (5, INPUTS)."""
        estimate, goals = estimator.filter, estimator.history.goals
        known = goals[: len(goals) - self._ahead]
        _update(estimate.model, estimate.state, estimate.surprise, known, elapsed, self._inputs)
        return self._inputs.copy()
