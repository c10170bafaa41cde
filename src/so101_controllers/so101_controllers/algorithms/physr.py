"""The physical model with a learned residual."""

import logging

from so101_controllers.algorithms.phys import Phys
from so101_controllers.controller import Tick
from so101_controllers.learned.residual import Residual
from so101_controllers.learned.residual_inputs import Inputs
from so101_controllers.learned.weights import NoWeights, Weights, load_weights
from so101_description import Array


class PhysR(Phys):
    """`phys`, with a GRU's torque added inside the model. With no network that suits, it says so and is `phys`."""

    weights: Weights | None = None

    def load(self) -> None:
        super().load()
        try:
            self.weights = load_weights(self.profile, "physr", 1 / self.period, self.arm.settings)
        except NoWeights as reason:
            logging.getLogger(__name__).warning("physr runs as phys: %s", reason)

    def start(self, q: Array) -> None:
        super().start(q)
        self.network = None if self.weights is None else Residual(self.weights)
        self._inputs = Inputs()

    def estimate(self, tick: Tick) -> None:
        super().estimate(tick)
        if self.network is not None:
            self.residual = self.network(self._inputs(self.estimator, tick.elapsed), tick.elapsed)
