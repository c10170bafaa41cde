"""The regressors of `nn`: for each joint, how far past its landing point a goal must lie."""

import math

import numpy as np

from so101_controllers.learned.weights import Weights
from so101_description import Array
from so101_description.compiling import compiled, inlined

MOVES = (0.5, 1.0, 1.5, 2.0)  # times, in steps, of the moves to come that it is told
INPUTS = len(MOVES) + 3  # then the last step's move, and the joint's gravity torque and inertia
# The arrays of each regressor, all with a first axis of five joints. Matrices are (inputs, outputs).
ARRAYS = {
    "mlp": ("centre", "scale", "first", "first_bias", "second", "second_bias", "last", "skip"),
    "gp": ("centre", "scale", "bend", "stretch", "points", "heights", "explained", "variance", "skip"),
    "fuzzy": ("centre", "scale", "bend", "stretch", "points", "lower", "slopes", "heights"),
}
REGRESSORS = tuple(ARRAYS)  # the weights' `regressor` is an index into these, and 0 where it is absent
GAIN_RANGE = (0.6, 2.0)
_FLOOR, _LARGEST_ERROR, _LEAK = 0.03, 0.02, 10.0  # rad, rad, s


@compiled
def _mlp(arrays: tuple[Array, ...], inputs: Array, spread: Array) -> Array:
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


@inlined
def _distances(scaled: Array, bend: Array, stretch: Array, points: Array) -> Array:
    """Squared, to each of `points` (INPUTS, n). The asinh gives small moves, where friction turns over, more room."""
    squares = np.zeros(points.shape[1])
    for k in range(INPUTS):
        place = stretch[k] * math.asinh(bend[k] * scaled[k])
        for point in range(len(squares)):
            squares[point] += (place - points[k, point]) ** 2
    return squares


@compiled
def _gp(arrays: tuple[Array, ...], inputs: Array, spread: Array) -> Array:
    """A sparse Gaussian process about a linear mean. Far from its data it gives that mean, and its prior's spread."""
    centre, scale, bend, stretch, points, heights, explained, variance, skip = arrays
    out, scaled = np.zeros(5), (inputs - centre) / scale
    for j in range(5):
        likeness, left = np.exp(-0.5 * _distances(scaled[j], bend[j], stretch[j], points[j])), variance[j]
        for point in range(len(likeness)):
            out[j] += likeness[point] * heights[j, point]
            for other in range(len(likeness)):
                left -= likeness[point] * explained[j, point, other] * likeness[other]
        out[j] += (scaled[j] * skip[j]).sum()
        spread[j] = math.sqrt(max(left, 0.0))
    return out


@compiled
def _fuzzy(arrays: tuple[Array, ...], inputs: Array, spread: Array) -> Array:
    """Interval type-2 rules with linear conclusions. Each fires between a narrow and a wide Gaussian membership,
    and the Nie-Tan reduction weighs it by the middle of that interval."""
    centre, scale, bend, stretch, points, lower, slopes, heights = arrays
    out, scaled = np.zeros(5), (inputs - centre) / scale
    for j in range(5):
        squares, total = _distances(scaled[j], bend[j], stretch[j], points[j]), 0.0
        nearest = squares.min()  # taken out of every exponent, so that some rule always fires
        for rule in range(len(squares)):
            firing = math.exp((nearest - squares[rule]) / 2) + math.exp((nearest - lower[j, rule] * squares[rule]) / 2)
            conclusion = heights[j, rule]
            for k in range(INPUTS):
                conclusion += scaled[j, k] * slopes[j, k, rule]
            out[j], total = out[j] + firing * conclusion, total + firing
        out[j] /= total
    return out


def network_inputs(moves: Array, last_move: Array, gravity: Array, inertia: Array) -> Array:
    """Shape (..., 5, INPUTS), from `moves` (len(MOVES), ..., 5) and the rest (..., 5).

    Moves enter as differences, since friction hangs on the sign of each part of the move.
    """
    return np.stack([moves[0], *np.diff(moves, axis=0), last_move, gravity, inertia], axis=-1)


class Offset:
    """Attributes:
    spread: For `gp`, the standard deviation of a label about the last offsets, rad, shape (5,). NaN for the others.
    """

    def __init__(self, weights: Weights) -> None:
        regressor = REGRESSORS[int(weights.get("regressor", 0))]
        self._function = {"mlp": _mlp, "gp": _gp, "fuzzy": _fuzzy}[regressor]
        self._arrays = tuple(np.ascontiguousarray(weights[name], dtype=float) for name in ARRAYS[regressor])
        self.spread = np.full(5, np.nan)

    def __call__(self, inputs: Array) -> Array:
        """Offsets (5,) in rad, from `network_inputs`."""
        return self._function(self._arrays, inputs, self.spread)


@compiled
def adapt_gain(gain: Array, offset: Array, error: Array, free: Array, rate: float, elapsed: float) -> None:
    """Advance each joint's gain on its offset: ġ = rate·e·offset / (offset² + floor²) - (g - 1) / leak, bounded.

    A joint that trails in the direction of its offset needs more of it. Joints that are not `free` only leak.
    """
    for j in range(5):
        push = min(max(error[j], -_LARGEST_ERROR), _LARGEST_ERROR) * offset[j] / (offset[j] ** 2 + _FLOOR**2)
        gain[j] += (rate * push * free[j] - (gain[j] - 1) / _LEAK) * elapsed
        gain[j] = min(max(gain[j], GAIN_RANGE[0]), GAIN_RANGE[1])
