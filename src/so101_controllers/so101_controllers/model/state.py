"""What is estimated of the arm, and how it enters the kernel."""

import math
from typing import NamedTuple

import numpy as np

from so101_controllers.model import kernel
from so101_controllers.model.kernel import LANES, at_rest, fill_rows
from so101_controllers.model.model import Model, link_loads
from so101_description import Array
from so101_description.compiling import compiled, inlined
from so101_description.dynamics import INERTIA, PAYLOAD_INERTIA, PAYLOAD_TORQUE, TORQUE

# A joint's own parts. The torques are N·m on the motor and on the link; the factors are natural logarithms.
MOTOR_ANGLE, MOTOR_SPEED, ANGLE, SPEED, MISSING, LINK_MISSING, FRICTION, DAMPING = range(8)
# The parts that all joints share: payload in kg, extra delay in s, and a factor on the motors' strength.
MASS, DELAY, STRENGTH = range(8, 11)
MOVING, OWN, PARTS = 4, 8, 11  # how many the kernel moves, a joint owns, and a joint sees
SIZE = 5 * OWN + PARTS - OWN


class State(NamedTuple):
    mean: Array  # (SIZE,), by `index`
    firmware: Array  # (5, 4): the kernel's other states, which follow from the goals
    acceleration: Array  # (6,) rad/s², smoothed; it couples the joints


@inlined
def index(joint: int, part: int) -> int:
    return joint * OWN + part if part < OWN else 4 * OWN + part


def own_parts(state: State) -> Array:
    """A view (5, OWN) of the joints' own parts."""
    return state.mean[: 5 * OWN].reshape(5, OWN)


def shared_part(state: State, part: int) -> float:
    return float(state.mean[4 * OWN + part])


def resting_state(model: Model, q: Array, goal: Array) -> State:
    state, loads = State(np.zeros(SIZE), np.empty((5, 4)), np.zeros(6)), np.empty((4, 6))
    link_loads(model, q, np.zeros(6), np.zeros(6), loads)
    for j, figures in enumerate(model.figures):
        gears = figures[kernel.column(kernel.PLAY)], figures[kernel.column(kernel.GEAR_STIFFNESS)]
        resting = at_rest(q[j], goal[j], loads[TORQUE, j], *gears)
        own_parts(state)[j, :MOVING], state.firmware[j] = resting[:MOVING], resting[MOVING:]
    return state


@compiled
def mean_points(state: State, j: int, points: Array) -> None:
    """Fill `points` (PARTS, LANES) with what joint `j` sees."""
    for part in range(PARTS):
        for lane in range(LANES):
            points[part, lane] = state.mean[index(j, part)]


@compiled
def load_joint(block: Array, model: Model, state: State, j: int, points: Array) -> None:
    """Put joint `j` in a block, with each lane at its own point."""
    fill_rows(block, kernel.PAST_ERROR, state.firmware[j])
    fill_rows(block, kernel.P_GAIN, model.figures[j])
    for lane in range(LANES):
        for part in range(MOVING):
            block[part * LANES + lane] = points[part, lane]
        block[kernel.MISSING + lane] = points[MISSING, lane]
        block[kernel.COULOMB + lane] *= math.exp(points[FRICTION, lane])
        block[kernel.DAMPING + lane] *= math.exp(points[DAMPING, lane])
        block[kernel.STALL + lane] *= math.exp(points[STRENGTH, lane])


@compiled
def load_links(block: Array, loads: Array, j: int, points: Array) -> None:
    """Set a block's inertia and load from `link_loads`, with each lane's payload."""
    for lane in range(LANES):
        mass = points[MASS, lane]
        block[kernel.INERTIA + lane] = loads[INERTIA, j] + max(mass, 0.0) * loads[PAYLOAD_INERTIA, j]
        block[kernel.LOAD + lane] = loads[TORQUE, j] + mass * loads[PAYLOAD_TORQUE, j] - points[LINK_MISSING, lane]


@inlined
def follow_acceleration(acceleration: float, speed_change: float, elapsed: float) -> float:
    """Smoothed over 30 ms: each joint feels the others a step late, and unsmoothed they would ring together."""
    return acceleration + (kernel.clip(speed_change / elapsed, 100.0) - acceleration) * min(elapsed / 0.03, 0.7)
