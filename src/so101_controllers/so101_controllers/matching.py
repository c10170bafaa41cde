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
_PAST_GOALS = 40
_LONGEST_PAUSE = 0.25  # s between calls, after which the model starts again from rest


class MatchedReference:
    """Where the arm of `profile` would be if `goals` were sent to it unchanged, with LeRobot's servo settings.

    It runs that arm's model forward as it is sampled, so `times[0]` must move with the present, as in `step`.
    `rate_hz` is the rate at which that arm was sent goals.
    """

    def __init__(self, goals: Reference, profile: Profile | str | Path | None = None, rate_hz: float = 30.0) -> None:
        loaded = load_profile(profile)
        model = physical_model(loaded.physical, LEROBOT_SETTINGS, loaded.voltage)
        self._model = model._replace(delay=model.delay + 0.5 / rate_hz)  # a held goal is half a period old on average
        self.goals, self._time = goals, -np.inf
        for start in (0.0, 0.01):  # compile now
            self._moved(start + np.array([0.0, 0.01]), np.zeros((2, 6)))
        self._time = -np.inf

    def sample(self, times: Array) -> Array:
        times = np.asarray(times, dtype=float)
        return self._moved(times, np.array(np.clip(self.goals.sample(times), LOWER, UPPER), order="C"))

    def _moved(self, times: Array, goals: Array) -> Array:
        now, half = float(times[0]), (times[1] - times[0]) / 2 if len(times) > 1 else 0.0
        if not -1e-3 <= now - self._time <= _LONGEST_PAUSE:
            self._arm = Filter(self._model, _CERTAIN, goals[0], goals[0])
            self._past = History(np.linspace(now - 2, now - 1, _PAST_GOALS), np.tile(goals[0], (_PAST_GOALS, 1)))
            self._time = now
        elif now - self._time > 1e-4:
            append(self._past, (self._time + now) / 2, goals[0])
            self._arm.update(self._past, self._time, now, _NO_READING)
            self._time = now
        history = History(np.r_[self._past.times, times[1:] - half], np.concatenate([self._past.goals, goals[1:]]))
        ahead = np.empty((len(times) - 1, 5, 1 + RESIDUAL_TERMS))
        forecast(self._model, self._arm.state, history, now, times[1:].copy(), np.zeros((5, RESIDUAL_TERMS)), ahead)
        goals[0, :5], goals[1:, :5] = own_parts(self._arm.state)[:, ANGLE], ahead[..., 0]
        return goals
