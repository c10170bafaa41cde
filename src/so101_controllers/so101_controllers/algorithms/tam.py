"""A torque adaptation module, after Son et al., "TAM: Torque Adaptation Module for Robust Motion Transfer" (2026)."""

import numpy as np

from so101_controllers.controller import Controller, Tick
from so101_controllers.feedback import Feedback
from so101_controllers.figures import Gains
from so101_controllers.learned.tam_history import STIFFNESS, Patches
from so101_controllers.learned.tam_network import AHEAD, INPUTS, Adaptation, read_targets, shipped_weights
from so101_controllers.learned.weights import Weights
from so101_controllers.look_ahead import derivative_weights
from so101_description import Array

# Of the gains. Gravity does not close the gear play of shoulder_pan and wrist_roll, and more gain rings in it.
_SHARES = np.array([0.5, 1.0, 1.0, 1.0, 0.6])


class Tam(Controller):
    """goal = r + (the ideal arm's torque + the adaptor's) / stiffness + PI.

    Five times a second, an encoder reads the physics residual and conditions the adaptor. Nothing fitted to an arm is
    used: the weights were trained on random simulated ones.
    """

    default_gains = Gains(proportional=1.0, integral=12.0)  # with less integral, a loaded joint is slow to come to rest
    weights: Weights

    def load(self) -> None:
        self.weights = shipped_weights()

    def start(self, q: Array) -> None:
        rows, middle, softness = len(self._offsets), self.period / 2, 16 / np.array(self.arm.settings.p[:5])
        later = [derivative_weights(rows, self.period, middle + ahead)[1] for ahead in AHEAD]
        self._derivatives = np.vstack([derivative_weights(rows, self.period, middle), *later])
        self._stiffness, self._inputs = STIFFNESS / softness, np.empty((5, INPUTS))
        self._patches, self._adaptation = Patches(q, self._stiffness), Adaptation(self.weights)
        self._feedback = Feedback(self.gains, _SHARES * np.minimum(softness, 1.0))

    def choose(self, tick: Tick) -> Array:
        target, ideal = read_targets(self._derivatives, tick.targets, self._inputs)
        nominal = target + ideal / self._stiffness
        offset = self.torques(tick, nominal) / self._stiffness
        return nominal + offset + self._feedback(tick)

    def torques(self, tick: Tick, nominal: Array) -> Array:
        """What to add to the torques that the `nominal` goals ask for, N·m."""
        if (tokens := self._patches(tick)) is not None:
            self._adaptation.encode(tokens)
        return self._adaptation.torques(self._inputs, tick.elapsed)
