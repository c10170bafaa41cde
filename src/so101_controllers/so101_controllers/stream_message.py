"""What a sender asks for, checked before it can change the reference."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from so101_description import JOINTS, Array, So101Error

MAX_POINTS = 10_000
MAX_SECONDS = 3600.0  # between the present and any point
MIN_STEP = 1e-6  # s between points
# Past these a value is in other units, or damaged. The arm's own limits are the controller's to apply.
_BOUNDS = {"positions": (2 * math.pi, "rad"), "velocities": (50.0, "rad/s"), "accelerations": (5000.0, "rad/s²")}

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Message:
    joints: Indices  # in servo order
    times: Array  # (n,)
    states: Array  # (n, d, joints): positions, then velocities and accelerations where given

    @property
    def positions(self) -> Array:
        return self.states[:, 0]

    @property
    def ends_moving(self) -> bool:
        return bool((np.abs(self.states[-1, 1:2]) > 1e-3).any())


def joint_indices(names: Sequence[str] | None) -> Indices:
    if names is None:
        return np.arange(len(JOINTS))
    if len(names) == 0:
        raise So101Error("no joint is named")
    indices: list[int] = []
    for name in names:
        if name not in JOINTS:
            raise So101Error(f"unknown joint {str(name)[:40]!r}: the joints are {', '.join(JOINTS)}")
        if JOINTS.index(name) in indices:
            raise So101Error(f"joint {name} is named twice")
        indices.append(JOINTS.index(name))
    return np.array(indices)


def _values(kind: str, rows: Any, count: int, joints: Indices) -> Array:
    expected = f"{kind} must have {len(joints)} numbers, one a joint, for each of the {count} points"
    try:
        values = np.array(rows, dtype=float, ndmin=2)
    except (TypeError, ValueError):
        raise So101Error(expected) from None
    if values.shape != (count, len(joints)):
        raise So101Error(f"{expected}, not the shape {values.shape}")
    bound, unit = _BOUNDS[kind]
    if not (sound := np.abs(values) <= bound).all():
        point, column = np.argwhere(~sound)[0]
        value = values[point, column]
        cause = f"is past {bound:.4g} {unit}. Is it in degrees?" if np.isfinite(value) else "is not finite"
        raise So101Error(f"{kind}: {value:g} for {JOINTS[joints[column]]}, in point {point}, {cause}")
    return values


def checked_pose(q: Any) -> Array:
    return _values("positions", q, 1, joint_indices(None))[0]


def checked_times(now: float, times: Any) -> Array:
    try:
        checked = np.array(times, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        raise So101Error("times must be numbers, one a point") from None
    if checked.ndim != 1 or not 0 < len(checked) <= MAX_POINTS:
        raise So101Error(f"a message must have 1 to {MAX_POINTS} points, one time each, and this has {checked.size}")
    if not (math.isfinite(now) and np.isfinite(checked).all()):
        raise So101Error("a time is not finite")
    if (stalled := checked[1:] - checked[:-1] < MIN_STEP).any():
        raise So101Error(f"time does not increase at point {stalled.argmax() + 1}")
    if (distance := max(checked[-1] - now, now - checked[0])) > MAX_SECONDS:
        raise So101Error(
            f"a point is {distance:.0f} s from the present, and the limit is {MAX_SECONDS:.0f} s. Do the clocks agree?"
        )
    return checked


def checked_message(
    now: float,
    times: Any,
    positions: Any,
    velocities: Any = None,
    accelerations: Any = None,
    names: Sequence[str] | None = None,
) -> Message:
    joints, times = joint_indices(names), checked_times(now, times)
    states = [_values("positions", positions, len(times), joints)]
    for depth, (kind, rows) in enumerate((("velocities", velocities), ("accelerations", accelerations)), start=1):
        if rows is not None and any(np.isscalar(row) or len(row) for row in rows):
            values = _values(kind, rows, len(times), joints)
            if len(states) == depth:  # accelerations mean nothing without velocities
                states.append(values)
    order = joints.argsort()
    return Message(joints[order], times, np.stack(states, axis=1)[:, :, order])
