"""A log, and the checks that every reader's rows go through."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from so101_description import ARM_JOINTS, JOINTS, TICK, ArmInfo, Array, So101Error

MAX_MEDIAN_STEP = 0.5  # s; rows further apart than this are milliseconds, or frame numbers
_RELEASED = 0.2  # s; our own logs have a goal in every row while the torque is on
STILL = 4 * TICK  # rad; the most that a held joint wanders

Locate = Callable[[int], str]  # a row's place in its file, for messages

_logger = logging.getLogger(__name__)


class NotALogError(So101Error):
    """A file of something else, which a folder of logs may well hold."""


@dataclass(frozen=True, eq=False)
class Log:
    """One recording. Rows are as logged, gaps included. Only `position` and `load` hold NaN: a lost reading."""

    name: str
    time: Array  # (n,) s, increasing
    goal: Array  # (n, 6) rad
    position: Array  # (n, 6) rad
    target: Array | None = None  # (n, 6) rad
    load: Array | None = None  # (n, 6) signed duty in -1..1
    controller: str | None = None  # joined by "+" where it was switched on the way
    arm: ArmInfo | None = None  # only in our own logs, where a row's goal follows that row's reading
    goals_are_targets: bool = False  # a controller stood between these goals and the servos

    @property
    def duration(self) -> float:
        return float(self.time[-1] - self.time[0])

    @property
    def rate_hz(self) -> float:
        """The usual rate of its rows, which gaps do not lower."""
        return float(1 / np.median(np.diff(self.time)))

    @property
    def moves(self) -> bool:
        arm = self.position[:, : len(ARM_JOINTS)]
        return bool((np.nanmax(arm, axis=0) - np.nanmin(arm, axis=0) > STILL).any())


def require_written_goals(logs: list[Log]) -> None:
    """A model of the servos can be learned only from the goals that they really got."""
    if (log := next((log for log in logs if log.goals_are_targets), None)) is not None:
        raise So101Error(
            f"{log.name}: the arm follows its actions more closely than bare servos can, so it ran through a "
            "controller, and they are not the goals that the servos got. Use a bag, or a stock arm's data set."
        )


def check_time(name: str, time: Array, locate: Locate) -> None:
    if not (finite := np.isfinite(time)).all():
        raise So101Error(f"{name}: {locate(int(finite.argmin()))} has no time")
    if (stalled := np.diff(time) <= 0).any():
        row = int(stalled.argmax()) + 1
        cause = "runs backwards" if time[row] < time[row - 1] else "does not increase"
        raise So101Error(f"{name}: time {cause} at {locate(row)}, from {time[row - 1]:.6f} to {time[row]:.6f} s")


def check_angles(name: str, kind: str, angles: Array, locate: Locate) -> None:
    """Refuse a joint without values, and values that cannot be radians. A little past a limit is ordinary."""
    size = np.abs(angles)
    largest = np.fmax.reduce(size, axis=0)
    if (empty := np.isnan(largest)).any():
        raise So101Error(f"{name}: {kind}.{JOINTS[int(empty.argmax())]} has no values")
    if largest.max() > 2 * math.pi or (largest > 1.1 * math.pi).sum() > 1:
        joint = int(largest.argmax())
        row = int(np.nanargmax(size[:, joint]))
        raise So101Error(
            f"{name}: {kind}.{JOINTS[joint]} is {angles[row, joint]:g} at {locate(row)}, which no joint can reach "
            "in radians. Is the file in degrees? Angles must be radians."
        )


def held(values: Array) -> Array:
    """Each NaN replaced by the last value above it."""
    if not (missing := np.isnan(values)).any():
        return values
    rows = np.maximum.accumulate(np.where(missing, 0, np.arange(len(values))[:, None]), axis=0)
    return np.take_along_axis(values, rows, axis=0)


def bridged(time: Array, values: Array) -> Array:
    """Each NaN interpolated in time, the ends held."""
    if (known := ~np.isnan(values)).all():
        return values
    return np.column_stack([np.interp(time, time[k], v[k]) for v, k in zip(values.T, known.T, strict=True)])


def checked_log(
    name: str,
    time: Array,
    columns: dict[str, Array],
    locate: Locate,
    controller: str | None = None,
    arm: ArmInfo | None = None,
) -> Log:
    """A log from raw rows, with NaN wherever a value is missing. A goal stays in force until the next one."""
    if len(time) < 2:
        raise So101Error(f"{name}: a log needs at least two rows, and this has {len(time)}")
    check_time(name, time, locate)
    if (step := np.median(np.diff(time))) > MAX_MEDIAN_STEP:
        raise So101Error(f"{name}: its rows are {step:g} apart in time. Is that milliseconds? Time must be seconds.")
    given = {kind: v for kind, v in columns.items() if kind in ("goal", "position") or not np.isnan(v).all()}
    for kind in ("position", "goal", "target"):
        if kind in given:
            check_angles(name, kind, given[kind], locate)
    goal = held(given["goal"])
    powered = ~np.isnan(goal).any(axis=1)
    if arm is not None:
        powered &= time - held(np.where(np.isnan(given["goal"][:, :1]), np.nan, time[:, None]))[:, 0] <= _RELEASED
    rows = slice(None) if np.all(powered) else np.flatnonzero(powered)
    if len(time[rows]) < 2 or np.isnan(given["position"][rows]).all(axis=0).any():
        raise So101Error(f"{name}: the readings end before the goals begin")
    target = bridged(time, given["target"])[rows] if "target" in given else None
    load = given["load"][rows] if "load" in given else None
    if load is not None and (np.abs(load) > 1.05).any():
        _logger.warning("%s: its load is not a duty from -1 to 1, and is left out", name)
        load = None
    return Log(name, time[rows], goal[rows], given["position"][rows], target, load, controller, arm)
