"""An extended Kalman filter on the kernel, for the five joints together.

The Jacobian is the secant through points spread along the covariance, and the bend between those points is added
as process noise, so the filter knows when a joint may have stuck, slipped or met a flank.
"""

import math
from typing import NamedTuple

import numpy as np

from so101_controllers.model import kernel
from so101_controllers.model.history import History, mean_goal
from so101_controllers.model.kernel import LANES, STEP, step
from so101_controllers.model.model import Model, link_loads
from so101_controllers.model.state import (
    ANGLE,
    DELAY,
    FRICTION,
    LINK_MISSING,
    MASS,
    MISSING,
    MOTOR_SPEED,
    MOVING,
    OWN,
    PARTS,
    SIZE,
    SPEED,
    State,
    follow_acceleration,
    index,
    load_joint,
    load_links,
    mean_points,
)
from so101_description import TICK, Array
from so101_description.compiling import compiled

_SPREAD = 1.2  # standard deviations from the mean to each secant's ends
_GOOD_MODEL, _USUAL_TIME = 0.15, 1.5  # ticks², s
_BRISK = 0.4  # rad/s
_FIRST_TRAVEL, _LIGHTEST = 0.1, -0.01  # rad, and kg beside the tool's
# Of the parts from MISSING on.
_BOUNDS = np.array([(-3, 3), (-3, 3), (-2, 2), (-1.2, 1.2), (-1, 1), (-0.02, 0.06), (-1.2, 1.2)], dtype=float)


class Noise(NamedTuple):
    """How far the filter trusts its model."""

    start: Array  # (PARTS,) standard deviation of each part at the start
    drift: Array  # (PARTS,) what each gains in a second
    reading: float  # ticks
    bend: float  # share of the secants' bend that counts as noise
    kick: float  # share of the derivative term's push that is uncertain, since its phase is unknown
    stuck: float  # share of the motor's noise that is left while it sticks
    doubt: float  # more motor noise for each tick² of usual surprise, so that a poor model's errors are not learned
    pick_up: float  # kg/√s of drift in the payload for each tick² of surprise that a weight would explain
    missing_time: float  # s over which the missing torques fade
    link_missing_time: float
    running_in: float = 0.0  # 1/√rad of drift in friction; see `run_in`


@compiled
def _square_root(covariance: Array, j: int, root: Array) -> None:
    """Cholesky factor of the covariance of what joint `j` sees; a part that is known exactly gets a tiny spread."""
    for row in range(PARTS):
        floor = 1e-16 + 1e-6 * covariance[index(j, row), index(j, row)]
        for column in range(row + 1):
            total = covariance[index(j, row), index(j, column)]
            for k in range(column):
                total -= root[row, k] * root[column, k]
            root[row, column] = math.sqrt(max(total, floor)) if row == column else total / root[column, column]


@compiled
def _linearise(block: Array, root: Array, bend: float, slopes: Array, added: Array) -> None:
    """From a block stepped at the secants' ends: the Jacobian (MOVING, PARTS), and the bend's covariance."""
    bends = np.empty((MOVING, PARTS))
    for row in range(MOVING):
        for k in range(PARTS - 1, -1, -1):
            above, below = block[row * LANES + 1 + k], block[row * LANES + 1 + PARTS + k]
            bends[row, k] = (above + below - 2 * block[row * LANES]) * bend
            slope = (above - below) / (2 * _SPREAD)
            for later in range(k + 1, PARTS):
                slope -= slopes[row, later] * root[later, k]
            slopes[row, k] = slope / root[k, k]
    for row in range(MOVING):
        for column in range(MOVING):
            for k in range(PARTS):
                added[row, column] += bends[row, k] * bends[column, k]


@compiled
def _carry(covariance: Array, slopes: Array) -> None:
    """covariance = (F·covariance)ᵀ, where F differs from the identity only in each joint's moving rows."""
    for j in range(5):
        rows = np.zeros((MOVING, SIZE))
        for row in range(MOVING):
            for part in range(PARTS):
                slope, source = slopes[j, row, part], covariance[index(j, part)]
                for column in range(SIZE):
                    rows[row, column] += slope * source[column]
        for row in range(MOVING):
            for column in range(SIZE):
                covariance[j * OWN + row, column] = rows[row, column]
    for row in range(SIZE):
        for column in range(row):
            covariance[row, column], covariance[column, row] = covariance[column, row], covariance[row, column]


@compiled
def _drift(mean: Array, covariance: Array, noise: Noise, elapsed: float) -> None:
    for j in range(5):
        for part in range(OWN if j else PARTS):
            at = index(j, part)
            # What a resting arm cannot show must not grow more uncertain without end.
            if part != MOTOR_SPEED and (part < MOVING or covariance[at, at] < (2 * noise.start[part]) ** 2):
                covariance[at, at] += noise.drift[part] ** 2 * elapsed
        for part, time in ((MISSING, noise.missing_time), (LINK_MISSING, noise.link_missing_time)):
            at, kept = index(j, part), math.exp(-elapsed / time)
            mean[at] *= kept
            for other in range(SIZE):
                covariance[at, other] *= kept
                covariance[other, at] *= kept


