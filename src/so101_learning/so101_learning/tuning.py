"""Tuning a controller's feedback gains on a profile's twin, for error and effort together."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import joblib
import numpy as np

from so101_controllers import CONTROLLERS
from so101_controllers.figures import Gains
from so101_controllers.learned.weights import NoWeights
from so101_controllers.profile import Profile, load_profile, save_profile
from so101_controllers.table import controller_class
from so101_description import RATE_RANGE_HZ, Array, So101Error
from so101_learning.benchmark.entries import BASELINES, Entry
from so101_learning.fitting.derived import twin
from so101_learning.motions import FAMILIES, generate
from so101_learning.simulation import CONDITIONS, simulate
from so101_learning.training.request import OnProgress, quietly
from so101_learning.tuning_swarm import swarm

BOUNDS = Gains(proportional=3.0, integral=40.0)  # the search starts at zero
_SLOWEST = RATE_RANGE_HZ[0]
_SEARCH_SEED, _CHECK_SEED = 4000, 5000  # of the motions; clear of the benchmark's and of training's
_STRESS_ALLOWED = 1.15  # of the error of the default gains, in a condition; more is the start of an oscillation
_FINALISTS, _DISTINCT = 3, 0.04  # points that are checked, at least this share of a range apart
_WORTHWHILE = 0.98  # of the cost in place
_ON_BOUND = 0.01  # share of a range


class Trial(NamedTuple):
    condition: str
    rate_hz: float
    family: str
    seed: int

    @property
    def label(self) -> str:
        return f"{self.condition}, {self.rate_hz:g} Hz"


class Result(NamedTuple):
    error: float  # rad RMS; infinite after a fault
    effort: float  # RMS duty, of full duty

    def cost(self, effort_weight: float) -> float:
        """A share less error is worth 1 / `effort_weight` such shares more effort."""
        return self.error * self.effort**effort_weight


Results = dict[str, Result]  # by `Trial.label`; the first is nominal


@dataclass(frozen=True)
class Search:
    rate_hz: float
    effort_weight: float
    particles: int
    rounds: int
    seconds: float  # of each motion
    seed: int
    jobs: int  # as joblib's


@dataclass(frozen=True)
class Tuning:
    """All results are on the seeds of the check, which the search never saw."""

    before: Gains
    found: Gains
    results_before: Results
    results_found: Results
    article: Result | None  # for pi: nominal, with the article's constants
    refusal: str | None  # why the gains found should not be used
    notes: list[str]


def has_gains(name: str) -> bool:
    return any(controller_class(name).default_gains.model_dump().values())


def _measure(name: str, profile: Profile, gains: Gains, trials: list[Trial], seconds: float) -> Results:
    arm, squares = twin(profile), {trial.label: [] for trial in trials}  # type: ignore[var-annotated]
    for trial in trials:
        controller, motion = Entry(name, gains=gains).make(profile, trial.rate_hz), generate(*trial[2:], seconds)
        run = simulate(controller, motion, arm, seconds, CONDITIONS[trial.condition], trial.seed)
        assert run.log.load is not None
        squares[trial.label].append((np.inf if run.fault else run.rms**2, np.nanmean(run.log.load[:, :5] ** 2)))
    return {label: Result(*np.sqrt(np.mean(runs, axis=0)).tolist()) for label, runs in squares.items()}


def _trials(name: str, profile: Profile, search: Search) -> tuple[list[Trial], list[Trial]]:
    """Those of the search, and those of the check. Stored gains serve every rate, so the slowest is tried too."""
    Entry(name).make(profile, search.rate_hz)  # a bad rate or missing weights are refused here
    try:
        Entry(name).make(profile, slowest := _SLOWEST)
    except NoWeights:
        slowest = search.rate_hz
    stresses = [(condition, rate) for condition in ("delay", "ramp") for rate in (search.rate_hz, slowest)]
    others = [(condition, search.rate_hz) for condition in CONDITIONS if condition != "other_profile"]
    seed = _SEARCH_SEED + search.seed
    searched = [Trial("nominal", search.rate_hz, family, seed) for family in FAMILIES]
    searched += [Trial(condition, slowest, family, seed) for condition in ("delay", "ramp") for family in FAMILIES[2:]]
    seed = _CHECK_SEED + 2 * search.seed
    checked = [Trial(*case, family, seed) for case in dict.fromkeys(others + stresses) for family in FAMILIES]
    return searched, checked + [Trial("nominal", search.rate_hz, family, seed + 1) for family in FAMILIES]


def nominal(results: Results) -> Result:
    return next(iter(results.values()))


def _worst(results: Results, default: Results) -> tuple[float, str]:
    """The greatest ratio of error to that of the default gains, and where. A fault that both have does not count."""
    ratios = [(results[at].error / default[at].error, at) for at in default if np.isfinite(default[at].error)]
    return max(ratios)


def _gains(point: Array) -> Gains:
    return Gains(proportional=round(point[0] * BOUNDS.proportional, 2), integral=round(point[1] * BOUNDS.integral, 1))


def _finalists(points: Iterable[Array]) -> list[Gains]:
    chosen: list[Array] = []
    for point in points:
        if len(chosen) < _FINALISTS and all(np.abs(point - other).max() > _DISTINCT for other in chosen):
            chosen.append(point)
    return [_gains(point) for point in chosen]


def bound_notes(gains: Gains) -> list[str]:
    notes = []
    for (name, value), (_, bound) in zip(gains, BOUNDS, strict=True):
        if value >= (1 - _ON_BOUND) * bound:
            notes.append(f"The {name} gain sits on its upper bound, {bound:g}: the best may lie beyond it.")
        elif value <= _ON_BOUND * bound:
            notes.append(f"The {name} gain sits on its lower bound, 0: this term does not help.")
    return notes


def _against_article(share: float, least: float, boldest: Gains, worst: tuple[float, str]) -> str:
    """Whether the error of the article's constants is halved, and if not, why not."""
    told = f"The error is {share:.0%} of that with the article's constants"
    gains = f"{boldest.proportional:g} and {boldest.integral:g}"
    if share <= 0.5:
        return f"{told}: it is halved."
    if least > 0.5:
        return (
            f"{told}. No gains tried halve it: whatever the effort and margin, the best are {gains}, at {least:.0%}."
            " What is left needs a better feedforward, as in classical or tam."
        )
    if worst[0] > _STRESS_ALLOWED:
        return f"{told}. Gains of {gains} reach {least:.0%}, but have {worst[0]:.2f} times the error in '{worst[1]}'."
    return f"{told}. Gains of {gains} reach {least:.0%}, but were not worth their effort or margin in the search."


