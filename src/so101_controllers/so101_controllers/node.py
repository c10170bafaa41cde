"""The controller node. Readings are answered on the main thread; all else, which may be slow, runs on another."""

import re
import threading
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING

import numpy as np
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, String
from trajectory_msgs.msg import JointTrajectory

from so101_controllers.serving.session import Session
from so101_controllers.serving.trajectories import decoded, stream_arguments
from so101_controllers.table import CONTROLLERS
from so101_description import JOINTS, So101Error
from so101_description.ros import BLOCKED, HOLD, DriverState
from so101_description.ros.messages import by_joint, from_stamp, joint_state
from so101_description.ros.node import (
    LATCHED,
    SIDE_PRIORITY,
    So101Node,
    prepare_for_real_time,
    run_node,
    set_priority,
)

if TYPE_CHECKING:
    from so101_controllers.serving.actions import Actions

_STATUS_PERIOD = 0.2  # s
_REFUSAL_SHOWN = 2.0  # s
_FIGURES = re.compile(r"[-\d.]+")


class LoopNode(Node):
    """Hidden, and bare: rclpy's cost for each callback grows with the number of a node's services and topics."""

    def __init__(self, session: Session, namespace: str) -> None:
        super().__init__(
            "_arm_controller_loop", namespace=namespace, start_parameter_services=False, enable_rosout=False
        )
        self._session = session
        self._goals = self.create_publisher(JointState, "goal", 1)
        self._targets = self.create_publisher(JointState, "arm_controller/reference", 100)
        self._torques = self.create_publisher(JointState, "arm_controller/external_torque", 10)
        # In this order, so that when both wait, a tick knows of the goal before it.
        self.create_subscription(JointState, "applied_goal", self._on_applied, 1)
        self.create_subscription(JointState, "joint_states", self._on_reading, 1)
        self.create_timer(0.25, lambda: None, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _on_applied(self, message: JointState) -> None:
        self._session.written = by_joint(message)

    def _on_reading(self, message: JointState) -> None:
        session, stamp = self._session, message.header.stamp
        if (t := from_stamp(stamp)) is None:
            return
        answer = session.tick(t, by_joint(message), by_joint(message, "velocity"), by_joint(message, "effort"))
        if answer is None:
            return
        if answer.goal is not None:
            goal = joint_state(stamp, position=answer.goal)
            if session.controller is not None and session.controller.blocked:
                goal.header.frame_id = " ".join((BLOCKED, *session.controller.blocked))
            self._goals.publish(goal)
        else:
            hold = joint_state(stamp, position=answer.target if session.written is None else session.written)
            hold.header.frame_id = HOLD
            self._goals.publish(hold)
        self._targets.publish(joint_state(stamp, position=answer.target))
        if (controller := session.controller) is not None and controller.external_torque is not None:
            self._torques.publish(joint_state(stamp, effort=controller.external_torque))


class ControllerNode(So101Node):
    def __init__(self, cleanup: ExitStack, ending: threading.Event) -> None:
        super().__init__("arm_controller", cleanup, ending)
        choices = ParameterDescriptor(description=f"One of: {', '.join(CONTROLLERS)}. It can change at any time.")
        self.session = Session(
            self.declare_parameter("controller", "phys", choices).value,
            self.setting("preload", True, "Compile every controller at the start, so that any can be switched to"),
            self.setting("match", "", "The profile of the stock arm that a policy was trained on"),
        )
        self.add_on_set_parameters_callback(self._on_parameters)
        self._is_ready, self._refusals, self._refusal, self._refused_at = False, 0, "", -np.inf
        self._active = self.create_publisher(String, "arm_controller/active", LATCHED)
        self._payload = self.create_publisher(Float64, "arm_controller/payload", 10)
        self.create_subscription(String, "driver/state", self._on_driver, LATCHED)
        self.create_subscription(JointTrajectory, "arm_controller/joint_trajectory", self._on_trajectory, 10, raw=True)
        self.create_subscription(JointState, "arm_controller/target", self._on_target, qos_profile_sensor_data)
        self._actions = self._serve_actions()
        self.every(_STATUS_PERIOD, self._publish_status)

    def run(self) -> None:
        loop, failures = LoopNode(self.session, self.get_namespace()), []

        def serve() -> None:
            try:
                self.spin()
            except Exception as error:
                failures.append(error)
                self.ending.set()

        thread = threading.Thread(target=serve, name="commands", daemon=True)
        thread.start()
        self.spin(loop)
        thread.join(2 * _STATUS_PERIOD)
        loop.destroy_node()
        if failures:
            raise failures[0]

    def _serve_actions(self) -> "Actions | None":
        try:
            from so101_controllers.serving.actions import Actions
        except ModuleNotFoundError as error:
            self.get_logger().warning(f"no actions, since {error.name} is not installed; the topics still work")
            return None
        return Actions(self, self.session, self._refuse)

    def _on_driver(self, message: String) -> None:
        driver = DriverState.model_validate_json(message.data)
        if self._actions is not None:
            self._actions.abort_all(f"the arm is not enabled ({driver})")
        if not self._is_ready:
            self.get_logger().info("compiling; the first start after an install or an update takes a minute or so")
        self.session.connect(driver)
        if not self._is_ready:
            self._is_ready = True
            prepare_for_real_time()
            set_priority(SIDE_PRIORITY)
            self._announce()

    def _announce(self) -> None:
        self.get_logger().info(f"running {self.session.name}")
        self._active.publish(String(data=self.session.name))

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        for parameter in parameters:
            if parameter.name == "controller":
                try:
                    self.session.switch(str(parameter.value))
                except So101Error as error:
                    return SetParametersResult(successful=False, reason=str(error))
                if self._is_ready:
                    self._announce()
        return SetParametersResult(successful=True)

    def _on_trajectory(self, data: bytes) -> None:
        try:
            trajectory = decoded(data)
            with self.session.commanding(now := time.monotonic()) as stream:
                stream.receive(**stream_arguments(now, trajectory))
        except So101Error as error:
            self._refuse("arm_controller/joint_trajectory", error)

    def _on_target(self, message: JointState) -> None:
        try:
            with self.session.commanding(now := time.monotonic()) as stream:
                if not stream.push(now, [from_stamp(message.header.stamp) or now], [message.position], message.name):
                    raise So101Error("its stamp is in the past")
        except So101Error as error:
            self._refuse("arm_controller/target", error)

    def _refuse(self, source: str, error: So101Error) -> None:
        self._refusals += 1
        refusal, now = f"refused a message on {source}: {error}", time.monotonic()
        # A stream of bad messages that differ only in their figures must not flood the log.
        if _FIGURES.sub("", refusal) != _FIGURES.sub("", self._refusal) or now - self._refused_at > _REFUSAL_SHOWN / 2:
            self._refusal, self._refused_at = refusal, now
            self._publish_status()

    def _publish_status(self) -> None:
        session, controller, now = self.session, self.session.controller, time.monotonic()
        status = session.trouble(now) or session.status(now)
        values = {"controller": session.name, "reference": status, "refused_messages": self._refusals}
        warnings = [self._refusal] if now - self._refused_at < _REFUSAL_SHOWN else []
        if status == "starved":
            warnings.append("starved: the reference ran out, so the arm holds")
        if controller is not None and status in ("following", "holding", "starved") and controller.clamped.any():
            warnings.append(f"clamped to the limits: {', '.join(np.array(JOINTS)[controller.clamped])}")
        if controller is not None and controller.payload is not None:
            self._payload.publish(Float64(data=float(controller.payload)))
            values["payload_kg"] = round(controller.payload, 3)
        self.report(status, values, warnings)


def main() -> None:
    run_node(ControllerNode)


if __name__ == "__main__":
    main()
