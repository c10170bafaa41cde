"""What has been learned of repeated motions, and how to know one again by its path."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from so101_controllers.learned.weights import Weights
from so101_description import Array
from so101_description.compiling import compiled

GRID = 0.01  # s between a lesson's rows, whatever the rate of the runs
LEAD_IN = 0.3  # s of rest kept before a motion
MOVING = 0.01  # rad from its first pose at which a motion has begun
SAME_PATH = 0.004  # rad; paths that differ by more anywhere are different motions
LONGEST = 120.0  # s of a motion that are learned
MOST_LESSONS = 32
_FIRST_GAIN, _LEAST_GAIN = 0.5, 0.1
_SERVO_DELAY = 0.01  # s that is left once a look-ahead has undone the rest
_SMOOTHING = 0.02  # s, Gaussian
_MOST_CORRECTION = 0.06  # rad
_GROWN = 1.2  # times the best error so far


@compiled
def sample_rows(rows: Array, times: Array) -> Array:
    """`rows` (n, 5), which lie `GRID` apart, at `times`; the ends are held."""
    out = np.empty((len(times), 5))
    for k in range(len(times)):
        position = min(max(times[k] / GRID, 0.0), len(rows) - 1.0)
        row = min(int(position), len(rows) - 2)
        for j in range(5):
            out[k, j] = rows[row, j] + (position - row) * (rows[row + 1, j] - rows[row, j])
    return out


@compiled
def mismatch(path: Array, times: Array, targets: Array) -> tuple[float, float]:
    """The widest gap between `targets` (n, 5+) and the path at `times`, as far as it goes; and the shift in time
    that would close the gaps best."""
    here, later = sample_rows(path, times), sample_rows(path, times + GRID)
    widest = along = power = 0.0
    for k in range(len(times)):
        for j in range(5 if times[k] <= (len(path) - 2) * GRID else 0):
            gap, speed = targets[k, j] - here[k, j], (later[k, j] - here[k, j]) / GRID
            widest, along, power = max(widest, abs(gap)), along + gap * speed, power + speed**2
    return widest, along / (power + 1e-4)


def onset(times: Array, targets: Array) -> float | None:
    """When the targets have first moved `MOVING` from where they began."""
    away = np.abs(targets[:, :5] - targets[0, :5]).max(axis=1)
    row = int((away > MOVING).argmax())
    return float(np.interp(MOVING, away[row - 1 : row + 1], times[row - 1 : row + 1])) if row else None


@dataclass(eq=False)
class Lesson:
    """One motion. Its time starts `LEAD_IN` before its onset."""

    path: Array  # (n, 5) rad
    correction: Array  # (n, 5) rad, added to the targets
    best_correction: Array
    best_errors: Array  # (n, 5) squared errors under `best_correction`; NaN where never seen
    gain: Array  # (5,) share of an error that the next run corrects; 0 once learning has stopped

    @classmethod
    def empty(cls) -> "Lesson":
        return cls(np.zeros((0, 5)), np.zeros((0, 5)), np.zeros((0, 5)), np.zeros((0, 5)), np.full(5, _FIRST_GAIN))

    def start_in(self, times: Array, targets: Array, guess: float) -> float | None:
        """The time, near `guess`, at which this motion starts in a run; None if the run is another motion."""
        for _ in range(4):
            widest, shift = mismatch(self.path, times - guess, targets)
            guess -= float(np.clip(shift, -0.03, 0.03))
        return guess if widest <= SAME_PATH else None

    def learn(self, times: Array, targets: Array, errors: Array) -> None:
        """One update from one run, at `times` of this motion. `errors` are target less reading, with no NaN."""
        grid = np.arange(max(int(min(times[-1], LONGEST) / GRID) + 1, 2)) * GRID

        def on_grid(values: Array, later: float = 0.0, left: float | None = None) -> Array:
            return np.column_stack([np.interp(grid + later, times, column, left) for column in values[:, :5].T])

        more = ((0, max(len(grid) - len(self.path), 0)), (0, 0))
        self.path = np.r_[self.path, on_grid(targets)[len(self.path) :]]
        self.correction, self.best_correction = np.pad(self.correction, more), np.pad(self.best_correction, more)
        self.best_errors = np.pad(self.best_errors, more, constant_values=np.nan)

        run, squares = slice(len(grid)), on_grid(errors, left=0.0) ** 2
        seen = np.isfinite(self.best_errors[run])
        now, best = (squares * seen).sum(axis=0), np.nansum(self.best_errors[run], axis=0)
        grown, better = now > _GROWN**2 * best, now <= best
        self.best_errors[run] = np.where(better | ~seen, squares, self.best_errors[run])
        self.best_correction[run, better] = self.correction[run, better]
        self.gain = np.where(grown, self.gain / 2, self.gain)
        self.gain[self.gain < _LEAST_GAIN] = 0.0
        learned = self.correction[run] + self.gain * on_grid(errors, _SERVO_DELAY, 0.0)
        learned = gaussian_filter1d(learned, _SMOOTHING / GRID, axis=0, mode="nearest")
        self.correction[run] = np.where(grown | (self.gain == 0), self.best_correction[run], learned)
        np.clip(self.correction, -_MOST_CORRECTION, _MOST_CORRECTION, out=self.correction)


def learn_run(lessons: list[Lesson], times: Array, targets: Array, errors: Array) -> Lesson | None:
    """Teach a run to the lesson of its motion, or to a new one, which is returned. None if the run hardly moves."""
    if (began := onset(times, targets)) is None or times[-1] - began < LEAD_IN:
        return None
    for lesson in reversed(lessons):
        if (start := lesson.start_in(times, targets, began - LEAD_IN)) is not None:
            lessons.remove(lesson)
            break
    else:
        lesson, start = Lesson.empty(), began - LEAD_IN
    lesson.learn(times - start, targets, errors)
    lessons[:] = [*lessons, lesson][-MOST_LESSONS:]
    return lesson


def to_weights(lessons: list[Lesson]) -> Weights:
    return {f"{name}.{k}": array for k, lesson in enumerate(lessons) for name, array in vars(lesson).items()}


def from_weights(weights: Weights) -> list[Lesson]:
    names = list(vars(Lesson.empty()))
    return [Lesson(*(weights[f"{name}.{k}"] for name in names)) for k in range(len(weights) // len(names))]
