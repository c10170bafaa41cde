"""The two networks of `tam`, run from plain arrays. All five joints share their weights."""

from functools import cache
from pathlib import Path

import numpy as np

from so101_controllers.learned.tam_history import (
    IDEAL,
    TERM_SIZES,
    TERMS,
    TURNING,
    motion_terms,
)
from so101_controllers.learned.weights import Weights
from so101_controllers.model.kernel import clip
from so101_description import Array
from so101_description.compiling import compiled

SHIPPED_WEIGHTS = Path(__file__).with_name("tam.npz")
MEMORY, UNITS = 48, 24  # of the encoder and of the adaptor
AHEAD = (0.006, 0.016, 0.028)  # s after the middle of the tick, at which the adaptor is told the target's direction
INPUTS = TERMS + len(AHEAD) + 1
# The latent is what the adaptor needs of the encoder: a weight for each input, and a gain and a bias for each unit.
LATENT = INPUTS + 2 * UNITS
TORQUE_SIZE = 0.15  # N·m for each unit of the adaptor's output
_MOST_TORQUE = 3.0  # N·m beyond the ideal arm's
_EASING = 0.03  # s over which a new latent takes effect, so that the goal does not jump five times a second


@cache
def shipped_weights() -> Weights:
    with np.load(SHIPPED_WEIGHTS, allow_pickle=False) as file:
        return {name: array.astype(float) for name, array in file.items()}


@compiled
def read_targets(derivatives: Array, targets: Array, inputs: Array) -> tuple[Array, Array]:
    """Fill the adaptor's `inputs` (5, INPUTS). Returns the targets and the ideal arm's torques, both (5,).

    `derivatives` (3 + len(AHEAD), rows) gives r, ṙ and r̈ at the middle of the tick, then ṙ at each of `AHEAD`.
    """
    motion, terms, ideal = np.zeros((len(derivatives), 6)), np.empty((5, TERMS)), np.zeros(5)
    for k in range(len(derivatives)):
        for row in range(len(targets)):
            for j in range(6):
                motion[k, j] += derivatives[k, row] * targets[row, j]
    inertias = motion_terms(motion, terms)
    for j in range(5):
        for k in range(TERMS):
            inputs[j, k] = terms[j, k] / TERM_SIZES[k]
            ideal[j] += IDEAL[k] * terms[j, k]
        for k in range(len(AHEAD)):
            inputs[j, TERMS + k] = clip(motion[3 + k, j] / TURNING, 1.0) - terms[j, 2]
        inputs[j, INPUTS - 1] = inertias[j] / 0.01
    return motion[0, :5], ideal


@compiled
def _adapt(first: Array, last: Array, newest: Array, latent: Array, share: float, inputs: Array) -> Array:
    torques = np.zeros(5)
    for j in range(5):
        for k in range(LATENT):
            latent[j, k] += share * (newest[j, k] - latent[j, k])
        for k in range(INPUTS):
            torques[j] += latent[j, k] * inputs[j, k]
        for unit in range(UNITS):
            total = latent[j, INPUTS + UNITS + unit]
            for k in range(INPUTS):
                total += first[unit, k] * inputs[j, k]
            torques[j] += (last[unit] + latent[j, INPUTS + unit]) * total / (1 + abs(total))
        torques[j] = clip(TORQUE_SIZE * torques[j], _MOST_TORQUE)
    return torques


class Adaptation:
    """A GRU that turns tokens into a latent, and the adaptor that the latent conditions."""

    def __init__(self, weights: Weights) -> None:
        self._weights, self._memory = weights, np.zeros((5, MEMORY))
        self._newest = np.tile(weights["latent.bias"], (5, 1))
        self._latent = self._newest.copy()

    def encode(self, tokens: Array) -> None:
        weights = self._weights
        fresh = tokens @ weights["encoder.weight_ih_l0"].T + weights["encoder.bias_ih_l0"]
        kept = self._memory @ weights["encoder.weight_hh_l0"].T + weights["encoder.bias_hh_l0"]
        reset, update = np.hsplit(0.5 + 0.5 * np.tanh((fresh + kept)[:, : 2 * MEMORY] / 2), 2)
        new = np.tanh(fresh[:, 2 * MEMORY :] + reset * kept[:, 2 * MEMORY :])
        self._memory = new + update * (self._memory - new)
        self._newest = self._memory @ weights["latent.weight"].T + weights["latent.bias"]
        self._newest[:, :TERMS] += tokens[:, :TERMS] @ weights["skip"]

    def torques(self, inputs: Array, elapsed: float) -> Array:
        """What each joint needs beyond the ideal arm's torque, N·m."""
        first, last, share = self._weights["first"], self._weights["last"], min(elapsed / _EASING, 1.0)
        return _adapt(first, last, self._newest, self._latent, share, inputs)
