"""What logs do not say of themselves: whether the ramp was on, and where the arm met something."""

import numpy as np
from scipy.ndimage import minimum_filter1d

from so101_controllers.model.kernel import RAMP_UNIT, STEP
from so101_description import LEROBOT_SETTINGS, Array
from so101_learning.fitting.objective import errors, row_ranges, stretch_costs
from so101_learning.fitting.replay import MARGIN, Stretch
from so101_learning.fitting.spaces import Space

_DELAYS = np.linspace(-0.008, 0.008, 5)  # s, tried around each joint's own: a ramp must not pass for a little delay
_CLEAR = 0.8  # ratio of costs below which a log has shown its ramp
_CONTACT, _CONTACT_TIME = 0.02, 0.3  # rad and s of open-loop error that no friction explains
_CONTACT_RATIO = 6.0  # and times the usual error
_SURELY_CONTACT = 0.1  # rad, however poor the model is


def with_ramp(stretch: Stretch, on: bool) -> Stretch:
    firmware = stretch.firmware.copy()
    if on != firmware[:, 2].any():
        firmware[:, 2] = on * LEROBOT_SETTINGS.ramp[0] * RAMP_UNIT
    return stretch._replace(firmware=firmware)


def ramp_evidence(stretches: list[Stretch], owners: np.ndarray, space: Space, values: Array) -> Array:
    """For each stretch, by the log that owns it: 1 if the ramp was on, -1 if off, 0 if it cannot be told."""
    trials = values + _DELAYS[:, None, None] * (np.array(space.names) == "log_delay")
    totals = []
    for on in (False, True):
        costs = stretch_costs([with_ramp(stretch, on) for stretch in stretches], space, trials)
        totals.append(np.min([np.bincount(owners, cost) for cost in costs], axis=0) + 1.0)
    off_cost, on_cost = totals
    return ((on_cost < _CLEAR * off_cost).astype(float) - (off_cost < _CLEAR * on_cost))[owners]


def in_contact(stretches: list[Stretch], space: Space, values: Array) -> np.ndarray:
    """Which stretches have a joint that stays well further from its goal than the model does."""
    open_loop = errors(stretches, space, values[None], horizon=np.inf, outlier=np.inf)[0]
    threshold = np.clip(_CONTACT_RATIO * np.median(np.abs(open_loop), axis=1), _CONTACT, _SURELY_CONTACT)
    touching = []
    for stretch, rows in zip(stretches, row_ranges(stretches), strict=True):
        lead = stretch.goals[:, MARGIN + (stretch.times / STEP).astype(int)] - stretch.readings
        held_back = np.nan_to_num(np.abs(lead) - np.abs(lead - open_loop[:, rows]), nan=np.inf)
        window = round(_CONTACT_TIME / np.median(np.diff(stretch.times)))
        lasting = np.nan_to_num(minimum_filter1d(held_back, max(window, 1), mode="constant"), posinf=0.0)
        touching.append((lasting.max(axis=1) > threshold).any())
    return np.array(touching)
