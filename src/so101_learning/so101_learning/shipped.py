"""Where the shipped profiles come from: the simulated arms, identified and trained on like any other.

    python -m so101_learning.shipped

It rewrites the profiles inside this package, and takes about a quarter of an hour.
"""

from so101_controllers import make_controller
from so101_controllers.profile import SHIPPED_PROFILES, Profile, load_profile, save_profile
from so101_driver.sim.figures import ArmFigures, load_figures
from so101_learning.benchmark.arms import SHIPPED, identified
from so101_learning.logs import Log
from so101_learning.motions import FAMILIES, generate
from so101_learning.simulation import simulate
from so101_learning.training.kinds import trainer
from so101_learning.training.request import Request

NN_RATES = (100.0, 30.0, 50.0, 200.0)
_RUN_SEED, _RUNS, _RUN_SECONDS = 3000, 16, 30.0


def ordinary_runs(figures: ArmFigures, profile: Profile) -> list[Log]:
    """Eight minutes of `phys` on the four families."""
    controller, seeds = make_controller("phys", profile), range(_RUN_SEED, _RUN_SEED + _RUNS)
    motions = {seed: generate(FAMILIES[seed % 4], seed, _RUN_SECONDS) for seed in seeds}
    return [simulate(controller, motion, figures, _RUN_SECONDS, seed=seed).log for seed, motion in motions.items()]


def refit(name: str) -> None:
    profile = identified(load_figures(name))
    for stale in (SHIPPED_PROFILES / name).glob("*.npz"):
        stale.unlink()
    origin = f"{profile.origin} of the simulated {name} arm"
    save_profile(profile.model_copy(update={"origin": origin}), SHIPPED_PROFILES / name)


def retrain(name: str) -> None:
    profile = load_profile(name)
    logs = ordinary_runs(load_figures(name), profile)
    for kind, rate in (("physr", 100.0), *(("nn", rate) for rate in NN_RATES)):
        at_that_rate = logs if kind == "physr" else []  # nn makes its own runs, on the twin
        outcome = trainer(kind)(Request(at_that_rate, profile, rate))
        print(name, kind, rate, outcome.message, flush=True)
        if outcome.path is not None and not outcome.installed:
            outcome.path.unlink()


if __name__ == "__main__":
    for arm in SHIPPED:
        refit(arm)
        retrain(arm)
