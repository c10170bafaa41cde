"""A profile's models, as the arrays that the kernel runs on."""

from typing import NamedTuple

import numpy as np

from so101_controllers.figures import JointModel, PhysicalModel, ServoModel
from so101_controllers.model.kernel import DUTY_PER_RADIAN, RAMP_UNIT
from so101_controllers.model.lagrangian import NO_NETWORK, add_network
from so101_description import Array, ServoSettings
from so101_description.compiling import compiled
from so101_description.dynamics import INERTIA, PAYLOAD_INERTIA, PAYLOAD_TORQUE, TORQUE, link_terms

JOINT_FIGURES = tuple(name for name in JointModel.model_fields if name != "log_delay")
_RIGID_INERTIA = 1e-5  # kg·m², the link of a joint whose inertia is all counted as its motor's


class Model(NamedTuple):
    figures: Array  # (5, 17), the kernel's rows from P_GAIN on
    delay: Array  # (5,) s
    zero_offsets: Array  # (6,) rad
    tool_mass: float  # kg
    coupled: bool  # false for the per-joint servo model, which knows gravity but no link's inertia
    network: Array = NO_NETWORK  # what `add_network` adds to the URDF's links


def firmware_figures(settings: ServoSettings) -> Array:
    """The kernel's first three figures, shape (5, 3)."""
    return np.transpose([settings.p, settings.d, settings.ramp])[:5] * [DUTY_PER_RADIAN, DUTY_PER_RADIAN / 2, RAMP_UNIT]


def physical_model(physical: PhysicalModel, settings: ServoSettings, voltage: float) -> Model:
    joints = np.array([[getattr(joint, name) for name in JOINT_FIGURES] for joint in physical.joints])
    joints[:, 0] *= voltage
    figures = np.ascontiguousarray(np.c_[firmware_figures(settings), joints])
    return Model(figures, np.full(5, physical.delay), np.r_[physical.zero_offsets, 0], physical.tool_mass, True)


def servo_figures(lag: Array, inertia: Array, dead_band: Array, band_per_load: Array, sag: Array) -> Array:
    """A servo model as the special case of `JOINT_FIGURES` with rigid gears and plain friction; shape (..., 14)."""
    special: dict[str, Array | float] = dict.fromkeys(JOINT_FIGURES, 0.0)
    special |= {"stiction_speed": 1.0, "gear_stiffness": 1500.0, "gear_damping": 1.0}
    stiffness = 1 / sag  # N·m/rad at P=16
    special |= {
        "torque_per_volt": stiffness / (16 * DUTY_PER_RADIAN),
        "damping": lag * stiffness,
        "armature": inertia * stiffness,
        "coulomb": dead_band * stiffness,
        "load_friction": band_per_load * stiffness,
    }
    return np.stack(np.broadcast_arrays(*special.values()), axis=-1)


def servo_model(servos: tuple[ServoModel, ...], settings: ServoSettings, voltage_ratio: float) -> Model:
    dead_time, *rest = np.transpose([list(servo.model_dump().values()) for servo in servos])
    joints = servo_figures(*rest)
    joints[:, 0] *= voltage_ratio
    return Model(
        np.ascontiguousarray(np.c_[firmware_figures(settings), joints]), dead_time.copy(), np.zeros(6), 0.0, False
    )


@compiled
def link_loads(model: Model, q: Array, speed: Array, acceleration: Array, out: Array) -> None:
    """Fill `out` (4, 6), in the rows of `link_terms`, with the kernel's inertia and load, and those of 1 kg more."""
    moving = 1.0 if model.coupled else 0.0
    motion = np.empty((3, 6))
    for j in range(6):
        motion[0, j], motion[1, j], motion[2, j] = (
            q[j] + model.zero_offsets[j],
            moving * speed[j],
            moving * acceleration[j],
        )
    link_terms(motion[0], motion[1], motion[2], out)
    if len(model.network):
        add_network(model.network, motion[0], motion[1], motion[2], out)
    for j in range(6):
        out[PAYLOAD_INERTIA, j] *= moving
        out[PAYLOAD_TORQUE, j] -= out[PAYLOAD_INERTIA, j] * acceleration[j]
        out[TORQUE, j] += model.tool_mass * out[PAYLOAD_TORQUE, j] - moving * out[INERTIA, j] * acceleration[j]
        out[INERTIA, j] = out[INERTIA, j] + model.tool_mass * out[PAYLOAD_INERTIA, j] if moving else _RIGID_INERTIA
