"""Look-ahead with feedback."""

import numpy as np

from so101_controllers.controller import Controller, Tick
from so101_controllers.feedback import Feedback
from so101_controllers.figures import Gains
from so101_controllers.look_ahead import look_ahead_weights, softness
from so101_description import Array


class Pi(Controller):
    """goal = inv + kp·e + ki·∫e. Higher gains track better, until delay makes the joint ring."""

    default_gains = Gains(proportional=1.1, integral=13.0)

    def start(self, q: Array) -> None:
        self._weights = look_ahead_weights(self.profile, self.arm, len(self._offsets), self.period)
        self._feedback = Feedback(self.gains, np.minimum(softness(self.profile, self.arm), 1.0))

    def choose(self, tick: Tick) -> Array:
        return (self._weights * tick.targets[:, :5]).sum(axis=0) + self._feedback(tick)
