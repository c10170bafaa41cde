"""An extended Kalman filter on the kernel, for the five joints together.

Each joint has its motor's and link's angle and speed, a missing torque, and factors on its friction and damping.
The joints share a payload mass, an extra delay and a factor on the motors' strength. The Jacobian is the secant
through points spread along the covariance, and the bend between those points is added as process noise, so the
filter knows when it may have stuck, slipped or met a flank.
"""

import math
from typing import NamedTuple

import numpy as np

from so101_controllers.model import kernel
from so101_controllers.model.kernel import LANES, STEP, at_rest, fill_rows, mean_goal, step
from so101_controllers.model.model import Model, link_loads
from so101_description import TICK, Array
from so101_description.compiling import compiled, inlined
from so101_description.dynamics import INERTIA, PAYLOAD_INERTIA, PAYLOAD_TORQUE, TORQUE

# One joint's part of the state, then the shared part. The factors are natural logarithms.
MOTOR_ANGLE, MOTOR_SPEED, ANGLE, SPEED, MISSING, FRICTION, DAMPING, LINK_MISSING, MASS, DELAY, STRENGTH = range(11)
MOVING, LOCAL, SEEN = 4, 8, 11
SIZE = 5 * LOCAL + SEEN - LOCAL
_SPREAD = 1.2  # standard deviations from the mean to each secant's ends
_BOUNDS = np.array(
    [(-3, 3), (-2, 2), (-1.2, 1.2), (-0.5, 0.5), (-0.1, 1.0), (-0.02, 0.06), (-1.2, 1.2)], dtype=float
)  # from MISSING on
TUNE = 12


class Estimate(NamedTuple):
    mean: Array  # (SIZE,)
    covariance: Array  # (SIZE, SIZE)
    firmware: Array  # (5, 4): the kernel's states that follow from the goals
    acceleration: Array  # (6,) rad/s², smoothed; it couples the joints
    surprise: Array  # (5,) the last reading less its prediction, rad
    noise: Array  # (2, SEEN): the spread of each state at the start, and what it gains in a second
    tune: Array


@inlined
def index(joint: int, part: int) -> int:
    return joint * LOCAL + part if part < LOCAL else 4 * LOCAL + part


@compiled
def begin(model: Model, noise: Array, q: Array, goal: Array, tune: Array) -> Estimate:
    """The estimate for an arm at rest at `q` (6,)."""
    mean, variance, firmware, loads = np.zeros(SIZE), np.zeros(SIZE), np.empty((5, 4)), np.empty((4, 6))
    link_loads(model, q, np.zeros(6), np.zeros(6), loads)
    for j in range(5):
        state = at_rest(q[j], goal[j], loads[TORQUE, j], model.figures[j])
        mean[j * LOCAL : j * LOCAL + MOVING], firmware[j] = state[:MOVING], state[MOVING:]
        for part in range(SEEN):
            variance[index(j, part)] = noise[0, part] ** 2
    return Estimate(mean, np.diag(variance), firmware, np.zeros(6), np.zeros(5), noise, tune)


@compiled
def load_joint(block: Array, model: Model, estimate: Estimate, j: int, points: Array) -> None:
    """Put joint `j` in a block, at the states in `points` (SEEN, LANES)."""
    fill_rows(block, kernel.PAST_ERROR, estimate.firmware[j])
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
    """Set the block's inertia and load from `link_loads`, with each lane's payload."""
    for lane in range(LANES):
        mass = points[MASS, lane]
        block[kernel.INERTIA + lane] = loads[INERTIA, j] + max(mass, 0.0) * loads[PAYLOAD_INERTIA, j]
        block[kernel.LOAD + lane] = loads[TORQUE, j] + mass * loads[PAYLOAD_TORQUE, j] - points[LINK_MISSING, lane]


@compiled
def mean_points(estimate: Estimate, j: int, points: Array) -> None:
    for part in range(SEEN):
        points[part] = estimate.mean[index(j, part)]


@compiled
def _square_root(covariance: Array, j: int, root: Array) -> None:
    """Cholesky factor of the covariance of what joint `j` sees; a state that is known exactly gets a tiny spread."""
    for row in range(SEEN):
        for column in range(row + 1):
            total = covariance[index(j, row), index(j, column)]
            for k in range(column):
                total -= root[row, k] * root[column, k]
            floor = 1e-16 + 1e-6 * covariance[index(j, row), index(j, row)]
            root[row, column] = math.sqrt(max(total, floor)) if row == column else total / root[column, column]


