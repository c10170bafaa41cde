"""Particle-swarm search of the unit box, with Clerc and Kennedy's constriction constants."""

from collections.abc import Callable

import numpy as np
from scipy.stats import qmc

from so101_description import Array

_INERTIA, _PULL = 0.7298, 1.4962


def swarm(costs: Callable[[Array], Array], start: Array, particles: int, rounds: int, seed: int) -> tuple[Array, Array]:
    """Every point tried (n, dimensions) and its cost, cheapest first. `costs` takes a round's points at once."""
    random = np.random.default_rng(seed)
    points = np.vstack([start, qmc.LatinHypercube(len(start), seed=random).random(particles - 1)])
    speeds, own_best, own_cost = np.zeros_like(points), points.copy(), np.full(particles, np.inf)
    tried, spent = [], []
    for _ in range(rounds):
        tried.append(points)
        spent.append(costs(points))
        better = spent[-1] < own_cost
        own_best[better], own_cost[better] = points[better], spent[-1][better]
        own, social = _PULL * random.random((2, *points.shape))
        speeds = _INERTIA * speeds + own * (own_best - points) + social * (own_best[own_cost.argmin()] - points)
        moved = np.clip(points + speeds, 0, 1)
        points, speeds = moved, moved - points  # a particle that meets a bound loses its speed into it
    order = np.argsort(np.concatenate(spent), kind="stable")
    return np.concatenate(tried)[order], np.concatenate(spent)[order]
