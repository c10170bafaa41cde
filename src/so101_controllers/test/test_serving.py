"""The controller node's logic, on a simulated clock."""

import numpy as np
import pytest

from so101_controllers import ReferenceStream
from so101_controllers.serving import judging
from so101_controllers.serving.judging import GripperJudge, Tolerances, TrajectoryJudge
from so101_controllers.serving.session import Session
from so101_description import LEROBOT_SETTINGS, ArmInfo, So101Error
from so101_description.ros import DriverState

ZERO, PAN = np.zeros(6), np.eye(6)[0]
ENABLED = DriverState(state="enabled", rate_hz=100, arm=ArmInfo(voltage=12.0))
DEFAULTS = Tolerances(np.zeros(6), np.array(judging.GOAL_TOLERANCES), 2.0)


@pytest.fixture
def session():
    session = Session("direct", preload=False)
    session.connect(ENABLED)
    session.tick(0.0, ZERO, ZERO, ZERO)
    return session


def command(session, now, angle=0.5):
    with session.commanding(now) as stream:
        stream.follow(now, [now + 1], [[angle]], joints=["shoulder_pan"])


def test_no_goal_goes_out_until_a_reference_is_accepted(session):
    with pytest.raises(So101Error):
        command(session, 0.0, np.nan)
    assert session.tick(0.01, ZERO, ZERO, ZERO).goal is None
    command(session, 0.01)
    assert session.tick(0.02, ZERO, ZERO, ZERO).goal[0] > 0


def test_a_stop_forgets_the_reference(session):
    command(session, 0.0)
    session.connect(ENABLED.model_copy(update={"state": "fault", "fault": "blocked"}))
    assert session.tick(0.01, ZERO, ZERO, ZERO) is None
    with pytest.raises(So101Error, match="blocked"):
        command(session, 0.01)
    session.connect(ENABLED)
    assert session.tick(0.02, ZERO, ZERO, ZERO).goal is None


def test_nothing_is_accepted_from_a_silent_driver(session):
    with pytest.raises(So101Error, match="no readings"):
        command(session, 5.0)


def test_controllers_are_built_anew_only_for_a_changed_arm(session):
    first = session.controller
    for change, is_same in (({"voltage": 12.1}, True), ({"settings": LEROBOT_SETTINGS}, False)):
        session.connect(ENABLED.model_copy(update={"arm": ENABLED.arm.model_copy(update=change)}))
        session.tick(session.seen.time + 0.01, ZERO, ZERO, ZERO)
        assert (session.controller is first) == is_same


def test_only_a_compiled_controller_can_be_switched_to(session):
    with pytest.raises(So101Error, match="preload"):
        session.switch("pi")
    assert session.name == "direct"


def test_tolerances_are_overridden_as_joint_trajectory_controller_does():
    given = DEFAULTS.overridden([("gripper", 0.3)], [("shoulder_pan", -1), ("shoulder_lift", 0), ("gripper", 0.2)], 0)
    assert given.path[5] == 0.3 and given.goal.tolist() == [0, 0.02, 0.02, 0.02, 0.02, 0.2] and given.goal_time == 2
    assert DEFAULTS.overridden([], [], -1).goal_time == 0
    for bad in (("gripper", -2), ("gripper", np.nan), ("claw", 0.1)):
        assert DEFAULTS.overridden([("shoulder_pan", 0.3)], [bad], 5) is DEFAULTS


def test_a_trajectory_is_judged_on_fresh_readings_of_its_own_joints():
    motion = ReferenceStream(ZERO).follow(0, [1], [[0.5]], joints=["shoulder_pan"])
    judge, lost = TrajectoryJudge(motion, DEFAULTS.overridden([("shoulder_pan", 0.1)], [], 0)), np.full(6, np.nan)
    assert judge.verdict(0.5, 0.5 * PAN, 0.45 * PAN) is None  # there early is not done
    assert judge.verdict(0.5, lost, ZERO) is None
    assert judge.verdict(0.5, ZERO, 0.25 * PAN).code == judging.PATH_TOLERANCE_VIOLATED
    assert judge.verdict(1.1, lost, ZERO) is None and judge.verdict(1.1, 0.4 * PAN, ZERO) is None
    assert judge.verdict(1.1, np.full(6, 0.51), ZERO) == judging.REACHED
    assert judge.verdict(3.1, 0.4 * PAN, ZERO).code == judging.GOAL_TOLERANCE_VIOLATED


def test_a_gripper_has_stalled_only_once_it_stops_short():
    motion = ReferenceStream(np.ones(6)).follow(0, [0.2], [[0.0]], joints=["gripper"])
    judge = GripperJudge(motion, DEFAULTS)
    verdicts = [judge.verdict(t, np.full(6, max(1 - t, 0.3)), ZERO) for t in np.arange(0, 1.4, 0.02)]
    assert not any(verdicts[:58]) and verdicts[-1].stalled
