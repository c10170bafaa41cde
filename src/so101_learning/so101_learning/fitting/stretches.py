"""Logs, cut and resampled for `replay`."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy.signal import savgol_filter

from so101_controllers.model.kernel import STEP
from so101_controllers.model.model import firmware_figures
from so101_description import Array, ServoSettings
from so101_description import dynamics as rigid
from so101_learning.fitting.replay import MARGIN, WARM_UP, Stretch
from so101_learning.logs import Log
from so101_learning.logs.log import bridged

LONGEST = 10.0  # s
_ROW_SPACING = 0.02  # s; faster logs keep every goal, but only readings this far apart
GAP = 0.25  # s without a row, across which nothing is known of the goals
_SMOOTHING = 0.07  # s over which readings are fitted to get speeds and accelerations


def unbroken_spans(log: Log) -> list[slice]:
    """The runs of rows between gaps."""
    edges = [0, *(np.flatnonzero(np.diff(log.time) > GAP) + 1).tolist(), len(log.time)]
    return [slice(start, stop) for start, stop in itertools.pairwise(edges)]


def cut(log: Log) -> Iterator[slice]:
    """Rows of the log's stretches, each of which starts on a complete reading."""
    complete = np.isfinite(log.position.sum(axis=1))
    for span in unbroken_spans(log):
        pieces = int(np.ceil((log.time[span][-1] - log.time[span][0]) / LONGEST))
        for rows in np.array_split(np.arange(span.start, span.stop), max(pieces, 1)):
            start, stop = int(rows[complete[rows].argmax()]), int(rows[-1]) + 1
            if complete[start] and stop - start > 10 and log.time[stop - 1] - log.time[start] > 2 * WARM_UP:
                yield slice(start, stop)


def derivatives(times: Array, positions: Array, smoothing: float = _SMOOTHING) -> list[Array]:
    """Smoothed positions, speeds and accelerations at `times`, which need not be even."""
    even = np.linspace(times[0], times[-1], len(times))
    period = even[1] - even[0]
    resampled = np.transpose([np.interp(even, times, column) for column in bridged(times, positions).T])
    window = min(max(round(smoothing / period / 2), 1) * 2 + 1, (len(times) - 1) // 2 * 2 + 1)
    smooth = (savgol_filter(resampled, window, 2, order, period, axis=0) for order in range(3))
    return [np.column_stack([np.interp(times, even, column) for column in values.T]) for values in smooth]


def make_stretch(log: Log, rows: slice, settings: ServoSettings, voltage: float, zero_offsets: Array) -> Stretch:
    """Link terms are taken at `zero_offsets` (6,); their slopes carry the fit from there."""
    times = log.time[rows] - log.time[rows][0]
    q, speed, acceleration = derivatives(times, log.position[rows])
    kept = slice(None, None, max(round(_ROW_SPACING / np.median(np.diff(times))), 1))
    times, q, speed, acceleration = (
        np.array(values[kept]) for values in (times, q + zero_offsets, speed, acceleration)
    )
    still = np.zeros_like(q)
    moving, gravity = rigid.path_terms(q, speed, acceleration), rigid.path_terms(q, still, still)[:, rigid.TORQUE]
    slopes = [
        (rigid.path_terms(q + 0.01 * np.eye(6)[j], still, still)[:, rigid.TORQUE] - gravity) / 0.01 for j in (1, 2, 3)
    ]
    columns = [
        moving[:, rigid.INERTIA],
        moving[:, rigid.TORQUE] - moving[:, rigid.INERTIA] * acceleration,
        moving[:, rigid.PAYLOAD_INERTIA],
        moving[:, rigid.PAYLOAD_TORQUE] - moving[:, rigid.PAYLOAD_INERTIA] * acceleration,
        gravity,
        *slopes,
    ]

    # A held goal's mean over each step is the slope of its integral.
    around = slice(max(rows.start - 40, 0), rows.stop + 40)
    goal_times, held = log.time[around] - log.time[rows][0], log.goal[around, :5]
    goal_times = np.r_[goal_times[0] - 1, goal_times[1:], goal_times[-1] + 1]
    integral = np.r_[np.zeros((1, 5)), np.cumsum(held * np.diff(goal_times)[:, None], axis=0)]
    edges = np.arange(-MARGIN, times[-1] / STEP + MARGIN + 4) * STEP
    goals = np.diff([np.interp(edges, goal_times, column) for column in integral.T]) / STEP
    return Stretch(
        times,
        np.ascontiguousarray(log.position[rows, :5][kept].T),
        goals,
        np.ascontiguousarray(np.transpose(columns, (2, 1, 0))[:5]),
        np.ascontiguousarray(firmware_figures(settings)),
        float(voltage),
    )
