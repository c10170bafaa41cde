"""Joint names, limits, URDF and rigid-body terms of the SO-101."""

from so101_description.arm_info import (
    APPROACH_SPEED,
    LEROBOT_SETTINGS,
    MAX_SPEED,
    RATE_RANGE_HZ,
    ArmInfo,
    Record,
    ServoSettings,
)
from so101_description.errors import So101Error
from so101_description.joints import ARM_JOINTS, GRIPPER, JOINTS, LOWER, TICK, UPPER, URDF_PATH, Array

__all__ = [
    "APPROACH_SPEED",
    "ARM_JOINTS",
    "GRIPPER",
    "JOINTS",
    "LEROBOT_SETTINGS",
    "LOWER",
    "MAX_SPEED",
    "RATE_RANGE_HZ",
    "TICK",
    "UPPER",
    "URDF_PATH",
    "ArmInfo",
    "Array",
    "Record",
    "ServoSettings",
    "So101Error",
]
