"""The filter as the controllers use it, with a watch for a ramp that is not as the settings say."""

import numpy as np

from so101_controllers.model import kalman, kernel
from so101_controllers.model.history import History, append
from so101_controllers.model.kalman import Noise
from so101_controllers.model.model import Model
from so101_controllers.model.state import MASS, OWN, resting_state
from so101_description import LEROBOT_SETTINGS, TICK, Array

_HISTORY = 40  # goals: the longest delay at the highest rate
_SCORE_TIME = 0.4  # s
_MARGIN, _LEAST_GAIN = 0.8, 0.03  # share of the score, and ticks², by which the other filter must win
_PICK_UP_TIME, _UNUSUAL = 0.04, 6.0  # s, and a ratio of squares
_LEAST_PAYLOAD = 0.02  # kg
_MASS = 4 * OWN + MASS


class Filter:
    """One model's estimate."""

    def __init__(self, model: Model, noise: Noise, q: Array, goal: Array) -> None:
        self.model, self.noise, self.state = model, noise, resting_state(model, q, goal)
        self.covariance = np.diag(np.r_[np.tile(noise.start[:OWN], 5), noise.start[OWN:]] ** 2)
        self.surprise = np.zeros(5)  # the last reading less its prediction, rad
        self.score = 0.0  # its recent mean square, ticks²
        self.usual = np.zeros(5)  # each joint's squared surprise of late, beyond that of a good model, ticks²
        self._sinking = 0.0  # ticks
        self._travel = np.zeros(5)  # rad

    def update(self, history: History, start: float, end: float, q: Array) -> None:
        elapsed = end - start
        kalman.predict(self.model, self.state, self.covariance, self.noise, self.usual, history, start, end)
        surprise = kalman.correct(
            self.state.mean, self.covariance, self.noise.reading, q, elapsed, self.surprise, self.usual
        )
        if drift := self.noise.running_in:
            kalman.run_in(self.state.mean, self.covariance, drift, self.model.tool_mass, elapsed, self._travel)
        self.score += (surprise - self.score) * min(elapsed / _SCORE_TIME, 1.0)

        # A payload comes and goes at once. It shows as shoulder_lift and elbow_flex sinking or rising together, by
        # much more than this arm usually surprises its model.
        sinking = float(self.surprise[1] + self.surprise[2]) / (2 * TICK)
        self._sinking += (sinking - self._sinking) * min(elapsed / _PICK_UP_TIME, 1.0)
        unusual = min(max(self._sinking**2 - _UNUSUAL * float(self.usual[1] + self.usual[2]), 0.0), 9.0)
        if self._sinking < 0 and self.state.mean[_MASS] < _LEAST_PAYLOAD:
            unusual = min(unusual, 1.0)  # with nothing to drop, it has met something
        self.covariance[_MASS, _MASS] += (self.noise.pick_up * unusual) ** 2 * elapsed


class Estimator:
    """Follows the arm on a clock of its own, which starts at zero with the arm at rest at `q`.

    The firmware's ramp cannot be read back with certainty, and a planner that does not know of it oscillates. So a
    second filter runs with the ramp the other way, and `filter` is whichever has lately predicted much better.
    """

    def __init__(self, model: Model, noise: Noise, q: Array, goal: Array) -> None:
        figures, ramp = model.figures.copy(), kernel.column(kernel.RAMP)
        figures[:, ramp] = 0.0 if figures[:, ramp].any() else LEROBOT_SETTINGS.ramp[0] * kernel.RAMP_UNIT
        self.filter, self._rival = (
            Filter(model, noise, q, goal),
            Filter(model._replace(figures=figures), noise, q, goal),
        )
        self.history, self.time = History(np.linspace(-2.0, -1.0, _HISTORY), np.tile(goal, (_HISTORY, 1))), 0.0

    def wrote(self, goal: Array, later: float = 0.0) -> None:
        """Note a goal that was written `later` s after the last reading."""
        append(self.history, self.time + later, goal)

    def update(self, q: Array, elapsed: float) -> None:
        """Take in the reading (NaN where lost) of `elapsed` s after the last one."""
        start, self.time = self.time, self.time + elapsed
        self.filter.update(self.history, start, self.time, q)
        self._rival.update(self.history, start, self.time, q)
        if self._rival.score + _LEAST_GAIN < _MARGIN * self.filter.score:
            self.filter, self._rival = self._rival, self.filter
