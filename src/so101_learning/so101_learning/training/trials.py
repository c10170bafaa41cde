"""Closed-loop trials on a profile's twin, by which every trained candidate is judged."""

from dataclasses import dataclass

import numpy as np

from so101_controllers import Controller
from so101_controllers.learned.weights import Weights
from so101_controllers.profile import Profile
from so101_controllers.table import controller_class
from so101_description import ArmInfo
from so101_learning.fitting.derived import twin
from so101_learning.motions import FAMILIES, generate
from so101_learning.simulation import CONDITIONS, NOMINAL, Condition, simulate

TRIAL_SEED = 1000  # the benchmark's seeds are lower, and those of training runs higher
_STRESSES = ("delay", "ramp")


@dataclass(frozen=True)
class Verdict:
    rms: float  # rad, nominal, over the four families
    stressed: float  # rad, the worst with more delay or with the ramp on, where a loop with no margin oscillates


def with_weights(name: str, profile: Profile, rate_hz: float, weights: Weights | None) -> Controller:
    """A controller that runs `weights`, not those in the profile's folder."""
    controller = controller_class(name)(name, profile, rate_hz, ArmInfo(settings=profile.settings))
    controller.weights = weights  # type: ignore[attr-defined]
    return controller


def trial(controller: Controller, seconds: float = 8.0) -> Verdict:
    arm = twin(controller.profile)

    def error(family: str, condition: Condition) -> float:
        run = simulate(controller, generate(family, TRIAL_SEED, seconds), arm, seconds, condition, TRIAL_SEED)
        return np.inf if run.fault else run.rms

    nominal = [error(family, NOMINAL) for family in FAMILIES]
    stressed = max(error("policy", CONDITIONS[name]) for name in _STRESSES)
    return Verdict(float(np.sqrt(np.mean(np.square(nominal)))), stressed)
