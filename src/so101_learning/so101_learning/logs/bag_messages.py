"""The topics and message types of our bags."""

from functools import cache

from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

JOINT_STATE = "sensor_msgs/msg/JointState"
STRING = "std_msgs/msg/String"

# Each is relative to the arm's namespace.
READINGS = "joint_states"
GOALS = "applied_goal"
TARGETS = "arm_controller/reference"
CONTROLLER = "arm_controller/active"  # its name, again whenever it changes
ARM = "driver/info"  # an ArmInfo as JSON, likewise


@cache
def types() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)
