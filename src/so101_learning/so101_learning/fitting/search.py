"""Least squares for several joints at once, each with its own figures, on models with stick-slip in them.

Such a cost is rough at small scales: a joint that rattles in its gear play answers the least change with a different
rattle. SciPy's solvers take that roughness for slope, and stall. Here slopes are secants over steps wide enough to
rise above it, and every joint keeps or refuses its own move.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from so101_description import Array

REACH = 4.0  # prior spreads; no figure goes further from its prior
_WIDEST_PROBE = 0.5  # prior spreads
_FIRST_RISE, _LAST_RISE = 0.2, 0.02  # share by which a probe should raise the cost, in the first and last rounds
# Trial moves: each damping of the Gauss-Newton step, at each length.
_DAMPINGS, _LENGTHS = np.array([0.0, 0.03, 0.3, 3.0]), np.array([0.3, 0.7, 1.2, 2.0])


@dataclass(frozen=True)
class Solution:
    values: Array  # (joints, figures)
    spread: Array  # (joints, figures): what the data leave of the prior's spread, 0 to 1
    cost: Array  # (joints,)


def minimise(
    residuals: Callable[[Array], Array],
    start: Array,
    prior: Array,
    prior_spread: Array,
    rounds: int,
    on_round: Callable[[], None] = lambda: None,
) -> Solution:
    """Minimise Σ residuals² + Σ ((values - prior) / prior_spread)² for each joint.

    `residuals` maps trials (n, joints, figures) to (n, joints, rows), in units of their standard error.
    """
    best = np.clip((start - prior) / prior_spread, -REACH, REACH)
    (joints, figures), identity = best.shape, np.eye(best.shape[1])

    def score(trials: Array) -> tuple[Array, Array]:
        errors = np.nan_to_num(residuals(prior + trials * prior_spread), copy=False, nan=1e3, posinf=1e3, neginf=1e3)
        return errors, np.einsum("njr,njr->nj", errors, errors) + (trials**2).sum(axis=-1)

    directions = np.tile(0.4 * _WIDEST_PROBE * identity, (joints, 1, 1))  # (joints, probe, figure)
    for rise in np.geomspace(_FIRST_RISE, _LAST_RISE, rounds):
        steps = directions.transpose(1, 0, 2)
        probes = np.concatenate([best[None], best + steps, best - steps])
        errors, probe_costs = score(probes)
        above, below = errors[1 : 1 + figures], errors[1 + figures :]
        slopes, bends = (above - below).transpose(1, 0, 2) / 2, (above + below) / 2 - errors[0]
        gradient = (probe_costs[1 : 1 + figures] - probe_costs[1 + figures :]).T / 4
        # Roughness adds to every slope's square a third of what it adds to a second difference's.
        roughness = np.einsum("njr,njr->nj", bends, bends).min(axis=0)[:, None] / 3
        sizes, axes = np.linalg.eigh((slopes @ slopes.transpose(0, 2, 1)).astype(float))
        sizes = np.maximum(sizes - roughness, 0.2 * np.abs(sizes))
        curvature = (axes * sizes[:, None]) @ axes.transpose(0, 2, 1) + directions @ directions.transpose(0, 2, 1)

        typical = np.trace(curvature, axis1=1, axis2=2)[:, None, None] / figures
        damped = curvature + _DAMPINGS[:, None, None, None] * typical * identity
        moves = -(np.linalg.solve(damped, gradient[None, ..., None]) * directions).sum(axis=-2)
        moves /= np.maximum(np.abs(moves).max(axis=-1, keepdims=True), 1.0)
        trials = np.clip(best + _LENGTHS[:, None, None, None] * moves, -REACH, REACH).reshape(-1, joints, figures)
        costs = np.concatenate([probe_costs, score(trials)[1]])
        winners = costs.argmin(axis=0), np.arange(joints)
        best, cost = np.concatenate([probes, trials])[winners], costs[winners]

        inverse = np.linalg.inv(directions)
        information = inverse @ curvature @ inverse.transpose(0, 2, 1)
        sizes, axes = np.linalg.eigh(information)
        widths = np.minimum(np.sqrt(rise * (cost[:, None] + 1) / sizes), _WIDEST_PROBE)
        directions = (axes * widths[:, None]).transpose(0, 2, 1)
        on_round()
    spread = np.sqrt(np.diagonal(np.linalg.inv(information), axis1=1, axis2=2))
    return Solution(prior + best * prior_spread, spread, cost)
