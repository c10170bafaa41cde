"""The `fuzzy` regressor of `nn`: an interval type-2 Takagi-Sugeno system.

Rules start at clusters of the inputs and are tuned by gradient. The paper's grid of rules over four principal
components is what it blames for its own system's error.
"""

import torch

from so101_controllers.learned.offset import INPUTS
from so101_controllers.learned.weights import Weights
from so101_description import Array
from so101_learning.training.regressor import LABEL_SCALE, Local

_RULES = 16


class Fuzzy(Local):
    in_label_units = ("slopes", "heights")

    def __init__(self, inputs: Array) -> None:
        super().__init__(inputs, _RULES, stretch=0.5)
        self.doubt = torch.nn.Parameter(torch.zeros(5, _RULES))
        self.slopes = torch.nn.Parameter(torch.zeros(5, INPUTS, _RULES))
        self.heights = torch.nn.Parameter(torch.zeros(5, _RULES))

    def lower(self) -> torch.Tensor:
        """(The upper membership's width over the lower one's)², which is above 1."""
        return 1 + self.doubt.exp()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        squares = self.distances(self.places(inputs))
        both = torch.softmax(-torch.cat([squares, self.lower()[:, None] * squares], dim=2) / 2, dim=2)
        conclusions = self.scaled(inputs) @ self.slopes + self.heights[:, None]
        return LABEL_SCALE * ((both[..., :_RULES] + both[..., _RULES:]) * conclusions).sum(2).T

    def weights(self) -> Weights:
        arrays = super().weights()
        del arrays["doubt"]
        return arrays | {"lower": self.lower().detach().numpy()}
