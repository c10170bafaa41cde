"""LeRobot data sets do not record their units. The readings give them away, since they move in whole encoder ticks."""

import logging
import math
from collections.abc import Callable
from pathlib import Path
from typing import get_args

import numpy as np

from so101_description import GRIPPER, JOINTS, LOWER, TICK, UPPER, Array, So101Error
from so101_driver.calibration import Units

UNITS = get_args(Units)  # "normalized" is -100..100
_DEGREE_TICK = 360 / 4095
_PERCENT_TICKS = (200 / 4096, 200 / 800)  # for ranges from a whole turn down to 70 degrees
_FEWEST_VALUES = 12

_logger = logging.getLogger(__name__)


def tick_size(readings: Array) -> float:
    """The step that one joint's readings are all multiples of; NaN if they show none."""
    gaps = np.diff(np.unique(readings[np.isfinite(readings)]))
    if len(gaps) < _FEWEST_VALUES:
        return math.nan
    single = gaps[gaps < 1.5 * gaps.min()]
    steps = gaps / single.mean()
    if len(single) < 3 or np.mean(np.abs(steps - steps.round()) < 0.1) < 0.98:
        return math.nan
    return float(gaps.sum() / steps.round().sum())


def _inferred(ticks: Array, readings: Array) -> str | None:
    arm, found = np.abs(readings[:, :GRIPPER]), ticks[:GRIPPER][~np.isnan(ticks[:GRIPPER])]
    if np.nanmax(arm) > 100.5 or (len(found) and np.allclose(found, _DEGREE_TICK, rtol=0.003)):
        return "degrees"
    rounded = np.allclose(found, found.round(2), rtol=1e-4)  # to a decimal place, which is not the encoder's doing
    if not rounded and ((_PERCENT_TICKS[0] < found) & (found < _PERCENT_TICKS[1])).all():
        return "normalized"
    if len(found) and np.allclose(found, TICK, rtol=0.003):
        return "radians"
    return None


def _declared(note: Path) -> str | None:
    if not note.is_file():
        return None
    units = note.read_text("utf-8-sig", errors="replace").strip().lower()
    if units not in UNITS:
        raise So101Error(f"{note} must hold one of {', '.join(UNITS)}, not {units[:40]!r}")
    return units


def to_radians(root: Path, readings: Array) -> Callable[[Array], Array]:
    """The conversion for a data set, from all its readings (n, 6)."""
    ticks = np.array([tick_size(joint) for joint in readings.T])
    note = root / "meta" / "units.txt"
    units = _declared(note) or _inferred(ticks, readings)
    if units is None:
        raise So101Error(
            f"{root}: LeRobot does not record units, and these readings do not show them. "
            f"Write one of {', '.join(UNITS)} into {note}."
        )
    scale, offset = np.ones(len(JOINTS)), np.zeros(len(JOINTS))
    if units == "degrees":
        scale[:] = TICK / _DEGREE_TICK
    elif units == "normalized":
        if np.nanmax(np.abs(readings)) > 100.5:
            raise So101Error(f"{root}: its readings reach {np.nanmax(np.abs(readings)):.0f}, so are not -100..100")
        known = (_PERCENT_TICKS[0] < ticks) & (ticks < _PERCENT_TICKS[1])
        scale = np.where(known, TICK / ticks, (UPPER - LOWER) / 200)
        if guessed := [JOINTS[joint] for joint in np.flatnonzero(~known[:GRIPPER])]:
            _logger.warning("%s does not show the calibrated range of %s: taking the URDF's", root, ", ".join(guessed))
    if units != "radians" or np.nanmax(readings[:, GRIPPER]) > math.pi:
        # 0 is closed. The opening's size shows in the ticks too.
        shown = 100 / 2500 < ticks[GRIPPER] < 100 / 600
        scale[GRIPPER] = TICK / ticks[GRIPPER] if shown else (UPPER - LOWER)[GRIPPER] / 100
        offset[GRIPPER] = LOWER[GRIPPER]
    return lambda values: values * scale + offset
