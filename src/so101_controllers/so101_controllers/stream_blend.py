"""Smooth ways from one state to another: closing a gap to a new reference, and braking."""

import numpy as np
from numpy.polynomial import polynomial

from so101_controllers.stream_curve import QUINTIC, Curve
from so101_description import APPROACH_SPEED, Array

CLOSING_SPEED = np.array([APPROACH_SPEED] * 5 + [2.0])  # rad/s that closing a gap may add, for each joint
CLOSING_ACCELERATION = 8.0  # rad/s² that it may add
BRAKING = 12.0  # rad/s², at the peak
SHORTEST_BRAKING = 0.08  # s
_MEETING_SPEED = 0.8  # rad/s; joining anything faster from rest would fall far behind it
_STRAY = 0.06  # rad outside both the old reference and the new one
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


def _blend(old: Curve, new: Curve, start: float, speed_limits: Array) -> Curve:
    return old.then(start, new + close_gap(start, old.state(start) - new.state(start), speed_limits))


def _intercept(old: Curve, new: Curve, start: float, speed_limits: Array) -> Curve:
    """Go straight to the first place where the new curve can be met, and join it there."""
    present, times = old.state(start), np.linspace(start, max(new.end, start), 200)
    places, speeds = new.terms_at(times)[:, :2].swapaxes(0, 1)
    needed = np.abs(places - present[0]) / speed_limits + 2 * braking_time(present[1], CLOSING_ACCELERATION) + _RAMP
    in_reach = (needed <= times[:, None] - start) & (np.abs(speeds) <= _MEETING_SPEED)
    met = min(np.flatnonzero(in_reach.all(axis=1)), default=-1)
    return _blend(_blend(old, Curve.still(places[met], start), start, speed_limits), new, times[met], speed_limits)


def enter(old: Curve, new: Curve, start: float, speed_limits: Array, depth: int = 3) -> Curve:
    """The old curve until `start`, then a way onto the new one that is continuous in `depth` derivatives.

    A joint moves in step with the new curve while its gap closes, unless that would take it where neither leads.
    """
    present = old.state(start)
    gap = present - new.state(start)
    gap[depth:] = 0.0
    if np.abs(gap).max() < 1e-9:
        return old.then(start, new)
    offset = close_gap(start, gap, speed_limits)
    joined = old.then(start, new + offset)
    times = np.linspace(start, offset.end, 50)
    stop = present[0] + _ramp_distance(present, 0.0, braking_time(present[1], CLOSING_ACCELERATION))
    bounds, path = np.vstack([present[0], stop, new.sample(times)]), joined.sample(times)
    strays = np.abs(path - path.clip(bounds.min(axis=0), bounds.max(axis=0))).max(axis=0) > _STRAY
    if not strays.any():
        return joined
    wide, near = np.flatnonzero(strays), np.flatnonzero(~strays)
    direct = _intercept(old.joints(wide), new.joints(wide), start, speed_limits[wide])
    return Curve.stacked([direct, joined.joints(near)]).joints(np.concatenate([wide, near]).argsort())
