"""The two minutes of motion from which `so101 identify` learns an arm."""

import numpy as np

from so101_controllers import Trajectory
from so101_description import ArmInfo, Array, So101Error
from so101_learning.motions import SAMPLE_RATE, obstacle, sines, smoothstep

# Gravity loads the joints differently in each: level, upright, reaching out, and drawn back. Rad.
_POSES = np.array(
    [
        [0.0, -0.3, 0.2, 0.2, 0.0, 0.5],
        [0.4, 0.0, -1.1, -0.4, 0.6, 0.5],
        [-0.4, 0.55, -0.9, 0.1, -0.6, 0.5],
        [0.0, -0.9, 0.5, 0.8, 0.3, 0.5],
    ]
)
_TRAVEL, _SWEEP, _REVERSALS, _STEPS, _BROADBAND = 2.5, 7.0, 7.5, 6.0, 7.0  # s in each pose
_STEP_SIZE = 0.06  # rad either way: a step stays well inside the guard's cap on goal less position
_TRIES = 50
PLAN = (
    f"In each of {len(_POSES)} raised poses: slow sweeps, reversals, steps of up to {2 * _STEP_SIZE:g} rad and quick "
    "shaking, within 0.45 rad of the pose and under 1.7 rad/s."
)


def _times(seconds: float) -> Array:
    return np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE


def _waves(random: np.random.Generator, seconds: float, *bands: tuple[float, float, float]) -> Array:
    """Sines that start and end at zero."""
    times = _times(seconds)
    fade = smoothstep(times / 1.2) * smoothstep((seconds - times) / 1.2)
    return fade[:, None] * np.sum([sines(random, times, *band) for band in bands], axis=0)


def _steps(random: np.random.Generator) -> Array:
    times, offsets = _times(_STEPS), np.zeros((len(_times(_STEPS)), 6))
    for joint in range(5):
        moments = np.cumsum(random.uniform(0.25, 0.8, 30))
        levels = np.r_[0, random.uniform(-_STEP_SIZE, _STEP_SIZE, 30)]
        offsets[:, joint] = levels[np.searchsorted(moments, times)] * (times < _STEPS - 0.3)
    return offsets


def _visit(random: np.random.Generator, start: Array, pose: Array) -> Array:
    travel = start + (pose - start) * smoothstep(_times(_TRAVEL) / _TRAVEL)[:, None]
    parts = (
        _waves(random, _SWEEP, (0.1, 0.35, 0.1)),
        _waves(random, _REVERSALS, (0.35, 1.3, 0.55)),
        _steps(random),
        _waves(random, _BROADBAND, (0.3, 1.0, 0.25), (1.5, 5.0, 0.3)),
    )
    return np.concatenate([travel, *(pose + part for part in parts)])


def routine(arm: ArmInfo | None = None, seed: int = 0) -> Trajectory:
    """Inside `arm`'s limits, and clear of the table and of the arm itself. The gripper stays half open."""
    random, start, visits = np.random.default_rng(seed), _POSES[0], []
    for pose in _POSES:
        for attempt in range(_TRIES):
            # An arm with narrow limits gets poses nearer to the first.
            nearer = _POSES[0] + (pose - _POSES[0]) * (1 - attempt / _TRIES)
            visit = _visit(random, start, nearer)
            if (met := obstacle(visit[::5], arm)) is None:
                break
        else:
            raise So101Error(
                f"the identification routine cannot stay clear of {met} on this arm; check its calibration"
            )
        start = nearer
        visits.append(visit)
    positions = np.concatenate(visits)
    return Trajectory(np.arange(len(positions)) / SAMPLE_RATE, positions)
