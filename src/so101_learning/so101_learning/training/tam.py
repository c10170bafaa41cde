"""Training the shipped weights of `tam`, on random simulated arms alone.

python -m so101_learning.training.tam
"""

import io
import logging
from pathlib import Path

import joblib
import numpy as np
import torch
import typer

from so101_controllers.learned.tam_history import TERMS, TOKEN
from so101_controllers.learned.tam_network import INPUTS, LATENT, MEMORY, SHIPPED_WEIGHTS, TORQUE_SIZE, UNITS
from so101_controllers.learned.weights import Weights
from so101_controllers.profile import write_atomically
from so101_learning.training.tam_lessons import Lesson, lesson

_BATCH = 64  # sequences
_log = logging.getLogger(__name__)


class Network(torch.nn.Module):
    """`Adaptation` in torch. It starts as the least-squares fit that the tokens hold, and learns what that misses."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = torch.nn.GRU(TOKEN, MEMORY, batch_first=True)
        self.latent = torch.nn.Linear(MEMORY, LATENT)
        torch.nn.init.zeros_(self.latent.weight)
        torch.nn.init.zeros_(self.latent.bias)
        self.skip = torch.nn.Parameter(torch.eye(TERMS))
        self.first = torch.nn.Parameter(torch.randn(UNITS, INPUTS) / INPUTS**0.5)
        self.last = torch.nn.Parameter(torch.zeros(UNITS))

    def forward(self, tokens: torch.Tensor, inputs: torch.Tensor) -> torch.Tensor:
        """Torques in N·m, in the shapes of a `Lesson`."""
        weights, gains, biases = self.latent(self.encoder(tokens)[0])[:, :, None].split([INPUTS, UNITS, UNITS], -1)
        fitted = ((tokens[..., :TERMS] @ self.skip)[:, :, None] * inputs[..., :TERMS]).sum(-1)
        hidden = torch.nn.functional.softsign(inputs @ self.first.T + biases)
        return TORQUE_SIZE * (fitted + (weights * inputs).sum(-1) + ((self.last + gains) * hidden).sum(-1))

    def weights(self) -> Weights:
        return {name: value.numpy().copy() for name, value in self.state_dict().items()}


def lessons(arms: int, seed: int, jobs: int = -1) -> Lesson:
    """The runs of `arms` random arms, joined."""
    runs = joblib.Parallel(jobs)(joblib.delayed(lesson)([seed, arm]) for arm in range(arms))
    return Lesson(*map(np.concatenate, zip(*filter(None, runs), strict=True)))


def fit_network(taught: Lesson, steps: int, seed: int) -> Network:
    torch.manual_seed(seed)
    network, (tokens, inputs, labels) = Network(), map(torch.from_numpy, taught)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.006, total_steps=steps, pct_start=0.1)
    for step in range(steps):
        batch = torch.randint(len(tokens), (_BATCH,))
        optimiser.zero_grad()
        loss = torch.nn.functional.smooth_l1_loss(network(tokens[batch], inputs[batch]), labels[batch], beta=0.1)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.1)
        optimiser.step()
        schedule.step()
        if step % 500 == 0:
            _log.info("Step %d of %d", step, steps)
    return network


def torque_error(network: Network, taught: Lesson) -> float:
    """RMS against the teacher, N·m."""
    with torch.no_grad():
        tokens, inputs, labels = map(torch.from_numpy, taught)
        return float((network(tokens, inputs) - labels).square().mean().sqrt())


def main(out: Path = SHIPPED_WEIGHTS, arms: int = 800, steps: int = 4000, seed: int = 0, jobs: int = -1) -> None:
    """Train tam's weights on random simulated arms."""
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    torch.set_num_threads(1)  # the matrices are too small to share out
    _log.info("Running %d random arms", arms)
    network = fit_network(lessons(arms, seed, jobs), steps, seed)
    file = io.BytesIO()
    np.savez_compressed(file, **network.weights())  # type: ignore[arg-type]
    write_atomically(out, file.getvalue())
    unseen = lessons(arms // 20 + 3, seed + 1, jobs)
    print(f"Wrote {out}\nTorque missed on other random arms, N·m RMS:")
    print(f"  the ideal arm {np.sqrt(np.mean(unseen.labels**2)):.3f}")
    print(f"  least squares alone {torque_error(Network(), unseen):.3f}\n  trained {torque_error(network, unseen):.3f}")


if __name__ == "__main__":
    typer.run(main)
