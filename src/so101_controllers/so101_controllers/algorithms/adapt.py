"""Look-ahead with an estimate of what holds the joint back."""

from so101_controllers.controller import Tick
from so101_controllers.model.horizon import GUIDE
from so101_controllers.servo_modelled import ServoModelled
from so101_description import Array


class Adapt(ServoModelled):
    """goal = inv + (sag + friction·sign(ṙ) + load) / kp, the three estimated by a Kalman filter. No PI.

    The filter only explains the gap between goal and position. Once it does, the joint is on its target.
    """

    lookahead = 0.0
    smoothing = 0.03

    def decide(self, tick: Tick) -> Array:
        return self.horizon.path[:, 0, GUIDE].copy()
