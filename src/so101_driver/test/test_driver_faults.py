"""What goes wrong while the arm runs."""

import time

import numpy as np
import pytest

from so101_description import GRIPPER, JOINTS, LOWER, TICK, UPPER, ServoSettings, So101Error
from so101_driver import Driver
from so101_driver import registers as reg
from so101_driver.sim.cable import Noise, simulated_cable
from so101_driver.sim.terminal import EmulatedPort


@pytest.mark.parametrize("rate, chance", [(100, 0.01), (100, 0.05), (30, 0.05), (200, 0.05)])
def test_lost_late_and_corrupt_replies_keep_the_rate_and_never_pass_as_fresh(rig, rate, chance):
    driver = rig.start(rate_hz=rate)
    rig.cable.noise = Noise(dropped=chance, corrupted=chance, delayed=chance / 5, requests_lost=chance / 5)
    lost, truths = np.zeros(6, int), {}
    send = rig.cable.send
    rig.cable.send = lambda data: (truths.setdefault(rig.arm.time, rig.arm.q), send(data))
    for tick in range(10 * rate):
        driver.wait()
        reading = driver.read()
        driver.write(rig.wave(tick / rate))
        lost += np.isnan(reading.q)
        assert not (np.abs(reading.q - truths[reading.time]) > 0.51 * TICK).any()
    status = driver.status
    assert status.fault is None and status.overruns == 0
    assert status.rate_hz == pytest.approx(rate, rel=0.01)
    assert 0 < lost.sum() == sum(status.losses)
    assert np.abs(rig.arm.q - rig.wave(10)).max() < 0.15


def test_an_impossible_jump_is_a_lost_reading(rig):
    driver = rig.start()
    rig.run(0.1)
    rig.servos[0].encoder += 1000  # until the arm next steps
    assert np.isnan(driver.read().q).tolist() == [True] + [False] * 5


@pytest.mark.parametrize("how", ["usb", "power", "half the chain"])
@pytest.mark.parametrize("rate", [30, 100])
def test_unplugging_is_a_fault_and_replugging_moves_nothing(make_rig, quirks, how, rate):
    rig = make_rig(folded=True, quirks=quirks)
    driver = rig.start(rate_hz=rate)
    pan = np.eye(6)[0]
    rig.run(1.0, lambda t: rig.home + 0.3 * t * pan)
    cut = {"usb": [], "power": rig.servos, "half the chain": rig.servos[3:]}[how]
    rig.cable.plugged, began = how != "usb", rig.arm.time
    for servo in cut:
        servo.power_cycle()
        servo.silent = True
    rig.run(1.0, rig.home + 0.3 * pan, until=lambda: driver.fault)
    assert rig.arm.time - began < 0.2
    assert (driver.fault.name, driver.fault.joints) == ("disconnected", JOINTS[-len(cut) :])

    rig.run(1.0)
    rig.cable.plugged, before = True, rig.arm.q
    for servo in cut:
        servo.silent = False
    assert np.abs(rig.run(1.5, rig.home + pan) - before).max() < 2 * TICK
    assert not any(servo[reg.TORQUE_ENABLE] for servo in cut)
    assert np.isfinite(rig.reading.q).all() and driver.state == "fault"

    driver.enable()
    assert np.abs(rig.run(0.5) - before).max() < 3 * TICK
    assert rig.run(3.0, rig.home + pan)[-1, 0] == pytest.approx(1.0, abs=0.03)
    assert rig.registers(reg.MAX_ACCELERATION) == [0] * 6


def test_a_failed_enable_leaves_a_limp_arm_limp(make_rig):
    rig = make_rig(folded=True)
    driver = rig.start()
    rig.cable.plugged = False
    rig.run(0.1)
    for servo in rig.servos:
        servo.power_cycle()
    rig.arm.stops[1, 4], rig.emulator.hand = 4, rig.arm.q + 3.3 * np.eye(6)[4]  # across the seam
    rig.run(2.0)
    rig.cable.plugged, rig.emulator.hand = True, None
    with pytest.raises(So101Error, match="seam"):
        driver.enable()
    rig.run(0.5, rig.home)
    assert not any(rig.torque) and driver.state == "fault"


