"""What a user's node does, for tests. Waits are for conditions, and generous, so that a loaded machine passes."""

import json
import time
from collections import defaultdict

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from so101_description import JOINTS
from so101_description.ros.messages import by_joint, seconds
from so101_description.ros.node import LATCHED

JOINT_TOPICS = ("joint_states", "goal", "applied_goal", "arm_controller/reference", "arm_controller/external_torque")


class ArmClient(Node):
    def __init__(self, namespace, launch):
        super().__init__("client", namespace=namespace, start_parameter_services=False)
        self.launch, self.seen, self.statuses = launch, defaultdict(list), {}
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self)
        for topic in JOINT_TOPICS:
            self.create_subscription(JointState, topic, self.seen[topic].append, 1000)
        for topic in ("driver/state", "arm_controller/active"):
            self.create_subscription(String, topic, self.seen[topic].append, LATCHED)
        self.create_subscription(Float64, "arm_controller/payload", self.seen["arm_controller/payload"].append, 10)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 100)
        self.trajectories = self.create_publisher(JointTrajectory, "arm_controller/joint_trajectory", 10)
        self.targets = self.create_publisher(JointState, "arm_controller/target", 10)
        self._clients_by_name = {}

    def _on_diagnostics(self, message):
        for status in message.status:
            namespace, _, node = status.name.rpartition("/")
            if namespace == self.get_namespace():
                self.statuses[node] = status
                self.seen[f"said by {node}"].append(status.message)

    def until(self, condition, timeout=20.0):
        end = time.monotonic() + timeout
        while not (result := condition()):
            assert time.monotonic() < end, f"still waiting; the nodes said {self.statuses}"
            self._executor.spin_once(0.01)
        return result

    def spin(self, duration):
        end = time.monotonic() + duration
        self.until(lambda: time.monotonic() > end, duration + 1)

    def wait_until_ready(self):
        self.until(lambda: self.seen["goal"] or self.launch.process.poll() is not None, 280)
        assert self.seen["goal"], self.launch.output
        self.until(lambda: self.trajectories.get_subscription_count() and self.targets.get_subscription_count())
        self.until(lambda: self.state == "enabled" and self.value("arm_controller", "reference"))
        self.until(lambda: self.seen["joint_states"] and self.seen["applied_goal"])

    def close(self):
        self._executor.shutdown()
        self.destroy_node()

    @property
    def q(self):
        return by_joint(next(each for each in reversed(self.seen["joint_states"]) if len(each.name) == 6))

    @property
    def state(self):
        return self.seen["driver/state"] and json.loads(self.seen["driver/state"][-1].data)["state"]

    def value(self, node, key):
        return node in self.statuses and {entry.key: entry.value for entry in self.statuses[node].values}[key]

    def hears(self, node, text):
        """Wait until a node's diagnostics say this."""
        said = self.seen[f"said by {node}"]
        said.clear()
        return self.until(lambda: any(text in message for message in said))

    def series(self, topic, since=0.0, until=np.inf):
        """Stamps (n,) and positions (n, 6)."""
        messages = [each for each in self.seen[topic] if since <= seconds(each.header.stamp) <= until]
        return np.array([seconds(each.header.stamp) for each in messages]), np.array([*map(by_joint, messages)])

    def reaches(self, pose, tolerance=0.01):
        """Wait until the joints of a dict are there."""
        joints, wanted = [JOINTS.index(name) for name in pose], list(pose.values())
        return self.until(lambda: np.abs(self.q[joints] - wanted).max() < tolerance)

    def travel(self, duration):
        """The most that any joint moves over the coming seconds."""
        start = time.time()
        self.spin(duration)
        _, q = self.until(lambda: len((found := self.series("joint_states", start))[0]) > 5 and found)
        return (np.nanmax(q, axis=0) - np.nanmin(q, axis=0)).max()

    @staticmethod
    def trajectory(names, times, positions, velocities=None, stamp=0.0):
        message = JointTrajectory(joint_names=list(names))
        message.header.stamp = Time(seconds=stamp).to_msg()
        for row, offset in enumerate(times):
            point = JointTrajectoryPoint(time_from_start=Duration(seconds=float(offset)).to_msg())
            point.positions = [float(value) for value in positions[row]]
            point.velocities = [] if velocities is None else [float(value) for value in velocities[row]]
            message.points.append(point)
        return message

    def plan(self, pose, duration):
        """From rest to rest, to the angles of a dict."""
        return self.trajectory(pose, [duration], [list(pose.values())], [[0.0] * len(pose)])

    def move(self, pose, duration):
        self.trajectories.publish(self.plan(pose, duration))

    def result_of(self, future):
        self.until(future.done)
        return future.result()

    def _call(self, kind, name, request):
        client = self._clients_by_name[name] = self._clients_by_name.get(name) or self.create_client(kind, name)
        self.until(client.service_is_ready)
        return self.result_of(client.call_async(request))

    def trigger(self, name):
        return self._call(Trigger, f"driver/{name}", Trigger.Request())

    def switch(self, controller):
        request = SetParameters.Request(parameters=[Parameter("controller", value=controller).to_parameter_msg()])
        return self._call(SetParameters, "arm_controller/set_parameters", request).results[0]

    def send_goal(self, kind, name, goal, feedback=None):
        client = self._clients_by_name[name] = self._clients_by_name.get(name) or ActionClient(self, kind, name)
        self.until(client.server_is_ready)
        return self.result_of(client.send_goal_async(goal, feedback))

    def follow(self, trajectory, feedback=None, **fields):
        from control_msgs.action import FollowJointTrajectory

        goal = FollowJointTrajectory.Goal(trajectory=trajectory, **fields)
        return self.send_goal(FollowJointTrajectory, "arm_controller/follow_joint_trajectory", goal, feedback)

    def outcome(self, handle):
        """The goal's status and its result."""
        response = self.result_of(handle.get_result_async())
        return response.status, response.result
