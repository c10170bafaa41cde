"""Shows `joint_states` and `arm_controller/reference` in MuJoCo's viewer."""

import threading
from contextlib import ExitStack

import numpy as np
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState

from so101_bringup.viewer import Viewer
from so101_description.ros.messages import by_joint
from so101_description.ros.node import So101Node, run_node


class ViewerNode(So101Node):
    def __init__(self, cleanup: ExitStack, ending: threading.Event) -> None:
        super().__init__("viewer", cleanup, ending)
        viewer = cleanup.enter_context(Viewer())
        self._q = self._target = np.full(6, np.nan)
        self.create_subscription(JointState, "joint_states", self._on_reading, qos_profile_sensor_data)
        self.create_subscription(JointState, "arm_controller/reference", self._on_target, qos_profile_sensor_data)
        self.every(0.035, lambda: viewer.show(self._q, self._target))

    def _on_reading(self, message: JointState) -> None:
        self._q = by_joint(message)

    def _on_target(self, message: JointState) -> None:
        self._target = by_joint(message)


def main() -> None:
    run_node(ViewerNode)


if __name__ == "__main__":
    main()
