"""The near future of one joint, ready for a search over goals."""

from typing import NamedTuple

import numpy as np

from so101_controllers.model import kernel
from so101_controllers.model.history import History, mean_goal
from so101_controllers.model.kernel import LANES, STEP, clip, fill, step
from so101_controllers.model.model import Model, link_loads
from so101_controllers.model.state import DELAY, PARTS, State, index, load_joint, load_links, mean_points
from so101_description import TICK, Array
from so101_description.compiling import compiled, inlined

# Columns of `Horizon.path`, which has a row for each tick to come.
GUIDE, INERTIA, LOAD, MISSING, TARGETS = range(5)
# A learned torque's terms, N·m: its values 0, 50 and 100 ms after the reading, then three that answer the candidate
# goal: more dry friction, more damping at 1 rad/s, and more drive at `_REFERENCE_DUTY`.
RESIDUAL_TERMS, TIMED_TERMS = 6, 3
_REFERENCE_DUTY = 0.3
_MOST_ACCELERATION = 30.0  # rad/s²; a corner in the targets asks for more than the motors have


class Horizon(NamedTuple):
    """The five joints, from the moment at which the next goal starts to act."""

    blocks: Array  # (5, kernel.BLOCK) at that moment
    path: Array  # (5, ticks, TARGETS + samples): the guide, the kernel's inputs, and the targets within each tick
    period: float  # s
    delays: Array  # (5,) s from the reading to that moment
    caps: Array  # (5,) rad by which the guard lets a goal lead the reading


@inlined
def residual_at(terms: Array, time: float) -> float:
    """A learned torque `time` s after the reading: straight lines through its values at 0, 50 and 100 ms."""
    along = min(time / 0.05, 2.0)
    return terms[0] + (terms[1] - terms[0]) * min(along, 1.0) + (terms[2] - terms[1]) * max(along - 1, 0.0)


@inlined
def add_residual(block: Array, lane: int, terms: Array) -> None:
    """The terms that act through the joint's figures. None may take more than half of its figure away."""
    for row, change in (
        (kernel.COULOMB, terms[3]),
        (kernel.DAMPING, terms[4]),
        (kernel.STALL, terms[5] / _REFERENCE_DUTY),
    ):
        block[row + lane] += max(change, -block[row + lane] / 2)


@compiled
def target_at(targets: Array, period: float, time: float, j: int) -> tuple[float, float, float]:
    """A joint's target, speed and acceleration `time` s from now, on a parabola through a tick's window."""
    position = time / period + 1
    row = min(max(round(position), 1), len(targets) - 2)
    slope = (targets[row + 1, j] - targets[row - 1, j]) / 2
    bend = targets[row + 1, j] - 2 * targets[row, j] + targets[row - 1, j]
    along = min(position - row, 1.0)
    acceleration = clip(bend / period**2, _MOST_ACCELERATION)
    return targets[row, j] + along * (slope + along * bend / 2), (slope + along * bend) / period, acceleration


@compiled
def steady_lead(b: Array, speed: float, acceleration: float, smoothing: float) -> float:
    """Goal less position that keeps lane 0 on a smooth path. Friction turns over within `smoothing` rad/s."""
    direction = clip(speed / smoothing, 1.0)
    gear = b[kernel.INERTIA] * acceleration + b[kernel.LOAD]
    torque = b[kernel.ARMATURE] * acceleration + gear - b[kernel.MISSING]
    torque += direction * (b[kernel.COULOMB] + b[kernel.LOAD_FRICTION] * abs(gear))
    torque /= 1 - min(b[kernel.DRIVE_FRICTION], 0.8) * direction * np.sign(torque)
    duty = (torque + b[kernel.DAMPING] * speed) / b[kernel.STALL]
    lead = (duty - clip(duty, b[kernel.STARTUP])) / b[kernel.P_GAIN] + clip(duty * 0.2, TICK)
    lag = b[kernel.DAMPING] / b[kernel.STALL] / b[kernel.P_GAIN]
    lead -= b[kernel.D_GAIN] / b[kernel.P_GAIN] * kernel.DERIVATIVE_WINDOW * lag * acceleration
    if b[kernel.RAMP] > 0:
        ramp_speed = speed + lag * acceleration
        lead += ramp_speed * abs(ramp_speed) / (2 * b[kernel.RAMP])
    return lead


