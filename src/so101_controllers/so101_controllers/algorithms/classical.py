"""Inverse dynamics with feedback."""

import numpy as np

from so101_controllers.controller import Controller, Tick
from so101_controllers.feedback import Feedback
from so101_controllers.figures import Gains
from so101_controllers.look_ahead import softness
from so101_controllers.model.history import History
from so101_controllers.model.horizon import GUIDE, RESIDUAL_TERMS, empty_horizon, prepare
from so101_controllers.model.model import physical_model
from so101_controllers.model.state import resting_state
from so101_description import Array


class Classical(Controller):
    """goal = next target + (M·r̈ + G + damping·ṙ + smoothed friction) / kp + PI.

    The model is fixed: it sees only the targets, and the readings enter through the PI alone.
    """

    default_gains = Gains(proportional=0.5, integral=8.0)
    smoothing = 0.03  # rad/s within which friction turns over

    def start(self, q: Array) -> None:
        self._model = physical_model(self.profile.physical, self.arm.settings, self.profile.supply(self.arm))
        self._horizon = empty_horizon(self.period, self.period, self._max_lead)
        self._nominal, self._history = resting_state(self._model, q, q), History(np.zeros(1), q[None].copy())
        self._feedback = Feedback(self.gains, np.minimum(softness(self.profile, self.arm), 1.0))

    def choose(self, tick: Tick) -> Array:
        residual = np.zeros((5, RESIDUAL_TERMS))
        prepare(self._horizon, self._model, self._nominal, self._history, 0.0, tick.targets, residual, self.smoothing)
        return self._horizon.path[:, 0, GUIDE] + self._feedback(tick)
