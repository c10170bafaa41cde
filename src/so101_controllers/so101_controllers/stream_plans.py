"""Planned trajectories, with joint_trajectory_controller's interpolation and replacement."""

import numpy as np
from scipy.interpolate import PchipInterpolator

from so101_controllers.stream_blend import enter
from so101_controllers.stream_curve import Curve
from so101_description import Array

_AT_START = 1e-4  # s; a point this near the start leaves no time to get to it


def with_smooth_speeds(times: Array, positions: Array) -> Array:
    """States (n, 2, joints) that pass through waypoints without overshoot, from rest to rest."""
    speeds = np.zeros_like(positions)
    if len(times) > 2:
        speeds[1:-1] = PchipInterpolator(times, positions)(times[1:-1], 1)
    return np.stack([positions, speeds], axis=1)


def plan_curve(old: Curve, start: float, times: Array, states: Array, speed_limits: Array) -> Curve:
    """The old curve until `start`, then the plan: linear, cubic or quintic, by the derivatives that it gives."""
    present = old.state(start)
    if times[0] > start + _AT_START:
        present[2] = 0.0  # carried through a long first segment, an acceleration would swing the arm far out
        lead_in = present[None, : states.shape[1]]
        return old.then(start, Curve.through(np.append(start, times), np.concatenate([lead_in, states])))
    # The plan is under way already. Where joint_trajectory_controller would jump onto it, close the gap gently.
    # A linear plan has corners anyway, so it keeps its first one too.
    depth = 3 if len(times) == 1 else min(states.shape[1], 2)
    return enter(old, Curve.through(np.append(min(times[0], start), times[1:]), states), start, speed_limits, depth)
