"""Friction laws from logs: a formula for each joint, and the kernel's figures that come nearest to it.

Friction here is all the torque that a sliding joint loses. No log can tell back-EMF from viscous friction.
"""

import numpy as np
import torch

from so101_controllers.learned.laws import FILED_RATE, Laws, load_laws
from so101_controllers.learned.weights import save_weights
from so101_controllers.model.model import JOINT_FIGURES
from so101_description import ARM_JOINTS, Array, So101Error
from so101_description.dynamics import INERTIA, TORQUE
from so101_learning.fitting import spaces
from so101_learning.training.formula import Formula, discover
from so101_learning.training.friction_page import LEGEND, Finding, write_friction_page
from so101_learning.training.judging import judge
from so101_learning.training.kan import LOAD, SPEED
from so101_learning.training.lbfgs import minimise
from so101_learning.training.request import Outcome, Request, r_squared
from so101_learning.training.torques import Part, needed_volts, path_loads, samples, split

PAGE_FILE = "friction.html"
_STRENGTH, _DAMPING, _ARMATURE = map(JOINT_FIGURES.index, ("torque_per_volt", "damping", "armature"))
_FREE = np.isin(JOINT_FIGURES, ("damping", "coulomb", "load_friction", "drive_friction", "stiction", "stiction_speed"))
_FEWEST, _MOST_SAMPLES = 40, 4000
_STEADY = 3.0  # rad/s²; beyond it the motor and the link, which is what is read, move too differently
_LOADED = 0.04  # N·m of spread; a smaller load is the link's own inertia, and would fit the armature's error
_TOLERANCE = 0.002  # N·m RMS from the formula that costs as much as one spread of the prior


def sliding_points(parts: list[Part], laws: Laws) -> list[Array]:
    """For each joint, rows (3, n): speed, the link's load against the motion, and friction. Both ways count alike."""
    data, figures = samples(parts, laws), laws.figures
    (_, speed, acceleration), terms = data.motion[..., :5], path_loads(parts[0].model(laws), data.motion)[..., :5]
    load = terms[:, TORQUE] + terms[:, INERTIA] * acceleration
    friction = figures[:, _STRENGTH] * data.volts - figures[:, _ARMATURE] * acceleration - load
    points = np.sign(speed) * np.array([speed, load, friction])
    steady = data.sliding & (np.abs(acceleration) < _STEADY)
    return [points[:, rows, j][:, :: 1 + rows.sum() // _MOST_SAMPLES] for j, rows in enumerate(steady.T)]


def kernel_friction(figures: torch.Tensor, inputs: Array) -> torch.Tensor:
    """What one joint's figures make of steady speeds and loads (2, n)."""
    speed, load = torch.tensor(inputs)
    return figures[_STRENGTH] * needed_volts(figures, speed, torch.zeros_like(speed), load) - load


def nearest_figures(formula: Formula, inputs: Array, log_prior: Array, spread: Array) -> Array:
    """What the formula leaves open, such as the load's part on a joint that bears none, stays as it was."""
    wanted, moves = torch.tensor(formula(inputs)), torch.zeros(len(spread), dtype=torch.float64, requires_grad=True)

    def figures() -> torch.Tensor:
        return (torch.tensor(log_prior) + torch.tensor(spread * _FREE) * moves).exp()

    def loss() -> torch.Tensor:
        return ((kernel_friction(figures(), inputs) - wanted) / _TOLERANCE).square().mean() + moves.square().sum()

    minimise([moves], loss, 60)
    return figures().detach().numpy()


def _scores(formula: Formula, figures: Array, points: Array) -> dict[str, float]:
    """Back-EMF is most of the variance and easy to fit, so `r2_dry` takes the profile's out first."""
    inputs, friction, damping = points[:2], points[2], figures[_DAMPING] * points[SPEED]
    return {
        "r2": r_squared(friction, formula(inputs)),
        "r2_dry": r_squared(friction - damping, formula(inputs) - damping),
        "r2_profile": r_squared(friction, kernel_friction(torch.tensor(figures), inputs).numpy()),
    }


def train(request: Request) -> Outcome:
    profile = request.profile
    assert profile.folder is not None
    request.on_progress("Reading torques from the logs", 0.0)
    (taught, held_out), base = split(request.logs, profile), load_laws(profile, ("lagrangian",))
    space, figures = spaces.physical_space(base.physical, np.zeros(len(spaces.SHARED))), base.figures
    findings, lines = [], [LEGEND]
    for j, (points, checks) in enumerate(
        zip(sliding_points(taught, base), sliding_points(held_out, base), strict=True)
    ):
        request.on_progress(f"Finding the law of {ARM_JOINTS[j]}", 0.1 + 0.14 * j)
        if points.shape[1] < 3 * _FEWEST or checks.shape[1] < _FEWEST:
            lines.append(f"{ARM_JOINTS[j]}: it slides too little in these logs, and keeps its figures.")
            continue
        points[LOAD] *= points[LOAD].std() > _LOADED
        formula = discover(points[:2], points[2], request.seed)
        findings.append(Finding(ARM_JOINTS[j], formula, checks, _scores(formula, figures[j], checks)))
        figures[j] = nearest_figures(formula, points[:2], space.prior[j, :-1], space.spread[j, :-1])
        lines.append(f"{ARM_JOINTS[j]}: F = {formula}\n    {findings[-1].summary}")
    if not findings:
        raise So101Error("no joint slides for long enough in these logs. `so101 identify` records motion that suits.")

    request.on_progress("Checking it", 0.8)
    # The twin is given the change in friction: it would be no fault to track badly on an arm without it.
    twin = Laws(profile.physical)
    changed = twin.with_figures(twin.figures * figures / np.maximum(base.figures, 1e-9)).physical
    verdict = judge(
        profile.model_copy(update={"physical": changed}), held_out, load_laws(profile), base.with_figures(figures)
    )
    write_friction_page(profile.folder / PAGE_FILE, findings)
    weights = {"figures": figures, "replaces": base.figures}
    path = save_weights(profile, "friction", FILED_RATE, weights) if verdict.wins else None
    told = {
        f"{finding.joint}.{name}": value
        for finding in findings
        for name, value in ({"formula": str(finding.formula)} | finding.scores).items()
    }
    lines += [f"Plots: {profile.folder / PAGE_FILE}", verdict.message]
    return Outcome(verdict.wins, "\n".join(lines), path, told | verdict.figures)
