"""Smooth ways from one state to another: closing a gap to a new reference, and braking."""

import numpy as np
from numpy.polynomial import polynomial

from so101_controllers.stream_curve import QUINTIC, Curve
from so101_description import APPROACH_SPEED, Array

CLOSING_SPEED = np.array([APPROACH_SPEED] * 5 + [2.0])  # rad/s that closing a gap may add, for each joint
CLOSING_ACCELERATION = 8.0  # rad/s² that it may add
BRAKING = 12.0  # rad/s², at the peak
SHORTEST_BRAKING = 0.08  # s
_RAMP = 0.15  # s, at least, to reach or leave the closing speed

_DURATIONS = np.array([0.25, 0.3, 0.36, 0.43, 0.52, 0.62])  # s; what a single quintic may take
_GRID = np.linspace(0.0, 1.0, 21)
# Speed and acceleration (2, durations, grid, 3) of a quintic to zero, for a unit of each part of its first state.
_RESPONSES = np.array(
    [
        [
            polynomial.polyval(_GRID, polynomial.polyder(QUINTIC[:, :3], order)).T * T ** (np.arange(3) - order)
            for T in _DURATIONS
        ]
        for order in (1, 2)
    ]
)


def braking_time(speed: Array, peak: float = BRAKING) -> Array:
    """A smooth step in speed peaks at 1.5 times its mean acceleration."""
    return np.maximum(1.5 * np.abs(speed) / peak, SHORTEST_BRAKING)


def _ramp_distance(state: Array, speed: Array | float, duration: Array | float) -> Array:
    """How far a quartic goes while it takes `state` to a steady `speed`."""
    return (state[1] + speed) * duration / 2 + state[2] * duration**2 / 12


def at_rest(position: Array) -> Array:
    state = np.zeros((3, len(position)))
    state[0] = position
    return state


def brake(start: float, state: Array, peak: float = BRAKING) -> Curve:
    """From a state (3, joints) to rest. The joints stop together, so the arm stays near its path."""
    duration = float(braking_time(state[1], peak).max())
    rest = at_rest(state[0] + _ramp_distance(state, 0.0, duration))
    return Curve.through(np.array([start, start + duration]), np.array([state, rest]))


def _cruise(start: float, gap: Array, limit: float) -> Curve:
    """One joint's wide gap (3, 1): ramp to a steady speed, keep it, ramp down onto zero."""
    fastest = abs(gap[1, 0]) + limit
    first = max(1.5 * fastest / CLOSING_ACCELERATION, _RAMP)
    last = max(1.5 * limit / CLOSING_ACCELERATION, _RAMP)
    distance = -(gap[0, 0] + _ramp_distance(gap, 0.0, first)[0])
    steady = max(abs(distance) / limit - (first + last) / 2, 1e-3)
    speed = distance / (steady + (first + last) / 2)
    states = [gap, [[-speed * (steady + last / 2)], [speed], [0.0]], [[-speed * last / 2], [speed], [0.0]], 0 * gap]
    return Curve.through(start + np.cumsum([0.0, first, steady, last]), np.array(states))


def close_gap(start: float, gap: Array, speed_limits: Array) -> Curve:
    """An offset that starts as `gap` (3, joints) and fades to zero, within the closing speed and acceleration.

    Added to a new reference, it joins that to the old one with no jump in position, speed or acceleration.
    """
    limits = np.maximum([speed_limits, np.full_like(speed_limits, CLOSING_ACCELERATION)], 1.05 * np.abs(gap[1:]))
    fits = (np.abs(_RESPONSES @ gap).max(axis=2) <= limits[:, None]).all(axis=0)  # (durations, joints)

    def quintic(duration: float, part: Array) -> Curve:
        return Curve.through(np.array([start, start + duration]), np.array([part, 0 * part]))

    if fits[0].all():
        return quintic(_DURATIONS[0], gap)
    return Curve.stacked(
        [
            quintic(_DURATIONS[fit.argmax()], gap[:, [joint]]) if fit.any() else _cruise(start, gap[:, [joint]], limit)
            for joint, (fit, limit) in enumerate(zip(fits.T, speed_limits, strict=True))
        ]
    )


def blend(old: Curve, new: Curve, start: float, speed_limits: Array) -> Curve:
    """The old curve until `start`, then a smooth way onto the new one."""
    return old.then(start, new + close_gap(start, old.state(start) - new.state(start), speed_limits))
