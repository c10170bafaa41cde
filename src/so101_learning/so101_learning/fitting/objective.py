"""The fit's cost: multi-step position error over many stretches."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np

from so101_controllers.model.kernel import LANES
from so101_description import Array
from so101_learning.fitting.replay import Stretch, Trials, replay
from so101_learning.fitting.search import Solution, minimise
from so101_learning.fitting.spaces import Space

HORIZON = 0.2  # s of prediction
_OUTLIER = 0.01  # rad
# An error of 2 mrad that lasts half a second counts as one observation: a model's errors are far from independent.
_STANDARD_ERROR = 0.002 * np.sqrt(0.5 / 0.02)


def row_ranges(stretches: list[Stretch]) -> list[slice]:
    ends = np.cumsum([len(stretch.times) for stretch in stretches]).tolist()
    return [slice(end - len(stretch.times), end) for stretch, end in zip(stretches, ends, strict=True)]


def errors(
    stretches: list[Stretch], space: Space, trials: Array, horizon: float = HORIZON, outlier: float = _OUTLIER
) -> np.ndarray:
    """Position errors (trials, 5, rows of all stretches), rad."""
    ranges = row_ranges(stretches)
    out = np.zeros((len(trials), 5, ranges[-1].stop), np.float32)
    with ThreadPoolExecutor(joblib.cpu_count()) as pool:
        jobs = []
        for first in range(0, len(trials), LANES):
            lanes = trials[np.minimum(first + np.arange(LANES), len(trials) - 1)]
            decoded = Trials(*(np.ascontiguousarray(np.moveaxis(part, 0, -1)) for part in space.decode(lanes)))
            for stretch, rows in zip(stretches, ranges, strict=True):
                jobs.append(
                    pool.submit(replay, stretch, decoded, horizon, outlier, out[first : first + LANES], rows.start)
                )
        for job in jobs:
            job.result()
    return out


def stretch_costs(stretches: list[Stretch], space: Space, trials: Array) -> Array:
    """Sum of squared errors, shape (trials, stretches), in the search's units."""
    squares = (errors(stretches, space, trials) ** 2).sum(axis=1) / _STANDARD_ERROR**2
    return np.add.reduceat(squares, [rows.start for rows in row_ranges(stretches)], axis=1)


def solve(stretches: list[Stretch], space: Space, start: Array, rounds: int, on_round: Callable[[], None]) -> Solution:
    def residuals(trials: Array) -> Array:
        found = errors(stretches, space, trials)
        found /= _STANDARD_ERROR
        return found

    return minimise(residuals, start, space.prior, space.spread, rounds, on_round)
