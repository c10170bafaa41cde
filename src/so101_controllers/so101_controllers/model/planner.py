"""A search for the goals whose predicted motion follows the targets best."""

from typing import NamedTuple

import numpy as np

from so101_controllers.model import estimator, kernel
from so101_controllers.model.estimator import SEEN, Estimate, index, load_joint, load_links, mean_points
from so101_controllers.model.kernel import LANES, STEP, clip, fill, mean_goal, step
from so101_controllers.model.model import Model, link_loads
from so101_description import TICK, Array
from so101_description.compiling import compiled


class Horizon(NamedTuple):
    """One joint, ready to be rolled out from the moment at which the next goal starts to act."""

    block: Array  # the kernel's, at that moment
    scratch: Array
    links: Array  # (knots, 2): inertia and load
    targets: Array  # (knots, samples)
    span: float  # s from knot to knot


@compiled
def roll_out(horizon: Horizon, goals: Array, errors: Array) -> None:
    """Errors (knots·samples, LANES) under each lane's goals (knots, LANES)."""
    block, samples = horizon.scratch, horizon.targets.shape[1]
    block[: kernel.GOAL] = horizon.block[: kernel.GOAL]
    steps = max(round(horizon.span / samples / STEP), 1)
    for knot in range(len(goals)):
        fill(block, kernel.INERTIA, horizon.links[knot, 0])
        fill(block, kernel.LOAD, horizon.links[knot, 1])
        for lane in range(LANES):
            block[kernel.GOAL + lane] = goals[knot, lane]
        for sample in range(samples):
            for _ in range(steps):
                step(block, horizon.span / samples / steps)
            for lane in range(LANES):
                errors[knot * samples + sample, lane] = block[kernel.ANGLE + lane] - horizon.targets[knot, sample]


@compiled
def target_at(targets: Array, period: float, time: float, j: int, order: int) -> float:
    """A joint's target (order 0), speed (1) or acceleration (2) at `time` s from now, on a parabola through three."""
    position = time / period + 1
    row = min(max(round(position), 1), len(targets) - 2)
    slope = (targets[row + 1, j] - targets[row - 1, j]) / 2
    bend = targets[row + 1, j] - 2 * targets[row, j] + targets[row - 1, j]
    along = position - row
    if order == 0:
        return targets[row, j] + along * (slope + along * bend / 2)
    return (slope + along * bend) / period if order == 1 else bend / period**2


@compiled
def _feedforward(b: Array, q: float, speed: float, acceleration: float, inertia: float, load: float) -> float:
    """The goal that keeps the joint in lane 0 on a steady path."""
    direction = clip(speed / 0.01, 1.0)
    gear = inertia * acceleration + load
    torque = b[kernel.ARMATURE] * acceleration + gear - b[kernel.MISSING]
    torque += direction * (b[kernel.COULOMB] + b[kernel.LOAD_FRICTION] * abs(gear))
    torque /= 1 - min(b[kernel.DRIVE_FRICTION], 0.8) * direction * np.sign(torque)
    duty = (torque + b[kernel.DAMPING] * speed) / b[kernel.STALL]
    error = (duty - clip(duty, b[kernel.STARTUP])) / b[kernel.P_GAIN] + clip(duty * 0.2, TICK)
    lag = b[kernel.DAMPING] / b[kernel.STALL] / b[kernel.P_GAIN]
    error -= b[kernel.D_GAIN] / b[kernel.P_GAIN] * kernel.DERIVATIVE_WINDOW * lag * acceleration
    if b[kernel.RAMP] > 0:
        error += speed * abs(speed) / (2 * b[kernel.RAMP])
    return q + error


@compiled
def _costs(goals: Array, errors: Array, guide: Array, last: float, weights: Array, effort: Array, costs: Array) -> None:
    costs[:] = 0.0
    for row in range(len(errors)):
        for lane in range(LANES):
            costs[lane] += weights[row] * errors[row, lane] ** 2
    for knot in range(len(goals)):
        for lane in range(LANES):
            offset = goals[knot, lane] - guide[knot]
            change = offset - (goals[knot - 1, lane] - guide[knot - 1] if knot else last)
            costs[lane] += effort[0] * change**2 + effort[1] * offset**2


@compiled
def _solve(matrix: Array, vector: Array) -> None:
    """vector = matrix⁻¹·vector for a positive-definite matrix, which is overwritten."""
    size = len(vector)
    for pivot in range(size):
        for row in range(pivot + 1, size):
            factor = matrix[pivot, row] / matrix[pivot, pivot]
            vector[row] -= factor * vector[pivot]
            for column in range(row, size):
                matrix[row, column] -= factor * matrix[pivot, column]
    for row in range(size - 1, -1, -1):
        for column in range(row + 1, size):
            vector[row] -= matrix[row, column] * vector[column]
        vector[row] /= matrix[row, row]


