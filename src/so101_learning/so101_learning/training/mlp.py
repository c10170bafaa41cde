"""The `mlp` regressor of `nn`: two hidden layers beside a linear path."""

import torch

from so101_controllers.learned.offset import INPUTS
from so101_description import Array
from so101_learning.training.regressor import LABEL_SCALE, Regressor

_UNITS = 24


class Mlp(Regressor):
    in_label_units = ("last", "skip")

    def __init__(self, inputs: Array) -> None:
        super().__init__(inputs)
        self.first = torch.nn.Parameter(torch.randn(5, INPUTS, _UNITS))
        self.first_bias = torch.nn.Parameter(torch.zeros(5, _UNITS))
        self.second = torch.nn.Parameter(torch.randn(5, _UNITS, _UNITS) / _UNITS**0.5)
        self.second_bias = torch.nn.Parameter(torch.zeros(5, _UNITS))
        self.last = torch.nn.Parameter(torch.zeros(5, _UNITS))
        self.skip = torch.nn.Parameter(torch.zeros(5, INPUTS))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        scaled = self.scaled(inputs)
        hidden = torch.tanh(scaled @ self.first + self.first_bias[:, None])
        deeper = torch.tanh(hidden @ self.second + self.second_bias[:, None])
        return LABEL_SCALE * (deeper @ self.last[..., None] + scaled @ self.skip[..., None])[..., 0].T
