"""Training `physr`, and choosing in closed loop whether to install the result."""

from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from so101_controllers.learned.weights import Weights, save_weights
from so101_description import So101Error
from so101_learning.fitting.derived import twin
from so101_learning.logs import Log
from so101_learning.motions import FAMILIES, generate
from so101_learning.simulation import simulate
from so101_learning.training.gru import Network
from so101_learning.training.request import Outcome, Request
from so101_learning.training.residual_fit import STEPS, Examples, examples, fit_network, loss_share
from so101_learning.training.trials import Verdict, trial, with_weights

_ROWS_PER_STEP = 20  # short logs get few steps, or the network would learn them by heart
_HELPED = 0.98  # of a joint's error under `phys`
_BETTER = 0.97  # of the error of `phys` on the twin; how its links happen to rattle makes smaller differences
_UNSTABLE = 2.0  # times the error of `phys` on the twin
_UNLIKE_TWIN = 0.85  # held-out loss, as a share of that of `phys`, under which the arm may differ from its twin
_ROUND_SEED, _ROUND_RUNS, _ROUND_SECONDS = 5000, 8, 15.0


@dataclass(frozen=True)
class Candidate:
    network: Network
    weights: Weights  # the network's, perhaps pruned
    held_out: float  # loss, as a share of that of `phys`
    verdict: Verdict


def _judged(request: Request, network: Network, data: Examples) -> Candidate:
    weights = network.weights()
    verdict = trial(with_weights("physr", request.profile, request.rate_hz, weights))
    return Candidate(network, weights, loss_share(network, data), verdict)


def _candidates(request: Request, logs: list[Log], round_: int) -> list[Candidate]:
    """One training, at three quarters and at its end."""

    def show(stage: str, share: float) -> None:
        request.on_progress(stage, (round_ + share) / request.rounds)

    data, stages = examples(logs, request.profile, show), []
    steps = max(round(min(STEPS, len(data.starts) / _ROWS_PER_STEP) * request.effort), 10)
    for step, network in enumerate(fit_network(data, request.seed, steps), start=1):
        show("Training", 0.1 + 0.7 * step / steps)
        if step in (steps - steps // 4, steps):
            stages.append(deepcopy(network))
    show("Trying it on the twin", 0.8)
    return [_judged(request, network, data) for network in stages]


def _pruned(request: Request, candidate: Candidate, plain: Verdict) -> Candidate:
    """With no torque on the joints that it does not help: on a rattling link, a better forecast can track worse."""
    helped = np.less(candidate.verdict.joints, _HELPED * np.array(plain.joints))
    kept = {name: (candidate.weights[name].T * helped).T for name in ("output", "output_bias")}
    verdict = trial(with_weights("physr", request.profile, request.rate_hz, candidate.weights | kept))
    # The other joints run as under `phys`, and how they happen to rattle this time says nothing of the network.
    rms = float(np.sqrt(np.mean(np.where(helped, verdict.joints, plain.joints) ** 2))) if helped.any() else np.inf
    return replace(candidate, weights=candidate.weights | kept, verdict=replace(verdict, rms=rms))


def _own_runs(request: Request, weights: Weights | None, round_: int) -> list[Log]:
    controller, arm = with_weights("physr", request.profile, request.rate_hz, weights), twin(request.profile)
    seeds = range(_ROUND_SEED + round_ * _ROUND_RUNS, _ROUND_SEED + (round_ + 1) * _ROUND_RUNS)
    motions = {seed: generate(FAMILIES[seed % 4], seed, _ROUND_SECONDS) for seed in seeds}
    return [simulate(controller, motion, arm, _ROUND_SECONDS, seed=seed).log for seed, motion in motions.items()]


def _knows_more_than_the_twin(request: Request, candidate: Candidate) -> bool:
    """Whether it predicts the logs better than `phys`, and the twin's own runs show under half of that gain."""
    if candidate.held_out >= _UNLIKE_TWIN:
        return False
    on_twin = loss_share(candidate.network, examples(_own_runs(request, None, 0), request.profile))
    return 1 - on_twin < (1 - candidate.held_out) / 2


def train(request: Request) -> Outcome:
    """The network that tracks best on the twin is installed, if it beats `phys` there.

    A network that has learned what a real arm has and its twin lacks tracks worse on the twin. Such a one is
    installed too, unless it is unstable there.
    """
    profile, rate_hz = request.profile, request.rate_hz
    logs = [log for log in request.logs if abs(log.rate_hz / rate_hz - 1) <= 0.05]
    if not logs:
        raise So101Error(f"physr learns at the rate that it will run at, and no log is at {rate_hz:g} Hz")
    candidates = _candidates(request, logs, 0)
    for round_ in range(1, request.rounds):
        logs = logs + _own_runs(request, min(candidates, key=lambda each: each.verdict.rms).weights, round_)
        candidates += _candidates(request, logs, round_)

    plain = trial(with_weights("physr", profile, rate_hz, None))
    stable = [
        each
        for each in candidates
        if each.verdict.rms < _UNSTABLE * plain.rms and each.verdict.stressed < _UNSTABLE * plain.stressed
    ]
    pruned = [_pruned(request, each, plain) for each in candidates[-2:]]
    winners = [
        each
        for each in stable + pruned
        if each.verdict.rms < _BETTER * plain.rms and each.verdict.stressed < _UNSTABLE * plain.stressed
    ]
    if winners:
        chosen, installed, reason = min(winners, key=lambda each: each.verdict.rms), True, "it tracks better there"
    else:
        chosen = min(stable or candidates, key=lambda each: each.held_out)
        installed = bool(stable) and _knows_more_than_the_twin(request, chosen)
        reason = "it is stable there, and has learned what the twin lacks" if installed else "it gains nothing"
        reason = reason if stable else "the twin vetoes it as unstable"

    figures = {
        "held_out_loss_share": chosen.held_out,
        "twin_rms_mrad": 1000 * chosen.verdict.rms,
        "twin_phys_rms_mrad": 1000 * plain.rms,
    }
    message = (
        f"The network has {chosen.held_out:.2f} times the loss of phys on held-out rows, and tracks within "
        f"{1000 * chosen.verdict.rms:.2f} mrad RMS on the twin, against {1000 * plain.rms:.2f}.\n"
        + (f"Installed: {reason}." if installed else f"Not installed, and kept apart for `so101 evaluate`: {reason}.")
    )
    path = save_weights(profile, "physr" if installed else "physr-vetoed", rate_hz, chosen.weights)
    return Outcome(installed, message, path, figures)
