"""The three tests of PhysR that the article leaves open, on the simulated 12 V arm. About five minutes.

python benchmarks/residual_studies.py
"""

import copy

import numpy as np
import torch
from scipy.stats import spearmanr

from so101_controllers import Controller, make_controller
from so101_controllers.learned.weights import Weights, load_weights
from so101_controllers.model.horizon import GUIDE, TIMED_TERMS, roll_out
from so101_controllers.model.kernel import LANES
from so101_controllers.model.state import FRICTION, MISSING
from so101_controllers.profile import load_profile
from so101_description import TICK
from so101_driver.sim.arm import SimulatedArm
from so101_driver.sim.figures import load_figures
from so101_driver.sim.physics import CENTRE
from so101_learning.logs import Log
from so101_learning.motions import FAMILIES, generate
from so101_learning.shipped import ordinary_runs
from so101_learning.simulation import simulate
from so101_learning.training.residual_fit import examples, fit_network
from so101_learning.training.trials import with_weights

ARM, PROFILE, SEEDS, SECONDS = load_figures("12v"), load_profile("12v"), (200, 201), 10.0
NEAR_REVERSAL = 10  # ticks either side
OFFSETS = np.array([-8, -4, -2, 0, 2, 4, 8]) * TICK  # the candidates: from the chosen goal, for the next five ticks


def closed_loop(controller: Controller) -> str:
    near, far = [], []
    for run in (simulate(controller, generate(f, s, SECONDS), ARM, SECONDS, seed=s) for f in FAMILIES for s in SEEDS):
        direction = np.sign(np.gradient(run.wanted[-len(run.errors) :, :5], axis=0).round(7))
        turns = np.abs(np.diff(direction, axis=0, prepend=direction[:1])) > 0
        close = np.apply_along_axis(np.convolve, 0, turns, np.ones(2 * NEAR_REVERSAL + 1), "same") > 0
        near.append(run.errors[close])
        far.append(run.errors[~close])
    rms = [1000 * np.sqrt(np.mean(np.concatenate(errors) ** 2)) for errors in (near + far, near, far)]
    return "all {:.2f}, near reversals {:.2f}, elsewhere {:.2f} mrad".format(*rms)


def ranking(controller: Controller) -> str:
    """Spearman's correlation between the predicted and the true costs of the candidates, on copies of the arm."""
    motion, scores = generate("policy", SEEDS[0], SECONDS), []
    arm = SimulatedArm(ARM, motion.positions[0])
    controller.reset(arm.q)
    for tick in range(round(SECONDS * 100) - 20):
        goal = controller.step(arm.time, (arm.ticks - CENTRE) * TICK, motion)
        if tick > 100 and tick % 5 == 0:
            horizon = controller.horizon  # type: ignore[attr-defined]
            planned = goal[:5, None] - horizon.path[:, :1, GUIDE] + horizon.path[:, :5, GUIDE]
            true, errors = np.zeros((5, len(OFFSETS))), np.empty((5, LANES))
            for index, offset in enumerate(OFFSETS):
                twin = copy.deepcopy(arm)
                for ahead in range(5):
                    twin.set_goals(np.r_[planned[:, ahead] + offset, goal[5]])
                    twin.advance(0.01)
                    true[:, index] += (twin.q - motion.sample(np.array([twin.time]))[0])[:5] ** 2
            for j in range(5):
                offsets = goal[j] - horizon.path[j, 0, GUIDE] + np.resize(OFFSETS, LANES)
                roll_out(horizon, j, np.tile(offsets, (5, 1)), errors)
                predicted = (errors**2).sum(axis=0)[: len(OFFSETS)]
                if np.ptp(predicted) > 0 and np.ptp(true[j]) > 0:
                    scores.append(spearmanr(predicted, true[j]).statistic)
        arm.set_goals(goal)
        arm.advance(0.01)
    return f"rank correlation {np.mean(scores):.3f}"


def trained(logs: list[Log], timed_only: bool = False) -> Weights:
    for network in fit_network(examples(logs, PROFILE), seed=0):
        if timed_only:  # hold the terms that answer the candidate goal at zero
            with torch.no_grad():
                for layer in (network.shared_output, network.output, network.output_bias):
                    layer[..., TIMED_TERMS:] = 0
    return network.weights()


def main() -> None:
    constant = make_controller("phys", PROFILE)
    noise = constant.noise  # type: ignore[attr-defined]
    start, drift = noise.start.copy(), noise.drift.copy()
    start[FRICTION:], drift[FRICTION:], drift[MISSING] = 0.0, 0.0, 0.1
    noise = noise._replace(start=start, drift=drift, pick_up=0.0, running_in=0.0, missing_time=np.inf)
    constant.noise = noise  # type: ignore[attr-defined]
    logs, shipped = ordinary_runs(ARM, PROFILE), load_weights(PROFILE, "physr", 100)
    physr = with_weights("physr", PROFILE, 100, shipped)
    own = [
        simulate(physr, generate(FAMILIES[seed % 4], seed, 30), ARM, 30, seed=seed).log for seed in range(5000, 5008)
    ]
    for name, make in {
        "phys with a constant missing torque": lambda: constant,
        "phys": lambda: make_controller("phys", PROFILE),
        "physr": lambda: physr,
        "physr, blind to the candidate goal": lambda: with_weights("physr", PROFILE, 100, trained(logs, True)),
        "physr, after a round on its own runs": lambda: with_weights("physr", PROFILE, 100, trained(logs + own)),
    }.items():
        controller = make()
        print(f"{name}: {closed_loop(controller)}; {ranking(controller)}", flush=True)


if __name__ == "__main__":
    main()
