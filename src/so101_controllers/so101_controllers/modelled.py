"""The base of the controllers that follow the arm with a model."""

from abc import abstractmethod

import numpy as np

from so101_controllers.controller import Controller, Tick
from so101_controllers.model.estimator import Estimator
from so101_controllers.model.horizon import RESIDUAL_TERMS, empty_horizon, prepare
from so101_controllers.model.kalman import Noise
from so101_controllers.model.model import Model
from so101_description import Array

_LONGEST_DELAY = 0.06  # s


class Modelled(Controller):
    """Each tick: update the estimate, lay out the horizon, and `decide`."""

    noise: Noise
    lookahead: float  # s of horizon
    smoothing = 0.01  # rad/s within which the guide's friction turns over

    @property
    def preview(self) -> float:  # type: ignore[override]
        return self.lookahead + _LONGEST_DELAY

    @abstractmethod
    def model(self) -> Model:
        """The model to run on."""

    @abstractmethod
    def decide(self, tick: Tick) -> Array:
        """Goals (5,), given `horizon`."""

    def start(self, q: Array) -> None:
        self.estimator = Estimator(self.model(), self.noise, q, q)
        self.horizon = empty_horizon(self.lookahead, self.period, self._max_lead)
        self.residual = np.zeros((5, RESIDUAL_TERMS))

    def estimate(self, tick: Tick) -> None:
        self.estimator.wrote(tick.written)
        self.estimator.update(tick.q, tick.elapsed)

    def choose(self, tick: Tick) -> Array:
        self.estimate(tick)
        estimator, estimate = self.estimator, self.estimator.filter
        prepare(
            self.horizon,
            estimate.model,
            estimate.state,
            estimator.history,
            estimator.time,
            tick.targets,
            self.residual,
            self.smoothing,
        )
        return self.decide(tick)
