"""Calibration files, units and offsets."""

import json
import shutil

import numpy as np
import pytest

from so101_description import GRIPPER, LOWER, TICK, UPPER, So101Error
from so101_driver.calibration import Calibration
from so101_driver.calibration_files import load_calibration, save_calibration, save_offsets
from so101_driver.sim.emulator import simulated_calibration


@pytest.fixture
def files(shared_data):
    return shared_data / "calibrations"


@pytest.fixture
def saved(tmp_path):
    save_calibration(simulated_calibration(), tmp_path / "arm.json")
    return tmp_path / "arm.json"


@pytest.mark.parametrize("name", ["so101_follower_swept_wrist.json", "so101_leader_swept_wrist.json"])
@pytest.mark.parametrize("give_file", [True, False])
def test_real_calibrations_work_from_the_file_or_the_registers(make_rig, files, name, give_file):
    rig = make_rig(calibration=load_calibration(files / name))
    driver = rig.start(calibration=files / name if give_file else None)
    assert driver.q == pytest.approx(rig.arm.q, abs=TICK)
    assert (driver.info.lower >= LOWER).all() and (driver.info.upper <= UPPER).all()
    ends = driver.calibration.to_ticks(np.array([driver.info.lower, driver.info.upper]))
    assert (ends[0] >= driver.calibration.range_min).all() and (ends[1] <= driver.calibration.range_max).all()
    assert rig.run(1.0, rig.home + 0.2)[-1] == pytest.approx(rig.home + 0.2, abs=0.08)


@pytest.mark.parametrize(
    "name, message",
    [
        ("so_follower_full_turn_wrist_narrow_pan.json", r"shoulder_pan covers 1996..2047 \(4.5°\): it was not swept"),
        ("so100_follower_legacy.json", "legacy format"),
        ("so101_leader_swept_wrist.json", "from another arm.*swapped ports"),
    ],
)
def test_a_wrong_file_is_named_and_never_reaches_the_servos(make_rig, files, name, message):
    rig = make_rig(folded=True)
    with pytest.raises(So101Error, match=message):
        rig.connect(files / name)
    assert not rig.writes() and not any(rig.torque)


def test_a_range_that_crossed_the_seam_is_refused_by_name(make_rig):
    joints = list(simulated_calibration().joints)
    joints[2] = joints[2].model_copy(update={"range_min": 3, "range_max": 4093})
    with pytest.raises(So101Error, match=r"elbow_flex covers 3..4093.*seam"):
        make_rig(calibration=Calibration(joints, "")).connect()


@pytest.mark.parametrize(
    "variable, folder",
    [
        ("HF_LEROBOT_CALIBRATION", "robots/so_follower"),
        ("HF_LEROBOT_HOME", "calibration/robots/so101_follower"),
        ("HF_HOME", "lerobot/calibration/robots/so_follower"),
    ],
)
def test_a_file_is_found_by_its_lerobot_id(saved, tmp_path, monkeypatch, variable, folder):
    for name in ("HF_LEROBOT_CALIBRATION", "HF_LEROBOT_HOME", "HF_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, str(tmp_path))
    (tmp_path / folder).mkdir(parents=True)
    shutil.copy(saved, tmp_path / folder / "blue.json")
    assert load_calibration("blue").joints == simulated_calibration().joints
    with pytest.raises(So101Error, match="ids on this machine: blue"):
        load_calibration("red")


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda text: text[:50], "not a calibration file"),
        (lambda text: "[]", "valid dictionary"),
        (lambda text: text.replace("gripper", "jaw"), "does not have: jaw"),
        (lambda text: text.replace("-1985", "-2985"), "wrist_flex.homing_offset"),
        (lambda text: json.dumps(dict(list(json.loads(text).items())[1:])), "no entry for shoulder_pan"),
    ],
)
def test_a_broken_file_is_named(saved, change, message):
    saved.write_text(change(saved.read_text()))
    with pytest.raises(So101Error, match=f"arm.json.*{message}"):
        load_calibration(saved)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(saved, encoding):
    saved.write_text(saved.read_text(), encoding=encoding, newline="\r\n")
    assert load_calibration(saved).joints == simulated_calibration().joints


def test_one_pose_in_three_units_gives_the_same_ticks(files):
    calibration = load_calibration(files / "so101_follower_swept_wrist.json")
    ticks, low, high = np.array([1000, 3000, 2047, 1500, 3900, 2500]), calibration.range_min, calibration.range_max
    degrees, normalized = (ticks - (low + high) / 2) * 360 / 4095, 200 * (ticks - low) / (high - low) - 100
    degrees[GRIPPER] = normalized[GRIPPER] = (100 * (ticks - low) / (high - low))[GRIPPER]
    q = calibration.to_radians(ticks)
    for units, values in {"radians": q, "degrees": degrees, "normalized": normalized}.items():
        assert calibration.to_units(q, units) == pytest.approx(values)
        assert (calibration.to_ticks(calibration.from_units(values, units)) == ticks).all()
    with pytest.raises(So101Error, match="which units"):
        calibration.from_units(degrees, None)


def test_an_offset_shifts_readings_goals_and_limits(make_rig, saved):
    offsets = np.array([0.1, 0, 0, 0, 0, 0.3])
    save_offsets(offsets, saved)
    rig = make_rig()
    driver = rig.start(calibration=saved)
    assert driver.read().q == pytest.approx(rig.arm.q + offsets, abs=TICK)
    goal = np.array([0.5, *rig.home[1:5], -1.0])
    assert rig.run(3.0, goal)[-1, 0] == pytest.approx(0.4, abs=0.025)
    assert rig.servos[GRIPPER].table[42:44] == int(driver.calibration.range_min[GRIPPER]).to_bytes(2, "little")
    with pytest.raises(So101Error, match="shoulder_pan"):
        save_offsets(offsets + 45, saved)  # degrees


def test_drive_mode_reverses_a_joint(make_rig):
    joints = [joint.model_copy(update={"drive_mode": joint.id in (1, 6)}) for joint in simulated_calibration().joints]
    rig = make_rig(calibration=Calibration(joints, "mirrored"))
    driver = rig.start(calibration=rig.emulator.calibration)
    rig.run(0.05, rig.home + 0.1)
    assert rig.reading.load[0] > 0 and rig.reading.speed[0] > 0
    assert rig.run(1.0, rig.home + 0.2)[-1] == pytest.approx(rig.home + 0.2, abs=0.08)
    assert "reverses shoulder_pan, gripper" in driver.status.warnings[0]
