"""PhysR's network in torch, and the kernel's forecast as a step that gradients pass through."""

from typing import Any

import numpy as np
import torch

from so101_controllers.learned.residual import MOST_TORQUE, UNITS
from so101_controllers.learned.residual_inputs import HEARD, LEAST_SCALE
from so101_controllers.learned.weights import Weights
from so101_controllers.model.horizon import RESIDUAL_TERMS, TIMED_TERMS
from so101_description import Array
from so101_learning.filtered import Moment

AHEAD = np.array([0.02, 0.04, 0.06, 0.08, 0.1])  # s; position errors are taken at the rows nearest to these
_INPUT_GAIN = 9.0  # before an asinh, which keeps small values apart and large ones in bounds


class Network(torch.nn.Module):
    """As `Residual` runs it. It starts with no torque at all."""

    def __init__(self, inputs: Array) -> None:
        super().__init__()
        low, high = np.percentile(inputs, [0.1, 99.9], axis=0)
        self.centre, self.scale = (low + high) / 2, np.maximum((high - low) / 2, LEAST_SCALE)
        largest = np.percentile(np.abs(inputs[..., :HEARD]), 99.9, axis=(0, 1))
        self.gain = _INPUT_GAIN / np.maximum(largest, LEAST_SCALE[:HEARD])
        self.gru = torch.nn.GRU(HEARD + 5, UNITS, batch_first=True)  # the last five inputs name the joint
        self.shared_output = torch.nn.Parameter(torch.zeros(UNITS, RESIDUAL_TERMS))
        self.output = torch.nn.Parameter(torch.zeros(5, UNITS, RESIDUAL_TERMS))
        self.output_bias = torch.nn.Parameter(torch.zeros(5, RESIDUAL_TERMS))

    def forward(self, inputs: Array, signs: Array | None = None) -> torch.Tensor:
        """Torques (runs, ticks, 5, RESIDUAL_TERMS) in N·m, from inputs (runs, ticks, 5, INPUTS).

        With `signs` (runs, 1, 5, 1) of ±1, each joint is heard one way round only, at half the cost.
        """
        if signs is None:
            ones = np.ones((len(inputs), 1, 5, 1))
            return (self(inputs, ones) + self(inputs, -ones)) / 2
        heard = np.arcsinh(signs * self.gain * inputs[..., :HEARD])
        named = np.concatenate([heard, np.broadcast_to(np.eye(5), (*heard.shape[:3], 5))], axis=-1)
        hidden, _ = self.gru(torch.tensor(named, dtype=torch.float32).transpose(1, 2).flatten(0, 1))
        terms = torch.einsum("rjtu,juo->rtjo", hidden.unflatten(0, (-1, 5)), self.shared_output + self.output)
        turned_back = np.where(np.arange(RESIDUAL_TERMS) < TIMED_TERMS, signs, 1.0)
        return MOST_TORQUE * torch.tanh(terms + self.output_bias) * torch.tensor(turned_back, dtype=torch.float32)

    def weights(self) -> Weights:
        state = {name: value.numpy().copy() for name, value in self.state_dict().items()}
        input_gates = state["gru.weight_ih_l0"].T
        return {
            "centre": self.centre,
            "scale": self.scale,
            "gain": self.gain,
            "input_gates": input_gates[:HEARD],
            "input_bias": input_gates[HEARD:] + state["gru.bias_ih_l0"],
            "hidden_gates": state["gru.weight_hh_l0"].T,
            "hidden_bias": state["gru.bias_hh_l0"],
            "output": state["shared_output"] + state["output"],
            "output_bias": state["output_bias"],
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
