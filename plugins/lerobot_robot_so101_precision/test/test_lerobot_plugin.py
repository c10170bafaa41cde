"""The plugin under the real LeRobot, against the emulator on pseudo-terminals."""

import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest

pytest.importorskip("lerobot", reason="LeRobot needs Python 3.12, and an environment of its own")

from lerobot.robots import make_robot_from_config
from lerobot.robots.so_follower import SO101Follower, SO101FollowerConfig
from lerobot_robot_so101_precision import SO101PrecisionConfig

from so101_description import JOINTS, So101Error
from so101_driver import registers as reg
from so101_driver.calibration_files import save_calibration
from so101_driver.sim.arm import HOME, SimulatedArm
from so101_driver.sim.emulator import Emulator
from so101_driver.sim.figures import load_figures
from so101_driver.sim.terminal import EmulatedPort

KEYS = [f"{name}.pos" for name in JOINTS]


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:

        def serve(name, torque=True):
            emulator = Emulator(SimulatedArm(load_figures()), torque=torque)
            emulator.hand = HOME
            save_calibration(emulator.calibration, tmp_path / f"{name}.json")
            return stack.enter_context(EmulatedPort(emulator))

        yield serve


def make(port, tmp_path, **options):
    return make_robot_from_config(SO101PrecisionConfig(port=port, id="blue", calibration_dir=tmp_path, **options))


def reach(robot, action, tolerance):
    deadline = time.monotonic() + 30
    while max(abs(robot.get_observation()[key] - value) for key, value in action.items()) > tolerance:
        assert time.monotonic() < deadline
        assert robot.send_action(action) == action
        time.sleep(1 / 30)


@pytest.mark.parametrize("use_degrees", [True, False])
def test_it_reads_and_commands_in_the_stock_robot_s_units(serve, tmp_path, use_degrees):
    port = serve("blue")
    with make(port.path, tmp_path, use_degrees=use_degrees) as robot:
        reach(robot, dict(zip(KEYS[:5], [15.0, -25.0, 20.0, 10.0, -12.0], strict=True)), 0.3)
        reach(robot, {"gripper.pos": 60.0}, 1.5)
        time.sleep(0.5)
        ours, features = robot.get_observation(), (robot.action_features, robot.observation_features, robot.robot_type)
    assert all(servo[reg.TORQUE_ENABLE] and not servo.flash_writes for servo in port.emulator.servos)

    stock = SO101Follower(
        SO101FollowerConfig(port=port.path, id="blue", calibration_dir=tmp_path, use_degrees=use_degrees)
    )
    stock.bus.connect()
    assert stock.is_calibrated
    assert stock.get_observation() == pytest.approx(ours, abs=0.5)
    assert features == (stock.action_features, stock.observation_features, stock.robot_type)
    stock.disconnect()


def test_bad_actions_are_refused_and_a_fault_is_raised(serve, tmp_path):
    port = serve("blue")
    with make(port.path, tmp_path, controller="pi") as robot:
        before = port.emulator.arm.q
        for action, message in (({"elbow.pos": 1.0}, "no joint elbow"), ({KEYS[5]: np.inf}, "not finite")):
            with pytest.raises(So101Error, match=message):
                robot.send_action(action)
        assert port.emulator.arm.q == pytest.approx(before, abs=0.01)
        port.close()
        with pytest.raises(So101Error, match="disconnected"):
            reach(robot, {KEYS[0]: 30.0}, 1.0)


def test_it_parks_when_asked_to_release(serve, tmp_path):
    port = serve("blue", torque=False)
    with make(port.path, tmp_path, controller="pi", disable_torque_on_disconnect=True) as robot:
        reach(robot, {KEYS[0]: 25.0}, 1.0)
        port.emulator.hand = None
    assert not any(servo[reg.TORQUE_ENABLE] for servo in port.emulator.servos)
    assert abs(port.emulator.arm.q[0]) < 0.05


@pytest.mark.parametrize("options", [{"mode": "exact"}, {"trained_on": "12v"}, {"position_p_coefficient": 32}])
def test_options_that_would_be_ignored_are_refused(tmp_path, options):
    with pytest.raises(So101Error, match=next(iter(options))):
        make("sim", tmp_path, **options)


def test_lerobot_teleoperate_changes_only_the_robot_type(serve, tmp_path):
    follower, leader = serve("blue"), serve("red", torque=False)
    leader.emulator.hand = HOME + 0.3
    arguments = [f"--{key}.calibration_dir={tmp_path}" for key in ("robot", "teleop")]
    arguments += ["--robot.type=so101_precision", f"--robot.port={follower.path}", "--robot.id=blue"]
    arguments += ["--teleop.type=so101_leader", f"--teleop.port={leader.path}", "--teleop.id=red"]
    command = [sys.executable, "-m", "lerobot.scripts.lerobot_teleoperate", *arguments, "--teleop_time_s=4"]
    result = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert result.returncode == 0, result.stderr
    assert follower.emulator.arm.q == pytest.approx(leader.emulator.arm.q, abs=0.02)
