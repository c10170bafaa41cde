"""Closed-loop trials on a profile's twin, by which every trained candidate is judged."""

from dataclasses import dataclass

import numpy as np

from so101_controllers import Controller
from so101_controllers.learned.weights import Weights
from so101_controllers.profile import Profile
from so101_controllers.table import controller_class
from so101_description import ArmInfo, Array
from so101_learning.fitting.derived import twin
from so101_learning.motions import FAMILIES, generate
from so101_learning.simulation import CONDITIONS, NOMINAL, Condition, simulate

TRIAL_SEED = 1000  # the benchmark's seeds are lower, and those of training runs higher
_STRESSES = ("delay", "ramp")


@dataclass(frozen=True)
class Verdict:
    rms: float  # rad, nominal, over the four families
    stressed: float  # rad, the worst with more delay or with the ramp on, where a loop with no margin oscillates
    joints: tuple[float, ...] = ()  # rad, nominal


def with_weights(name: str, profile: Profile, rate_hz: float, weights: Weights | None) -> Controller:
    """A controller that runs `weights`, not those in the profile's folder."""
    controller = controller_class(name)(name, profile, rate_hz, ArmInfo(settings=profile.settings))
    controller.weights = weights  # type: ignore[attr-defined]
    return controller


def trial(controller: Controller, seconds: float = 8.0) -> Verdict:
    arm = twin(controller.profile)

    def mean_squares(family: str, condition: Condition) -> Array:
        run = simulate(controller, generate(family, TRIAL_SEED, seconds), arm, seconds, condition, TRIAL_SEED)
        return np.full(5, np.inf) if run.fault else np.mean(run.errors**2, axis=0)

    nominal = np.mean([mean_squares(family, NOMINAL) for family in FAMILIES], axis=0)
    stressed = max(mean_squares("policy", CONDITIONS[name]).mean() for name in _STRESSES)
    return Verdict(float(np.sqrt(nominal.mean())), float(np.sqrt(stressed)), tuple(np.sqrt(nominal).tolist()))
