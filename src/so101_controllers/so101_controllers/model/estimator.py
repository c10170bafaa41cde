"""The filter as the controllers use it, with a watch for a ramp that is not as the settings say."""

import numpy as np

from so101_controllers.model import kalman, kernel
from so101_controllers.model.history import History, append
from so101_controllers.model.kalman import Noise
from so101_controllers.model.model import Model
from so101_controllers.model.state import MASS, MOVING, OWN, SPEED, own_parts, resting_state
from so101_description import LEROBOT_SETTINGS, TICK, Array

_HISTORY = 40  # goals: the longest delay at the highest rate
_SURPRISED = 1.0  # ticks² of mean square surprise at which the other ramp setting is tried
_TRIAL, _TRIAL_SETTLING, _REST = 0.3, 0.1, 0.3  # s
_PICK_UP_TIME = 0.04  # s
_MARGIN = 0.6  # of the surprise, that the other setting must get under


class Filter:
    """One model's estimate."""

    def __init__(self, model: Model, noise: Noise, q: Array, goal: Array) -> None:
        self.model, self.noise, self.state = model, noise, resting_state(model, q, goal)
        self.covariance = np.diag(np.r_[np.tile(noise.start[:OWN], 5), noise.start[OWN:]] ** 2)
        self.surprise = np.zeros(5)  # the last reading less its prediction, rad
        self._sinking = 0.0  # ticks

    def carry_motion_of(self, other: "Filter") -> None:
        """Start from another filter's motion, but none of what it has learned to explain it."""
        own_parts(self.state)[:, :MOVING] = own_parts(other.state)[:, :MOVING]
        self.state.firmware[:] = other.state.firmware
        self.state.firmware[:, 3] = own_parts(other.state)[:, SPEED]

    def update(self, history: History, start: float, end: float, q: Array) -> float:
        kalman.predict(self.model, self.state, self.covariance, self.noise, history, start, end)
        surprise = kalman.correct(self.state.mean, self.covariance, self.noise.reading, q, self.surprise)
        # A payload comes and goes at once, and shows as shoulder_lift and elbow_flex sinking or rising together.
        sinking = (self.surprise[1] + self.surprise[2]) / (2 * TICK)
        self._sinking += (sinking - self._sinking) * min((end - start) / _PICK_UP_TIME, 1.0)
        mass = 4 * OWN + MASS
        self.covariance[mass, mass] += (self.noise.pick_up * min(self._sinking**2, 9.0)) ** 2 * (end - start)
        return surprise


class Estimator:
    """Follows the arm on a clock of its own, which starts at zero with the arm at rest at `q`.

    The firmware's ramp cannot be read back with certainty, and a planner that does not know of it oscillates. So
    while the readings are a surprise, a second filter runs with the ramp the other way, and replaces the first if it
    predicts much better.
    """

    def __init__(self, model: Model, noise: Noise, q: Array, goal: Array) -> None:
        self.filter, self.time = Filter(model, noise, q, goal), 0.0
        self.history = History(np.linspace(-2.0, -1.0, _HISTORY), np.tile(goal, (_HISTORY, 1)))
        self._rival: Filter | None = None
        self._surprise, self._trial_start, self._scores = 0.0, -np.inf, np.zeros(2)

    def wrote(self, goal: Array, later: float = 0.0) -> None:
        """Note a goal that was written `later` s after the last reading."""
        append(self.history, self.time + later, goal)

    def update(self, q: Array, elapsed: float) -> None:
        """Take in the reading (NaN where lost) of `elapsed` s after the last one."""
        start, self.time = self.time, self.time + elapsed
        surprise = self.filter.update(self.history, start, self.time, q)
        self._surprise += (surprise - self._surprise) * min(elapsed / 0.1, 1.0)
        trial = self.time - self._trial_start
        if self._rival is not None:
            rival_surprise = self._rival.update(self.history, start, self.time, q)
            self._scores += (surprise, rival_surprise) if trial > _TRIAL_SETTLING else 0.0
            if trial > _TRIAL:
                self.filter = self._rival if self._scores[1] < _MARGIN * self._scores[0] else self.filter
                self._rival = None
        elif self._surprise > _SURPRISED and trial > _TRIAL + _REST and np.isfinite(q).all():
            self._rival, self._trial_start, self._scores = self._with_other_ramp(q), self.time, np.zeros(2)

    def _with_other_ramp(self, q: Array) -> Filter:
        model, ramp = self.filter.model, kernel.column(kernel.RAMP)
        figures = model.figures.copy()
        figures[:, ramp] = 0.0 if figures[:, ramp].any() else LEROBOT_SETTINGS.ramp[0] * kernel.RAMP_UNIT
        rival = Filter(model._replace(figures=figures), self.filter.noise, q, self.history.goals[-1])
        rival.carry_motion_of(self.filter)
        return rival