@compiled
def plan(
    model: Model,
    estimate: Estimate,
    goal_times: Array,
    goals: Array,
    now: float,
    targets: Array,
    period: float,
    plans: Array,
    bounds: Array,
    residual: Array,
    tune: Array,
) -> Array:
    knots, span = plans.shape[1], period * max(round(0.01 / period), 1)
    samples = max(round(span / 0.01), 1)
    delays = np.maximum(model.delay + estimate.mean[index(0, estimator.DELAY)], 1e-4)
    delay = delays.mean()
    path, loads = np.empty((3, 6)), np.empty((knots + 1, 4, 6))
    for knot in range(knots + 1):
        time = delay + (knot - 0.5) * span if knot else delay / 2
        for j in range(6):
            for order in range(3):
                path[order, j] = target_at(targets, period, time, j, order)
            path[2, j] = clip(path[2, j], 30.0)
        link_loads(model, path[0], path[1], path[2], loads[knot])

    block, points = np.empty(kernel.BLOCK), np.empty((SEEN, LANES))
    horizon = Horizon(block, np.empty(kernel.BLOCK), np.empty((knots, 2)), np.empty((knots, samples)), span)
    guide, trials, errors = np.empty(knots), np.empty((knots, LANES)), np.empty((knots * samples, LANES))
    costs, chosen = np.empty(LANES), np.empty(5)
    weights = np.exp(-np.arange(knots * samples) * span / samples / tune[2])
    matrix, move, slopes = np.empty((knots, knots)), np.empty(knots), np.empty((knots, knots * samples))
    effort = tune[:2] * samples
    for j in range(5):
        mean_points(estimate, j, points)
        points[estimator.MISSING] += residual[j]
        load_joint(block, model, estimate, j, points)
        load_links(block, loads[0], j, points)
        steps = max(round(delays[j] / STEP), 1)
        for k in range(steps):
            start = now - delays[j] * (1 - k / steps)
            fill(block, kernel.GOAL, mean_goal(goal_times, goals, len(goals) - 1, j, start, start + delays[j] / steps))
            step(block, delays[j] / steps)
        for knot in range(knots):
            load_links(block, loads[knot + 1], j, points)
            inertia, load = horizon.links[knot] = block[kernel.INERTIA], block[kernel.LOAD]
            time = delays[j] + (knot + 0.5) * span
            q, speed = target_at(targets, period, time, j, 0), target_at(targets, period, time, j, 1)
            acceleration = clip(target_at(targets, period, time, j, 2), 30.0)
            guide[knot] = _feedforward(block, q, speed, acceleration, inertia, load)
            for sample in range(samples):
                time = delays[j] + (knot + (sample + 1) / samples) * span
                horizon.targets[knot, sample] = target_at(targets, period, time, j, 0)
        horizon.scratch[:] = block
        previous = goals[-1, j]
        last = previous - (2 * guide[0] - guide[1] if False else bounds[3, j])
        bounds[3, j] = guide[0]
        best = plans[j]
        share = period / span
        for knot in range(knots):
            best[knot] += share * (best[min(knot + 1, knots - 1)] - best[knot])
        for knot in range(knots):
            best[knot] += guide[knot]

        best_cost = np.inf
        for attempt in range(2 + 2 * int(tune[3])):
            if attempt == 0:
                for lane in range(LANES):
                    size = (lane % 12 - 5.5) / 5.5
                    size = size * (0.15 + 0.85 * size**2) * tune[4]
                    for knot in range(knots):
                        trials[knot, lane] = guide[knot] + size * (1.0 if lane < 12 or knot * span < 0.029 else 0.0)
                trials[:, 0], trials[:, 11], trials[:, 12] = best, previous, guide
            elif attempt == 1:
                for lane in range(LANES):
                    size = (lane % 8 - 3.5) / 3.5
                    size = size * (0.2 + 0.8 * size**2) * tune[5]
                    reach = (0.015, 0.035, 1.0)[lane // 8]
                    for knot in range(knots):
                        trials[knot, lane] = best[knot] + (size if knot * span < reach else 0.0)
            elif attempt % 2 == 0:
                for lane in range(LANES):
                    trials[:, lane] = best
                for knot in range(knots):
                    trials[knot:, 2 * knot] += tune[6]
                    trials[knot:, 2 * knot + 1] -= tune[6]
            else:
                for lane in range(LANES):
                    length = (0.15, 0.3, 0.5, 0.75, 1.0, 1.3, 1.7, 2.4)[lane % 8]
                    reach = (1.0, 0.055, 0.025)[lane // 8]
                    total = 0.0
                    for knot in range(knots):
                        total += move[knot]
                        trials[knot, lane] = best[knot] + (length * total if knot * span < reach else 0.0)
            for knot in range(knots):
                centre = horizon.targets[knot, 0] - horizon.targets[0, 0] + estimate.mean[index(j, estimator.ANGLE)]
                for lane in range(LANES):
                    limited = min(max(trials[knot, lane], bounds[0, j]), bounds[1, j])
                    trials[knot, lane] = centre + clip(limited - centre, bounds[2, j])
            roll_out(horizon, trials, errors)
            _costs(trials, errors, guide, last, weights, effort, costs)
            if attempt >= 2 and attempt % 2 == 0:
                for knot in range(knots):
                    move[knot] = (costs[2 * knot + 1] - costs[2 * knot]) / (4 * tune[6])
                    for row in range(len(errors)):
                        slopes[knot, row] = (errors[row, 2 * knot] - errors[row, 2 * knot + 1]) / (2 * tune[6])
                for knot in range(knots):
                    for other in range(knot, knots):
                        total = effort[1] * (knots - other) + (effort[0] + tune[7] if other == knot else 0.0)
                        for row in range(other * samples, len(errors)):
                            total += weights[row] * slopes[knot, row] * slopes[other, row]
                        matrix[knot, other] = total
                _solve(matrix, move)
            else:
                winner = costs.argmin()
                if costs[winner] < best_cost:
                    best_cost, best[:] = costs[winner], trials[:, winner]
        chosen[j] = best[0]
        best -= guide
    return chosen
