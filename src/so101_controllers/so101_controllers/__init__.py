"""Controllers that choose the goals which land the SO-101 on its targets."""

from so101_controllers.controller import Controller
from so101_controllers.matching import MatchedReference
from so101_controllers.stream import ReferenceStream
from so101_controllers.table import CONTROLLERS, make_controller
from so101_controllers.trajectory import Reference, Trajectory

__all__ = [
    "CONTROLLERS",
    "Controller",
    "MatchedReference",
    "Reference",
    "ReferenceStream",
    "Trajectory",
    "make_controller",
]
