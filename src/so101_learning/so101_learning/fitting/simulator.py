"""Where the simulated 12 V arm gets its figures: the simulator itself, fitted to replay a real arm's logs.

    python -m so101_learning.fitting.simulator LOG... > 12v.json

The logs must come from a 12 V arm with LeRobot's servo settings. It takes several minutes.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import savgol_filter

from so101_description import LEROBOT_SETTINGS, TICK, Array, ServoSettings
from so101_driver.sim.arm import SimulatedArm
from so101_driver.sim.figures import ArmFigures, ServoFigures
from so101_learning.fitting.search import minimise
from so101_learning.logs import Log, read_logs

# Prior and its spread, as a natural logarithm. The motor's are Rhoban/bam's pendulum fit, the play is Robonine's.
_PRIORS = {
    "torque_per_volt": (0.55, 0.3),
    "back_emf": (1.1, 0.3),
    "armature": (0.0226, 0.25),
    "coulomb": (0.17, 0.7),
    "load_friction": (0.21, 0.5),
    "drive_friction": (0.21, 0.5),
    "stiction": (0.35, 0.5),
    "stiction_speed": (0.06, 0.5),
    "play": (0.0107, 0.25),
    "gear_stiffness": (150.0, 0.25),
    "gear_damping": (0.15, 0.6),
    "link_friction": (0.003, 0.6),
    "link_damping": (0.003, 0.6),
}
_VISCOUS = 0.017  # N·m·s/rad; logs with torque on cannot tell it from back-EMF
_LIVE_DELAY = 0.004  # s, the middle of the published 1 to 7 ms
_SAMPLE, _STRIDE, _SETTLING, _AHEAD = 600, 1500, 75, 5  # rows


def replay(
    figures: ArmFigures, log: Log, settings: ServoSettings = LEROBOT_SETTINGS, rows: slice = slice(None)
) -> tuple[Array, Array]:
    """Angles and speeds (n, 6) of the simulated arm, open loop, under a log's goals.

    A logger that writes a goal and then reads takes about as long to do so as the goal takes to act, so the replay
    has no delay.
    """
    times, goals = log.time[rows] - log.time[rows][0], log.goal[rows]
    arm = SimulatedArm(figures.model_copy(update={"delay": 0.0}), log.position[rows][0], settings, table=None)
    angles, speeds = np.empty((2, len(times), 6))
    for row, time in enumerate(times.tolist()):
        arm.advance(time - arm.time)
        arm.set_goals(goals[row])
        angles[row], speeds[row] = arm.q, arm.speed
    return angles, speeds


def roughness(positions: Array) -> Array:
    """RMS of what a smooth curve leaves of 50 Hz positions, over the 2 s around each row.

    An open-loop replay cannot keep in phase with rattling or stick-slip, so position error alone would choose an arm
    with neither. This asks for as much of them as the real arm has.
    """
    wobble = positions - savgol_filter(positions, 21, 3, axis=0)
    return np.sqrt(np.abs(uniform_filter1d(wobble**2, 100, axis=0)))


def _figures(values: Array) -> ArmFigures:
    servos = [
        ServoFigures(
            viscous=_VISCOUS, **{name: float(f"{value:.4g}") for name, value in zip(_PRIORS, row, strict=True)}
        )
        for row in np.exp(values[:, :-1])
    ]
    return ArmFigures(voltage=12.0, delay=_LIVE_DELAY, servos=(*servos, servos[4]))


def fit_simulator(logs: list[Log], rounds: int = 9) -> ArmFigures:
    """The last figure of each joint, thrown away afterwards, is how late the logger read it."""
    samples = [(log, slice(row, row + _SAMPLE)) for log in logs for row in range(300, len(log.time) - 300, _STRIDE)]

    def residuals(values: Array) -> Array:
        parts = []
        for log, rows in samples:
            angles, speeds = replay(_figures(values), log, rows=rows)
            read = np.rint((angles[:, :5] + speeds[:, :5] * values[:, -1]) / TICK)[_SETTLING:] * TICK
            real = log.position[rows, :5][_SETTLING:]
            errors = read - real
            parts += [errors * 0.7, (errors[_AHEAD:] - errors[:-_AHEAD]) / 2, 4 * (roughness(read) - roughness(real))]
        return np.concatenate(parts).T / 0.025

    prior = np.tile([*np.log([value for value, _ in _PRIORS.values()]), 0.0], (5, 1))
    spread = np.tile([*(spread for _, spread in _PRIORS.values()), 0.004], (5, 1))
    return _figures(
        minimise(lambda trials: np.array(list(map(residuals, trials))), prior, prior, spread, rounds).values
    )


if __name__ == "__main__":
    print(fit_simulator(read_logs([Path(path) for path in sys.argv[1:]])).model_dump_json(indent=1))
