"""Adds `--robot.type=so101_precision` to LeRobot."""

from lerobot_robot_so101_precision.config import SO101PrecisionConfig
from lerobot_robot_so101_precision.robot import SO101Precision

__all__ = ["SO101Precision", "SO101PrecisionConfig"]
