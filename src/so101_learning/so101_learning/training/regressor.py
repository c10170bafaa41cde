"""What the regressors of `nn` share in torch. Each is five small ones side by side, one for each joint."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from scipy.cluster.vq import kmeans2

from so101_controllers.learned.offset import INPUTS
from so101_controllers.learned.weights import Weights
from so101_description import Array

LABEL_SCALE = 0.05  # rad
_BATCH, _STEPS = 512, 2500


class Regressor(torch.nn.Module):
    """Maps inputs (n, 5, INPUTS) to offsets (n, 5) in rad."""

    in_label_units: tuple[str, ...]  # arrays that are trained in units of LABEL_SCALE, and stored in rad

    def __init__(self, inputs: Array) -> None:
        super().__init__()
        self.centre = torch.nn.Buffer(torch.tensor(inputs.mean(axis=0), dtype=torch.float32))
        self.scale = torch.nn.Buffer(torch.tensor(np.maximum(inputs.std(axis=0), 1e-3), dtype=torch.float32))

    def scaled(self, inputs: torch.Tensor) -> torch.Tensor:
        """Shape (5, n, INPUTS)."""
        return ((inputs - self.centre) / self.scale).transpose(0, 1)

    def learn(self, inputs: torch.Tensor, labels: torch.Tensor, effort: float) -> None:
        def loss() -> torch.Tensor:
            batch = torch.randint(len(inputs), (_BATCH,))
            return torch.nn.functional.smooth_l1_loss(self(inputs[batch]), labels[batch], beta=0.01)

        descend(self.parameters(), loss, _STEPS * effort, 0.01, 0.02)

    def weights(self) -> Weights:
        arrays = {name: value.numpy().copy() for name, value in self.state_dict().items()}
        return arrays | {name: arrays[name] * np.float32(LABEL_SCALE) for name in self.in_label_units}


class Local(Regressor):
    """A regressor that goes by the distance to some points, which start at the inputs' cluster centres."""

    def __init__(self, inputs: Array, count: int, stretch: float) -> None:
        super().__init__(inputs)
        self.centre[:, :-2] = 0.0  # friction turns over where a move is zero, so the bend belongs there
        self.bend = torch.nn.Parameter(torch.full((5, INPUTS), 5.0))
        self.stretch = torch.nn.Parameter(torch.full((5, INPUTS), stretch))
        places = self.places(torch.tensor(inputs[:: 1 + len(inputs) // 4000], dtype=torch.float32)).detach().numpy()
        random = np.random.default_rng(torch.initial_seed())
        # The jitter gives a joint that never moved some points to choose from.
        centres = [
            kmeans2(joint + random.normal(0, 0.01, joint.shape), count, 5, minit="++", seed=random)[0].T
            for joint in places
        ]
        self.points = torch.nn.Parameter(torch.tensor(np.array(centres), dtype=torch.float32))

    def places(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.stretch[:, None] * torch.asinh(self.bend[:, None] * self.scaled(inputs))

    def distances(self, places: torch.Tensor) -> torch.Tensor:
        """Squared, shape (5, n, points)."""
        return places.square().sum(2, True) - 2 * places @ self.points + self.points.square().sum(1, True)


def descend(
    parameters: Iterable[torch.Tensor], loss: Callable[[], torch.Tensor], steps: float, rate: float, decay: float
) -> None:
    total = max(round(steps), 10)
    optimiser = torch.optim.AdamW(parameters, weight_decay=decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=total)
    for _ in range(total):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        schedule.step()
