"""Where the five joints will be, from an estimate and the goals that follow it."""

import numpy as np

from so101_controllers.model import kernel
from so101_controllers.model.history import History, mean_goal
from so101_controllers.model.horizon import RESIDUAL_TERMS, add_residual, residual_at
from so101_controllers.model.kernel import LANES, STEP, fill, step
from so101_controllers.model.model import Model, link_loads
from so101_controllers.model.state import (
    DELAY,
    MISSING,
    PARTS,
    State,
    follow_acceleration,
    index,
    load_joint,
    load_links,
    mean_points,
)
from so101_description import Array
from so101_description.compiling import compiled

_NUDGE = 0.04  # N·m; half of each secant by a learned torque
_LINK_REFRESH = 0.01  # s


@compiled
def forecast(
    model: Model, state: State, history: History, start: float, times: Array, residual: Array, out: Array
) -> None:
    """Fill `out` (times, 5, 1 + terms) with each joint's angle, and its slopes by its own terms of `residual`."""
    blocks, points, loads = np.empty((5, kernel.BLOCK)), np.empty((5, PARTS, LANES)), np.empty((4, 6))
    q, speed, acceleration = history.goals[0].copy(), np.zeros(6), state.acceleration.copy()
    nudged, now = np.empty((5, LANES, RESIDUAL_TERMS)), start
    for j in range(5):
        mean_points(state, j, points[j])
        load_joint(blocks[j], model, state, j, points[j])
        for lane in range(LANES):
            for term in range(RESIDUAL_TERMS):
                nudged[j, lane, term] = residual[j, term] + _NUDGE * ((lane == 1 + 2 * term) - (lane == 2 + 2 * term))
            add_residual(blocks[j], lane, nudged[j, lane])
    for row in range(len(times)):
        spans = max(round((times[row] - now) / _LINK_REFRESH), 1)
        span = (times[row] - now) / spans
        steps = max(round(span / STEP), 1)
        for _ in range(spans):
            for j in range(5):
                speed[j] = blocks[j, kernel.SPEED]
                q[j] = blocks[j, kernel.ANGLE] + speed[j] * span / 2
            link_loads(model, q, speed, acceleration, loads)
            for j in range(5):
                block, middle = blocks[j], now + span / 2 - start
                load_links(block, loads, j, points[j])
                for lane in range(LANES):
                    block[kernel.MISSING + lane] = points[j, MISSING, lane] + residual_at(nudged[j, lane], middle)
                for k in range(steps):
                    at = now + k * span / steps - model.delay[j] - state.mean[index(j, DELAY)]
                    fill(block, kernel.GOAL, mean_goal(history.times, history.goals, j, at, at + span / steps))
                    step(block, span / steps)
                acceleration[j] = follow_acceleration(acceleration[j], block[kernel.SPEED] - speed[j], span)
            now += span
        for j in range(5):
            out[row, j, 0] = blocks[j, kernel.ANGLE]
            for term in range(RESIDUAL_TERMS):
                above, below = blocks[j, kernel.ANGLE + 1 + 2 * term], blocks[j, kernel.ANGLE + 2 + 2 * term]
                out[row, j, 1 + term] = (above - below) / (2 * _NUDGE)
