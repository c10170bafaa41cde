"""Training `nn`: several candidates from hindsight labels, and the one that tracks best on the twin is kept."""

import time
from typing import NamedTuple

import numpy as np
import torch

from so101_controllers import make_controller
from so101_controllers.learned.offset import REGRESSORS, Offset
from so101_controllers.learned.weights import NoWeights, Weights, save_weights
from so101_description import Array, So101Error
from so101_learning.training.fuzzy import Fuzzy
from so101_learning.training.gp import Gp
from so101_learning.training.hindsight import examples, is_broadband, twin_logs
from so101_learning.training.mlp import Mlp
from so101_learning.training.regressor import Regressor
from so101_learning.training.request import Outcome, Request, r_squared
from so101_learning.training.trials import Verdict, trial, with_weights

_STEPS = (0.03, 0.05, 0.08)  # s
_TWIN_SECONDS = 240.0
_STEADY = 0.25  # of `direct`'s error, under stress; a loop that oscillates is far above it
_BLOCK, _HELD_OUT = 100, 10  # every tenth block of so many examples is kept for checking


class Candidate(NamedTuple):
    verdict: Verdict
    weights: Weights
    figures: dict[str, float]


def fit_regressor(name: str, inputs: Array, labels: Array, seed: int, effort: float = 1.0) -> Regressor:
    torch.manual_seed(seed)
    regressor = {"mlp": Mlp, "gp": Gp, "fuzzy": Fuzzy}[name](inputs)
    regressor.learn(torch.tensor(inputs, dtype=torch.float32), torch.tensor(labels, dtype=torch.float32), effort)
    return regressor


def _held_out_figures(weights: Weights, inputs: Array, labels: Array) -> dict[str, float]:
    offset = Offset(weights)
    found, spread = np.transpose([(offset(row), offset.spread.copy()) for row in inputs], (1, 0, 2))
    figures = {"held_out_rms_mrad": 1000 * float(np.sqrt(np.mean((found - labels) ** 2)))}
    figures["held_out_r2"] = r_squared(labels, found)
    if np.isfinite(spread).all():
        figures["held_out_within_two_sigma"] = float(np.mean(np.abs(found - labels) < 2 * spread))
    return figures


def _candidate(request: Request, inputs: Array, labels: Array, step: float) -> Candidate:
    held_out, began = np.arange(len(labels)) // _BLOCK % _HELD_OUT == 1, time.perf_counter()
    weights = fit_regressor(
        request.regressor, inputs[~held_out], labels[~held_out], request.seed, request.effort
    ).weights()
    weights |= {"step": np.array(step), "regressor": np.array(REGRESSORS.index(request.regressor))}
    figures = {"step_ms": 1000 * step, "fitting_seconds": time.perf_counter() - began}
    figures |= _held_out_figures(weights, inputs[held_out], labels[held_out])
    return Candidate(trial(with_weights("nn", request.profile, request.rate_hz, weights)), weights, figures)


def train(request: Request) -> Outcome:
    if request.regressor not in REGRESSORS:
        raise So101Error(f"there is no regressor '{request.regressor}'. Choose from: {', '.join(REGRESSORS)}")
    logs, profile, rate_hz, seed = request.logs, request.profile, request.rate_hz, request.seed
    # A label holds only under the servo settings that the controller will run with.
    usable = [
        log
        for log in logs
        if (any(log.arm.settings.ramp) if log.arm else profile.ramp_was_on) == any(profile.settings.ramp)
    ]
    request.on_progress("Running the twin", 0.0)
    missing = _TWIN_SECONDS * request.effort - sum(log.duration for log in usable if is_broadband(log))
    added = twin_logs(profile, rate_hz, missing, seed)
    limit = _STEADY * trial(make_controller("direct", profile, rate_hz)).stressed

    candidates = []
    steps = sorted({max(round(step * rate_hz), 1) / rate_hz for step in _STEPS})
    for done, step in enumerate(steps):
        request.on_progress(f"Training with a step of {1000 * step:.0f} ms", 0.1 + 0.9 * done / len(steps))
        candidates.append(_candidate(request, *examples(usable + added, step), step))

    steady = [candidate for candidate in candidates if candidate.verdict.stressed < limit]
    if not steady:
        return Outcome(False, "Every candidate oscillates on the twin, so none is installed.")
    verdict, weights, figures = min(steady, key=lambda candidate: candidate.verdict.rms)
    figures |= {"twin_rms_mrad": 1000 * verdict.rms, "twin_seconds_added": sum(log.duration for log in added)}
    try:
        in_place = trial(make_controller("nn", profile, rate_hz)).rms
    except NoWeights:
        in_place = np.inf
    told = (
        f"The best of {len(candidates)} {request.regressor} candidates has an R² of {figures['held_out_r2']:.3f} on "
        f"held-out labels. It tracks within {1000 * verdict.rms:.2f} mrad RMS on the twin"
    )
    if len(usable) < len(logs):
        told = f"{len(logs) - len(usable)} logs are left out, since their ramp is not the profile's. {told}"
    if verdict.rms >= in_place:
        return Outcome(
            False, f"{told}, and the weights in place within {1000 * in_place:.2f}. They stay.", None, figures
        )
    return Outcome(True, f"{told}.", save_weights(profile, "nn", rate_hz, weights), figures)
