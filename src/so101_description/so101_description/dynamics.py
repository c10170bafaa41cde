"""Rigid-body terms of the links, without the motors: τ = M(q)·q̈ + C(q, q̇)·q̇ + G(q)."""

import math

import numpy as np

from so101_description.compiling import compiled, inlined
from so101_description.geometry import JOINT_OFFSETS, JOINT_ROTATIONS, MOVING_LINKS, TIP_LINK, TIP_OFFSET, numbers
from so101_description.joints import Array

GRAVITY = 9.81  # m/s²
_INERTIA_KEYS = (("ixx", "ixy", "ixz"), ("ixy", "iyy", "iyz"), ("ixz", "iyz", "izz"))
_MASSES = np.array([numbers(link, "inertial/mass", "value")[0] for link in MOVING_LINKS])
_CENTRES = np.array([numbers(link, "inertial/origin", "xyz") for link in MOVING_LINKS])
_INERTIAS = np.array(
    [[[numbers(link, "inertial/inertia", key)[0] for key in row] for row in _INERTIA_KEYS] for link in MOVING_LINKS]
)

# Rows of the array that `link_terms` fills. The payload's are for 1 kg at the fingertip.
INERTIA, TORQUE, PAYLOAD_INERTIA, PAYLOAD_TORQUE = range(4)

Vector = tuple[float, float, float]
Frame = tuple[Vector, Vector, Vector]  # a rotation's columns


@inlined
def _vector(row: Array) -> Vector:
    return row[0], row[1], row[2]


@inlined
def _add(a: Vector, b: Vector, scale: float = 1.0) -> Vector:
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@inlined
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def _to_world(frame: Frame, local: Vector) -> Vector:
    return _add(_add(_add((0.0, 0.0, 0.0), frame[0], local[0]), frame[1], local[1]), frame[2], local[2])


@inlined
def _times_inertia(frame: Frame, inertia: Array, world: Vector) -> Vector:
    local = (_dot(frame[0], world), _dot(frame[1], world), _dot(frame[2], world))
    columns = (_vector(inertia[0]), _vector(inertia[1]), _vector(inertia[2]))
    return _to_world(frame, _to_world(columns, local))


@inlined
def _carried(acceleration: Vector, spin: Vector, spin_rate: Vector, arm: Vector) -> Vector:
    """Acceleration of a point `arm` away on the same body."""
    return _add(_add(acceleration, _cross(spin_rate, arm)), _cross(spin, _cross(spin, arm)))


@compiled
def link_terms(q: Array, speed: Array, acceleration: Array, out: Array) -> None:
    """Fill `out` (4, 6) with M's diagonal and the inverse-dynamics torque, for the links and for a unit payload."""
    axes = np.empty((6, 2, 3))  # each joint's direction and origin
    out[:] = 0.0
    frame = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
    origin = spin = spin_rate = (0.0, 0.0, 0.0)
    origin_acceleration = (0.0, 0.0, GRAVITY)
    for link in range(6):
        offset = _to_world(frame, _vector(JOINT_OFFSETS[link]))
        origin, origin_acceleration = _add(origin, offset), _carried(origin_acceleration, spin, spin_rate, offset)
        mount = JOINT_ROTATIONS[link]
        cos, sin = math.cos(q[link]), math.sin(q[link])
        x, y = _vector(mount[:, 0]), _vector(mount[:, 1])
        frame = (
            _to_world(frame, _to_world((x, y, y), (cos, sin, 0.0))),
            _to_world(frame, _to_world((x, y, y), (-sin, cos, 0.0))),
            _to_world(frame, _vector(mount[:, 2])),
        )
        spin_rate = _add(_add(spin_rate, frame[2], acceleration[link]), _cross(spin, frame[2]), speed[link])
        spin = _add(spin, frame[2], speed[link])
        for i in range(3):
            axes[link, 0, i], axes[link, 1, i] = frame[2][i], origin[i]

        centre = _to_world(frame, _vector(_CENTRES[link]))
        centre_acceleration = _carried(origin_acceleration, spin, spin_rate, centre)
        inertia = _INERTIAS[link]
        moment = _add(_times_inertia(frame, inertia, spin_rate), _cross(spin, _times_inertia(frame, inertia, spin)))
        tip = _to_world(frame, _vector(TIP_OFFSET))
        for joint in range(link + 1):
            axis, reach = _vector(axes[joint, 0]), _add(origin, _vector(axes[joint, 1]), -1.0)
            lever = _cross(axis, _add(reach, centre))
            out[TORQUE, joint] += _MASSES[link] * _dot(lever, centre_acceleration) + _dot(axis, moment)
            out[INERTIA, joint] += _MASSES[link] * _dot(lever, lever) + _dot(axis, _times_inertia(frame, inertia, axis))
            if link == TIP_LINK:
                lever = _cross(axis, _add(reach, tip))
                out[PAYLOAD_TORQUE, joint] = _dot(lever, _carried(origin_acceleration, spin, spin_rate, tip))
                out[PAYLOAD_INERTIA, joint] = _dot(lever, lever)


@compiled
def path_terms(q: Array, speed: Array, acceleration: Array) -> Array:
    """`link_terms` for each row of a path (n, 6); shape (n, 4, 6)."""
    out = np.empty((len(q), 4, 6))
    for row in range(len(q)):
        link_terms(q[row], speed[row], acceleration[row], out[row])
    return out
