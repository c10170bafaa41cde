"""The simulated arm below the bus, against the published behaviour of the servo."""

import numpy as np
import pytest

from so101_description import LEROBOT_SETTINGS, TICK, ServoSettings, So101Error
from so101_description.geometry import fingertip
from so101_driver.sim.arm import HOME, SimulatedArm
from so101_driver.sim.figures import load_figures

PAN, LIFT, ELBOW, ROLL = 0, 1, 2, 4


def settled(name="12v", **options):
    arm = SimulatedArm(load_figures(name), **options)
    arm.advance(1.0)
    return arm


def moved(joint, by):
    return HOME + by * np.eye(6)[joint]


@pytest.mark.parametrize(("error", "duty"), [(1, 0), (2, 20), (-11, -56), (400, 970)])
def test_duty_is_the_firmware_s_integer_law(error, duty):
    arm = settled()
    arm.stops[:, ROLL] = arm.q[ROLL]
    arm.firmware.goal[ROLL] = arm.ticks[ROLL] + error
    arm.advance(0.2)
    assert arm.duty[ROLL] == duty


def test_a_change_of_goal_kicks_for_one_window():
    arm = settled()
    arm.stops[:, ROLL] = arm.q[ROLL]
    arm.firmware.goal[ROLL] += 11
    duties = [arm.advance(0.001) or arm.duty[ROLL] for _ in range(80)]
    assert duties.count(96) == 20 and duties[-1] == 56 and duties[:3] == [0, 0, 0]


@pytest.mark.parametrize("name", ["12v", "7v4"])
def test_a_held_arm_sags_and_never_creeps(name):
    arm = settled(name)
    start = arm.q
    arm.advance(60)
    assert start[ELBOW] - HOME[ELBOW] > 0.005 or name == "12v"
    np.testing.assert_allclose(arm.q, start, atol=1e-7)


def test_the_stuck_band_is_wider_under_load():
    def band(joint):
        ends = []
        for side in (-1, 1):
            arm = settled(q=moved(joint, 0.2 * side))
            for share in np.linspace(1, 0, 200):
                arm.set_goals(moved(joint, 0.2 * side * share))
                arm.advance(0.02)
            arm.advance(1.0)
            ends.append(arm.q[joint])
        return ends[1] - ends[0]

    assert 0.01 < band(PAN) < 0.04
    assert band(ELBOW) > 0.07


def test_a_slow_lift_sticks_and_slips():
    arm, speeds = settled(), []
    for step in range(800):
        arm.set_goals(moved(LIFT, -0.03 * step / 100))
        arm.advance(0.01)
        speeds.append(abs(arm.speed[LIFT]))
    assert np.mean(np.array(speeds[400:]) < 0.005) > 0.3 and max(speeds[400:]) > 0.08


def test_the_ramp_delays_a_step_by_tens_of_milliseconds():
    def time_to_half(settings):
        arm = settled(settings=settings)
        arm.set_goals(moved(ROLL, 0.2))
        while arm.q[ROLL] < 0.1:
            arm.advance(0.001)
        return arm.time

    assert 0.035 < time_to_half(LEROBOT_SETTINGS) - time_to_half(ServoSettings()) < 0.09


def test_a_payload_sags_and_the_table_holds():
    arm = settled("7v4")
    free = fingertip(arm.q)[2]
    arm.set_payload(0.3)
    arm.advance(1.0)
    assert fingertip(arm.q)[2] < free - 0.005
    arm.set_goals(moved(LIFT, 1.0))
    arm.advance(2.0)
    assert abs(fingertip(arm.q)[2]) < 0.003 and arm.table_force > 5


def test_advancing_in_pieces_changes_nothing():
    whole, pieces = settled(), settled()
    for arm, spans in ((whole, [0.3]), (pieces, [0.0007, 0.0333, 0.1, 0.166])):
        arm.set_goals(HOME + 0.2)
        for span in spans:
            arm.advance(span)
    np.testing.assert_allclose(whole.q, pieces.q, atol=1e-3 * TICK)


def test_an_unknown_arm_is_named(tmp_path):
    with pytest.raises(So101Error, match="12v or 7v4"):
        load_figures(tmp_path / "nothing")
