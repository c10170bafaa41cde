"""Outside torque with no sensor, and not pressing on what the arm meets.

To the filter, a table is one more torque to make up for, and the planner would push until the guard stopped it. So a
goal may push only `MOST_PRESS` harder than the arm's own weight, its payload, friction and motion explain.
"""

import numpy as np

from so101_controllers.controller import Tick
from so101_controllers.model import kernel
from so101_controllers.model import state as part
from so101_controllers.model.estimator import Filter
from so101_controllers.model.horizon import steady_lead, target_at
from so101_controllers.model.model import Model, link_loads
from so101_controllers.model.state import State, index, load_joint, load_links, mean_points
from so101_description import Array
from so101_description.compiling import compiled
from so101_description.dynamics import PAYLOAD_TORQUE

MOST_PRESS = 0.5  # N·m
_SMOOTHING, _PAYLOAD_SMOOTHING = 0.1, 0.3  # s
_SLIDING = 0.05  # rad/s. Friction cannot be told from an obstacle at rest, so it is believed only above this speed.
_LEARNED = (part.FRICTION, part.DAMPING, part.STRENGTH, part.DELAY)  # what a touch must not teach the filter
_BELIEF_TIME, _TOUCH_TIME = 0.15, 0.025  # s
_LEARNED_AFTER = 0.1  # rad of sliding, before which a worn joint may need up to three times the margin to lift
_BLOCKED_ERROR, _BLOCKED_TIME, _PROGRESS = 0.05, 0.25, 0.012  # rad, s, rad
# Rows of the memory.
_TORQUE, _PAYLOAD, _SLID, _PRESSED_FOR, _PRESSED_AT, _BLOCKED = range(6)


@compiled
def _limit(
    model: Model,
    state: State,
    memory: Array,
    believed: Array,
    targets: Array,
    period: float,
    elapsed: float,
    goals: Array,
) -> None:
    block, points, loads = np.empty(kernel.BLOCK), np.empty((part.PARTS, kernel.LANES)), np.empty((4, 6))
    q, touching = targets[1].copy(), False
    for j in range(5):
        touching |= memory[_PRESSED_FOR, j] > _TOUCH_TIME
        q[j] = state.mean[index(j, part.ANGLE)]
    link_loads(model, q, np.zeros(6), np.zeros(6), loads)
    for j in range(5):
        mean_points(state, j, points)
        mass, speed, error = points[part.MASS, 0], points[part.SPEED, 0], targets[1, j] - q[j]
        outside = points[part.MISSING, 0] + points[part.LINK_MISSING, 0] - mass * loads[PAYLOAD_TORQUE, j]
        memory[_TORQUE, j] += (outside - memory[_TORQUE, j]) * min(elapsed / _SMOOTHING, 1.0)
        memory[_PAYLOAD, j] += (mass - memory[_PAYLOAD, j]) * min(elapsed / _PAYLOAD_SMOOTHING, 1.0)
        sliding = abs(speed) > _SLIDING
        memory[_SLID, j] += sliding * abs(speed) * elapsed
        for learned in _LEARNED:
            at = index(j, learned)
            if touching:
                state.mean[at] = believed[at]
            believed[at] += sliding * (state.mean[at] - believed[at]) * min(elapsed / _BELIEF_TIME, 1.0)
            points[learned, 0] = believed[at]

        points[part.MASS, 0], points[part.LINK_MISSING, 0] = max(mass, 0.0), 0.0
        load_joint(block, model, state, j, points)
        load_links(block, loads, j, points)
        block[kernel.COULOMB] *= 1 + block[kernel.STICTION]
        block[kernel.LOAD_FRICTION] *= 1 + block[kernel.STICTION]
        acceleration, pressing = target_at(targets, period, 0.03, j)[2], False
        for side in (-1.0, 1.0):
            unlearned = max(1 - memory[_SLID, j] / _LEARNED_AFTER, 0.0) * (side * block[kernel.LOAD] > 0.1)
            block[kernel.MISSING] = -side * MOST_PRESS * (1 + 2 * unlearned)
            # Room to speed up, and for the goals that are still on their way.
            hurry = max(side * acceleration, 0.0)
            allowed_speed = 2 * max(side * speed, 0.0) + 0.1 * hurry + 1e-6
            bound = q[j] + steady_lead(block, side * allowed_speed, side * hurry, 1e-6)
            if side * (goals[j] - bound) > 0:
                goals[j], pressing = bound, side * error > 0
        if (not pressing and abs(error) < _PROGRESS) or abs(q[j] - memory[_PRESSED_AT, j]) > _PROGRESS:
            memory[_PRESSED_FOR, j], memory[_PRESSED_AT, j] = 0.0, q[j]
        memory[_PRESSED_FOR, j] += elapsed * pressing
        memory[_BLOCKED, j] = memory[_PRESSED_FOR, j] >= _BLOCKED_TIME and abs(error) > _BLOCKED_ERROR


class Contact:
    def __init__(self, period: float) -> None:
        self._period, self._memory = period, np.zeros((6, 6))
        self._believed = np.zeros(part.SIZE)

    def limit(self, estimate: Filter, tick: Tick, goals: Array) -> None:
        """Take in a tick's estimate, and bring `goals` (5,) within the limit."""
        _limit(
            estimate.model,
            estimate.state,
            self._memory,
            self._believed,
            tick.targets,
            self._period,
            tick.elapsed,
            goals,
        )

    @property
    def torque(self) -> Array:
        """What acts on each joint from outside, a payload's weight included; N·m, shape (6,). The gripper's is 0."""
        return self._memory[_TORQUE].copy()

    @property
    def payload(self) -> float:
        """kg. Something that pushes the fingertip up shows in `torque` only."""
        return max(float(self._memory[_PAYLOAD, 0]), 0.0)

    @property
    def blocked(self) -> list[int]:
        """The joints that have pressed for a while, far from their targets, and not moved."""
        return np.flatnonzero(self._memory[_BLOCKED]).tolist()