@compiled
def prepare(
    horizon: Horizon,
    model: Model,
    state: State,
    history: History,
    now: float,
    targets: Array,
    residual: Array,
    smoothing: float,
) -> None:
    """Fill `horizon` from the estimate of time `now`, a tick's window of targets, and a learned torque's terms.

    The joints are coupled through the motion that the others are asked to make.
    """
    blocks, path, period, delays, _ = horizon
    ticks, samples = path.shape[1], path.shape[2] - TARGETS
    for j in range(5):
        delays[j] = max(model.delay[j] + state.mean[index(j, DELAY)], 1e-4)
    motion, loads = np.empty((3, 6)), np.empty((ticks, 4, 6))
    for tick in range(ticks):
        for j in range(6):
            time = delays[min(j, 4)] + (tick + 0.5) * period
            motion[0, j], motion[1, j], motion[2, j] = target_at(targets, period, time, j)
        link_loads(model, motion[0], motion[1], motion[2], loads[tick])

    points = np.empty((PARTS, LANES))
    for j in range(5):
        block, delay = blocks[j], delays[j]
        mean_points(state, j, points)
        load_joint(block, model, state, j, points)
        for lane in range(LANES):
            add_residual(block, lane, residual[j])
        missing = block[kernel.MISSING]
        for tick in range(ticks - 1, -1, -1):
            time = delay + (tick + 0.5) * period
            load_links(block, loads[tick], j, points)
            fill(block, kernel.MISSING, missing + residual_at(residual[j], time))
            target, speed, acceleration = target_at(targets, period, time, j)
            path[j, tick, GUIDE] = target + steady_lead(block, speed, acceleration, smoothing)
            path[j, tick, INERTIA], path[j, tick, LOAD] = block[kernel.INERTIA], block[kernel.LOAD]
            path[j, tick, MISSING] = block[kernel.MISSING]
            for sample in range(samples):
                time = delay + (tick + (sample + 1) / samples) * period
                path[j, tick, TARGETS + sample] = target_at(targets, period, time, j)[0]
        steps = max(round(delay / STEP), 1)
        for k in range(steps):
            start = now - delay * (1 - k / steps)
            fill(block, kernel.GOAL, mean_goal(history.times, history.goals, j, start, start + delay / steps))
            step(block, delay / steps)


@compiled
def roll_out(horizon: Horizon, j: int, offsets: Array, errors: Array) -> None:
    """Fill `errors` (ticks·samples, LANES) for goals that are `offsets` (ticks, LANES) from the guide.

    The goals are capped as the guard will cap them, so a search sees in time that a joint must get ahead.
    """
    block, path = horizon.blocks[j].copy(), horizon.path[j]
    samples, delay, cap = path.shape[1] - TARGETS, horizon.delays[j], horizon.caps[j]
    steps = max(round(horizon.period / samples / STEP), 1)
    for tick in range(len(offsets)):
        guide, inertia, load, missing = path[tick, GUIDE], path[tick, INERTIA], path[tick, LOAD], path[tick, MISSING]
        for lane in range(LANES):
            reading = block[kernel.ANGLE + lane] - delay * block[kernel.SPEED + lane]
            block[kernel.GOAL + lane] = reading + clip(guide + offsets[tick, lane] - reading, cap)
            block[kernel.INERTIA + lane], block[kernel.LOAD + lane], block[kernel.MISSING + lane] = (
                inertia,
                load,
                missing,
            )
        for sample in range(samples):
            for _ in range(steps):
                step(block, horizon.period / samples / steps)
            for lane in range(LANES):
                errors[tick * samples + sample, lane] = block[kernel.ANGLE + lane] - path[tick, TARGETS + sample]


def empty_horizon(seconds: float, period: float, caps: Array) -> Horizon:
    """Errors are sampled about every 10 ms, or every tick if that is shorter."""
    ticks, samples = max(round(seconds / period), 1), max(round(period / 0.01), 1)
    return Horizon(
        np.zeros((5, kernel.BLOCK)), np.zeros((5, ticks, TARGETS + samples)), period, np.zeros(5), caps[:5].copy()
    )
