"""Friction laws and the Lagrangian network, on simulated arms that differ from their models. About five minutes.

python benchmarks/learned_laws.py
"""

import tempfile
from pathlib import Path

import numpy as np

from so101_controllers import make_controller
from so101_controllers.profile import Profile, load_profile, save_profile
from so101_driver.sim.figures import ArmFigures, Attachment, load_figures
from so101_learning.benchmark.arms import SHIPPED, identification_log, varied
from so101_learning.fitting.fit import fit
from so101_learning.logs import Log
from so101_learning.motions import FAMILIES, generate
from so101_learning.simulation import CONDITIONS, simulate
from so101_learning.training.kinds import trainer
from so101_learning.training.request import Request

SEEDS, SECONDS = range(200, 204), 8.0
ARM = load_figures("12v")
FRICTION_LAWS = {
    "Coulomb and viscous": ARM.scaled(stiction=0, load_friction=0, drive_friction=0),
    "Stribeck": ARM.scaled(stiction=3, stiction_speed=4, load_friction=0, drive_friction=0),
    "Load-dependent": ARM.scaled(stiction=0, drive_friction=0),
    "Worn": CONDITIONS["worn"].applied_to(ARM),
    "Shipped": ARM,
}
MASSES = (
    Attachment(joint=2, mass=0.1, position=(-0.07, 0.03, 0.02)),
    Attachment(joint=4, mass=0.1, position=(0.0, 0.05, -0.03)),
)


def tracking(folder: str, arm: ArmFigures) -> str:
    controller = make_controller("phys", folder)
    runs = [simulate(controller, generate(f, s, SECONDS), arm, SECONDS, seed=s) for f in FAMILIES for s in SEEDS]
    squares = 1e6 * np.mean([np.mean(run.errors**2, axis=0) for run in runs], axis=0)
    tick = 1e6 * np.median([run.tick_seconds for run in runs])
    return f"{np.sqrt(squares.mean()):.2f} mrad, by joint {np.sqrt(squares).round(2)}, {tick:.0f} µs a tick"


def compare(name: str, kind: str, arm: ArmFigures, profile: Profile, log: Log) -> None:
    with tempfile.TemporaryDirectory() as folder:
        save_profile(profile, Path(folder))
        before = tracking(folder, arm)
        outcome = trainer(kind)(Request([log], load_profile(folder)))
        print(f"{name} {outcome.figures.get('shoulder_lift.formula', '')}\n  before: {before}")
        print(f"  after: {tracking(folder, arm) if outcome.installed else 'not installed'}", flush=True)


if __name__ == "__main__":
    for name, arm in FRICTION_LAWS.items():
        compare(name, "friction", arm, load_profile("12v"), identification_log(arm, SEEDS[0]))
    arms = {name: load_figures(name) for name in SHIPPED}
    arms |= {f"{name}, other servos": varied(arm, np.random.default_rng(SEEDS[0])) for name, arm in arms.items()}
    for name, bare in arms.items():
        arm = bare.model_copy(update={"attachments": MASSES})
        log = identification_log(arm, SEEDS[0])
        compare(name, "lagrangian", arm, fit([log]).profile, log)
