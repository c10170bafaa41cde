"""The `gp` regressor of `nn`: a sparse Gaussian process with a squared-exponential kernel and a linear mean.

The inducing points, length scales and noise maximise Titsias's bound on batches. The posterior then takes in every
example, and a prediction costs the same however many there were.
"""

import torch

from so101_controllers.learned.offset import INPUTS
from so101_controllers.learned.weights import Weights
from so101_description import Array
from so101_learning.training.regressor import LABEL_SCALE, Local, descend

_POINTS, _BATCH, _STEPS = 48, 1024, 300
_JITTER = 1e-5


class Gp(Local):
    in_label_units = ("heights", "skip")

    def __init__(self, inputs: Array) -> None:
        super().__init__(inputs, _POINTS, stretch=0.2)
        self.log_spreads = torch.nn.Parameter(torch.tensor([[-0.7], [-1.5]]).repeat(1, 5))  # of signal and noise
        self.skip = torch.nn.Parameter(torch.zeros(5, INPUTS))
        self.heights = torch.nn.Buffer(torch.zeros(5, _POINTS))
        self.explained = torch.nn.Buffer(torch.zeros(5, _POINTS, _POINTS))
        self.double()

    def _linear(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.scaled(inputs) @ self.skip[..., None]

    def _likeness(self, places: torch.Tensor) -> torch.Tensor:
        return torch.exp(-self.distances(places) / 2)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        local = self._likeness(self.places(inputs)) @ self.heights[..., None]
        return LABEL_SCALE * (local + self._linear(inputs))[..., 0].T

    def _condition(self, inputs: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        """Set the posterior from these examples, and return the negative bound for each of them."""
        signal, noise = self.log_spreads.exp()[..., None, None]
        identity, count = torch.eye(_POINTS).double(), len(inputs)
        root = torch.linalg.cholesky(self._likeness(self.points.mT) + _JITTER * identity)
        whiten = torch.linalg.solve_triangular(root, identity, upper=False)
        basis = whiten @ self._likeness(self.places(inputs)).mT * (signal / noise)
        wanted = (labels.T[..., None] / LABEL_SCALE - self._linear(inputs)) / noise
        gram, moment = basis @ basis.mT, basis @ wanted
        covariance = torch.linalg.inv(identity + gram)
        self.heights = (signal * whiten.mT @ covariance @ moment)[..., 0].detach()
        self.explained = (signal**2 * whiten.mT @ (identity - covariance) @ whiten).detach()
        misfit = wanted.square().sum() - (moment.mT @ covariance @ moment).sum()
        unexplained = count * (signal / noise).square().sum() - (gram * identity).sum()
        return (misfit + unexplained - torch.logdet(covariance).sum()) / (2 * count) + noise.log().sum()

    def learn(self, inputs: torch.Tensor, labels: torch.Tensor, effort: float) -> None:
        def loss() -> torch.Tensor:
            batch = torch.randint(len(inputs), (_BATCH,))
            return self._condition(inputs[batch], labels[batch])

        descend(self.parameters(), loss, _STEPS * effort, 0.05, 0.0)
        with torch.no_grad():
            self._condition(inputs, labels)

    def weights(self) -> Weights:
        arrays = super().weights()
        del arrays["log_spreads"]
        variance = (LABEL_SCALE * self.log_spreads.exp()).square().sum(0).detach().numpy()
        return arrays | {"explained": arrays["explained"] * LABEL_SCALE**2, "variance": variance}
