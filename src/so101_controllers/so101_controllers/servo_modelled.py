"""The per-joint servo model, and the two ways in which controllers keep it true to the arm."""

import numpy as np

from so101_controllers.controller import Tick
from so101_controllers.model import kernel
from so101_controllers.model.kalman import Noise
from so101_controllers.model.model import Model, servo_model
from so101_controllers.model.state import ANGLE, MISSING, own_parts
from so101_controllers.modelled import Modelled

_DISTURBANCE_TIME = 0.3  # s
_MOST_DISTURBANCE = 3.0  # N·m

# Besides the motion, a fast load, a slow sag and friction, for each joint alone.
LOAD_SAG_AND_FRICTION = Noise(
    start=np.array([0.001, 0.05, 0.001, 0.05, 0.1, 0.1, 0.3, 0.0, 0.0, 0.0, 0.0]),
    drift=np.array([0.01, 0.3, 0.0, 0.0, 0.12, 0.07, 0.03, 0.0, 0.0, 0.0, 0.0]),
    reading=1.5,
    bend=0.5,
    kick=0.1,
    stuck=0.3,
    doubt=0.0,
    pick_up=0.0,
    missing_time=0.5,
    link_missing_time=20.0,
)
MOTION_ONLY = LOAD_SAG_AND_FRICTION._replace(
    start=np.r_[LOAD_SAG_AND_FRICTION.start[:4], np.zeros(7)],
    drift=np.r_[LOAD_SAG_AND_FRICTION.drift[:4], np.zeros(7)],
    missing_time=np.inf,
)


class ServoModelled(Modelled):
    """Runs on the servo model, with a Kalman estimate of load, sag and friction."""

    noise = LOAD_SAG_AND_FRICTION

    def model(self) -> Model:
        return servo_model(self.profile.servo, self.arm.settings, self.profile.supply(self.arm) / self.profile.voltage)


class WithDisturbance(ServoModelled):
    """In place of that estimate, one disturbance a joint, with a time constant of 0.3 s."""

    noise = MOTION_ONLY

    def estimate(self, tick: Tick) -> None:
        super().estimate(tick)
        estimate = self.estimator.filter
        parts = own_parts(estimate.state)
        # A torque that the model lacks makes the filter move the joint at that torque over the damping.
        moved = np.nan_to_num(parts[:, ANGLE] - (tick.q[:5] - estimate.surprise))
        parts[:, MISSING] += estimate.model.figures[:, kernel.column(kernel.DAMPING)] * moved / _DISTURBANCE_TIME
        parts[:, MISSING] = np.clip(parts[:, MISSING], -_MOST_DISTURBANCE, _MOST_DISTURBANCE)
