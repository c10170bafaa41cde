"""The network of `nn` in torch: five small ones, side by side."""

import numpy as np
import torch

from so101_controllers.learned.offset import INPUTS
from so101_controllers.learned.weights import Weights
from so101_description import Array

_UNITS, _BATCH, _STEPS = 24, 512, 2500
_LABEL_SCALE = 0.05  # rad


class Offsets(torch.nn.Module):
    def __init__(self, inputs: Array) -> None:
        super().__init__()
        self.centre = torch.nn.Buffer(torch.tensor(inputs.mean(axis=0), dtype=torch.float32))
        self.scale = torch.nn.Buffer(torch.tensor(np.maximum(inputs.std(axis=0), 1e-3), dtype=torch.float32))
        self.first = torch.nn.Parameter(torch.randn(5, INPUTS, _UNITS))
        self.first_bias = torch.nn.Parameter(torch.zeros(5, _UNITS))
        self.second = torch.nn.Parameter(torch.randn(5, _UNITS, _UNITS) / _UNITS**0.5)
        self.second_bias = torch.nn.Parameter(torch.zeros(5, _UNITS))
        self.last = torch.nn.Parameter(torch.zeros(5, _UNITS))
        self.skip = torch.nn.Parameter(torch.zeros(5, INPUTS))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """Offsets (n, 5) in rad, from inputs (n, 5, INPUTS)."""
        scaled = ((inputs - self.centre) / self.scale).transpose(0, 1)
        hidden = torch.tanh(scaled @ self.first + self.first_bias[:, None])
        deeper = torch.tanh(hidden @ self.second + self.second_bias[:, None])
        return _LABEL_SCALE * (deeper @ self.last[..., None] + scaled @ self.skip[..., None])[..., 0].T

    def weights(self) -> Weights:
        arrays = {name: value.numpy().copy() for name, value in self.state_dict().items()}
        return arrays | {name: arrays[name] * np.float32(_LABEL_SCALE) for name in ("last", "skip")}


def fit_mlp(inputs: Array, labels: Array, seed: int, effort: float = 1.0) -> Offsets:
    steps = max(round(_STEPS * effort), 10)
    torch.manual_seed(seed)
    network = Offsets(inputs)
    given, wanted = torch.tensor(inputs, dtype=torch.float32), torch.tensor(labels, dtype=torch.float32)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps)
    for _ in range(steps):
        batch = torch.randint(len(given), (_BATCH,))
        optimiser.zero_grad()
        torch.nn.functional.smooth_l1_loss(network(given[batch]), wanted[batch], beta=0.01).backward()
        optimiser.step()
        schedule.step()
    return network