@compiled
def predict(
    model: Model,
    state: State,
    covariance: Array,
    noise: Noise,
    usual: Array,
    history: History,
    start: float,
    end: float,
) -> None:
    """Carry the estimate from time `start` to `end`. `usual` (5,) is as `correct` keeps it."""
    mean, elapsed = state.mean, end - start
    times, goals = history
    steps = max(round(elapsed / STEP), 1)
    h = elapsed / steps
    q, speed, loads = goals[-1].copy(), np.zeros(6), np.empty((4, 6))
    for j in range(5):
        speed[j] = mean[index(j, SPEED)]
        q[j] = mean[index(j, ANGLE)] + speed[j] * elapsed / 2
    link_loads(model, q, speed, state.acceleration, loads)

    block, points, root = np.empty(kernel.BLOCK), np.empty((PARTS, LANES)), np.zeros((PARTS, PARTS))
    slopes, added = np.empty((5, MOVING, PARTS)), np.zeros((5, MOVING, MOVING))
    for j in range(5):
        _square_root(covariance, j, root)
        mean_points(state, j, points)
        for part in range(PARTS):
            for k in range(part + 1):
                points[part, 1 + k] += _SPREAD * root[part, k]
                points[part, 1 + PARTS + k] -= _SPREAD * root[part, k]
        load_joint(block, model, state, j, points)
        load_links(block, loads, j, points)
        kick = 0.0
        for k in range(steps):
            for lane in range(LANES):
                at = start + k * h - model.delay[j] - points[DELAY, lane]
                block[kernel.GOAL + lane] = mean_goal(times, goals, j, at, at + h)
            before = block[kernel.ERROR_CHANGE]
            step(block, h)
            kick += abs(block[kernel.ERROR_CHANGE] - before)
        for row in range(MOVING):
            mean[index(j, row)], state.firmware[j, row] = block[row * LANES], block[(MOVING + row) * LANES]
        state.acceleration[j] = follow_acceleration(state.acceleration[j], block[kernel.SPEED] - speed[j], elapsed)
        _linearise(block, root, noise.bend, slopes[j], added[j])

        push = noise.kick * kick * block[kernel.D_GAIN] * block[kernel.STALL] / block[kernel.ARMATURE]  # rad/s²
        variance = (0.01 * push) ** 2 * 0.01 / elapsed + noise.drift[MOTOR_SPEED] ** 2 * elapsed
        # A real arm flexes when it moves fast. In slow motion a surprise is friction or load, and is to be learned.
        variance *= 1 + noise.doubt * usual[j] * min((speed[j] / _BRISK) ** 2, 1.0)
        variance *= min(abs(block[kernel.MOTOR_SPEED]) / 0.02 + noise.stuck, 1.0)
        for row in range(2):
            for column in range(2):
                added[j, row, column] += variance * (1.0 if row else elapsed / 2) * (1.0 if column else elapsed / 2)

    _carry(covariance, slopes)
    _carry(covariance, slopes)
    for row in range(SIZE):  # rounding errors would otherwise grow, where the model is unstable
        for column in range(row):
            covariance[row, column] = covariance[column, row]
    for j in range(5):
        for row in range(MOVING):
            for column in range(MOVING):
                covariance[j * OWN + row, j * OWN + column] += added[j, row, column]
    _drift(mean, covariance, noise, elapsed)


@compiled
def correct(
    mean: Array, covariance: Array, reading_noise: float, q: Array, elapsed: float, surprise: Array, usual: Array
) -> float:
    """Take in a reading (6,), NaN where lost. Fill `surprise` (5,), and return its mean square in ticks².

    `usual` (5,) follows each joint's squared surprise, beyond that of a good model.
    """
    total = 0.0
    for j in range(5):
        surprise[j] = 0.0 if np.isnan(q[j]) else q[j] - mean[index(j, ANGLE)]
        square = min((surprise[j] / TICK) ** 2, 25.0)
        usual[j] = max(usual[j] + (min(square, 4.0) - _GOOD_MODEL - usual[j]) * elapsed / _USUAL_TIME, 0.0)
        total += square / 5
    for j in range(5):
        if np.isnan(q[j]):
            continue
        at = index(j, ANGLE)
        shared, error = covariance[at].copy(), q[j] - mean[at]
        variance = shared[at] + (reading_noise * TICK) ** 2
        for row in range(SIZE):
            gain = shared[row] / variance
            mean[row] += gain * error
            for column in range(SIZE):
                covariance[row, column] -= gain * shared[column]
    for j in range(5):
        for part in range(MISSING, PARTS):
            at = index(j, part)
            mean[at] = min(max(mean[at], _BOUNDS[part - MISSING, 0]), _BOUNDS[part - MISSING, 1])
    return total


@compiled
def run_in(mean: Array, covariance: Array, drift: float, tool_mass: float, elapsed: float, travel: Array) -> None:
    """Over the first `travel` (5,), rad, of shoulder_lift and elbow_flex: doubt their friction, and let nothing float.

    At first, friction looks like a payload, and a filter that has picked one is slow to recant. A longer run-in
    would take the first touch of a table for friction.
    """
    for j in (1, 2):
        moved = abs(mean[index(j, SPEED)]) * elapsed * (travel[j] < _FIRST_TRAVEL)
        travel[j] += moved
        covariance[index(j, FRICTION), index(j, FRICTION)] += drift**2 * moved
    if travel.max() < _FIRST_TRAVEL:
        mean[index(0, MASS)] = max(mean[index(0, MASS)], _LIGHTEST - max(tool_mass, 0.0))
