"""A search through the full physical model."""

import numpy as np

from so101_controllers.contact import Contact
from so101_controllers.controller import Tick
from so101_controllers.learned.laws import Laws, load_laws
from so101_controllers.model.kalman import Noise
from so101_controllers.model.model import Model
from so101_controllers.model.search import Search
from so101_controllers.planning import Planning
from so101_description import ARM_JOINTS, Array


class Phys(Planning):
    """The goals that the coupled five-joint model predicts will follow the targets best.

    A Kalman filter keeps the model true to the arm: its state, a missing torque for each joint, friction, damping,
    the motors' strength, the delay and the payload.
    """

    lookahead = 0.4
    noise = Noise(
        start=np.array([0.003, 0.05, 0.002, 0.05, 0.025, 0.003, 0.45, 0.14, 0.07, 0.003, 0.015]),
        drift=np.array([0.0018, 0.37, 7e-5, 0.18, 0.015, 0.0012, 0.015, 0.006, 0.022, 0.0003, 0.001]),
        reading=0.85,
        bend=0.3,
        kick=0.3,
        stuck=0.075,
        doubt=15.0,
        pick_up=0.12,
        missing_time=1.3,
        link_missing_time=1.0,
        running_in=0.4,
    )
    search = Search(
        change=0.03,
        size=0.005,
        slack_change=0.27,
        speed=1e-5,
        discount=0.45,
        wide=0.06,
        narrow=0.05,
        probe=0.008,
        newton_steps=2.0,
        short=0.1,
        caution=0.7,
    )

    laws: Laws | None = None

    def load(self) -> None:
        self.laws = load_laws(self.profile)

    def model(self) -> Model:
        return (self.laws or Laws(self.profile.physical)).model(self.arm.settings, self.profile.supply(self.arm))

    def start(self, q: Array) -> None:
        super().start(q)
        self._contact = Contact(self.period)

    def choose(self, tick: Tick) -> Array:
        goals, contact = super().choose(tick), self._contact
        contact.limit(self.estimator.filter, tick, goals)
        self.external_torque, self.payload = contact.torque, contact.payload
        self.blocked = tuple(ARM_JOINTS[joint] for joint in contact.blocked)
        return goals
