"""A policy node: twice a second it sends the next second of motion. It needs only ROS 2, on any machine.

Start the arm (`so101 up`), then: python policy_node.py
"""

import math
from contextlib import suppress

import rclpy
from rclpy.duration import Duration
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

STEP = 1 / 30  # s between a chunk's points
SWINGS = {"shoulder_pan": 0.3, "wrist_roll": 0.5}  # rad; joints that a chunk leaves out stay as they are


def policy(home: dict[str, float], t: float) -> list[float]:
    """Put your model here. Positions are radians in the URDF's frame, not LeRobot's degrees or -100..100."""
    return [home[joint] + swing * math.sin(math.pi * t / 3) ** 3 for joint, swing in SWINGS.items()]


class PolicyNode(Node):
    def __init__(self) -> None:
        super().__init__("policy")
        self.first: JointState | None = None
        self.latest: JointState | None = None
        self.chunks = self.create_publisher(JointTrajectory, "arm_controller/joint_trajectory", 10)
        self.create_subscription(JointState, "joint_states", self.observe, 1)
        self.create_timer(0.5, self.act)

    def observe(self, state: JointState) -> None:
        if SWINGS.keys() <= set(state.name):  # a joint whose reading was lost is left out
            self.first, self.latest = self.first or state, state

    def act(self) -> None:
        if self.first is None or self.latest is None:
            return
        home = dict(zip(self.first.name, self.first.position, strict=True))
        t = (Time.from_msg(self.latest.header.stamp) - Time.from_msg(self.first.header.stamp)).nanoseconds / 1e9
        # With the observation's stamp, the chunk is on the arm's clock, and the points that inference made late are
        # dropped.
        chunk = JointTrajectory(header=self.latest.header, joint_names=list(SWINGS))
        chunk.points = [
            JointTrajectoryPoint(
                positions=policy(home, t + k * STEP), time_from_start=Duration(seconds=k * STEP).to_msg()
            )
            for k in range(31)
        ]
        self.chunks.publish(chunk)


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(PolicyNode())
