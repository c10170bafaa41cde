"""A search through the full physical model."""

import numpy as np

from so101_controllers.model.kalman import Noise
from so101_controllers.model.model import Model, physical_model
from so101_controllers.model.search import Search
from so101_controllers.planning import Planning


class Phys(Planning):
    """The goals that the coupled five-joint model predicts will follow the targets best.

    A Kalman filter keeps the model true to the arm: its state, a missing torque for each joint, friction, damping,
    the motors' strength, the delay and the payload.
    """

    lookahead = 0.3
    noise = Noise(
        start=np.array([0.003, 0.05, 0.002, 0.05, 0.05, 0.003, 0.3, 0.1, 0.03, 0.005, 0.1]),
        drift=np.array([0.001, 0.4, 0.0002, 0.1, 0.05, 0.002, 0.02, 0.005, 0.01, 0.0003, 0.003]),
        reading=0.35,
        bend=0.6,
        kick=0.3,
        stuck=0.1,
        pick_up=0.1,
        missing_time=2.0,
        link_missing_time=1.0,
    )
    search = Search(
        change=0.08,
        size=0.003,
        slack_change=0.3,
        speed=1e-5,
        discount=0.2,
        wide=0.06,
        narrow=0.03,
        probe=0.003,
        newton_steps=2.0,
        short=0.1,
    )

    def model(self) -> Model:
        return physical_model(self.profile.physical, self.arm.settings, self.profile.supply(self.arm))