def tune(name: str, profile: Profile, search: Search, on_progress: OnProgress = quietly) -> Tuning:
    """Search, then check the best few on other seeds in every condition. Nothing is stored."""
    if not has_gains(name):
        tunable = ", ".join(filter(has_gains, CONTROLLERS))
        raise So101Error(f"{name} has no feedback gains to tune. These have: {tunable}")
    default_gains = controller_class(name).default_gains
    before, weight = profile.gains.get(name, default_gains), search.effort_weight
    searched, checked = _trials(name, profile, search)
    done, errors = 0, dict[Gains, float]()

    def measure(stage: str, candidates: list[Gains], trials: list[Trial], seconds: float) -> list[Results]:
        nonlocal done
        on_progress(stage, done / (search.rounds + 4))
        done += 1
        work = (joblib.delayed(_measure)(name, profile, gains, trials, seconds) for gains in candidates)
        return joblib.Parallel(search.jobs)(work)

    (default,) = measure("Searching", [default_gains], searched, search.seconds)
    if not np.isfinite(nominal(default).error):
        raise So101Error(f"the twin faults under {name} with its default gains, so there is nothing to compare with")

    def costs(points: Array) -> Array:
        candidates = [_gains(point) for point in points]
        tried = measure("Searching", candidates, searched, search.seconds)
        errors.update({gains: nominal(each).error for gains, each in zip(candidates, tried, strict=True)})
        # The penalty starts where the default gains are, which leaves the check's allowance for other seeds.
        return np.array([nominal(each).cost(weight) * max(_worst(each, default)[0], 1.0) ** 2 for each in tried])

    start = np.minimum([before.proportional / BOUNDS.proportional, before.integral / BOUNDS.integral], 1.0)
    finalists = _finalists(swarm(costs, start, search.particles, search.rounds, search.seed)[0])
    boldest = min(errors, key=errors.__getitem__)
    candidates = list(dict.fromkeys([default_gains, before, *finalists, boldest]))
    results = dict(zip(candidates, measure("Checking", candidates, checked, 2 * search.seconds), strict=True))
    ratios = {gains: _worst(results[gains], results[default_gains]) for gains in candidates}
    found = min(finalists, key=lambda gains: (ratios[gains][0] > _STRESS_ALLOWED, nominal(results[gains]).cost(weight)))

    refusal = None
    in_place_is_steady = ratios[before][0] <= _STRESS_ALLOWED
    if ratios[found][0] > _STRESS_ALLOWED:
        refusal = "the gains found have {:.2f} times the error of the default ones in '{}'".format(*ratios[found])
    elif in_place_is_steady and nominal(results[found]).cost(weight) > _WORTHWHILE * nominal(results[before]).cost(
        weight
    ):
        refusal = "on other seeds the gains found are not clearly better than those in place"

    article, notes = None, bound_notes(found)
    if name == "pi":
        constants, plain = BASELINES["pi_article"].gains, [each for each in checked if each.label == checked[0].label]
        assert constants is not None
        article = nominal(measure("Checking", [constants], plain, 2 * search.seconds)[0])
        share, least = (nominal(results[gains]).error / article.error for gains in (found, boldest))
        notes.append(_against_article(share, least, boldest, ratios[boldest]))
    return Tuning(before, found, results[before], results[found], article, refusal, notes)


def store_gains(name: str, gains: Gains, profile: Profile) -> None:
    """Into the profile as it is now, which may have been fitted anew during the search."""
    assert profile.folder is not None
    current = load_profile(profile.folder)
    save_profile(current.model_copy(update={"gains": current.gains | {name: gains}}), profile.folder)
