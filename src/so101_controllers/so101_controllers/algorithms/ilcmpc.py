"""Iterative learning over model predictive control."""

from so101_controllers.algorithms.mpc import Mpc
from so101_controllers.repeating import Repeating


class Ilcmpc(Repeating, Mpc):
    """`mpc`, plus the correction of `ilc`."""
