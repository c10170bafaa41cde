"""Examples for `nn`. Whatever a goal did to the joint, it was the right goal for doing that."""

import numpy as np

from so101_controllers import Trajectory, make_controller
from so101_controllers.learned.offset import MOVES, network_inputs
from so101_controllers.profile import Profile
from so101_description import Array
from so101_description.dynamics import INERTIA, TORQUE, path_terms
from so101_learning.fitting.derived import twin
from so101_learning.fitting.stretches import unbroken_spans
from so101_learning.logs import Log
from so101_learning.logs.log import bridged
from so101_learning.motions import FAMILIES, generate, sines
from so101_learning.simulation import simulate

MOST_EXAMPLES = 60_000
_TWIN_SEED, _TWIN_RUN = 2000, 15.0  # and s
_WIGGLE = (1.5, 7.0, 0.12)  # Hz, Hz, rad/s RMS
_BROADBAND = 0.05  # rad/s RMS of goal speed above about 2 Hz


def is_broadband(log: Log) -> bool:
    """Whether the goals change quickly enough for a network to learn what a change of goal does."""
    rows = max(round(0.05 * log.rate_hz), 1)
    bends = np.diff(log.goal[::rows, :5], 3, axis=0)
    return len(bends) > 0 and float(np.sqrt(np.mean(bends**2))) * log.rate_hz / rows > _BROADBAND


def twin_logs(profile: Profile, rate_hz: float, seconds: float, seed: int) -> list[Log]:
    """The benchmark's kinds of motion on the twin, every other round of them with a quick wiggle on top."""
    controller, logs = make_controller("classical", profile, rate_hz), []
    for run in range(round(seconds / _TWIN_RUN)):
        motion = generate(FAMILIES[run % 4], _TWIN_SEED + 1000 * seed + run, _TWIN_RUN)
        wiggle = sines(np.random.default_rng([seed, run]), motion.times, *_WIGGLE) * (run // 4 % 2)
        wiggled = Trajectory(motion.times, motion.positions + wiggle)
        logs.append(simulate(controller, wiggled, twin(profile), _TWIN_RUN, seed=run).log)
    return logs


def examples(logs: list[Log], step: float) -> tuple[Array, Array]:
    """Inputs (n, 5, INPUTS) and labels (n, 5): each goal less the reading `step` s later."""
    inputs, labels = [], []
    stride = 1 + sum(len(log.time) for log in logs) // MOST_EXAMPLES
    for log in logs:
        readings = bridged(log.time, log.position)
        for span in unbroken_spans(log):
            times, q = log.time[span], readings[span]
            rows = np.flatnonzero((times > times[0] + step) & (times < times[-1] - MOVES[-1] * step))[::stride]
            later = np.array(
                [[np.interp(times[rows] + share * step, times, column) for column in q.T[:5]] for share in (-1, *MOVES)]
            )
            moves = later.transpose(0, 2, 1) - q[rows, :5]
            terms = path_terms(q[rows], np.zeros((len(rows), 6)), np.zeros((len(rows), 6)))[..., :5]
            inputs.append(network_inputs(moves[1:], -moves[0], terms[:, TORQUE], terms[:, INERTIA]))
            labels.append(log.goal[span][rows, :5] - q[rows, :5] - moves[1 + MOVES.index(1.0)])
    return np.concatenate(inputs), np.concatenate(labels)
