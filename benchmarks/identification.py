"""`phys` after identification, against `phys` given the true figures, on simulated arms with hidden ones.

python benchmarks/identification.py
"""

import numpy as np

from so101_controllers import make_controller
from so101_controllers.figures import JointModel, PhysicalModel
from so101_controllers.profile import Profile
from so101_driver.sim.figures import ArmFigures
from so101_learning.benchmark.arms import SHIPPED, benchmark_arms
from so101_learning.motions import FAMILIES, generate
from so101_learning.simulation import simulate

HIDDEN, SEEDS, SECONDS = (1, 2, 3), (200, 201), 10.0
STARTUP_DUTY, OWN_DELAY = 0.016, 0.001  # the firmware's; and s that the simulator's own steps add to the delay


def true_model(figures: ArmFigures) -> PhysicalModel:
    joints = tuple(
        JointModel(
            damping=servo.back_emf + servo.viscous,
            startup_duty=STARTUP_DUTY,
            log_delay=figures.delay,
            **servo.model_dump(include=set(JointModel.model_fields)),
        )
        for servo in figures.servos[:5]
    )
    delay, offsets = figures.delay + OWN_DELAY, figures.zero_offsets[:5]
    return PhysicalModel(joints=joints, delay=delay, tool_mass=figures.tool_mass, zero_offsets=offsets)


def mrad(profile: Profile, figures: ArmFigures) -> float:
    controller = make_controller("phys", profile)
    runs = [simulate(controller, generate(f, s, SECONDS), figures, SECONDS, seed=s) for f in FAMILIES for s in SEEDS]
    return 1000 * float(np.sqrt(np.mean([run.rms**2 for run in runs])))


if __name__ == "__main__":
    for hidden in HIDDEN:
        for arm in benchmark_arms(list(SHIPPED), hidden=hidden):
            found = mrad(arm.profile, arm.figures)
            best = mrad(arm.profile.model_copy(update={"physical": true_model(arm.figures)}), arm.figures)
            print(
                f"{arm.name}, hidden {hidden}: {found:.2f} mrad, against {best:.2f}: {found / best:.2f} times",
                flush=True,
            )
