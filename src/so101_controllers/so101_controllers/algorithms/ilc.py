"""Iterative learning control."""

from so101_controllers.algorithms.pi import Pi
from so101_controllers.repeating import Repeating


class Ilc(Repeating, Pi):
    """`pi`, plus a correction for each step of a repeated motion: half of the last run's error, smoothed."""

    preview = 0.25
