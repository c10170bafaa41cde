"""References on topics, the driver's services, and switching controllers, on one running graph."""

import sys
import time
from pathlib import Path

import numpy as np
import pytest

from so101_controllers import CONTROLLERS
from so101_description import JOINTS, TICK, UPPER
from so101_description.ros.messages import joint_state, to_stamp

EXAMPLES = Path(__file__).parents[4] / "examples"


@pytest.fixture(scope="module")
def running(start_arm):
    with start_arm(preload="true") as arm:
        yield arm


@pytest.fixture
def arm(running):
    running.spin(0.1)
    running.move({"shoulder_pan": 0.0, "wrist_roll": 0.0}, 0.2 + abs(running.q[0]))
    running.until(lambda: abs(running.q[0]) < 0.01 and running.value("arm_controller", "reference") == "holding")
    return running


def wave(t):
    return 0.15 * (1 - np.cos(2 * np.maximum(t, 0)))


def typical_error(arm, start, since, until):
    """The lower quartile, since a loaded machine may stall."""
    times, q = arm.series("joint_states", start + since, start + until)
    return np.percentile(np.abs(q[:, 0] - wave(times - start)), 25)


def test_goals_and_references_carry_the_stamp_of_their_reading(arm):
    start = time.time()
    arm.spin(0.5)
    readings = arm.series("joint_states", start - 0.1)[0]
    assert (np.diff(readings) > 0).all()
    for topic in ("goal", "applied_goal", "arm_controller/reference"):
        stamps = arm.series(topic, start, readings[-1])[0]
        assert len(stamps) > 5 and np.isin(stamps, readings).all()


def test_late_chunks_are_tracked_and_running_out_is_reported(arm):
    start, offsets = time.time(), np.arange(31) / 30
    for _ in range(4):
        stamp = time.time() - 0.2
        chunk = wave(stamp - start - 0.2 + offsets)[:, None]
        arm.trajectories.publish(arm.trajectory(["shoulder_pan"], offsets, chunk, stamp=stamp))
        arm.spin(0.5)
    assert typical_error(arm, start + 0.2, 0.3, 1.7) < 0.003
    assert arm.hears("arm_controller", "starved")
    arm.spin(0.3)
    assert arm.travel(0.3) < 0.01


def test_single_points_are_tracked(arm):
    start = time.time()
    while (t := time.time() - start) < 1.5:
        arm.targets.publish(joint_state(to_stamp(time.monotonic()), position=np.array([wave(t), *[np.nan] * 5])))
        arm.spin(0.015)
    assert typical_error(arm, start, 0.4, 1.4) < 0.01


def test_bad_messages_are_refused_with_a_reason_while_the_motion_goes_on(arm):
    pan, many = ["shoulder_pan"], np.arange(1, 10_002) / 100
    with_effort = arm.plan({"shoulder_pan": -1.0}, 1.0)
    with_effort.points[0].effort = [1.0]
    bad = {
        "finite": arm.trajectory(pan, [1], [[np.nan]]),
        "unknown joint 'pan'": arm.trajectory(["pan"], [1], [[-1]]),
        "named twice": arm.trajectory(pan * 2, [1], [[-1, -1]]),
        "increase": arm.trajectory(pan, [1, 1], [[-1], [-1]]),
        "degrees": arm.trajectory(pan, [1], [[-45]]),
        "in the past": arm.trajectory(pan, [1, 2], [[-1], [-1]], stamp=time.time() - 60),
        "efforts": with_effort,
        "10000 points": arm.trajectory(pan, many, -np.ones((len(many), 1))),
    }
    start = time.time()
    arm.move({"shoulder_pan": 0.5}, 2.0)
    for reason, message in bad.items():
        arm.trajectories.publish(message)
        assert arm.hears("arm_controller", reason)
    assert arm.reaches({"shoulder_pan": 0.5})
    assert np.diff(arm.series("arm_controller/reference", start)[1][:, 0]).min() > -1e-6


def test_a_target_past_a_limit_is_clamped_and_reported(arm):
    arm.move({"gripper": UPPER[5] + 0.3}, 1.0)
    assert arm.hears("arm_controller", "clamped to the limits: gripper")
    assert arm.series("applied_goal")[1][:, 5].max() <= UPPER[5] + TICK
    arm.move({"gripper": 0.5}, 1.0)


def test_stop_holds_the_arm_and_enable_does_not_resume_the_motion(arm):
    arm.move({"shoulder_pan": 1.2}, 3.0)
    arm.until(lambda: arm.q[0] > 0.1)
    assert arm.trigger("stop").success
    arm.hears("arm_controller", "not enabled (stopped)")
    arm.move({"shoulder_pan": -1.0}, 1.0)
    assert arm.hears("arm_controller", "refused")
    assert arm.trigger("enable").success
    arm.until(lambda: arm.value("arm_controller", "reference") == "waiting for a reference")
    assert arm.travel(0.5) < 0.01 and 0.05 < arm.q[0] < 1.0


def test_the_controller_switches_while_the_arm_moves(arm):
    start = time.time()
    arm.move({"shoulder_pan": 0.8}, 3.0)
    arm.until(lambda: arm.q[0] > 0.05)
    refusal = arm.switch("phsy")
    assert not refusal.successful and all(name in refusal.reason for name in CONTROLLERS)
    assert arm.switch("tam").successful
    arm.spin(0.2)
    assert arm.switch("phys").successful  # back again, while the first is still fading out
    assert arm.reaches({"shoulder_pan": 0.8})
    assert [name.data for name in arm.seen["arm_controller/active"]] == ["phys", "tam", "phys"]
    times, q = arm.series("joint_states", start)
    targets = np.interp(times, *(part.reshape(len(part), -1)[:, 0] for part in arm.series("arm_controller/reference")))
    assert np.percentile(np.abs(q[:, 0] - targets), 75) < 0.02


def test_estimates_are_published(arm):
    assert arm.until(lambda: arm.seen["arm_controller/payload"])[-1].data == pytest.approx(0, abs=0.05)
    torque = arm.seen["arm_controller/external_torque"][-1]
    assert torque.name == list(JOINTS) and np.abs(torque.effort).max() < 0.5


def test_the_example_policy_moves_the_arm(arm, start):
    policy = start(sys.executable, EXAMPLES / "policy_node.py", "--ros-args", "-r", f"__ns:={arm.get_namespace()}")
    assert arm.reaches({"shoulder_pan": 0.3})
    assert policy.end() == 0 and "Traceback" not in policy.output


def test_park_goes_back_to_the_first_pose_and_no_goal_follows(arm):
    first = arm.series("joint_states")[1][0]
    assert arm.trigger("park").success
    arm.until(lambda: arm.state == "released")
    assert np.abs(arm.series("applied_goal")[1][-1] - first).max() < 0.1
    released = time.time()
    arm.spin(0.3)
    assert len(arm.series("applied_goal", released)[0]) == 0
    again = arm.trigger("park")
    assert not again.success and "released" in again.message
