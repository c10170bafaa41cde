"""Starting, failing and ending, mostly on a serial port with a byte-level arm behind it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from so101_controllers import CONTROLLERS
from so101_description import TICK
from so101_driver.registers import TORQUE_ENABLE
from so101_driver.sim.arm import HOME
from so101_learning.logs import read_logs


def refusal(start, *arguments):
    launch = start(*start.up, *arguments)
    assert launch.process.wait(200) == 1
    assert "Traceback" not in launch.output
    return launch.output


def test_failed_checks_name_the_cause_and_bring_no_torque(start, make_port, tmp_path):
    port = make_port(torque=False, hand=HOME)
    assert ", ".join(CONTROLLERS) in refusal(start, f"port:={port.path}", "controller:=phsy")
    (tmp_path / "kept.csv").write_text("precious")
    assert "exists already" in refusal(start, "--port", port.path, "--record", "kept.csv", "preload:=false")
    assert (tmp_path / "kept.csv").read_text() == "precious"
    port.emulator.servos[2].silent = True
    assert "elbow_flex" in refusal(start, f"port:={port.path}")
    assert not any(servo[TORQUE_ENABLE] for servo in port.emulator.servos)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_arm_waits_for_a_reference_and_a_signal_leaves_it_held(start_arm, make_port, tmp_path, number):
    port = make_port()
    real, found = port.emulator.arm, port.emulator.arm.firmware.acceleration.copy()
    before = real.q
    with start_arm(port=port.path, controller="direct", record=tmp_path / "bag", rate=50) as arm:
        arm.spin(0.3)
        assert np.abs(real.q - before).max() <= 2 * TICK
        arm.move({"shoulder_pan": 1.5}, 5.0)
        arm.until(lambda: arm.q[0] > 0.1)
        assert arm.launch.end(number) == 0 and "Traceback" not in arm.launch.output
    held = real.q
    time.sleep(0.3)
    assert real.firmware.enabled.all() and np.abs(real.q - held).max() < 0.02
    assert (real.firmware.acceleration == found).all()
    (log,) = read_logs([tmp_path / "bag"])
    assert log.controller == "direct" and log.arm.max_speed == 1.75
    assert log.target[-1, 0] > log.position[-1, 0] > 0.09 and log.goal[-1, 0] > 0.09 and np.nanmax(log.load) > 0


def test_when_the_controller_dies_its_arm_holds_and_another_arm_goes_on(start_arm):
    with start_arm(controller="pi", rate=50) as left, start_arm(controller="pi", rate=50, profile="7v4") as right:
        left.move({"shoulder_pan": 1.5}, 5.0)
        left.until(lambda: left.q[0] > 0.1)
        os.kill(left.launch.pid_of("so101_controllers.node"), signal.SIGKILL)
        assert left.hears("driver", "no goals are coming")
        assert left.travel(0.3) < 0.01 and left.q[0] < 1.0

        right.spin(0.1)
        assert abs(right.q[0]) < 0.01 and "no goals" not in right.statuses["driver"].message
        right.move({"shoulder_pan": -0.2}, 0.5)
        assert right.reaches({"shoulder_pan": -0.2}, 0.02)
        assert left.trigger("park").success


def test_a_stalled_controller_rejoins_its_motion_slowly(start_arm):
    with start_arm(controller="pi") as arm:
        arm.move({"shoulder_pan": 0.5}, 1.0)
        arm.until(lambda: arm.q[0] > 0.02)
        os.kill(controller := arm.launch.pid_of("so101_controllers.node"), signal.SIGSTOP)
        arm.spin(1.0)
        woken = time.time()
        os.kill(controller, signal.SIGCONT)
        assert arm.reaches({"shoulder_pan": 0.5}, 0.02)
        times, targets = arm.series("arm_controller/reference", woken)
        assert np.median(np.diff(targets[:, 0]) / np.diff(times)) < 0.55


def test_an_obstacle_that_phys_feels_becomes_the_driver_s_fault(start_arm, make_port):
    port = make_port()
    port.emulator.arm.stops[1, 0] = 0.1
    with start_arm(port=port.path) as arm:
        arm.move({"shoulder_pan": 0.25}, 1.0)
        assert arm.hears("driver", "blocked (shoulder_pan)")
        assert any(goal.header.frame_id == "blocked shoulder_pan" for goal in arm.seen["goal"])
        assert arm.until(lambda: arm.state == "fault" and abs(port.emulator.arm.duty[0]) < 100)


def test_a_leader_arm_leads(start_arm, make_port):
    leader = make_port(torque=False, hand=HOME)
    with start_arm(leader_port=leader.path) as arm:
        for pan in np.linspace(0, 0.4, 40):
            leader.emulator.hand = HOME + np.eye(6)[0] * pan
            arm.spin(0.02)
        assert arm.reaches({"shoulder_pan": 0.4, "elbow_flex": HOME[2]})
        leader.close()
        assert arm.hears("driver", "lost the leader")


def test_match_keeps_the_lag_of_the_arm_that_a_policy_knew(start_arm):
    with start_arm(match="12v", profile="7v4") as arm:
        start = time.time()
        arm.trajectories.publish(arm.trajectory(["shoulder_pan"], [0.2, 1.7], [[0.0], [0.75]], stamp=start))
        arm.spin(1.7)
        times, q = arm.series("joint_states", start + 0.8, start + 1.6)
        lag = np.median(times - start - 0.2 - q[:, 0] / 0.5)
        assert 0.06 < lag < 0.2


def test_the_demo_prints_both_arms_and_plots_them(start, tmp_path):
    command = [*start.up[:-1], "demo", "--seconds", "3", "--json"]
    figures = json.loads(subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, check=True).stdout)["rms_mrad"]
    assert len(figures["phys"]) == 6 and figures["phys"]["all"] < figures["stock"]["all"]
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.skipif(not shutil.which("ros2"), reason="ros2 launch is not installed")
def test_the_launch_file(start_arm, start):
    command = ["ros2", "launch", "so101_bringup", "arm.launch.py"]
    with start_arm(command=command, controller="phys") as arm:
        arm.move({"shoulder_pan": 0.3}, 1.0)
        assert arm.reaches({"shoulder_pan": 0.3})
    wrong = start(*command, "controller:=phsy")
    assert wrong.process.wait(60) == 1
    assert ", ".join(CONTROLLERS) in wrong.output and "Traceback" not in wrong.output


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="the viewer needs a display: install xvfb")
def test_the_viewer_draws_and_outlives_lost_readings(start):
    script = (
        "import time, numpy as np; from so101_bringup.viewer import Viewer\n"
        "with Viewer() as viewer:\n"
        "    for _ in range(60): viewer.show(np.full(6, np.nan), np.ones(6)); time.sleep(0.05)\n"
        "    assert viewer._window.poll() is None"
    )
    shown = start("xvfb-run", "--auto-servernum", sys.executable, "-c", script)
    assert shown.process.wait(60) == 0 and "Traceback" not in shown.output
