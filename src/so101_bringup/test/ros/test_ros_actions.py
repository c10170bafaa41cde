"""The trajectory and gripper actions, as MoveIt would call them."""

import time
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import so101_bringup
from so101_description import ARM_JOINTS

SUCCEEDED, CANCELED, ABORTED = 4, 5, 6


@pytest.fixture(scope="module")
def arm(start_arm, action_types):
    with start_arm(action_types) as arm:
        yield arm


def tolerance(name, position):
    return [import_module("control_msgs.msg").JointTolerance(name=name, position=position)]


def grip(arm, angle):
    kind = import_module("control_msgs.action").ParallelGripperCommand
    goal = kind.Goal()
    goal.command.position = [angle]
    return arm.send_goal(kind, "gripper_controller/gripper_cmd", goal)


def test_a_plan_succeeds_once_the_arm_is_there(arm):
    pose, feedback = {"wrist_flex": 0.0, "shoulder_pan": 0.3, "elbow_flex": 0.1}, []
    status, result = arm.outcome(arm.follow(arm.plan(pose, 1.0), feedback.append))
    assert (status, result.error_code) == (SUCCEEDED, 0)
    assert arm.reaches(pose, 0.02)
    last = feedback[-1].feedback
    assert last.joint_names == list(pose)
    assert np.allclose(last.error.positions, np.subtract(last.desired.positions, last.actual.positions))
    assert np.allclose(last.desired.positions, list(pose.values()), atol=0.1)


def test_invalid_goals_are_rejected_and_the_present_one_goes_on(arm):
    handle = arm.follow(arm.plan({"shoulder_pan": -0.2}, 1.5))
    for trajectory in (
        arm.trajectory([], [], []),
        arm.trajectory(["elbow"], [1], [[0]]),
        arm.trajectory(["shoulder_pan"], [1], [[np.nan]]),
        arm.trajectory(["shoulder_pan"], [1], [[0.5]], [[0.4]]),
        arm.trajectory(["shoulder_pan"], [1], [[0.5]], stamp=time.time() - 5),
    ):
        assert not arm.follow(trajectory).accepted
    assert arm.outcome(handle)[0] == SUCCEEDED


def test_a_new_goal_aborts_the_old_but_the_gripper_runs_beside_it(arm):
    old = arm.follow(arm.plan({"shoulder_pan": 1.0}, 8.0))
    new = arm.follow(arm.plan({"shoulder_pan": 0.0}, 1.0))
    gripper = grip(arm, 1.0)
    status, result = arm.outcome(old)
    assert (status, result.error_code) == (ABORTED, -1)
    assert arm.outcome(new)[0] == SUCCEEDED
    status, result = arm.outcome(gripper)
    assert status == SUCCEEDED and result.reached_goal and result.state.position[0] == pytest.approx(1.0, abs=0.05)
    assert not grip(arm, np.nan).accepted


def test_cancelling_stops_the_arm(arm):
    handle = arm.follow(arm.plan({"shoulder_pan": 1.5}, 4.0))
    arm.until(lambda: arm.q[0] > 0.1)
    handle.cancel_goal_async()
    assert arm.outcome(handle)[0] == CANCELED
    arm.spin(0.4)
    assert arm.travel(0.3) < 0.01 and arm.q[0] < 1.0


def test_tolerances_are_judged_on_measured_positions(arm):
    handle = arm.follow(arm.plan({"shoulder_pan": 1.5}, 4.0), path_tolerance=tolerance("shoulder_pan", 1e-6))
    status, result = arm.outcome(handle)
    assert (status, result.error_code) == (ABORTED, -4) and "shoulder_pan" in result.error_string

    soon = import_module("builtin_interfaces.msg").Duration(nanosec=200_000_000)
    plan = arm.plan({"shoulder_pan": 0.1234}, 0.6)
    handle = arm.follow(plan, goal_tolerance=tolerance("shoulder_pan", 1e-6), goal_time_tolerance=soon)
    status, result = arm.outcome(handle)
    assert (status, result.error_code) == (ABORTED, -5)


def test_the_shipped_moveit_configuration_names_these_actions(arm):
    from rclpy.action import get_action_names_and_types
    from yaml import safe_load

    file = Path(so101_bringup.__file__).with_name("config") / "moveit_controllers.yaml"
    manager = safe_load(file.read_text())["moveit_simple_controller_manager"]
    served = dict(get_action_names_and_types(arm))
    for name in manager["controller_names"]:
        entry = manager[name]
        assert served[f"{arm.get_namespace()}/{name}/{entry['action_ns']}"] == [f"control_msgs/action/{entry['type']}"]
    assert manager["arm_controller"]["joints"] == list(ARM_JOINTS)


def test_a_grasp_stalls_and_an_unplugged_cable_aborts(start_arm, action_types, make_port):
    port = make_port()
    port.emulator.arm.stops[0, 5] = 0.3  # an object between the jaws
    with start_arm(action_types, port=port.path, gripper_action="GripperCommand", rate=50) as arm:
        kind = import_module("control_msgs.action").GripperCommand
        goal = kind.Goal()
        goal.command.position = 0.0
        status, result = arm.outcome(arm.send_goal(kind, "gripper_controller/gripper_cmd", goal))
        assert status == SUCCEEDED and result.stalled and not result.reached_goal
        assert result.position == pytest.approx(0.3, abs=0.03)

        handle = arm.follow(arm.plan({"shoulder_pan": 1.0}, 20.0))
        arm.spin(0.2)
        port.close()
        status, result = arm.outcome(handle)
        assert (status, result.error_code) == (ABORTED, -1) and "disconnected" in result.error_string
        assert arm.hears("driver", "fault: disconnected") and arm.statuses["driver"].level == b"\x02"
        assert arm.seen["joint_states"][-1].name == []
        assert not arm.trigger("enable").success and not arm.trigger("park").success
        assert not arm.follow(arm.plan({"shoulder_pan": 0.0}, 1.0)).accepted
