"""The baseline."""

from so101_controllers.controller import Controller, Tick
from so101_description import Array


class Direct(Controller):
    """goal = r: what LeRobot sends."""

    preview = 0.0

    def choose(self, tick: Tick) -> Array:
        return tick.path[1, :5]

    def limit(self, tick: Tick, goal: Array) -> Array:
        return goal
