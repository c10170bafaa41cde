"""Stopping, parking and leaving."""

import os
import signal

import numpy as np
import pytest

from so101_description import TICK, ServoSettings, So101Error
from so101_description.geometry import clearances
from so101_driver import registers as reg
from so101_driver.interrupts import interruptible
from so101_driver.parking import Parking
from so101_driver.sim.arm import HOME


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_the_arm_held_even_if_it_comes_twice(rig, number):
    previous = signal.signal(number, signal.SIG_DFL)
    driver, send = rig.start(), rig.cable.send
    with pytest.raises(KeyboardInterrupt), interruptible(), driver:
        rig.run(1.0, rig.wave)
        before = rig.arm.q
        rig.cable.send = lambda data: (os.kill(os.getpid(), number), send(data))
        os.kill(os.getpid(), number)
    signal.signal(number, previous)
    rig.emulator.advance(3.0)
    assert all(rig.torque) and np.abs(rig.arm.q - before).max() < 0.05
    assert rig.registers(reg.MAX_ACCELERATION) == [254] * 6


def test_under_nohup_a_hang_up_does_not_end_the_run():
    previous = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with interruptible():
        handler = signal.signal(signal.SIGHUP, previous)
    signal.signal(signal.SIGHUP, previous)
    assert handler == signal.SIG_IGN


@pytest.mark.parametrize("p", [16, 32])
def test_a_restart_while_holding_makes_no_dip(make_rig, quirks, p):
    rig = make_rig(q=np.array([0, 0.8, -0.8, 0, 0, 0.5]), variant="7v4", quirks=quirks, table=None)
    rig.arm.set_payload(0.15)
    rig.emulator.advance(1.0)
    before = rig.arm.q
    for _ in range(3):
        driver = rig.start(settings=ServoSettings(p=(p,) * 6))
        rig.run(0.5)
        driver.close()
        rig.emulator.advance(0.5)
    assert np.abs(rig.arm.q - before).max() < 4 * TICK


def test_a_stop_ignores_goals_until_enabled(rig):
    driver = rig.start()
    rig.run(0.5, rig.wave)
    driver.stop()
    assert np.ptp(rig.run(1.0, rig.wave)[20:], axis=0).max() < 0.01 and driver.state == "stopped"
    driver.enable()
    assert np.ptp(rig.run(1.0, rig.wave), axis=0).max() > 0.1


@pytest.mark.parametrize("variant", ["12v", "7v4"])
def test_parking_goes_slowly_back_to_rest_and_no_goal_follows_the_release(make_rig, quirks, variant):
    rig = make_rig(folded=True, quirks=quirks, variant=variant)
    driver, rest = rig.start(), rig.arm.q
    rig.run(4.0, HOME)
    driver.park()
    q = rig.run(20, HOME, until=lambda: driver.state != "parking")
    assert driver.state == "released"
    assert np.abs(q[20:] - q[:-20]).max() / 0.2 < 0.6
    rig.emulator.requests.clear()
    assert np.abs(rig.run(1.0, HOME) - rest)[:, :5].max() < 0.1
    driver.close()
    assert not rig.writes(reg.GOAL) and not any(rig.torque)


def test_an_arm_found_holding_is_never_released_in_the_air(rig):
    driver = rig.start()
    rig.run(1.0, rig.wave)
    driver.park()
    rig.run(10, until=lambda: driver.state != "parking")
    assert driver.state == "stopped" and all(rig.torque)
    assert "no rest pose" in driver.status.warnings[-1]


def test_an_arm_found_holding_while_folded_is_released(make_rig):
    rig = make_rig(folded=True)
    rig.start().close()
    driver = rig.start()
    driver.park()
    rig.run(5, until=lambda: driver.state != "parking")
    assert not any(rig.torque)


def test_a_fault_on_the_way_ends_the_parking(make_rig):
    rig = make_rig(folded=True)
    driver = rig.start()
    rig.run(4.0, HOME)
    rig.arm.stops[0, 1] = -0.8
    driver.park()
    rig.run(10)
    assert driver.fault.name == "blocked" and all(rig.torque)


def test_parking_keeps_clear_of_the_table():
    start, rest = np.array([0, 1.4, -1.4, -0.3, 0, 0.5]), np.array([0, -1.7, 1.65, 1.0, 0, 0.5])
    random, detours = np.random.default_rng(0), 0
    for pose in start + random.uniform(-1, 1, (60, 6)) * [1, 0.3, 0.25, 1.3, 1, 0]:
        if min(clearances(pose)) > 0.005:
            parking = Parking(0.0, pose, rest)
            way = np.array([parking.goal(t) for t in np.linspace(0, parking.end, 200)])
            assert clearances(way)[0].min() > min(clearances(rest)[0], 0) - 0.006
            detours += 1
    assert detours > 10


def test_nothing_works_after_closing(rig):
    driver = rig.start()
    driver.close()
    for call in (driver.read, driver.enable, driver.park):
        with pytest.raises(So101Error, match="closed"):
            call()
