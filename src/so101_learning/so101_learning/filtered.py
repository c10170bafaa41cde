"""A log as a controller's estimator would have seen it, one reading at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from so101_controllers.model.estimator import Estimator
from so101_controllers.model.forecast import forecast
from so101_controllers.model.history import History
from so101_controllers.model.kalman import Noise
from so101_controllers.model.model import Model
from so101_controllers.model.state import State
from so101_description import Array
from so101_learning.fitting.stretches import unbroken_spans
from so101_learning.logs import Log

_REACH_BACK, _REACH_ON = 0.15, 0.05  # s of goals around a forecast, for its delay


@dataclass(frozen=True)
class Moment:
    """The estimate just after one row's reading."""

    log: Log
    row: int
    model: Model
    state: State

    def forecast(self, times: Array, residual: Array) -> Array:
        """As `forecast`, at times of the log's clock, under the log's goals."""
        now = self.log.time[self.row]
        first, last = np.searchsorted(self.log.time, (now - _REACH_BACK, times[-1] + _REACH_ON))
        rows = slice(max(first - 1, 0), last)
        out = np.empty((len(times), 5, 1 + residual.shape[1]))
        history = History(self.log.time[rows] - now, np.array(self.log.goal[rows], order="C"))
        forecast(self.model, self.state, history, 0.0, times - now, residual, out)
        return out


def follow_log(log: Log, model: Model, noise: Noise) -> Iterator[tuple[Moment, Estimator]]:
    """Each row from the first complete reading on. After a gap the estimator is a new one."""
    complete = np.isfinite(log.position[:, :5].sum(axis=1))
    for span in unbroken_spans(log):
        if not complete[span].any():
            continue
        first = span.start + int(complete[span].argmax())
        estimator = Estimator(model, noise, np.nan_to_num(log.position[first]), log.goal[first].copy())
        for row in range(first, span.stop):
            elapsed = float(log.time[row] - log.time[row - 1]) if row > first else 0.0
            # A row's own goal is noted first, since it acts before the reading where the delay is negative.
            estimator.wrote(log.goal[row].copy(), elapsed)
            if elapsed:
                estimator.update(log.position[row].copy(), elapsed)
            state = State(*(part.copy() for part in estimator.filter.state))
            yield Moment(log, row, estimator.filter.model, state), estimator
