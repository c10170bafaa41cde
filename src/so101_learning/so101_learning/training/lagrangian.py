"""Training the Lagrangian network, for an arm whose links are no longer the URDF's.

A fit with the wrong links has bent the motors' figures to make up for them, so those are learned anew beside it:
first together, on torques, and then alone, on position error as `so101 fit` does.
"""

from collections.abc import Callable

import numpy as np
import torch

from so101_controllers.learned.laws import FILED_RATE, Laws, load_laws
from so101_controllers.learned.weights import save_weights
from so101_controllers.model.lagrangian import PHASES, RANK, WAVES
from so101_controllers.profile import SHIPPED_PROFILES, Profile, load_profile
from so101_description import Array
from so101_description.dynamics import INERTIA, PAYLOAD_TORQUE, TORQUE, path_terms
from so101_learning.fitting import replay, spaces
from so101_learning.fitting.objective import solve
from so101_learning.fitting.stretches import derivatives
from so101_learning.training.judging import judge
from so101_learning.training.lbfgs import minimise
from so101_learning.training.request import Outcome, Request
from so101_learning.training.torques import Part, Samples, needed_volts, path_loads, samples, split

_ITERATIONS, _ROUNDS, _MOST_SAMPLES = 250, 12, 6000
_NOISE, _ALIKE = 0.05, 6.0  # V of error in a sample, and how many neighbours share that error
# Spreads of the prior: J, kg, and √kg·m for each joint's row of F, by how far from its axis a mass can lie.
_POTENTIAL, _TOOL = 0.1, 0.05
_FACTOR = torch.tensor(np.repeat([0.02, 0.02, 0.015, 0.006, 0.003], RANK))


def stock_motors(profile: Profile) -> Laws:
    """The profile with the motors of the nearest shipped one, as a prior that the wrong links have not bent."""
    shipped = min(map(load_profile, SHIPPED_PROFILES.iterdir()), key=lambda each: abs(each.voltage - profile.voltage))
    return Laws(profile.physical).with_figures(Laws(shipped.physical).figures)


def network_torque(potential: torch.Tensor, factor: torch.Tensor, motion: torch.Tensor) -> torch.Tensor:
    """`add_network`'s torque (n, 5) in torch, from weights (units,) and (units, 5·RANK), along a motion (3, n, 5)."""
    (q, speed, acceleration), waves = motion, torch.tensor(WAVES)
    angles = q @ waves.T + torch.tensor(PHASES)
    slopes = angles.cos()
    value, rate = ((hidden @ factor).unflatten(1, (5, RANK)) for hidden in (angles.sin(), slopes * (speed @ waves.T)))
    u = (value * speed[..., None]).sum(1, True)
    u_rate = (value * acceleration[..., None] + rate * speed[..., None]).sum(1, True)
    pull = potential - (speed[..., None] * u).flatten(1) @ factor.T
    return (value * u_rate + rate * u).sum(2) + (slopes * pull) @ waves


def fit_torques(data: Samples, start: Laws, seed: int, effort: float) -> Laws:
    """Every unknown is in units of its prior's spread."""
    rows = slice(None, None, 1 + len(data.volts) // _MOST_SAMPLES)
    q, speed, acceleration = (np.array(values[rows]) for values in data.motion)
    q += np.r_[start.physical.zero_offsets, 0]
    terms = torch.tensor(path_terms(q, speed, acceleration)[..., :5])
    motion, volts = torch.tensor(np.array([q, speed, acceleration])[..., :5]), torch.tensor(data.volts[rows])
    sliding, space = torch.tensor(data.sliding[rows]), spaces.physical_space(start.physical, np.zeros(4))
    prior, spread = torch.tensor(space.prior[:, :-1]), torch.tensor(space.spread[:, :-1])

    # With no inertia at all, F·Fᵀ has no slope.
    factor = torch.tensor(np.random.default_rng(seed).normal(0, 0.2, (len(WAVES), 5 * RANK)))
    potential, tool, motors = factor.new_zeros(len(WAVES)), factor.new_ones(()), torch.zeros_like(prior)
    unknowns = [each.requires_grad_() for each in (factor, potential, tool, motors)]

    def loss() -> torch.Tensor:
        load = terms[:, TORQUE] + _TOOL * tool.abs() * terms[:, PAYLOAD_TORQUE]
        load = load + network_torque(_POTENTIAL * potential, _FACTOR * factor, motion)
        needed = needed_volts((prior + spread * motors).exp(), motion[1], motion[2], load)
        misfit = torch.nn.functional.huber_loss(needed[sliding] / _NOISE, volts[sliding] / _NOISE, reduction="sum")
        return misfit / _ALIKE + sum(each.square().sum() for each in unknowns) / 2

    minimise(unknowns, loss, _ITERATIONS * effort)
    with torch.no_grad():
        network = torch.column_stack([_POTENTIAL * potential, _FACTOR * factor]).numpy()
        figures = (prior + spread * motors).exp().numpy()
        return start.with_figures(figures).with_links(network, min(_TOOL * float(tool.abs()), 2.0))


def _with_links(part: Part, laws: Laws) -> replay.Stretch:
    """The part's stretch with these links, tool and all, in place of the URDF's."""
    times = part.log.time - part.log.time[0]
    motion: Array = np.array(derivatives(times, part.log.position))[:, np.searchsorted(times, part.stretch.times)]
    loads, links = path_loads(part.model(laws), motion)[..., :5], part.stretch.links.copy()
    links[..., replay.INERTIA], links[..., replay.LOAD] = loads[:, INERTIA].T, loads[:, TORQUE].T
    return part.stretch._replace(links=links)


def fit_motors(
    parts: list[Part], laws: Laws, stock: Laws, rounds: int, on_round: Callable[[], None] = lambda: None
) -> Laws:
    delay = float(np.median([joint.log_delay for joint in laws.physical.joints]))
    space = spaces.physical_space(stock.physical, np.zeros(len(spaces.SHARED)), delay)
    start = np.c_[np.log(laws.figures), space.prior[:, -1]]
    values = solve([_with_links(part, laws) for part in parts], space, start, rounds, on_round).values
    return laws.with_figures(np.exp(values[:, :-1]))


def train(request: Request) -> Outcome:
    profile, rounds = request.profile, max(round(_ROUNDS * request.effort), 2)
    request.on_progress("Reading torques from the logs", 0.0)
    (taught, held_out), plain = split(request.logs, profile), Laws(profile.physical)
    request.on_progress("Training the network", 0.1)
    stock = stock_motors(profile)
    laws = fit_torques(samples(taught, plain), stock, request.seed, request.effort)
    shares = iter(np.linspace(0.4, 0.8, rounds).tolist())
    laws = fit_motors(
        taught, laws, stock, rounds, lambda: request.on_progress("Fitting the motors to it", next(shares))
    )
    request.on_progress("Checking it", 0.8)
    verdict = judge(profile, held_out, load_laws(profile), laws)
    weights = {"network": laws.network, "figures": laws.figures, "tool_mass": np.array(laws.physical.tool_mass)}
    path = save_weights(profile, "lagrangian", FILED_RATE, weights) if verdict.wins else None
    return Outcome(verdict.wins, verdict.message, path, verdict.figures)
