"""Fitting PhysR's network, on multi-step position error through the kernel."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from so101_controllers.algorithms.phys import Phys
from so101_controllers.learned.residual_inputs import DIRECTION, Inputs
from so101_controllers.model.horizon import TIMED_TERMS
from so101_controllers.profile import Profile
from so101_description import Array, So101Error
from so101_learning.filtered import Moment, follow_log
from so101_learning.logs import Log
from so101_learning.prediction import log_model
from so101_learning.training.gru import AHEAD, ForecastErrors, Network
from so101_learning.training.request import OnProgress, quietly

MOST_ROWS = 100_000
_RUN, _WARM_UP, _BATCH, _SCORED = 40, 15, 32, 400  # ticks, ticks, runs, and forecasts in each step
STEPS = 1800
_LEAST_ROWS = 2000
_HELD_OUT, _PART = 8, 500  # one in so many parts of the data is kept for checking; rows in a part, roughly
_ERROR_SCALE, _TORQUE_SCALE = 0.002, 1.25  # rad and N·m that cost alike
# Errors count by the square of how far ahead they are, since near ones are mostly rounding.
_BY_HORIZON = torch.tensor(AHEAD**2 / np.mean(AHEAD**2), dtype=torch.float32)[:, None]
_ENERGY = 2.0  # extra weight on torque that adds energy


@dataclass(frozen=True)
class Examples:
    moments: list[Moment]
    inputs: Array  # (rows, 5, INPUTS)
    starts: np.ndarray  # rows at which a run of `_RUN` ticks can start
    held_out: np.ndarray  # for each of those, whether it is kept for checking


def examples(logs: list[Log], profile: Profile, on_progress: OnProgress = quietly) -> Examples:
    """The filter never sees the network's torque, so its estimates are computed once."""
    moments, inputs, filters = [], [], []
    total, estimator_count, last = min(sum(len(log.time) for log in logs), MOST_ROWS), 0, None
    share = total / sum(len(log.time) for log in logs)
    for log in logs:
        listen, period = Inputs(ahead_of_reading=1), 1 / log.rate_hz
        for moment, estimator in follow_log(log, log_model(profile, log), Phys.noise):
            if moment.row > share * len(log.time):
                break
            estimator_count, last = estimator_count + (estimator is not last), estimator
            moments.append(moment)
            inputs.append(listen(estimator, period))
            filters.append(estimator_count)
            on_progress("Filtering the logs", 0.1 * len(moments) / total)
    starts = np.flatnonzero(np.equal(filters[:-_RUN], filters[_RUN:]))
    if len(starts) < _LEAST_ROWS:
        raise So101Error(f"physr needs {_LEAST_ROWS} unbroken rows or more, and the logs have {len(starts)}")
    parts = _HELD_OUT * max(len(moments) // (_HELD_OUT * _PART), 1)
    held_out = np.arange(len(moments)) * parts // len(moments) % _HELD_OUT == _HELD_OUT // 2
    starts = starts[held_out[starts] == held_out[starts + _RUN - 1]]
    return Examples(moments, np.array(inputs), starts, held_out[starts])


def _loss(
    network: Network,
    data: Examples,
    starts: np.ndarray,
    random: np.random.Generator,
    count: int,
    signs: Array | None = None,
) -> torch.Tensor:
    rows = starts[:, None] + np.arange(_RUN)
    torques = network(data.inputs[rows], signs)
    runs, ticks = random.integers(len(starts), size=count), random.integers(_WARM_UP, _RUN, size=count)
    errors = ForecastErrors.apply(torques[runs, ticks], [data.moments[row] for row in rows[runs, ticks]])
    misses = torch.nn.functional.huber_loss(
        errors / _ERROR_SCALE, torch.zeros_like(errors), reduction="none", delta=2.0
    )
    # Torque along the motion, less friction, less damping or more drive would each add energy to the joint.
    direction = torch.tensor(data.inputs[rows][..., DIRECTION, None], dtype=torch.float32)
    giving = torch.cat(
        [torques[..., :TIMED_TERMS] * direction, torques[..., TIMED_TERMS:] * torch.tensor([-1, -1, 1])], -1
    )
    penalty = torques.square().mean() + _ENERGY * giving.relu().square().mean()
    return (_BY_HORIZON * misses).mean() + penalty / _TORQUE_SCALE**2 / 2


def loss_share(network: Network, data: Examples) -> float:
    """The loss on held-out rows, as a share of that with no network."""
    starts = np.random.default_rng(0).choice(data.starts[data.held_out], 400)
    with torch.no_grad():
        with_it, without = (
            float(_loss(each, data, starts, np.random.default_rng(0), 3000)) for each in (network, Network(data.inputs))
        )
    return with_it / without


def fit_network(data: Examples, seed: int, steps: int = STEPS) -> Iterator[Network]:
    """Yields the one network, after every step."""
    torch.manual_seed(seed)
    random, network, taught = np.random.default_rng(seed), Network(data.inputs), data.starts[~data.held_out]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.008, total_steps=steps)
    for _ in range(steps):
        optimiser.zero_grad()
        starts, signs = random.choice(taught, _BATCH), random.choice([-1.0, 1.0], (_BATCH, 1, 5, 1))
        _loss(network, data, starts, random, _SCORED, signs).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        yield network
