"""The look-ahead that undoes a servo's lag: inv = r(t + D) + lag·ṙ + c·r̈."""

import numpy as np

from so101_controllers.profile import Profile
from so101_description import ArmInfo, Array


def softness(profile: Profile, arm: ArmInfo) -> Array:
    """How much more gap each joint needs for a torque than at P=16 and the profile's voltage; shape (5,)."""
    return 16 / np.array(arm.settings.p[:5]) * profile.voltage / profile.supply(arm)


def derivative_weights(rows: int, period: float, time: float) -> Array:
    """Weights (3, rows) that give r, ṙ and r̈ at `time` s from now, from a tick's window of targets.

    They come from a cubic fitted to the targets nearby, which smooths over the corners of a sampled path.
    """
    offsets = (np.arange(rows) - 1) * period - time
    weights = np.exp(-0.5 * (offsets / max(0.75 * period, 0.01)) ** 2)
    basis = np.vander(offsets / period, 4, increasing=True)
    return (np.linalg.pinv(basis * weights[:, None]) * weights)[:3] * [[1], [1 / period], [2 / period**2]]


def look_ahead_weights(profile: Profile, arm: ArmInfo, rows: int, period: float) -> Array:
    """Weights (rows, 5) that give `inv` from a window of targets. A goal is held for a tick, which adds half of one."""
    return np.transpose(
        [
            np.array([1, joint.lag * scale, joint.curvature * scale])
            @ derivative_weights(rows, period, joint.dead_time + period / 2)
            for joint, scale in zip(profile.look_ahead, softness(profile, arm), strict=True)
        ]
    )
