"""Piecewise quintics: the one form that every streamed reference takes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import comb

from so101_description import Array

_POWERS = np.arange(6)
_BINOMIALS = comb(_POWERS, _POWERS[:, None])
_SHIFT_POWERS = np.maximum(_POWERS - _POWERS[:, None], 0)
_FACTORIALS = np.array([[1.0], [1.0], [2.0]])
# Coefficients on a unit interval, from position, speed and acceleration at its start, then at its end.
QUINTIC = np.array(
    [
        [1, 0, 0, 0, 0, 0],
        [0, 1, 0, 0, 0, 0],
        [0, 0, 0.5, 0, 0, 0],
        [-10, -6, -1.5, 10, -4, 0.5],
        [15, 8, 1.5, -15, 7, -1],
        [-6, -3, -0.5, 6, -3, 0.5],
    ]
)
_CUBIC = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [-3, -2, 3, -1], [2, 1, -2, 1]], dtype=float)
_LINEAR = np.array([[1, 0], [-1, 1]], dtype=float)


@dataclass(frozen=True, eq=False)
class Curve:
    """x(t) = Σ terms[i, k]·(t - knots[i])^k on piece i. It holds its first value before, and its last piece is flat."""

    knots: Array  # (m,) s, not decreasing
    terms: Array  # (m, 6, joints)

    @classmethod
    def still(cls, position: Array, since: float = 0.0) -> "Curve":
        terms = np.zeros((1, 6, len(position)))
        terms[0, 0] = position
        return cls(np.array([since]), terms)

    @classmethod
    def through(cls, times: Array, states: Array) -> "Curve":
        """Hermite pieces through states (n, d, joints): linear, cubic or quintic for d = 1, 2 or 3 derivatives."""
        count, depth, joints = states.shape
        scales = np.diff(times)[:, None, None] ** _POWERS[: 2 * depth, None]
        ends = np.concatenate([states[:-1] * scales[:, :depth], states[1:] * scales[:, :depth]], axis=1)
        terms = np.zeros((count, 6, joints))
        terms[:-1, : 2 * depth] = (_LINEAR, _CUBIC, QUINTIC)[depth - 1] @ ends / scales
        terms[-1, 0] = states[-1, 0]
        return cls(times, terms)

    @classmethod
    def stacked(cls, curves: list["Curve"]) -> "Curve":
        """The joints of several curves, side by side."""
        if len(curves) == 1:
            return curves[0]
        knots = np.unique(np.concatenate([curve.knots for curve in curves]))
        return cls(knots, np.concatenate([curve.terms_at(knots) for curve in curves], axis=2))

    @property
    def end(self) -> float:
        return float(self.knots[-1])

    def _locate(self, times: Array) -> tuple[Array, Array]:
        """Each time's terms (n, 6, joints), and the powers (n, 6) of its distance into that piece."""
        pieces = self.knots[1:].searchsorted(times, "right")
        elapsed = np.maximum(times - self.knots[pieces], 0.0)
        return self.terms.take(pieces, axis=0), np.vander(elapsed, 6, increasing=True)

    def sample(self, times: Array) -> Array:
        terms, powers = self._locate(times)
        return (powers[:, None] @ terms)[:, 0]

    def terms_at(self, times: Array) -> Array:
        """The same polynomials, expanded about `times`."""
        terms, powers = self._locate(times)
        shifted = (_BINOMIALS * powers[:, _SHIFT_POWERS]) @ terms
        shifted[times < self.knots[0], 1:] = 0.0
        return shifted

    def state(self, time: float) -> Array:
        """Position, speed and acceleration; shape (3, joints)."""
        return self.terms_at(np.array([time]))[0, :3] * _FACTORIALS

    def joints(self, indices: NDArray[np.intp] | slice) -> "Curve":
        return Curve(self.knots, self.terms[:, :, indices])

    def between(self, start: float, end: float = np.inf) -> "Curve":
        """The pieces that reach into start..end, copied so that the rest can be freed. Valid only there."""
        first, last = self.knots[1:].searchsorted([start, end], "right")
        return Curve(self.knots[first : last + 1].copy(), self.terms[first : last + 1].copy())

    def then(self, time: float, other: "Curve") -> "Curve":
        """This curve until `time`, and the other from there on."""
        at = np.array([time])
        before, after = self.knots < time, other.knots > time
        if not before.any():
            return Curve.still(self.terms[0, 0], time - 1.0).then(time, other)
        knots = np.concatenate([self.knots[before], at, other.knots[after]])
        return Curve(knots, np.concatenate([self.terms[before], other.terms_at(at), other.terms[after]]))

    def __add__(self, other: "Curve") -> "Curve":
        knots = np.union1d(self.knots, other.knots)
        return Curve(knots, self.terms_at(knots) + other.terms_at(knots))
