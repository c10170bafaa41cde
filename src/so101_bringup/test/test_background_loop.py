"""The control loop in its own process."""

import os
import signal
import time

import numpy as np
import pytest

from so101_bringup.background import ArmOptions, BackgroundArm
from so101_description import So101Error
from so101_driver import registers as reg
from so101_driver.sim.cable import simulated_cable
from so101_driver.sim.terminal import EmulatedPort


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_the_loop_goes_on_while_its_caller_is_blocked():
    with BackgroundArm(ArmOptions(controller="pi")) as arm:
        start = arm.read()
        assert arm.status.state == "holding"
        with pytest.raises(So101Error, match="finite"):
            arm.send(start * np.nan)
        arm.send(np.array([0.4]), ["shoulder_pan"])
        time.sleep(1.5)  # one target, and no further call
        assert arm.status.rate_hz > 0 and arm.read()[0] > 0.1
        wait_until(lambda: np.abs(arm.read() - [0.4, *start[1:]]).max() < 0.02)
    with pytest.raises(So101Error, match="has ended"):
        arm.read()


def test_a_failure_to_open_reaches_the_caller(tmp_path):
    with pytest.raises(So101Error, match="does not exist"):
        BackgroundArm(ArmOptions(port=str(tmp_path / "tty")))


def test_terminating_it_leaves_the_arm_held_and_its_settings_restored():
    with (
        EmulatedPort(simulated_cable().emulator) as port,
        BackgroundArm(ArmOptions(port.path, controller="direct")) as arm,
    ):
        servos = port.emulator.servos
        assert [servo[reg.MAX_ACCELERATION] for servo in servos] == [0] * 6
        os.kill(arm._process.pid, signal.SIGTERM)
        assert arm._process.wait() == 0
        assert [(servo[reg.MAX_ACCELERATION], servo[reg.TORQUE_ENABLE]) for servo in servos] == [(254, 1)] * 6


def test_match_mode_keeps_the_stock_arm_s_sag():
    outstretched = np.array([0.0, 0.3, -0.3, 0.0, 0.0, 0.5])
    with BackgroundArm(ArmOptions(profile="7v4", match=True, trained_on="12v")) as arm:
        arm.send(outstretched)
        wait_until(lambda: np.abs(arm.read() - outstretched).max() < 0.12)
        time.sleep(1.5)
        assert 0.015 < (arm.read() - outstretched)[2] < 0.12
