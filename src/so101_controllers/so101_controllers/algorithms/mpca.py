"""Adaptive model predictive control."""

from so101_controllers.algorithms.mpc import Mpc
from so101_controllers.planning import Planning
from so101_controllers.servo_modelled import ServoModelled


class Mpca(Planning, ServoModelled):
    """`mpc`, with the Kalman estimate of `adapt` in place of its one disturbance."""

    lookahead = Mpc.lookahead
    search = Mpc.search
