"""`so101 calibrate`, with a simulated hand on an arm behind a pseudo-terminal."""

import json
import time

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from so101_bringup.cli import build_app
from so101_description import JOINTS, LOWER, UPPER, So101Error
from so101_driver import Driver
from so101_driver import registers as reg
from so101_driver.calibration_files import load_calibration, save_calibration
from so101_driver.sim.arm import SimulatedArm
from so101_driver.sim.emulator import Emulator
from so101_driver.sim.figures import load_figures
from so101_driver.sim.terminal import EmulatedPort

SWEPT = np.array([1, 1, 1, 1, 0, 1])


@pytest.fixture
def port():
    """An arm as it comes: no offsets, so that several joints cross the seam, and multi-turn feedback on one."""
    arm = SimulatedArm(load_figures(), np.zeros(6), table=None)
    arm.stops[:] = LOWER, UPPER
    emulator = Emulator(arm)
    for servo in emulator.servos:
        for register, value in ((reg.HOMING_OFFSET, 0), (reg.MIN_POSITION, 0), (reg.MAX_POSITION, 4095)):
            servo.store(register, value)
        servo.store(reg.PHASE, 0x1C if servo[reg.ID] == 3 else 0x0C)
        servo.power_cycle()
    emulator.hand = np.zeros(6)
    with EmulatedPort(emulator) as port:
        yield port


def calibrate(*arguments, answers="\n\n\n"):
    return CliRunner().invoke(build_app(), ["calibrate", *map(str, arguments)], input=answers, catch_exceptions=False)


def sweep_at_the_last_prompt(monkeypatch, emulator):
    def prompt(instruction, **_):
        for end in () if instruction else (UPPER, LOWER):
            emulator.hand = (end + np.sign(end)) * SWEPT
            while np.abs((emulator.arm.q - end) * SWEPT).max() > 0.003:
                time.sleep(0.05)
            time.sleep(0.5)
            emulator.hand = np.array([0, 0, 0, 0, 0, 0.5])

    monkeypatch.setattr(typer, "prompt", prompt)


def test_a_sweep_is_stored_and_gives_the_urdf_s_angles(port, tmp_path, monkeypatch):
    with pytest.raises(So101Error, match="never calibrated"):
        Driver(port.path)
    sweep_at_the_last_prompt(monkeypatch, port.emulator)
    assert calibrate("--port", port.path, "--calibration", tmp_path / "arm.json").exit_code == 0
    content = json.loads((tmp_path / "arm.json").read_text())
    assert tuple(content) == JOINTS
    assert set(content["gripper"]) == {"id", "drive_mode", "homing_offset", "range_min", "range_max"}
    time.sleep(1.5)
    for servo in port.emulator.servos:
        assert servo[reg.LOCK] == 1
        servo.power_cycle()
        assert servo[reg.PHASE] == 0x0C
    with Driver(port.path, tmp_path / "arm.json") as driver:
        assert driver.q == pytest.approx(port.emulator.arm.q, abs=0.03)


@pytest.mark.parametrize("answers", ["\n\n\n", "\n\n"], ids=["unswept", "cancelled"])
def test_an_unfinished_calibration_changes_nothing(port, tmp_path, answers):
    (tmp_path / "arm.json").write_text("before")
    try:
        assert calibrate("--port", port.path, "--calibration", tmp_path / "arm.json", answers=answers).exit_code == 1
    except So101Error as error:
        assert "shoulder_pan covers" in str(error) and "not swept" in str(error)
    assert not any(servo.flash_writes for servo in port.emulator.servos)
    assert (tmp_path / "arm.json").read_text() == "before"


def test_a_file_that_cannot_be_written_leaves_the_servos_as_they_were(port, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    before = [bytes(servo.stored) for servo in port.emulator.servos]
    sweep_at_the_last_prompt(monkeypatch, port.emulator)
    with pytest.raises(So101Error, match="cannot write"):
        calibrate("--port", port.path, "--calibration", tmp_path / "file" / "arm.json")
    assert [bytes(servo.stored) for servo in port.emulator.servos] == before


def test_a_file_is_restored_but_never_a_legacy_one(port, tmp_path):
    (tmp_path / "old.json").write_text('{"calib_mode": ["DEGREE"], "homing_offset": [3077]}')
    with pytest.raises(So101Error, match="legacy"):
        calibrate("--port", port.path, "--calibration", tmp_path / "old.json", "--restore")
    assert not port.emulator.requests
    save_calibration(port.emulator.calibration, tmp_path / "arm.json")
    calibrate("--port", port.path, "--calibration", tmp_path / "arm.json", "--restore", answers="y\n\n")
    with Driver(port.path) as driver:
        assert driver.calibration.joints == port.emulator.calibration.joints


def test_an_offset_goes_beside_the_file(port, tmp_path):
    save_calibration(port.emulator.calibration, tmp_path / "arm.json")
    before = (tmp_path / "arm.json").read_text()
    calibrate("--calibration", tmp_path / "arm.json", "--offset", "gripper=0.05")
    calibrate("--calibration", tmp_path / "arm.json", "--offset", "elbow_flex=-0.1")
    with pytest.raises(So101Error, match="JOINT=RAD"):
        calibrate("--calibration", tmp_path / "arm.json", "--offset", "elbow=1")
    assert load_calibration(tmp_path / "arm.json").offsets.tolist() == [0, 0, -0.1, 0, 0, 0.05]
    assert (tmp_path / "arm.json").read_text() == before
