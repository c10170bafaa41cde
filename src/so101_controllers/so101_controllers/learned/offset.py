"""The network of `nn`: for each joint, how far past its landing point a goal must lie."""

import math

import numpy as np

from so101_controllers.learned.weights import Weights
from so101_description import Array
from so101_description.compiling import compiled

MOVES = (0.5, 1.0, 1.5, 2.0)  # times, in steps, of the moves to come that it is told
INPUTS = len(MOVES) + 3  # then the last step's move, and the joint's gravity torque and inertia
# Arrays of a trained network, each with a first axis of five joints. Matrices are (inputs, outputs).
ARRAYS = ("centre", "scale", "first", "first_bias", "second", "second_bias", "last", "skip")


@compiled
def _offsets(arrays: tuple[Array, ...], inputs: Array) -> Array:
    centre, scale, first, first_bias, second, second_bias, last, skip = arrays
    out = np.zeros(5)
    for j in range(5):
        hidden, deeper = first_bias[j].copy(), second_bias[j].copy()
        for k in range(INPUTS):
            value = (inputs[j, k] - centre[j, k]) / scale[j, k]
            out[j] += value * skip[j, k]
            for unit in range(len(hidden)):
                hidden[unit] += value * first[j, k, unit]
        for k in range(len(hidden)):
            value = math.tanh(hidden[k])
            for unit in range(len(deeper)):
                deeper[unit] += value * second[j, k, unit]
        for k in range(len(deeper)):
            out[j] += math.tanh(deeper[k]) * last[j, k]
    return out


def network_inputs(moves: Array, last_move: Array, gravity: Array, inertia: Array) -> Array:
    """Shape (..., 5, INPUTS), from `moves` (len(MOVES), ..., 5) and the rest (..., 5).

    Moves enter as differences, since friction hangs on the sign of each part of the move.
    """
    return np.stack([moves[0], *np.diff(moves, axis=0), last_move, gravity, inertia], axis=-1)


class Offset:
    def __init__(self, weights: Weights) -> None:
        self._arrays = tuple(np.ascontiguousarray(weights[name], dtype=float) for name in ARRAYS)

    def __call__(self, inputs: Array) -> Array:
        """Offsets (5,) in rad, from `network_inputs`."""
        return _offsets(self._arrays, inputs)
