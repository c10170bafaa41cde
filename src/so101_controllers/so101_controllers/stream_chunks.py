"""Policy chunks: dense, position-only and noisy. They are smoothed, landed on their last point, and blended in."""

import math

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator
from scipy.linalg import solveh_banded
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, minimum_filter1d

from so101_controllers.stream_blend import at_rest, braking_time, close_gap, enter
from so101_controllers.stream_curve import Curve
from so101_controllers.stream_message import MAX_POINTS
from so101_description import Array

CUTOFF_HZ = 4.0  # the smoother's gain is 1 / (1 + (f / cutoff)^6), with no lag
MAX_ACCELERATION = 25.0  # rad/s²; a joint whose chunk asks for more is smoothed further
FASTEST = 5.0  # rad/s, the servo's own top speed
_FINEST_STEP = 0.01  # s
_RUN_UP = 0.25  # s
_CARRIES_ON = np.array([[0.1], [1.0]])  # rad and rad/s between the present motion and a run-up
_THIRD_DIFFERENCE = (1.0, -3.0, 3.0, -1.0)


def _evenly_spaced(times: Array, positions: Array) -> tuple[Array, Array]:
    step = max(float(np.median(np.diff(times))), _FINEST_STEP)
    even = np.linspace(times[0], times[-1], min(max(round((times[-1] - times[0]) / step), 1) + 1, MAX_POINTS))
    if len(even) == len(times) and np.abs(even - times).max() < 1e-5:
        return times, positions
    return even, PchipInterpolator(times, positions)(even)


def _denoised(positions: Array, step: float) -> Array:
    """Whittaker's smoother: least squares, with a penalty on third differences."""
    count = len(positions)
    if count < 4:
        return positions
    weight = (2 * math.pi * CUTOFF_HZ * step) ** -6
    bands = np.zeros((4, count))
    bands[0] = 1.0
    for band in range(4):
        for at in range(4 - band):
            bands[band, at : count - 3 + at] += weight * _THIRD_DIFFERENCE[at] * _THIRD_DIFFERENCE[at + band]
    return solveh_banded(bands, positions, lower=True, check_finite=False)


def _smoothed(positions: Array, step: float) -> Array:
    """Without noise, and without ringing or a great acceleration where the chunk has a step."""
    reach = 2 * math.ceil(0.1 / step) + 1
    lowest, highest = minimum_filter1d(positions, reach, axis=0), maximum_filter1d(positions, reach, axis=0)
    smooth = _denoised(positions, step)
    # Noise and smooth peaks leave the range of their neighbours by very little; ringing does so by much.
    rings = (np.abs(smooth - smooth.clip(lowest, highest)) > 0.01).any(axis=0)
    source = np.where(rings, positions, smooth)
    width = 0.03  # s
    while True:
        rough = rings | (np.abs(np.diff(smooth, 2, axis=0)) > 0.9 * MAX_ACCELERATION * step**2).any(axis=0)
        if not rough.any():
            return smooth
        # A Gaussian cannot overshoot, and a point reflection keeps the ends and their slopes.
        margin = math.ceil(4 * width / step) + 1
        padded = np.pad(source[:, rough], ((margin, margin), (0, 0)), "reflect", reflect_type="odd")
        smooth[:, rough] = gaussian_filter1d(padded, width / step, axis=0)[margin:-margin]
        rings[:], width = False, 1.4 * width


def _slowed(positions: Array, reach: float) -> Array:
    """Points that are at most `reach` apart: those that come before a faster stretch give way."""
    cone = reach * np.arange(len(positions))[:, None]
    capped = np.minimum.accumulate(positions[::-1] - cone) + cone
    return (np.maximum.accumulate(capped + cone) - cone)[::-1].copy()


def _landed(curve: Curve, last: Array) -> Curve:
    """Brake on the way to the last point, arriving a little late, so that no joint goes beyond where it was sent."""
    end = curve.end
    durations = braking_time(curve.state(end - 1e-6)[1])
    durations += 2 * np.sqrt(np.abs(curve.terms[-1, 0] - last) / MAX_ACCELERATION)

    def land(joints: slice) -> Curve:
        part, duration = curve.joints(joints), durations[joints].max()
        times = np.array([end - duration / 2, end + duration / 2])
        return part.then(times[0], Curve.through(times, np.array([part.state(times[0]), at_rest(last[joints])])))

    if np.ptp(durations) < 0.1:
        return land(slice(None))
    return Curve.stacked([land(slice(joint, joint + 1)) for joint in range(len(last))])


def chunk_curve(old: Curve, now: float, times: Array, positions: Array, speed_limits: Array) -> Curve:
    """The reference from `now` on, given a chunk that ends after `now`."""
    times, even = _evenly_spaced(times, positions)
    step = times[1] - times[0]
    smooth = _smoothed(even.copy(), step)
    if np.abs(np.diff(smooth, axis=0)).max() > FASTEST * step:
        smooth = _smoothed(_slowed(smooth, FASTEST * step), step)
    terms = np.zeros((len(times), 6, smooth.shape[1]))
    terms[:-1, :4] = CubicSpline(times, smooth).c[::-1].swapaxes(0, 1)
    terms[-1, 0] = smooth[-1]
    curve = _landed(Curve(times, terms), positions[-1])
    if times[0] <= now:
        return enter(old, curve, now, speed_limits)

    # It came early. If it carries on the present motion, join it on a straight run-up, before that motion brakes.
    first, start = curve.state(times[0]), max(now, times[0] - _RUN_UP)
    run_up = first[:2] - [(times[0] - start) * first[1], 0 * first[1]]
    if (np.abs(old.state(start)[:2] - run_up) <= _CARRIES_ON).all():
        line = Curve.through(np.array([start - 1.0, times[0]]), np.array([run_up[:1] - first[1], first[:1]]))
        return enter(old, line.then(times[0], curve), start, speed_limits)
    if times[0] - now > _RUN_UP:
        needed = close_gap(0.0, at_rest(old.state(times[0])[0] - first[0]), speed_limits).end
        start = max(now, times[0] - needed)
        old = enter(old, Curve.still(first[0], start), start, speed_limits)
    return enter(old, curve, times[0], speed_limits)
