"""PhysR's network: a GRU that reads the filter's estimate and forecasts the torque that the model will miss."""

import math

import numpy as np

from so101_controllers.learned.weights import Weights
from so101_controllers.model import state as part
from so101_controllers.model.estimator import Estimator
from so101_controllers.model.horizon import RESIDUAL_TERMS
from so101_description import Array
from so101_description.compiling import compiled

UNITS = 64
MOST_TORQUE = 0.4  # N·m
PER_JOINT, DIRECTION = 12, 3  # inputs for each joint, and which of them is the motor's direction
INPUTS, OUTPUTS = 5 * PER_JOINT + 3, 5 * RESIDUAL_TERMS
# Arrays of a trained network. Matrices are (inputs, outputs); gates are in torch's order: reset, update, new.
ARRAYS = ("centre", "scale", "input_gates", "input_bias", "hidden_gates", "hidden_bias", "output", "output_bias")
_FAMILIAR, _STRANGE = 1.0, 2.0  # an input's distance from the middle of the training data, in half-widths of them
_TRUST_RETURNS = 0.5  # s


@compiled
def _features(mean: Array, surprise: Array, goals: Array, out: Array) -> None:
    for j in range(5):
        own, at = mean[j * part.OWN :], j * PER_JOINT
        out[at], out[at + 1], out[at + 2] = own[part.ANGLE], own[part.SPEED], own[part.MOTOR_SPEED]
        out[at + 3], out[at + 4] = math.tanh(own[part.MOTOR_SPEED] / 0.03), own[part.MOTOR_ANGLE] - own[part.ANGLE]
        out[at + 5], out[at + 6], out[at + 7] = own[part.MISSING], own[part.FRICTION], own[part.DAMPING]
        out[at + 8], out[at + 9] = math.tanh(surprise[j] / 0.003), goals[-1, j] - own[part.ANGLE]
        out[at + 10], out[at + 11] = goals[-1, j] - goals[-2, j], goals[-1, j] - goals[-4, j]
    for shared in range(3):
        out[5 * PER_JOINT + shared] = mean[5 * part.OWN + shared]


def features(estimator: Estimator, ahead_of_reading: int = 0) -> Array:
    """The network's inputs, shape (INPUTS,), just after a reading.

    `ahead_of_reading` counts the newest goals that a live controller would not have chosen yet.
    """
    out, goals = np.empty(INPUTS), estimator.history.goals
    _features(estimator.filter.state.mean, estimator.filter.surprise, goals[: len(goals) - ahead_of_reading], out)
    return out


@compiled
def _affine(inputs: Array, matrix: Array, bias: Array) -> Array:
    out = bias.copy()
    for row in range(len(inputs)):
        for column in range(len(out)):
            out[column] += inputs[row] * matrix[row, column]
    return out


@compiled
def _advance(arrays: tuple[Array, ...], inputs: Array, hidden: Array) -> tuple[Array, float]:
    centre, scale, input_gates, input_bias, hidden_gates, hidden_bias, output, output_bias = arrays
    distance = 0.0
    for k in range(INPUTS):
        inputs[k] = (inputs[k] - centre[k]) / scale[k]
        distance = max(distance, abs(inputs[k]))
    fresh, kept = _affine(inputs, input_gates, input_bias), _affine(hidden, hidden_gates, hidden_bias)
    for k in range(UNITS):
        reset = 1 / (1 + math.exp(-fresh[k] - kept[k]))
        update = 1 / (1 + math.exp(-fresh[UNITS + k] - kept[UNITS + k]))
        new = math.tanh(fresh[2 * UNITS + k] + reset * kept[2 * UNITS + k])
        hidden[k] = new + update * (hidden[k] - new)
    torques = _affine(hidden, output, output_bias)
    for k in range(OUTPUTS):
        torques[k] = MOST_TORQUE * math.tanh(torques[k])
    return torques, distance


class Residual:
    """The network and its memory. On inputs unlike those that it was trained on, its torque fades to nothing."""

    def __init__(self, weights: Weights) -> None:
        self._arrays = tuple(np.ascontiguousarray(weights[name], dtype=float) for name in ARRAYS)
        self._hidden, self.trust = np.zeros(UNITS), 1.0

    def __call__(self, inputs: Array, elapsed: float) -> Array:
        """Torques (5, RESIDUAL_TERMS), N·m."""
        torques, distance = _advance(self._arrays, inputs.copy(), self._hidden)
        familiar = min(max((_STRANGE - distance) / (_STRANGE - _FAMILIAR), 0.0), 1.0)
        self.trust = min(self.trust + elapsed / _TRUST_RETURNS, familiar)
        return self.trust * torques.reshape(5, RESIDUAL_TERMS)
