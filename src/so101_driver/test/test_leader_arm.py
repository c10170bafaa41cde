"""Reading a leader arm."""

import numpy as np
import pytest

from so101_description import GRIPPER, TICK, So101Error
from so101_driver import Leader
from so101_driver.calibration import Calibration
from so101_driver.sim.arm import HOME
from so101_driver.sim.emulator import simulated_calibration


def altered(joint, **changes):
    joints = list(simulated_calibration().joints)
    joints[joint] = joints[joint].model_copy(update=changes)
    return Calibration(joints, "altered")


def test_it_follows_the_hand_in_radians_and_writes_nothing(make_rig):
    rig = make_rig(folded=True, variant="7v4")
    with Leader(rig.cable) as leader:
        rig.emulator.hand = HOME
        rig.emulator.advance(2.0)
        assert leader.read() == pytest.approx(rig.arm.q, abs=TICK)
        assert rig.arm.q == pytest.approx(HOME, abs=0.1) and not leader.warnings
    assert not rig.writes()


def test_the_trigger_s_travel_maps_to_the_gripper_s(make_rig):
    short = altered(GRIPPER, range_max=2600)
    rig = make_rig(folded=True, calibration=short)
    follower = simulated_calibration()
    with Leader(rig.cable, follower=follower) as leader:
        rig.emulator.hand = np.append(HOME[:GRIPPER], 0.5)
        rig.emulator.advance(2.0)
        share = short.to_units(rig.arm.q, "degrees")[GRIPPER]
        assert follower.to_units(leader.read(), "degrees")[GRIPPER] == pytest.approx(share, abs=0.2)


def test_a_mirrored_or_mismatched_pair_is_flagged_at_the_start(make_rig):
    rig = make_rig(folded=True)
    with pytest.raises(So101Error, match=r"drive_mode.*shoulder_lift"):
        Leader(rig.cable, follower=altered(1, drive_mode=1))
    with Leader(rig.cable, follower=simulated_calibration()) as leader:
        leader.check_pose(rig.arm.q)
        with pytest.raises(So101Error, match=r"shoulder_lift by 20\d°"):
            leader.check_pose(rig.arm.q * [1, -1, 1, 1, 1, 1])


def test_swapped_ports_are_noticed(rig):
    with pytest.raises(So101Error, match=r"leader: .*swapped ports"):
        Leader(rig.cable, altered(0, homing_offset=5))
    with Leader(rig.cable) as leader:
        assert "swapped" in leader.warnings[0]


@pytest.mark.parametrize("usb", [True, False])
def test_a_lost_leader_stays_lost(make_rig, usb):
    rig = make_rig(folded=True)
    with Leader(rig.cable) as leader:
        rig.cable.plugged, rig.servos[5].silent = not usb, True
        for _ in range(100):
            assert np.isnan(leader.read()[5])
        rig.cable.plugged, rig.servos[5].silent = True, False
        assert np.isnan(leader.read()).all() and "lost the leader" in leader.error
