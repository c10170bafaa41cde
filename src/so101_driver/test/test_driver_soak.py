"""Half an hour of a reckless controller and mixed faults."""

import gc
import sys

import numpy as np
import pytest

from so101_description import GRIPPER, So101Error
from so101_driver import registers as reg
from so101_driver.sim.cable import Noise

EPISODE = 6.0  # s
KINDS = ("noise", "block", "unplug", "stall", "garbage", "heat", "supply", "silence", "stop")


def disturb(rig, kind, joint):
    servo = rig.servos[joint]
    if kind == "noise":
        rig.cable.noise, rig.emulator.wild_readings = Noise(0.05, 0.05, 0.02, requests_lost=0.02), 0.02
    elif kind == "block":
        rig.arm.stops[:, joint] = rig.arm.q[joint] + np.array([-0.02, 0.02])
    elif kind == "heat":
        servo.temperature = 67
    elif kind == "supply":
        rig.arm.voltage = 14.5
    elif kind == "stop":
        rig.driver.stop()
    elif kind == "garbage":
        rig.driver.write(np.full(6, np.nan))
    rig.cable.plugged, servo.silent = kind != "unplug", kind == "silence"


def mend(rig, stops):
    rig.cable.noise, rig.cable.plugged, rig.emulator.wild_readings = Noise(), True, 0.0
    rig.arm.stops[:], rig.arm.voltage = stops, 12.0
    for servo in rig.servos:
        servo.silent, servo.temperature = False, min(servo.temperature, 45)


@pytest.mark.timeout(900)
def test_thirty_minutes_of_mixed_faults_break_no_limit(make_rig):
    rig = make_rig(table=None)
    driver, random = rig.start(rate_hz=30, profile="my_arm"), np.random.default_rng(1)
    lower, upper, stops = np.array(driver.info.lower), np.array(driver.info.upper), rig.arm.stops.copy()
    faults, blocks = set(), []
    wanted = rig.home

    def reckless(_):
        nonlocal wanted
        if random.random() < 0.05:
            wanted = random.uniform(1.3 * lower, 1.3 * upper)
        return wanted

    def check():
        goal = driver.calibration.to_radians(np.array(rig.registers(reg.GOAL)))
        q, answered = driver.q, driver.state == "following" and kind != "stall"
        assert (np.abs(driver.goal - q)[np.isfinite(rig.reading.q) & answered] <= 0.28).all()
        # A joint that sags past a limit may be held where it is, after enabling.
        assert (goal >= np.minimum(lower, start) - 1e-9).all() and (goal <= np.maximum(upper, start) + 1e-9).all()
        assert all(rig.torque) and not any(servo.alarms & reg.Alarm.OVERLOAD for servo in rig.servos[:GRIPPER])

    rig.run(0.1)
    for episode in range(round(1800 / EPISODE)):
        start, kind = driver.q, KINDS[episode % len(KINDS)]
        rig.run(0.1, driver.goal)
        q = rig.run(EPISODE / 2, reckless, until=check)
        assert driver.fault is None, (episode, driver.fault)
        assert np.abs(q[9:] - q[:-9]).max() / 0.3 < 3.5 * 1.1
        disturb(rig, kind, random.integers(6))
        rig.run(EPISODE / 2, None if kind == "stall" else reckless, until=check)
        if driver.fault:
            faults.add(driver.fault.name)
            with pytest.raises(So101Error, match="after a fault"):
                driver.park()
        mend(rig, stops)
        driver.stop()
        driver.enable()
        rig.emulator.requests.clear()
        if episode in (50, 299):
            gc.collect()
            blocks.append(sys.getallocatedblocks())
    assert faults == {"blocked", "disconnected", "invalid_goal", "overheated", "voltage"}
    assert blocks[1] - blocks[0] < 1000  # of 45,000 ticks, not one in 45 leaves anything behind
    assert not any(servo.flash_writes for servo in rig.servos)
