"""A Kolmogorov-Arnold network for one joint's friction: a cubic B-spline on every edge, and nodes that add or multiply.

    friction = φ₀(speed) + φ₁(load) + φ₂(speed)·φ₃(load) + φ₄(speed)·φ₅(load)

It has one layer, since splines of splines do not turn into a short formula.
"""

import copy

import numpy as np
import torch
from scipy.interpolate import BSpline

from so101_description import Array
from so101_learning.training.lbfgs import minimise

SPEED, LOAD = range(2)  # the inputs
_NEGLIGIBLE = 1.03  # a node goes if the squared error grows by less than this factor without it
EXACT = 2e-4  # share of the variance that counts as no error at all
_NODES = ((SPEED,), (LOAD,), (SPEED, LOAD), (SPEED, LOAD))
_QUANTILES = (0.0, 0.08, 0.25, 0.5, 0.75, 1.0)  # of each input, where the knots lie
_ROUGHNESS, _SPARSITY = 1e-5, 1e-4
_ITERATIONS = 60


def _basis(values: Array) -> torch.Tensor:
    """Shape (n, splines). The knots are nudged apart, in case an input never varies."""
    knots = np.quantile(values, _QUANTILES) + np.linspace(-1e-6, 1e-6, len(_QUANTILES))
    return torch.tensor(BSpline.design_matrix(values, np.pad(knots, 3, "edge"), 3).toarray())


class Kan:
    """Trained and pruned on construction, from inputs (2, n) and friction (n,)."""

    def __init__(self, inputs: Array, friction: Array, seed: int) -> None:
        self._bases = [_basis(values) for values in inputs]
        self._wanted = torch.tensor((friction - friction.mean()) / max(friction.std(), 1e-9))
        random, count = np.random.default_rng(seed), self._bases[0].shape[1]
        # For each node, the spline coefficients of each input that it reads.
        self._nodes = [
            {k: torch.tensor(random.normal(0, 0.2, count), requires_grad=True) for k in node} for node in _NODES
        ]
        self._prune(self._fit(2 * _ITERATIONS))

    def _output(self, node: dict[int, torch.Tensor]) -> torch.Tensor:
        output = torch.stack([self._bases[k] @ spline for k, spline in node.items()]).prod(0)
        return output - output.mean()

    def _misses(self) -> torch.Tensor:
        return torch.stack(list(map(self._output, self._nodes))).sum(0) - self._wanted

    def misses(self) -> Array:
        """The error at each sample, in standard deviations of the friction."""
        return self._misses().detach().numpy()

    def _fit(self, iterations: int) -> float:
        splines = [spline for node in self._nodes for spline in node.values()]

        def error() -> torch.Tensor:
            return self._misses().square().mean()

        def loss() -> torch.Tensor:
            products = [spline for node in self._nodes if len(node) > 1 for spline in node.values()]
            roughness = sum(spline.diff(2).square().sum() for spline in splines)
            return error() + _ROUGHNESS * roughness + _SPARSITY * sum(spline.square().mean() for spline in products)

        minimise(splines, loss, iterations)
        return float(error().detach())

    def _prune(self, error: float) -> None:
        """Try without each node in turn, products first; the rest are trained again to make up for it."""
        for index in range(len(self._nodes) - 1, 0, -1):
            kept = copy.deepcopy(self._nodes)
            del self._nodes[index]
            if self._fit(_ITERATIONS) > _NEGLIGIBLE * error + EXACT:
                self._nodes = kept

    def edges(self) -> list[dict[int, Array]]:
        """For each node that is left, its edges' values at the samples, by input."""
        return [{k: (self._bases[k] @ spline).detach().numpy() for k, spline in node.items()} for node in self._nodes]
