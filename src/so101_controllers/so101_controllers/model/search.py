"""A search for the goals whose predicted motion follows the targets best, one for each tick of the horizon.

The cost is flat while a joint sticks, so the search first tries wide offsets from the guide, and last tick's plan.
Gauss-Newton steps then refine the best of them.
"""

import math
from typing import NamedTuple

import numpy as np

from so101_controllers.model import kernel
from so101_controllers.model.horizon import GUIDE, TARGETS, Horizon, roll_out
from so101_controllers.model.kernel import LANES
from so101_description import Array
from so101_description.compiling import compiled, inlined

_KNOT_TIMES = np.array([0, 10, 20, 30, 40, 50, 60, 75, 90, 120, 160, 200]) / 1000  # s; where a step may be added
_LENGTHS = (0.15, 0.3, 0.5, 0.75, 1.0, 1.3, 1.7, 2.4)  # of a Gauss-Newton step
_RESTING = 0.004  # rad that a target may move over the horizon
_NEAR_CAP = 0.95
_GAINING = 0.5  # rad/s at which a plan may get ahead of the targets
_HEAVY = 0.002  # kg·m²
_FULL_LOAD = 0.1  # N·m that pins a link to one flank


class Search(NamedTuple):
    """The cost is Σ weight·error² + change·Σ Δoffset² + size·Σ offset², for each 10 ms."""

    change: float
    size: float
    slack_change: float  # in place of `change` for a link with no load, which a busy goal sets rattling
    speed: float  # s²; weight of the speed error
    discount: float  # s over which an error's weight falls by 1/e
    wide: float  # rad; the widest offset tried
    narrow: float  # rad; the widest nudge of the best one
    probe: float  # rad; half of each secant
    newton_steps: float
    short: float  # s of the horizon that are searched, unless the joint will run into the cap on its goal
    caution: float = 0.0  # more `change` for each tick² of usual surprise: busy goals ring what the model lacks


@inlined
def _spread(lane: int, count: int) -> float:
    """From -1 to 1 over `count` lanes, closer near zero."""
    even = 2 * (lane % count) / (count - 1) - 1
    return even * (0.15 + 0.85 * even**2)


@inlined
def _slack(block: Array) -> float:
    """From 0 to 1: how free a heavy link is to coast across its gear play. A model with no play has to assume it."""
    heavy = min(block[kernel.INERTIA] / _HEAVY, 1.0) if block[kernel.PLAY] else 1.0
    return heavy * max(1 - abs(block[kernel.LOAD]) / _FULL_LOAD, 0.0)


@compiled
def _score(
    horizon: Horizon, j: int, search: Search, change: float, bounds: Array, last: float, trials: Array, errors: Array
) -> Array:
    """Keep `trials` inside `bounds` (ticks, 2), and return their costs. `errors` gets the weighted residuals."""
    ticks, rows = len(trials), len(errors) // 2
    for tick in range(ticks):
        for lane in range(LANES):
            trials[tick, lane] = min(max(trials[tick, lane], bounds[tick, 0]), bounds[tick, 1])
    roll_out(horizon, j, trials, errors)
    costs, span = np.zeros(LANES), horizon.period * ticks / rows
    for row in range(rows - 1, -1, -1):
        weight = math.sqrt(span / 0.01 * math.exp(-row * span / search.discount))
        speed_weight = weight * math.sqrt(search.speed) / span
        for lane in range(LANES):
            errors[rows + row, lane] = speed_weight * (errors[row, lane] - errors[max(row - 1, 0), lane])
            errors[row, lane] *= weight
            costs[lane] += errors[row, lane] ** 2 + errors[rows + row, lane] ** 2
    size = search.size * horizon.period / 0.01
    for tick in range(ticks):
        for lane in range(LANES):
            before = trials[tick - 1, lane] if tick else last
            costs[lane] += change * (trials[tick, lane] - before) ** 2 + size * trials[tick, lane] ** 2
    return costs


@compiled
def _newton_step(
    errors: Array, costs: Array, knots: Array, ticks: int, probe: float, change: float, size: float
) -> Array:
    """The step to add at each knot, from lanes that probed each knot upward and downward."""
    count = len(knots)
    matrix, move, slopes = np.empty((count, count)), np.empty(count), np.empty((count, len(errors)))
    for knot in range(count):
        move[knot] = (costs[2 * knot + 1] - costs[2 * knot]) / (4 * probe)
        for row in range(len(errors)):
            slopes[knot, row] = (errors[row, 2 * knot] - errors[row, 2 * knot + 1]) / (2 * probe)
        for other in range(knot + 1):
            total = size * (ticks - knots[knot]) + (change + 0.01 if other == knot else 0.0)
            for row in range(len(errors)):
                total += slopes[knot, row] * slopes[other, row]
            matrix[other, knot] = total
    # LAPACK's call overhead is ten times the work at this size.
    for pivot in range(count):
        for row in range(pivot + 1, count):
            factor = matrix[pivot, row] / matrix[pivot, pivot]
            move[row] -= factor * move[pivot]
            for column in range(row, count):
                matrix[row, column] -= factor * matrix[pivot, column]
    for row in range(count - 1, -1, -1):
        for column in range(row + 1, count):
            move[row] -= matrix[row, column] * move[column]
        move[row] /= matrix[row, row]
    return move


