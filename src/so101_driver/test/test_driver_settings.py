"""Servo settings are borrowed, never stored."""

import pytest

from so101_description import ServoSettings
from so101_driver import registers as reg
from so101_driver.sim.servo import Quirks

WANTED = ServoSettings(p=(20, 24, 24, 16, 16, 16), d=(20,) * 6)


@pytest.mark.parametrize("lock", [0, 1])
def test_settings_take_are_never_stored_and_are_put_back(make_rig, quirks, lock):
    rig = make_rig(folded=True, quirks=quirks)
    for servo in rig.servos:
        servo.store(reg.INTEGRAL, 3)
        servo[reg.LOCK], servo[reg.ACCELERATION], servo[reg.GOAL_SPEED] = lock, 254, 300
    before = [(servo.table[:40], servo.table[46:56], servo.table[85]) for servo in rig.servos]
    driver = rig.start(settings=WANTED)
    rig.run(0.2, rig.home)
    firmware = rig.arm.firmware
    assert driver.info.settings == WANTED
    assert (tuple(firmware.p), tuple(firmware.d), tuple(firmware.acceleration)) == (WANTED.p, WANTED.d, WANTED.ramp)
    assert not firmware.i.any()
    driver.close()
    rig.emulator.advance(0.01)
    assert [(servo.table[:40], servo.table[46:56], servo.table[85]) for servo in rig.servos] == before
    assert firmware.acceleration.tolist() == [254] * 6
    assert not any(servo.flash_writes for servo in rig.servos)
    assert {request.code for request in rig.emulator.requests} <= {0x02, 0x82, 0x83}  # reads and sync writes


@pytest.mark.parametrize("zero_is_off", [False, True])
@pytest.mark.parametrize("refusals, ramp", [(0.25, 0), (1.0, 254)])
def test_the_ramp_that_is_reported_is_the_one_in_force(make_rig, zero_is_off, refusals, ramp):
    rig = make_rig(quirks=Quirks(ramp_limit_refusals=refusals, zero_acceleration_is_no_ramp=zero_is_off))
    driver = rig.start()
    rig.run(0.05)
    assert driver.info.settings.ramp == tuple(rig.arm.firmware.acceleration) == (ramp,) * 6
    assert any("did not take" in warning for warning in driver.status.warnings) == bool(ramp)


def test_a_lowered_torque_limit_is_kept_and_reported(rig):
    rig.servos[3][reg.TORQUE_LIMIT] = 300
    driver = rig.start()
    rig.run(0.3)
    assert rig.servos[3][reg.TORQUE_LIMIT] == 300 and driver.fault is None
    assert "torque limit" in driver.status.warnings[0] and "wrist_flex" in driver.status.warnings[0]


def test_one_silent_servo_does_not_keep_the_others_from_being_restored(make_rig, quirks, caplog):
    rig = make_rig(quirks=quirks)
    driver = rig.start()
    rig.servos[2].silent = True
    driver.close()
    assert rig.registers(reg.MAX_ACCELERATION) == [254, 254, 0, 254, 254, 254]
    assert "elbow_flex" in caplog.text


def test_the_cap_on_lead_follows_the_gain(rig):
    driver = rig.start(settings=ServoSettings(p=(32,) * 6), profile="my_arm")
    rig.arm.stops[1, 0] = 0.0
    rig.run(0.05, rig.home)
    rig.run(0.2, rig.home + 1)
    assert 0.135 < driver.goal[0] - driver.q[0] <= 0.14
