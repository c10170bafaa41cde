"""The two models as vectors for the search, and back.

Positive figures are natural logarithms, so a spread of 0.4 means a factor of 1.5.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from so101_controllers.figures import JointModel, PhysicalModel, ServoModel
from so101_controllers.model.model import JOINT_FIGURES, servo_figures
from so101_description import Array
from so101_learning.fitting import replay

# How far another arm of the same kind may be from a shipped one.
_JOINT_SPREADS = {
    "torque_per_volt": 0.35,
    "damping": 0.4,
    "armature": 0.35,
    "coulomb": 0.7,
    "load_friction": 0.7,
    "drive_friction": 0.7,
    "stiction": 1.0,
    "stiction_speed": 0.5,
    "play": 0.55,
    "gear_stiffness": 0.6,
    "gear_damping": 0.8,
    "link_friction": 0.8,
    "link_damping": 0.8,
    "startup_duty": 0.4,
}
_DELAY_SPREAD, _DELAY_DIFFERENCE = 0.012, 0.0015  # s: between arms, and between the joints of one
SHARED = ("tool_mass", "zero_offset.shoulder_lift", "zero_offset.elbow_flex", "zero_offset.wrist_flex")
SHARED_SPREADS = np.array([0.08, 0.05, 0.05, 0.05])  # kg, then rad; only gravity shows a zero offset
_SERVO_SPREADS = {"lag": 0.2, "inertia": 0.25, "dead_band": 0.6, "band_per_load": 0.5, "sag": 0.3}
_SMALLEST = 1e-6

Decoded = tuple[Array, Array, Array]  # for trials (n, 5, ...): figures (n, 5, 14), delays (n, 5), mixes (n, 5, 2, 8)


@dataclass(frozen=True)
class Space:
    names: tuple[str, ...]
    prior: Array  # (5, names)
    spread: Array  # (5, names)
    decode: Callable[[Array], Decoded]


def _rounded(values: Array) -> list[float]:
    return [float(f"{value:.5g}") for value in values]


def shared_figures(physical: PhysicalModel) -> Array:
    return np.array([physical.tool_mass, *physical.zero_offsets[1:4]])


def physical_space(physical: PhysicalModel, shared: Array | None = None, log_delay: float = 0.0) -> Space:
    """With `shared` None, each joint has its own copy of the `SHARED` figures, so that joints are searched apart.

    Otherwise those are fixed, and every joint's delay is held near `log_delay`: one bus serves them all.
    """
    count = len(JOINT_FIGURES)
    figures = np.array([[getattr(joint, name) for name in JOINT_FIGURES] for joint in physical.joints])
    prior = np.c_[np.log(np.maximum(figures, _SMALLEST)), [joint.log_delay for joint in physical.joints]]
    names, spread = (*JOINT_FIGURES, "log_delay"), [*(_JOINT_SPREADS[name] for name in JOINT_FIGURES), _DELAY_SPREAD]
    if shared is None:
        names, spread, prior = names + SHARED, [*spread, *SHARED_SPREADS], np.c_[prior, np.zeros((5, len(SHARED)))]
    else:
        prior[:, -1], spread[-1] = log_delay, _DELAY_DIFFERENCE

    def decode(trials: Array) -> Decoded:
        common = trials[..., count + 1 :] if shared is None else shared
        mixes = np.zeros((*trials.shape[:2], 2, replay.COLUMNS))
        mixes[..., 0, replay.INERTIA] = mixes[..., 1, replay.LOAD] = 1.0
        mixes[..., 0, replay.TOOL_INERTIA] = np.maximum(common[..., 0], 0.0)
        mixes[..., 1, replay.TOOL_LOAD] = common[..., 0]
        mixes[..., 1, replay.GRAVITY_SLOPES :] = common[..., 1:]
        return np.exp(trials[..., :count]), trials[..., count], mixes

    return Space(names, prior, np.tile(spread, (5, 1)), decode)


def to_physical(values: Array, shared: Array, delay: float) -> PhysicalModel:
    names = (*JOINT_FIGURES, "log_delay")
    rows = np.c_[np.exp(values[:, :-1]), values[:, -1]]
    mass, *offsets = _rounded(shared)
    return PhysicalModel(
        joints=tuple(JointModel(**dict(zip(names, _rounded(row), strict=True))) for row in rows),
        delay=round(delay, 4),
        tool_mass=mass,
        zero_offsets=(0.0, *offsets, 0.0),
    )


def servo_space(servos: tuple[ServoModel, ...], log_delays: Array, voltage: float) -> Space:
    figures = np.array([[getattr(servo, name) for name in _SERVO_SPREADS] for servo in servos])

    def decode(trials: Array) -> Decoded:
        joints = servo_figures(*np.moveaxis(np.exp(trials[..., :-1]), -1, 0))
        joints[..., 0] /= voltage
        mixes = np.zeros((*trials.shape[:2], 2, replay.COLUMNS))
        mixes[..., 1, replay.GRAVITY] = 1.0
        return joints, trials[..., -1], mixes

    spread = np.tile([*_SERVO_SPREADS.values(), 2 * _DELAY_DIFFERENCE], (5, 1))
    return Space(
        (*_SERVO_SPREADS, "dead_time"), np.c_[np.log(np.maximum(figures, _SMALLEST)), log_delays], spread, decode
    )


def to_servos(values: Array, dead_times: Array) -> tuple[ServoModel, ...]:
    names = (*_SERVO_SPREADS, "dead_time")
    rows = np.c_[np.exp(values[:, :-1]), dead_times]
    return tuple(ServoModel(**dict(zip(names, _rounded(row), strict=True))) for row in rows)
