"""From opening the port to the first goal."""

import errno
import os

import numpy as np
import pytest

from so101_description import LOWER, TICK, UPPER, So101Error
from so101_driver import Driver
from so101_driver import registers as reg
from so101_driver.sim.cable import simulated_cable
from so101_driver.sim.terminal import EmulatedPort


def assert_refused(rig, message, *arguments):
    with pytest.raises(So101Error, match=message):
        rig.connect(*arguments)
    assert not rig.writes()
    assert not any(rig.torque)


def test_missing_servos_are_named(make_rig, quirks):
    rig = make_rig(folded=True, quirks=quirks)
    rig.servos[0].silent = rig.servos[5].silent = True
    assert_refused(rig, r"no reply from shoulder_pan, gripper \(id 1, 6\)")


@pytest.mark.parametrize(
    "joints, register, value, message",
    [
        ([3], reg.ID, 3, "garbled.*elbow_flex, wrist_flex.*share an id"),
        (range(6), reg.ID, 1, "new ones all have id 1"),
        ([1], reg.FIRMWARE_MINOR, 9, r"mixed firmware: shoulder_lift \(3.9\)"),
        ([4], reg.MODEL, 1284, "not an STS3215.*wrist_roll"),
        ([2], reg.MODE, 1, "position mode: elbow_flex"),
        (range(6), reg.MAX_VOLTAGE, 80, r"supply is 12.0 V.*shoulder_pan \(4.0 to 8.0 V\)"),
        (range(6), reg.BAUD_RATE, 4, "no servo answers"),
    ],
)
def test_an_unfit_arm_gets_no_torque(make_rig, joints, register, value, message):
    rig = make_rig(folded=True)
    for joint in joints:
        rig.servos[joint].store(register, value)
    assert_refused(rig, message)


def test_a_hot_arm_gets_no_torque(make_rig):
    rig = make_rig(folded=True)
    rig.servos[1].temperature = 67
    assert_refused(rig, r"hot: shoulder_lift \(67 °C\)")


def test_a_failed_first_reading_writes_no_goal(make_rig):
    rig = make_rig(folded=True)
    driver = rig.connect()
    rig.cable.noise.dropped = 1.0
    with pytest.raises(So101Error, match="no servo answers"):
        driver.enable()
    driver.write(np.zeros(6))
    assert not rig.writes(reg.GOAL)
    assert not any(rig.torque)


def test_missing_forbidden_busy_and_silent_ports_are_told_apart(rig, tmp_path, monkeypatch):
    with pytest.raises(So101Error, match=f"{tmp_path}/tty does not exist.*list_ports"):
        Driver(f"{tmp_path}/tty")
    (tmp_path / "file").touch()
    with pytest.raises(So101Error, match="cannot be used as a serial port"):
        Driver(f"{tmp_path}/file")
    with EmulatedPort(rig.emulator) as port:
        with Driver(port.path), pytest.raises(So101Error, match=f"{port.path} is in use by another program"):
            Driver(port.path)
        port.cable.noise.dropped = 1.0
        with pytest.raises(So101Error, match=f"{port.path} is open, but no servo answers.*supply"):
            Driver(port.path)

    def forbid(*_):  # root may open anything, so the system's refusal is staged
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch, pytest.raises(So101Error, match=f"no permission to open {tmp_path}.*dialout"):
        patch.setattr(os, "open", forbid)
        Driver(f"{tmp_path}/file")


def test_connecting_brings_no_torque_and_the_first_goal_is_the_position(make_rig, quirks):
    rig = make_rig(folded=True, quirks=quirks)
    driver, before = rig.connect(), rig.arm.q
    rig.run(0.2, np.zeros(6))
    assert not any(rig.torque) and not rig.writes(reg.GOAL)
    positions = [servo.position for servo in rig.servos]
    driver.enable()
    first = rig.writes(reg.GOAL)[0]
    assert [int.from_bytes(first[at : at + 2], "little") for at in range(3, 20, 3)] == pytest.approx(positions, abs=2)
    assert np.abs(rig.run(2.0) - before).max() < 3 * TICK
    assert all(rig.torque) and driver.state == "holding"


