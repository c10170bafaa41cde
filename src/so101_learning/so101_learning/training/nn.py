"""Training `nn`: several candidates from hindsight labels, and the one that tracks best on the twin is kept."""

import numpy as np

from so101_controllers import make_controller
from so101_controllers.learned.weights import NoWeights, Weights, save_weights
from so101_learning.training.hindsight import examples, is_broadband, twin_logs
from so101_learning.training.mlp import fit_mlp
from so101_learning.training.request import Outcome, Request
from so101_learning.training.trials import Verdict, trial, with_weights

_STEPS = (0.03, 0.05, 0.08)  # s
_TWIN_SECONDS = 240.0
_STEADY = 0.25  # of `direct`'s error, under stress; a loop that oscillates is far above it


def train(request: Request) -> Outcome:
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

    candidates: list[tuple[Verdict, Weights]] = []
    steps = sorted({max(round(step * rate_hz), 1) / rate_hz for step in _STEPS})
    for done, step in enumerate(steps):
        request.on_progress(f"Training with a step of {1000 * step:.0f} ms", 0.1 + 0.9 * done / len(steps))
        weights = fit_mlp(*examples(usable + added, step), seed, request.effort).weights() | {"step": np.array(step)}
        candidates.append((trial(with_weights("nn", profile, rate_hz, weights)), weights))

    steady = [candidate for candidate in candidates if candidate[0].stressed < limit]
    if not steady:
        return Outcome(False, "Every candidate oscillates on the twin, so none is installed.")
    verdict, weights = min(steady, key=lambda candidate: candidate[0].rms)
    figures = {"twin_rms_mrad": 1000 * verdict.rms, "twin_seconds_added": sum(log.duration for log in added)}
    try:
        in_place = trial(make_controller("nn", profile, rate_hz)).rms
    except NoWeights:
        in_place = np.inf
    told = f"The best of {len(candidates)} candidates tracks within {1000 * verdict.rms:.2f} mrad RMS on the twin"
    if len(usable) < len(logs):
        told = f"{len(logs) - len(usable)} logs are left out, since their ramp is not the profile's. {told}"
    if verdict.rms >= in_place:
        return Outcome(
            False, f"{told}, and the weights in place within {1000 * in_place:.2f}. They stay.", None, figures
        )
    return Outcome(True, f"{told}.", save_weights(profile, "nn", rate_hz, weights), figures)
