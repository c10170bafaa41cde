"""PhysR's network: a GRU that reads the filter's estimate and forecasts the torque that the model will miss.

One GRU serves every joint, with a memory and an output layer for each. A servo is alike both ways round, so it is run
on the motion and on its mirror image, and the two answers are averaged.
"""

import math

import numpy as np

from so101_controllers.learned.residual_inputs import HEARD, INPUTS
from so101_controllers.learned.weights import Weights
from so101_controllers.model.horizon import RESIDUAL_TERMS, TIMED_TERMS
from so101_description import Array
from so101_description.compiling import compiled

UNITS = 64
MOST_TORQUE = 0.4  # N·m
# Arrays of a trained network. Matrices are (inputs, outputs); gates are in torch's order: reset, update, new.
# `centre`, `scale`, `input_bias` and the output layer have a first axis of joints.
ARRAYS = (
    *("centre", "scale", "gain"),
    *("input_gates", "input_bias", "hidden_gates", "hidden_bias", "output", "output_bias"),
)
_FAMILIAR, _STRANGE = 1.0, 2.0  # an input's distance from the middle of the training data, in half-widths of them
_TRUST_RETURNS = 0.5  # s
_FIRST_LOOK = 1.0  # s at the start of a run, in which the filter has yet to find whether the arm is familiar


@compiled
def _affine(inputs: Array, matrix: Array, bias: Array) -> Array:
    out = bias.copy()
    for row in range(len(inputs)):
        for column in range(len(out)):
            out[column] += inputs[row] * matrix[row, column]
    return out


@compiled
def _remember(fresh: Array, kept: Array, hidden: Array) -> None:
    for k in range(UNITS):
        reset = 1 / (1 + math.exp(-fresh[k] - kept[k]))
        update = 1 / (1 + math.exp(-fresh[UNITS + k] - kept[UNITS + k]))
        new = 1 - 2 / (1 + math.exp(2 * (fresh[2 * UNITS + k] + reset * kept[2 * UNITS + k])))  # tanh, but quicker
        hidden[k] = new + update * (hidden[k] - new)


@compiled
def _advance(arrays: tuple[Array, ...], inputs: Array, memories: Array) -> tuple[Array, float]:
    centre, scale, gain, input_gates, input_bias, hidden_gates, hidden_bias, output, output_bias = arrays
    torques, heard, distance = np.zeros((5, RESIDUAL_TERMS)), np.empty(HEARD), 0.0
    for j in range(5):
        for k in range(INPUTS):
            distance = max(distance, abs(inputs[j, k] - centre[j, k]) / scale[j, k])
        for side, sign in enumerate((1.0, -1.0)):
            for k in range(HEARD):
                heard[k] = math.asinh(sign * gain[k] * inputs[j, k])
            hidden = memories[j, side]
            _remember(_affine(heard, input_gates, input_bias[j]), _affine(hidden, hidden_gates, hidden_bias), hidden)
            terms = _affine(hidden, output[j], output_bias[j])
            for term in range(RESIDUAL_TERMS):
                torques[j, term] += (sign if term < TIMED_TERMS else 1.0) * MOST_TORQUE * math.tanh(terms[term]) / 2
    return torques, distance


class Residual:
    """The network and its memory. On inputs unlike those that it was trained on, its torque fades to nothing."""

    def __init__(self, weights: Weights) -> None:
        self._arrays = tuple(np.ascontiguousarray(weights[name], dtype=float) for name in ARRAYS)
        self._memories, self.trust = np.zeros((5, 2, UNITS)), -_FIRST_LOOK / _TRUST_RETURNS

    def __call__(self, inputs: Array, elapsed: float) -> Array:
        """Torques (5, RESIDUAL_TERMS), N·m."""
        torques, distance = _advance(self._arrays, inputs, self._memories)
        familiar = min(max((_STRANGE - distance) / (_STRANGE - _FAMILIAR), 0.0), 1.0)
        self.trust = min(self.trust + elapsed / _TRUST_RETURNS, familiar)
        return max(self.trust, 0.0) * torques