def test_a_folded_arm_unfolds_slowly_and_cannot_be_folded_further(make_rig):
    rig = make_rig(folded=True)
    driver = rig.start()
    start = driver.q
    assert start[1] < LOWER[1] and start[2] > UPPER[2]
    rig.run(0.5, start + np.array([0, -0.2, 0.2, 0, 0, 0]))
    assert driver.goal == pytest.approx(start, abs=2 * TICK)
    q = rig.run(0.25, start + np.array([0, 0.25, -0.25, 0, 0, 0]))
    outside = (q < LOWER) | (q > UPPER)
    assert np.abs(q[5:] - q[:-5])[outside[5:]].max() / 0.05 < 0.7
    rig.run(1.0, start + np.array([0, 0.25, -0.25, 0, 0, 0]))
    assert driver.fault is None and driver.q[2] < UPPER[2]


def test_a_first_goal_a_quarter_turn_away_is_approached_slowly(rig):
    rig.start()
    q = rig.run(4.5, rig.home + np.array([0, 0, 0, -np.pi / 2, 0, 0]))[:, 3]
    assert np.abs(q[10:] - q[:-10]).max() / 0.1 < 0.7
    assert q[-1] == pytest.approx(rig.home[3] - np.pi / 2, abs=0.04)


@pytest.mark.parametrize("variant, volts, profile", [("12v", 12.0, "12v"), ("7v4", 7.4, "7v4"), ("7v4", 5.0, "7v4")])
def test_the_shipped_profile_is_chosen_by_voltage(make_rig, variant, volts, profile):
    rig = make_rig(variant=variant)
    rig.arm.voltage, rig.emulator.wild_readings = volts, 0.1
    info = rig.connect().info
    assert (info.profile, info.voltage) == (profile, volts)


@pytest.mark.parametrize("profile, max_speed", [(None, 1.75), ("12v", 1.75), ("my_arm", 3.5)])
def test_a_real_arm_without_its_own_profile_keeps_to_half_speed(rig, profile, max_speed):
    assert rig.connect(profile=profile).info.max_speed == max_speed


def test_the_simulated_arm_has_full_speed():
    with Driver(simulated_cable()) as driver:
        assert driver.info.max_speed == 3.5


def test_an_arm_with_its_overload_bit_set_is_read_and_freed(make_rig, quirks):
    rig = make_rig(quirks=quirks)
    rig.arm.stops[1, 0] = 0.0
    rig.servos[0][reg.GOAL] = 2600
    rig.emulator.advance(2.5)
    driver = rig.connect()
    assert "shoulder_pan reports overload" in driver.status.warnings
    assert driver.read().q == pytest.approx(rig.arm.q, abs=TICK)
    driver.enable()
    rig.run(1.0)
    assert driver.fault is None and not driver.status.warnings


def test_multi_turn_feedback_is_reported_and_left_alone(rig):
    rig.servos[4].store(reg.PHASE, 0x1C)
    assert any("Phase bit 4" in warning and "wrist_roll" in warning for warning in rig.start().status.warnings)
    assert rig.servos[4][reg.PHASE] == 0x1C


def test_a_multi_turn_reading_outside_the_range_is_refused(make_rig):
    rig = make_rig(folded=True)
    rig.servos[4].store(reg.PHASE, 0x1C)
    rig.arm.stops[0, 4], rig.emulator.hand = -4, rig.arm.q - 3.3 * np.eye(6)[4]
    rig.emulator.advance(2.0)
    assert_refused(rig, r"outside the calibrated range: wrist_roll \(-\d+ ticks\)")


def test_the_encoder_s_seam_gives_no_spike_and_no_long_way_move(make_rig, quirks):
    rig = make_rig(folded=True, quirks=quirks)
    driver = rig.connect()
    rig.arm.stops[1, 4], rig.emulator.hand = 4, rig.arm.q + 3.3 * np.eye(6)[4]
    readings = []
    for _ in range(200):
        rig.run(0.005)
        readings.append(rig.reading.q[4])
    assert readings[-1] > 3.25 and np.abs(np.diff(readings)).max() < 0.08
    rig.emulator.hand = None
    before = rig.arm.q
    if quirks.counts_turns:
        with pytest.raises(So101Error, match=r"wrist_roll pulls away.*seam"):
            driver.enable()
        assert not any(rig.torque)
    else:
        driver.enable()
    assert np.abs(rig.run(1.0) - before)[:, 4].max() < 0.03


@pytest.mark.parametrize("rate", [0, 29, 201, float("nan")])
def test_a_rate_out_of_range_is_refused(rig, rate):
    with pytest.raises(So101Error, match="30 to 200 Hz"):
        rig.connect(rate_hz=rate)
