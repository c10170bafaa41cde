"""PhysR's network in torch, and the kernel's forecast as a step that gradients pass through."""

from typing import Any

import numpy as np
import torch

from so101_controllers.learned.residual import INPUTS, MOST_TORQUE, OUTPUTS, UNITS
from so101_controllers.learned.weights import Weights
from so101_controllers.model.horizon import RESIDUAL_TERMS
from so101_description import Array
from so101_learning.filtered import Moment

AHEAD = np.array([0.02, 0.04, 0.06, 0.08, 0.1])  # s; position errors are taken at the rows nearest to these
# Half-widths under which an input counts as constant: for a joint's own inputs, then for mass, delay and strength.
_LEAST_SCALE = np.r_[np.tile([0.5, 0.5, 0.5, 1, 0.01, 0.02, 0.1, 0.04, 1, 0.05, 0.02, 0.03], 5), 0.01, 0.002, 0.02]
# What the filter has learned of the arm only tells whether the arm is familiar. In training it is mostly noise, which
# the network would learn to cancel, and would go on cancelling once it was true.
_HEARD = np.r_[np.tile([1, 1, 1, 1, 1, 0, 0, 0, 1, 1, 1, 1], 5), 0, 0, 0].astype(np.float32)
_INPUT_GAIN = 3.0  # scaled inputs lie within ±1, and mostly far inside


class Network(torch.nn.Module):
    """It starts with no torque at all."""

    def __init__(self, inputs: Array) -> None:
        super().__init__()
        low, high = np.percentile(inputs, [0.1, 99.9], axis=0)
        self.centre = torch.nn.Buffer(torch.tensor((low + high) / 2, dtype=torch.float32))
        self.scale = torch.nn.Buffer(torch.tensor(np.maximum((high - low) / 2, _LEAST_SCALE), dtype=torch.float32))
        self.gru = torch.nn.GRU(INPUTS, UNITS, batch_first=True)
        self.output = torch.nn.Linear(UNITS, OUTPUTS)
        torch.nn.init.zeros_(self.output.weight)
        torch.nn.init.zeros_(self.output.bias)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """Torques (runs, ticks, 5, RESIDUAL_TERMS) in N·m, from inputs (runs, ticks, INPUTS)."""
        hidden, _ = self.gru(_INPUT_GAIN * torch.tensor(_HEARD) * (inputs - self.centre) / self.scale)
        return MOST_TORQUE * torch.tanh(self.output(hidden)).unflatten(-1, (5, RESIDUAL_TERMS))

    def weights(self) -> Weights:
        state = {name: value.numpy().copy() for name, value in self.state_dict().items()}
        return {
            "centre": state["centre"],
            "scale": state["scale"],
            "input_gates": _INPUT_GAIN * (_HEARD * state["gru.weight_ih_l0"]).T,
            "input_bias": state["gru.bias_ih_l0"],
            "hidden_gates": state["gru.weight_hh_l0"].T,
            "hidden_bias": state["gru.bias_hh_l0"],
            "output": state["output.weight"].T,
            "output_bias": state["output.bias"],
        }


def forecast_errors(moment: Moment, torques: Array) -> Array:
    """Predicted less read position, and its slopes by the torque's terms: (len(AHEAD), 5, 1 + terms); 0 if lost."""
    log, out = moment.log, np.zeros((len(AHEAD), 5, 1 + RESIDUAL_TERMS))
    rows = np.unique(np.searchsorted(log.time, log.time[moment.row] + AHEAD - 0.002))
    rows = rows[rows < len(log.time)]
    if len(rows := rows[log.time[rows] - log.time[moment.row] < 2 * AHEAD[-1]]):
        out[: len(rows)] = moment.forecast(log.time[rows], torques)
        out[: len(rows), :, 0] -= log.position[rows, :5]
    out[np.isnan(out[..., 0])] = 0.0
    return out


class ForecastErrors(torch.autograd.Function):
    """Position errors (n, len(AHEAD), 5) under torques (n, 5, RESIDUAL_TERMS), through the model kernel."""

    @staticmethod
    def forward(context: Any, torques: torch.Tensor, moments: list[Moment]) -> torch.Tensor:
        given = torques.detach().double().numpy()
        found = torch.tensor(np.array(list(map(forecast_errors, moments, given))), dtype=torch.float32)
        context.save_for_backward(found[..., 1:])
        return found[..., 0]

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None]:
        return torch.einsum("nkj,nkjt->njt", gradients[0], context.saved_tensors[0]), None
