"""For policies that were trained on a stock arm, and so count on its lag and sag."""

from pathlib import Path

import numpy as np

from so101_controllers.model.estimator import Filter
from so101_controllers.model.forecast import forecast
from so101_controllers.model.history import History, append
from so101_controllers.model.horizon import RESIDUAL_TERMS
from so101_controllers.model.kalman import Noise
from so101_controllers.model.model import physical_model
from so101_controllers.model.state import ANGLE, PARTS, own_parts
from so101_controllers.profile import Profile, load_profile
from so101_controllers.trajectory import Reference
from so101_description import LEROBOT_SETTINGS, LOWER, UPPER, Array

_CERTAIN = Noise(np.zeros(PARTS), np.zeros(PARTS), 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, np.inf, np.inf)
_NO_READING = np.full(6, np.nan)
_PAST_GOALS = 20
_LONGEST_PAUSE = 0.25  # s between calls, after which the model starts again from rest


class MatchedReference:
    """Where the arm of `profile` would be if `goals` were sent to it unchanged, with LeRobot's servo settings.

    It runs that arm's model forward as it is sampled, so `times[0]` must move with the present, as in `step`.
    `rate_hz` is the rate at which that arm was sent goals.
    """

    def __init__(self, goals: Reference, profile: Profile | str | Path | None = None, rate_hz: float = 30.0) -> None:
        loaded = load_profile(profile)
        self._model = physical_model(loaded.physical, LEROBOT_SETTINGS, loaded.voltage)
        self.goals, self._rate, self._time = goals, rate_hz, -np.inf
        self._goal = np.zeros(6)  # at that time
        for start in (0.0, 0.01):  # compile now
            self._moved(start + np.array([0.0, 0.01]), np.zeros((2, 6)))
        self._time = -np.inf

    def sample(self, times: Array) -> Array:
        times = np.asarray(times, dtype=float)
        return self._moved(times, np.array(np.clip(self.goals.sample(times), LOWER, UPPER), order="C"))

    def _sent(self, times: Array, goals: Array) -> History:
        """The goals after `times[0]` as stairs: the ramp brakes for each, and so lags more than on a slope."""
        stairs = np.arange(np.floor(times[0] * self._rate) + 1, np.floor(times[-1] * self._rate) + 1) / self._rate
        return History(stairs, np.column_stack([np.interp(stairs, times, column) for column in goals.T]))

    def _moved(self, times: Array, goals: Array) -> Array:
        now = float(times[0])
        if not -1e-3 <= now - self._time <= _LONGEST_PAUSE:
            self._arm = Filter(self._model, _CERTAIN, goals[0], goals[0])
            self._past = History(np.linspace(now - 2, now - 1, _PAST_GOALS), np.tile(goals[0], (_PAST_GOALS, 1)))
        elif now > self._time:
            for time, goal in zip(
                *self._sent(np.array([self._time, now]), np.array([self._goal, goals[0]])), strict=True
            ):
                append(self._past, time, goal)
            if now - self._time > 1e-6:
                self._arm.update(self._past, self._time, now, _NO_READING)
        self._time, self._goal = now, goals[0].copy()
        history = History(*(np.concatenate(parts) for parts in zip(self._past, self._sent(times, goals), strict=True)))
        ahead = np.empty((len(times) - 1, 5, 1 + RESIDUAL_TERMS))
        forecast(self._model, self._arm.state, history, now, times[1:].copy(), np.zeros((5, RESIDUAL_TERMS)), ahead)
        goals[0, :5], goals[1:, :5] = own_parts(self._arm.state)[:, ANGLE], ahead[..., 0]
        return goals
