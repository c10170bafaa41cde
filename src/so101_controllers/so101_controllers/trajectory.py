"""A reference that is known in full."""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import Akima1DInterpolator, PPoly

from so101_description import JOINTS, Array, So101Error


class Reference(Protocol):
    """Targets as a function of time."""

    def sample(self, times: Array) -> Array:
        """Targets in rad, shape (n, 6), at `times` in s, shape (n,)."""
        ...


class Trajectory:
    """A smooth curve through `positions` (n, 6) at `times` (n,), held before the first and after the last.

    The curve is a modified Akima spline: unlike a cubic spline, it does not ring around a step.
    """

    def __init__(self, times: ArrayLike, positions: ArrayLike) -> None:
        self.times, self.positions = np.array(times, dtype=float), np.array(positions, dtype=float)
        if self.times.ndim != 1 or not self.times.size or self.positions.shape != (self.times.size, 6):
            raise So101Error(
                f"a trajectory needs times of shape (n,) and positions of shape (n, 6), "
                f"not {self.times.shape} and {self.positions.shape}"
            )
        if not np.isfinite(self.times).all():
            raise So101Error(f"the time of point {np.isfinite(self.times).argmin()} is not finite")
        for point, joint in np.argwhere(~np.isfinite(self.positions))[:1]:
            raise So101Error(f"{JOINTS[joint]} is not finite at point {point}")
        for point in np.flatnonzero(np.diff(self.times) <= 0)[:1]:
            raise So101Error(f"time does not increase from point {point} to point {point + 1}")
        self._curve = (
            Akima1DInterpolator(self.times, self.positions, method="makima")
            if self.times.size > 1
            else PPoly(self.positions[None], self.times + np.arange(2))
        )

    def sample(self, times: ArrayLike) -> Array:
        return self._curve(np.minimum(np.maximum(times, self.times[0]), self.times[-1]))