def test_a_real_port_that_vanishes_is_a_fault(rig):
    with EmulatedPort(rig.emulator) as port, Driver(port.path) as driver:
        driver.enable()
        port.close()
        assert np.isnan(driver.read().q).all()
        assert driver.fault.name == "disconnected"
        driver.write(driver.q)
        with pytest.raises(So101Error, match="does not exist"):
            driver.enable()


def test_a_brown_out_between_two_ticks_is_noticed(make_rig, quirks):
    rig = make_rig(quirks=quirks)
    driver = rig.start()
    rig.run(0.5, rig.wave)
    rig.servos[3].power_cycle()
    rig.run(0.15, driver.goal)
    assert (driver.fault.name, driver.fault.joints) == ("servo_restarted", ("wrist_flex",))


@pytest.mark.parametrize("joint, way", [(0, 1), (1, 1), (1, -1), (2, -1), (4, 1)])
@pytest.mark.parametrize("p, rate", [(16, 100), (32, 100), (16, 30)])
def test_a_blocked_joint_backs_off_and_nothing_lunges(make_rig, joint, way, p, rate):
    rig = make_rig(table=None)
    driver = rig.start(settings=ServoSettings(p=(p,) * 6), rate_hz=rate)
    stops, wall = rig.arm.stops.copy(), rig.arm.q[joint] + 0.2 * way
    rig.arm.stops[int(way > 0), joint] = wall
    began = rig.arm.time

    def push(_):
        return rig.home + 1.5 * (rig.arm.time - began) * way * np.eye(6)[joint]

    rig.run(2.0, push, until=lambda: abs(rig.arm.q[joint] - wall) < TICK)
    rig.run(0.5, push, until=lambda: driver.fault)
    assert (driver.fault.name, driver.fault.joints) == ("blocked", (JOINTS[joint],))
    rig.run(3.0, push)
    assert abs(rig.arm.duty[joint]) < 200 and not any(servo.alarms for servo in rig.servos)
    rig.arm.stops[:], before = stops, rig.arm.q
    assert np.abs(rig.run(1.0, push) - before).max() < 0.03
    with pytest.raises(So101Error, match="after a fault"):
        driver.park()


def test_a_dead_host_cannot_trip_the_overload(rig):
    rig.start(profile="my_arm")
    rig.arm.stops[1, 0] = 0.0
    rig.run(0.05, rig.home)
    rig.run(0.2, rig.home + np.eye(6)[0])
    rig.emulator.advance(5.0)
    assert 700 < rig.arm.duty[0] < 800 and not rig.servos[0].alarms


def test_the_gripper_holds_an_object_for_ten_minutes(rig):
    driver = rig.start(rate_hz=30)
    rig.arm.stops[0, GRIPPER] = 0.3
    closed = np.append(rig.home[:GRIPPER], -1.0)
    rig.run(1.5, closed)
    for _ in range(60):
        rig.run(0.5, closed)
        rig.emulator.advance(9.5)  # the goal does not change, so most ticks can be skipped
        assert -250 < rig.arm.duty[GRIPPER] < -150
    assert driver.fault is None and not rig.servos[GRIPPER].alarms
    assert rig.servos[GRIPPER].temperature < 55
    assert rig.run(0.4, rig.home)[-1, GRIPPER] == pytest.approx(rig.home[GRIPPER], abs=0.03)  # no wind-up


def test_a_grip_survives_a_stop_and_a_restart(rig):
    driver = rig.start()
    rig.arm.stops[0, GRIPPER] = 0.3
    rig.run(2.0, np.append(rig.home[:GRIPPER], -1.0))
    driver.close()
    rig.start()
    rig.run(1.0)
    assert -250 < rig.arm.duty[GRIPPER] < -150


