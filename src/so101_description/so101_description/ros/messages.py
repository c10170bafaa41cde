"""Messages to arrays and back."""

import array
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import JointState

from so101_description.joints import JOINTS, Array
from so101_description.ros import SteadyClock

_NAMES = list(JOINTS)
_CLOCK = SteadyClock()


def seconds(time_or_duration: Any) -> float:
    return time_or_duration.sec + 1e-9 * time_or_duration.nanosec


def to_stamp(steady: float) -> Time:
    whole, part = divmod(steady + _CLOCK.offset(), 1)
    return Time(sec=int(whole), nanosec=int(part * 1e9))


def from_stamp(stamp: Time) -> float | None:
    """The steady time; None for a zero stamp, which means now."""
    return seconds(stamp) - _CLOCK.offset() if stamp.sec or stamp.nanosec else None


def joint_state(stamp: Time, **fields: Array) -> JointState:
    """From position, velocity or effort, each (6,). A joint whose first field is NaN is left out: NaN breaks TF."""
    message = JointState()
    message.header.stamp, message.name = stamp, _NAMES
    known = np.isfinite(next(iter(fields.values())))
    if not known.all():
        message.name = [name for name, is_known in zip(JOINTS, known, strict=True) if is_known]
    for field, values in fields.items():
        setattr(message, field, array.array("d", values[known].tobytes()))
    return message


def by_joint(message: JointState, field: str = "position") -> Array:
    """One field in servo order, (6,); NaN for a joint that it lacks."""
    values = getattr(message, field)
    if message.name == _NAMES and len(values) == len(_NAMES):
        return np.array(values)
    named = dict(zip(message.name, values, strict=False))
    return np.array([named.get(name, np.nan) for name in JOINTS])