@compiled
def predict(
    model: Model,
    estimate: Estimate,
    gripper: float,
    goal_times: Array,
    goals: Array,
    newest: int,
    start: float,
    end: float,
    residual: Array,
) -> None:
    """Carry the estimate from time `start` to `end`, under the goals as `mean_goal` takes them.

    `residual` (5,) is a learned torque on each motor, N·m.
    """
    mean, covariance, elapsed = estimate.mean, estimate.covariance, end - start
    tune = estimate.tune
    steps = max(round(elapsed / STEP), 1)
    h = elapsed / steps
    q, speed, loads = np.full(6, gripper), np.zeros(6), np.empty((4, 6))
    for j in range(5):
        speed[j] = mean[index(j, SPEED)]
        q[j] = mean[index(j, ANGLE)] + speed[j] * elapsed / 2
    link_loads(model, q, speed, estimate.acceleration, loads)

    block, points, root = np.empty(kernel.BLOCK), np.empty((SEEN, LANES)), np.zeros((SEEN, SEEN))
    slopes, added = np.empty((5, MOVING, SEEN)), np.zeros((5, MOVING, MOVING))
    for j in range(5):
        _square_root(covariance, j, root)
        mean_points(estimate, j, points)
        for part in range(SEEN):
            for k in range(part + 1):
                points[part, 1 + k] += _SPREAD * root[part, k]
                points[part, 1 + SEEN + k] -= _SPREAD * root[part, k]
        load_joint(block, model, estimate, j, points)
        load_links(block, loads, j, points)
        for lane in range(LANES):
            block[kernel.MISSING + lane] += residual[j]
        kick = 0.0
        for k in range(steps):
            for lane in range(LANES):
                at = start + k * h - model.delay[j] - points[DELAY, lane]
                block[kernel.GOAL + lane] = mean_goal(goal_times, goals, newest, j, at, at + h)
            before = block[kernel.ERROR_CHANGE]
            step(block, h)
            kick += abs(block[kernel.ERROR_CHANGE] - before)

        bends = points[:MOVING]
        for row in range(MOVING):
            centre = mean[index(j, row)] = block[row * LANES]
            estimate.firmware[j, row] = block[(MOVING + row) * LANES]
            for k in range(SEEN - 1, -1, -1):
                above, below = block[row * LANES + 1 + k], block[row * LANES + 1 + SEEN + k]
                bends[row, k] = (above + below - 2 * centre) * tune[0]
                slope = (above - below) / (2 * _SPREAD)
                for later in range(k + 1, SEEN):
                    slope -= slopes[j, row, later] * root[later, k]
                slopes[j, row, k] = slope / root[k, k]
        for row in range(MOVING):
            for column in range(MOVING):
                for k in range(SEEN):
                    added[j, row, column] += bends[row, k] * bends[column, k]
        # The derivative term acts at an unknown phase. Half of that push goes to the link, through the gears.
        push = tune[1] * kick * block[kernel.D_GAIN] * block[kernel.STALL] * 0.01 / block[kernel.ARMATURE]
        moving = min(abs(block[kernel.MOTOR_SPEED]) / 0.02 + tune[5], 1.0)
        variance = (push**2 * 0.01 / elapsed + tune[4] ** 2 * elapsed) * moving
        along = (elapsed * tune[6], 1.0, elapsed * tune[6] * tune[2], tune[2])
        for row in range(MOVING):
            for column in range(MOVING):
                added[j, row, column] += variance * along[row] * along[column]
        change = (block[kernel.SPEED] - speed[j]) / elapsed - estimate.acceleration[j]
        estimate.acceleration[j] += change * min(elapsed / tune[3], 0.7)

    # covariance = F·covariance·Fᵀ, where F differs from the identity only in the moving rows.
    rows = np.empty((MOVING, SIZE))
    for side in range(2):
        for j in range(5):
            rows[:] = 0.0
            for row in range(MOVING):
                for part in range(SEEN):
                    slope, source = slopes[j, row, part], index(j, part)
                    for column in range(SIZE):
                        rows[row, column] += slope * covariance[source, column]
            covariance[j * LOCAL : j * LOCAL + MOVING] = rows
        if side == 0:
            covariance[:] = covariance.T.copy()
    for j in range(5):
        covariance[j * LOCAL : j * LOCAL + MOVING, j * LOCAL : j * LOCAL + MOVING] += added[j]
        for part in range(LOCAL if j else SEEN):
            at = index(j, part)
            if part < MOVING or covariance[at, at] < (tune[7] * estimate.noise[0, part]) ** 2:
                covariance[at, at] += estimate.noise[1, part] ** 2 * elapsed
        for part, time in ((MISSING, tune[8]), (LINK_MISSING, tune[9])):
            at, keep = index(j, part), math.exp(-elapsed / time)
            mean[at] *= keep
            covariance[at] *= keep
            covariance[:, at] *= keep


@compiled
def correct(estimate: Estimate, q: Array) -> None:
    """Take in a reading (6,), with NaN where it was lost."""
    mean, covariance = estimate.mean, estimate.covariance
    for j in range(5):
        at = index(j, ANGLE)
        estimate.surprise[j] = 0.0 if np.isnan(q[j]) else q[j] - mean[at]
        if np.isnan(q[j]):
            continue
        shared = covariance[at].copy()
        variance = shared[at] + (estimate.tune[10] * TICK) ** 2
        for row in range(SIZE):
            gain = shared[row] / variance
            mean[row] += gain * estimate.surprise[j]
            for column in range(SIZE):
                covariance[row, column] -= gain * shared[column]
    for j in range(5):
        for part in range(MISSING, SEEN):
            at = index(j, part)
            mean[at] = min(max(mean[at], _BOUNDS[part - MISSING, 0]), _BOUNDS[part - MISSING, 1])