@compiled
def _keep_best(trials: Array, costs: Array, best: Array, best_cost: float) -> float:
    for lane in range(LANES):
        if costs[lane] < best_cost:
            best_cost = costs[lane]
            for tick in range(len(best)):
                best[tick] = trials[tick, lane]
    return best_cost


@compiled
def _search_joint(
    horizon: Horizon, j: int, search: Search, knots: Array, bounds: Array, last: float, usual: float, best: Array
) -> None:
    ticks, period, block = len(best), horizon.period, horizon.blocks[j]
    trials, errors = np.empty((ticks, LANES)), np.empty((2 * ticks * (horizon.path.shape[2] - TARGETS), LANES))
    slack = _slack(block)
    change = search.change + slack * (search.slack_change - search.change) + search.caution * usual
    change *= min(0.01 / period, 1.0)

    for tick in range(ticks):
        for lane in range(LANES):
            trials[tick, lane] = search.wide * _spread(lane, 12) if lane < 12 or tick * period < 0.029 else 0.0
        trials[tick, 12], trials[tick, 23] = best[min(tick + 1, ticks - 1)], last
    cost = _keep_best(trials, _score(horizon, j, search, change, bounds, last, trials, errors), best, np.inf)
    for tick in range(ticks):
        for lane in range(LANES):
            reached = tick * period < (0.015, 0.035, 1.0)[lane // 8]
            trials[tick, lane] = best[tick] + reached * search.narrow * _spread(lane, 8)
    cost = _keep_best(trials, _score(horizon, j, search, change, bounds, last, trials, errors), best, cost)

    for _ in range(int(search.newton_steps)):
        for tick in range(ticks):
            for lane in range(LANES):
                probed = lane // 2 < len(knots) and tick >= knots[lane // 2]
                trials[tick, lane] = best[tick] + probed * search.probe * (1 - 2 * (lane % 2))
        costs = _score(horizon, j, search, change, bounds, last, trials, errors)
        move = _newton_step(errors, costs, knots, ticks, search.probe, change, search.size * period / 0.01)
        for tick in range(ticks):
            total = 0.0
            for knot in range(len(knots)):
                total += move[knot] * (tick >= knots[knot])
            for lane in range(LANES):
                reached = tick * period < (1.0, 0.055, 0.025)[lane // 8]
                trials[tick, lane] = best[tick] + reached * _LENGTHS[lane % 8] * total
        cost = _keep_best(trials, _score(horizon, j, search, change, bounds, last, trials, errors), best, cost)


@compiled
def plan(
    horizon: Horizon,
    search: Search,
    gentle: Search,
    knots: Array,
    limits: Array,
    last: Array,
    usual: Array,
    plans: Array,
) -> Array:
    """The next goals (5,). `plans` (5, ticks) holds offsets from the guide, and goes from last tick's to this one's.

    `limits` (2, 6) are the lowest and the highest goal. `last` (5,) is the offset of the goal in force. `gentle` stands
    in for `search` where a slack link is to come to rest. `usual` (5,) is the filter's.
    """
    goals, bounds = np.empty(5), np.empty((plans.shape[1], 2))
    for j in range(5):
        path = horizon.path[j]
        ticks = min(max(round(search.short / horizon.period), 3), len(path))
        # A slack link that is to stay where it is must be brought there slowly, for it coasts a long way.
        coasting = _slack(horizon.blocks[j]) > 0.5 and abs(path[-1, TARGETS] - path[0, TARGETS]) < _RESTING
        ticks = len(path) if coasting else ticks
        for tick in range(len(path)):
            if abs(path[tick, GUIDE] - path[tick, TARGETS]) > _NEAR_CAP * horizon.caps[j]:
                ticks = len(path)
            position = horizon.blocks[j, kernel.ANGLE] + path[tick, TARGETS] - path[0, TARGETS]
            reach = horizon.caps[j] + _GAINING * tick * horizon.period
            lowest, highest = position - reach, position + reach
            bounds[tick, 0] = min(max(limits[0, j], lowest), highest) - path[tick, GUIDE]
            bounds[tick, 1] = max(min(limits[1, j], highest), lowest) - path[tick, GUIDE]
        used = len(knots)
        while knots[used - 1] >= ticks:
            used -= 1
        chosen = gentle if coasting else search
        _search_joint(horizon, j, chosen, knots[:used], bounds, last[j], usual[j], plans[j, :ticks])
        for tick in range(ticks, len(path)):
            plans[j, tick] = plans[j, ticks - 1]
        goals[j] = path[0, GUIDE] + plans[j, 0]
    return goals


def knot_ticks(horizon: Horizon) -> Array:
    """The ticks from which a Gauss-Newton step may shift the plan."""
    ticks = np.unique(np.round(_KNOT_TIMES / horizon.period))
    return ticks[ticks < horizon.path.shape[1]]
