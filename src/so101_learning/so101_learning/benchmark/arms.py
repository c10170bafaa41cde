"""The simulated arms of the benchmark, each with the profile that its controllers are given."""

from dataclasses import dataclass

import numpy as np

from so101_controllers import make_controller
from so101_controllers.profile import Profile, load_profile
from so101_description import ArmInfo
from so101_driver.sim.figures import ArmFigures, load_figures
from so101_learning.fitting.fit import fit
from so101_learning.logs import Log
from so101_learning.motions import FAMILIES
from so101_learning.routine import routine
from so101_learning.simulation import simulate

SHIPPED = ("12v", "7v4")
ARMS = (*SHIPPED, "7v4_on_5v")
# Standard deviations of the natural logarithm, from servo to servo.
_VARIATION = {
    "torque_per_volt": 0.12,
    "back_emf": 0.12,
    "armature": 0.15,
    "coulomb": 0.3,
    "load_friction": 0.25,
    "drive_friction": 0.25,
    "stiction": 0.3,
    "stiction_speed": 0.3,
    "play": 0.25,
    "gear_stiffness": 0.3,
    "gear_damping": 0.3,
    "link_friction": 0.3,
    "link_damping": 0.3,
}


@dataclass(frozen=True)
class Arm:
    name: str
    figures: ArmFigures
    profile: Profile
    families: tuple[str, ...] = FAMILIES  # those that it can reach

    @property
    def other_profile(self) -> Profile:
        return load_profile("12v" if self.figures.voltage < 9 else "7v4")


def varied(figures: ArmFigures, random: np.random.Generator) -> ArmFigures:
    """Another arm of the same kind."""
    servos = tuple(
        servo.model_copy(
            update={name: getattr(servo, name) * random.lognormal(0, spread) for name, spread in _VARIATION.items()}
        )
        for servo in figures.servos
    )
    offsets = tuple(random.normal(0, 0.03, 6).tolist())
    others = {"delay": random.uniform(0.002, 0.008), "tool_mass": random.uniform(0, 0.03), "zero_offsets": offsets}
    return figures.model_copy(update={"servos": servos, **others})


def identification_log(figures: ArmFigures, seed: int = 0) -> Log:
    """What `so101 identify` would record of a simulated arm."""
    motion, controller = routine(seed=seed), make_controller("direct", arm=ArmInfo(voltage=figures.voltage))
    return simulate(controller, motion, figures, motion.times[-1], seed=seed).log


def identified(figures: ArmFigures, seed: int = 0) -> Profile:
    """The profile that `so101 identify` would make of a simulated arm."""
    return fit([identification_log(figures, seed)]).profile


def _arm(name: str, profile: str | None, hidden: int | None) -> Arm:
    on_5v = name == "7v4_on_5v"
    figures = load_figures("7v4" if on_5v else name)
    if hidden is not None:
        figures = varied(figures, np.random.default_rng([hidden, round(figures.voltage)]))
    figures = figures.model_copy(update={"voltage": 5.0}) if on_5v else figures
    unknown = profile is None and (on_5v or hidden is not None)
    fitted = identified(figures) if unknown else load_profile(profile or name)
    return Arm(name, figures, fitted, FAMILIES[:-1] if on_5v else FAMILIES)


def benchmark_arms(names: list[str], profile: str | None = None, hidden: int | None = None) -> list[Arm]:
    """Arms of `ARMS`, or profiles' twins. `hidden` seeds other figures for them.

    Without `profile`, an arm gets its own, and one that has none is identified first.
    """
    return [_arm(name, profile, hidden) for name in names]
