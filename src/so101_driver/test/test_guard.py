"""The guard alone, and in closed loop with the arm's physics."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from so101_description import LOWER, TICK, UPPER, ArmInfo, ServoSettings, So101Error
from so101_driver.guard import SUSTAINED_LEAD, Guard
from so101_driver.sim.arm import HOME, SimulatedArm
from so101_driver.sim.figures import load_figures

ARM = np.array([1, 1, 1, 1, 1, 0])


def close_loop(goal, seconds, start=HOME, variant="12v", max_speed=3.5, delay=0.0, payload=0.0):
    """`goal(t)` is None for a hold. Returns the angles, the written goals and the guard, at 100 Hz."""
    figures = load_figures(variant)
    arm = SimulatedArm(figures.model_copy(update={"delay": figures.delay + delay}), start, table=None)
    arm.set_payload(payload)
    arm.advance(0.5)
    guard, angles, written = Guard(ArmInfo(max_speed=max_speed), 100), [], []
    guard.reset(arm.q, start)
    for t in np.arange(0, seconds, 0.01):
        q = (arm.ticks - 2048) * TICK
        guard.observe(t, q)
        written.append(guard.hold() if goal(t) is None else guard.apply(t, q, goal(t)))
        angles.append(arm.q)
        arm.set_goals(written[-1])
        arm.advance(0.01)
    return np.array(angles), np.array(written), guard


def six(elements):
    return st.lists(elements, min_size=6, max_size=6).map(np.array)


@given(
    start=six(st.floats(-3, 3)),
    p=st.integers(1, 254),
    ticks=st.lists(
        st.tuples(six(st.floats() | st.floats(-4, 4)), six(st.floats(-0.1, 0.1) | st.just(np.nan)), st.floats(0, 0.2)),
        max_size=30,
    ),
    finite=st.booleans(),
)
def test_no_goal_gets_past(start, p, ticks, finite):
    info = ArmInfo(settings=ServoSettings(p=(p,) * 6))
    guard, q, t, cap = Guard(info, 100), start, 0.0, info.settings.max_lead + 1e-12
    guard.reset(q)
    for goal, move, dt in ticks:
        t, reading = t + dt + 1e-3, q + move
        q = np.where(np.isnan(reading), q, reading)
        written = guard.apply(t, reading, np.nan_to_num(goal) if finite else goal)
        assert np.isfinite(written).all()
        assert (np.abs(written - q) <= cap).all()
        # Past a limit only where the joint began there, or has been forced there and is being pulled back.
        assert ((written >= np.minimum(LOWER, start)) | (written > q)).all()
        assert ((written <= np.maximum(UPPER, start)) | (written < q)).all()


def test_a_goal_that_is_not_finite_latches_a_hold():
    guard = Guard(ArmInfo(), 100)
    guard.reset(HOME)
    goal = HOME + 0.1
    goal[2] = np.inf
    assert guard.apply(0.0, HOME, goal) == pytest.approx(HOME)
    assert (guard.fault.name, guard.fault.joints) == ("invalid_goal", ("elbow_flex",))
    assert guard.apply(0.01, HOME, HOME + 0.1) == pytest.approx(HOME)
    with pytest.raises(So101Error, match="six joints"):
        guard.observe(0.02, HOME[:5])


@pytest.mark.parametrize("variant", ["12v", "7v4"])
@pytest.mark.parametrize("max_speed", [1.75, 3.5])
@pytest.mark.parametrize("delay", [0.0, 0.02])
def test_the_joint_keeps_to_the_speed_cap(variant, max_speed, delay):
    start = np.array([-1.5, -0.8, -0.5, -1.0, -2.0, 0.5])
    q, _, guard = close_loop(lambda t: -start if 0.1 < t < 2.5 else start, 5, start, variant, max_speed, delay)
    assert guard.fault is None
    assert 0.8 * max_speed < np.abs(q[30:] - q[:-30]).max() / 0.3 < 1.14 * max_speed
    assert np.abs(q[5:] - q[:-5]).max() / 0.05 < max_speed + 0.8


def test_a_first_goal_far_away_is_approached_slowly():
    far = HOME + np.array([np.pi / 2, 0, 0, 0, 0, 0])
    q, written, _ = close_loop(lambda t: far, 5)
    assert np.abs(q[10:] - q[:-10]).max() / 0.1 < 0.7
    assert written[-1] == pytest.approx(far)


def test_a_joint_outside_its_limits_only_moves_slowly_inward():
    start = np.array([UPPER[0] + 0.3, 0, 0, 0, 0, 0.5])
    q, written, _ = close_loop(lambda t: start + (0.2 if t < 0.5 else -1.0) * np.eye(6)[0], 1.5, start)
    assert written[:, 0].max() <= start[0] + TICK
    outside = q[q[:, 0] > UPPER[0], 0]
    assert np.abs(outside[10:] - outside[:-10]).max() / 0.1 < 0.7
    assert q[-1, 0] < UPPER[0]


def test_duty_is_capped_over_seconds():
    guard, leads = Guard(ArmInfo(), 100), []
    guard.reset(LOWER)
    guard.apply(-0.01, LOWER, LOWER)
    for t in np.arange(0, 6, 0.01):  # creeping under a heavy load, so not blocked
        q = LOWER + 0.1 * t
        leads.append((guard.apply(t, q, q + 1) - q)[0])
    assert guard.fault is None
    assert leads[100] == pytest.approx(0.28)
    assert leads[-1] == pytest.approx(SUSTAINED_LEAD, abs=0.002)


@pytest.mark.parametrize("speed, lead, jump", [(0.0, 0.12, 0.15), (2.5, 0.28, 0.0), (0.02, 0.15, 0.12)])
def test_what_good_controllers_do_passes_untouched(speed, lead, jump):
    guard = Guard(ArmInfo(), 100)
    guard.reset(LOWER, LOWER + 0.1 * ARM)
    for tick in range(100 if speed > 1 else 2000):
        q = LOWER + speed * tick / 100 * ARM
        goal = q + (lead + jump * (tick % 20 < 3)) * ARM - 1e-9 * ARM
        assert (guard.apply(tick / 100, q, goal) == goal).all()


def test_the_real_recordings_meet_only_the_cap_on_lead(shared_data):
    paths = [path for folder in ("fit", "check", "ramp_off") for path in (shared_data / "real" / folder).glob("*.csv")]
    assert paths
    for path in paths:
        rows = np.genfromtxt(path, delimiter=",", names=True, deletechars="")
        goals, q = (np.array([rows[n] for n in rows.dtype.names if n.startswith(k)]).T for k in ("goal", "position"))
        guard = Guard(ArmInfo(), 50)
        guard.reset(q[0], goals[0])
        written = np.array([guard.apply(*row) for row in zip(rows["time"], q, goals, strict=True)])
        assert guard.fault is None, path
        change = np.abs(written - np.clip(goals, q - 0.28, q + 0.28))
        assert change[:, :5].max() < 1e-9, path
        assert change[np.abs(written - q) < 0.2].max() < 1e-9, path  # beyond that the gripper's duty is at its limit


@pytest.mark.parametrize("variant", ["12v", "7v4"])
@pytest.mark.parametrize("speed", [0.0, -0.5, 0.5, -2.0, 2.0])
def test_a_hold_neither_lurches_nor_dips(variant, speed):
    start = np.array([0, 0.2, -0.2, 0, 0, 0.5]) - 0.25 * speed * ARM
    q, _, _ = close_loop(lambda t: start + speed * t * ARM if t < 0.4 else None, 1.5, start, variant, payload=0.1)
    assert np.abs(q[40:] - q[40]).max() < 0.003 + 0.08 * abs(speed)  # as far as it went in 80 ms
    assert np.abs(q[-1] - q[50]).max() < 0.003 + 0.025 * abs(speed)  # and next to nothing after 100 ms