def test_heat_warns_then_stops_the_arm_without_dropping_it(rig):
    driver = rig.start()
    rig.arm.stops[0, GRIPPER] = 0.3
    closed = np.append(rig.home[:GRIPPER], -1.0)
    rig.servos[GRIPPER].temperature = 57
    rig.run(2.0, closed)
    assert driver.status.warnings == ("gripper is at 57 °C",) and driver.fault is None
    rig.servos[GRIPPER].temperature, before = 66, rig.arm.q
    assert np.abs(rig.run(1.0, closed) - before)[:, :GRIPPER].max() < 2 * TICK
    assert (driver.fault.name, driver.fault.joints) == ("overheated", ("gripper",))
    assert abs(rig.arm.duty[GRIPPER]) < 60


def test_wild_readings_are_ignored_but_a_wrong_voltage_is_not(rig):
    driver = rig.start()
    rig.emulator.wild_readings = 0.02
    rig.run(10, rig.wave)
    assert driver.fault is None and driver.status.voltage == 12.0
    rig.arm.voltage = 15.0
    rig.run(0.5, driver.goal)
    assert driver.fault.name == "voltage" and "15.0 V" in driver.fault.detail


def test_a_servo_s_own_alarm_is_a_fault(rig):
    driver = rig.start()
    rig.servos[2].alarms = reg.Alarm.ENCODER.value
    rig.run(0.5, rig.wave)
    assert str(driver.fault).startswith("servo_alarm (elbow_flex): encoder")


@pytest.mark.parametrize("rate", [30, 100, 200])
def test_a_stalled_controller_leaves_the_arm_held_within_100_ms(rig, rate):
    driver = rig.start(rate_hz=rate, profile="my_arm")
    rig.run(0.3, lambda t: driver.q + 0.2 * np.eye(6)[0])
    began = rig.arm.time
    rig.run(1.0, until=lambda: driver.state == "holding")
    assert rig.arm.time - began < 0.1 and driver.status.stalls == 1
    held = driver.goal
    assert np.ptp(rig.run(1.0)[rate // 5 :], axis=0).max() < 0.02 and (driver.goal == held).all()
    rig.run(0.1, held)
    assert driver.state == "following"


def test_a_caller_that_hangs_is_covered_too():
    with Driver(simulated_cable(real_time=True)) as driver:
        driver.enable()
        driver.write(driver.read().q + 0.25 * np.eye(6)[0])
        deadline = time.monotonic() + 20
        while driver.state == "following" and time.monotonic() < deadline:
            time.sleep(0.02)
        assert (driver.state, driver.status.stalls) == ("holding", 1)


def test_an_unreachable_rate_is_reported_with_true_stamps(rig):
    rig.cable.noise.latency = 0.016
    driver = rig.start(rate_hz=100)
    rig.run(2.0, rig.wave)
    status = driver.status
    assert status.rate_hz == pytest.approx(62.5, rel=0.02) and status.overruns > 100 and sum(status.losses) == 0
    assert "allows up to 61 Hz, not 100" in status.warnings[0]
    assert rig.reading.time == pytest.approx(rig.arm.time - 0.016)


def test_limits_hold_and_leave_no_wind_up(rig):
    driver = rig.start(profile="my_arm")
    rig.run(0.05, rig.home)
    beyond = rig.home + np.array([0, 0, 0, 0, np.radians(179), -2])
    assert rig.run(4.0, beyond)[:, 4].max() < np.radians(170) and driver.fault is None
    assert driver.goal[4:] == pytest.approx([UPPER[4], LOWER[5]], abs=TICK)
    assert driver.calibration.to_ticks(driver.goal)[GRIPPER] >= driver.calibration.range_min[GRIPPER]
    assert rig.run(0.1, rig.home)[-1, 4] < UPPER[4] - 0.1


def test_two_arms_fail_apart(make_rig):
    first, second = make_rig(), make_rig()
    first.start(), second.start()
    first.cable.plugged = False
    first.run(0.3, first.wave), second.run(0.3, second.wave)
    assert (first.driver.state, second.driver.state) == ("fault", "following")
