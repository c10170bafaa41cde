"""The reference itself, on a simulated clock. test_stream_tracking.py in so101_learning adds the arm."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import BPoly

from so101_controllers import ReferenceStream
from so101_controllers.stream_message import MAX_POINTS
from so101_description import ARM_JOINTS, JOINTS, TICK, So101Error

HOME = np.array([0.0, -0.3, 0.2, 0.2, 0.0, 0.5])
SECOND = np.arange(30) / 30
STEP = 0.005


def waves(times):
    """About 0.45 rad/s RMS, up to 0.9 Hz; it passes through HOME at 0."""
    rates = 2 * np.pi * np.linspace(0.2, 0.9, 6)
    return HOME + 0.64 / rates * np.sin(np.outer(times, rates))


def line(times, speed=1.0):
    return HOME + speed * np.asarray(times)[:, None]


def play(messages, seconds, stream=None):
    """Times, and the reference as each of them was the present. A message is (now, times, positions)."""
    stream, messages = stream or ReferenceStream(HOME), list(messages)
    times, path = np.arange(round(seconds / STEP)) * STEP, []
    for now in times:
        while messages and messages[0][0] <= now + 1e-9:
            stream.push(now, *messages.pop(0)[1:])
        path.append(stream.sample([now])[0])
    return times, np.array(path)


def points(path, seconds, rate=50):
    return [(t, [t], np.round(path([t]) / TICK) * TICK) for t in np.arange(round(seconds * rate)) / rate]


def peak(path, order):
    return np.abs(np.diff(path, order, axis=0)).max() / STEP**order


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def test_holds_its_first_pose():
    stream = ReferenceStream(HOME)
    assert (stream.sample([-5.0, 0.0, 2e9]) == HOME).all()
    assert stream.status(0.0) == "holding"


@pytest.mark.parametrize("epoch", [0.0, 1.8e9])
def test_late_chunks_give_the_present_and_the_future(epoch):
    stream = ReferenceStream(HOME)
    for start in np.arange(8) / 2:
        stream.push(epoch + start + 0.2, epoch + start + SECOND, waves(start + SECOND))
    ahead = start + 0.19 + np.arange(60) / 100
    assert np.abs(stream.sample(epoch + ahead) - waves(ahead)).max() < 1e-3


@pytest.mark.parametrize("every", [0.1, 0.5])
def test_late_chunks_that_disagree_by_three_degrees_blend_smoothly(every):
    starts = np.arange(0, 6, every)
    chunks = [(t + 0.3, t + SECOND, waves(t + SECOND) + np.radians(1.5) * (-1) ** k) for k, t in enumerate(starts)]
    times, path = play(chunks, 6)
    assert peak(path, 2) < 12
    assert peak(path[times > 2], 3) < 600
    assert np.abs(path - waves(times))[times > 2].max() < np.radians(2.5)


@pytest.mark.parametrize(("every", "late"), [(0.5, 0.2), (0.5, -0.03), (1.0, -0.4)], ids=["late", "prompt", "queued"])
def test_a_chunk_does_not_slow_a_steady_motion(every, late):
    times, path = play([(t + late, t + SECOND, line(t + SECOND, 0.3)) for t in np.arange(0, 5, every)], 4)
    assert np.diff(path[times > 1.5], axis=0) / STEP == pytest.approx(0.3, abs=1e-3)


def test_noise_in_chunks_is_smoothed():
    random = np.random.default_rng(0)
    chunks = [(t + 0.2, t + SECOND, waves(t + SECOND) + random.normal(0, 0.01, (30, 6))) for t in np.arange(20) / 2]
    times, path = play(chunks, 10)
    assert rms((path - waves(times))[times > 2]) < 0.0055
    assert peak(path, 2) < 15  # a spline through the noise reaches 100


@pytest.mark.parametrize("size", [0.1, 1.0])
def test_a_step_inside_a_chunk_neither_rings_nor_jerks(size):
    times = np.arange(60) / 30
    _, path = play([(0.0, times, HOME + size * (times > 1)[:, None])], 3)
    assert (path > HOME - 0.01).all() and (path < HOME + size + 0.01).all()
    assert peak(path, 2) < 26


def test_uneven_chunks_are_followed():
    times = np.sort(np.random.default_rng(1).permutation(200)[:120]) / 100
    played, path = play([(0.0, times, waves(times))], 1.7)
    assert np.abs(path - waves(played))[played > 0.7].max() < 2e-3


def test_a_chunk_that_runs_out_stops_on_its_last_point_and_a_late_one_is_entered_gently():
    stream = ReferenceStream(HOME)
    _, path = play([(0.0, SECOND, line(SECOND))], 2, stream)
    last = line(SECOND)[-1]
    assert path[-1] == pytest.approx(last) and (path <= last + 1e-6).all()
    assert peak(path, 2) < 13
    assert [stream.status(t) for t in (0.5, 1.0, 20.0)] == ["following", "starved", "starved"]

    stream.push(20.0, 20 + SECOND, np.tile(HOME, (30, 1)))
    entry = stream.sample(20 + np.arange(700) * STEP)
    assert stream.status(20.0) == "following"
    assert entry[0] == pytest.approx(last) and entry[-1] == pytest.approx(HOME)
    assert peak(entry[:, :5], 1) < 0.51 and peak(entry, 2) < 8.1


@pytest.mark.parametrize("every", [1 / 30, 0.1, 0.5])
def test_a_far_pose_is_reached_slowly_however_often_it_is_sent(every):
    _, path = play([(t, t + SECOND, np.tile(HOME + 1, (30, 1))) for t in np.arange(0, 4, every)], 4)
    assert peak(path[:, :5], 1) < 0.6 and (path < HOME + 1.01).all()
    assert path[-1] == pytest.approx(HOME + 1, abs=1e-3)


@pytest.mark.parametrize("kind", ["chunk", "plan", "points"])
def test_a_far_motion_is_not_copied_from_where_the_arm_is(kind):
    def descent(times):
        return line(np.minimum(times, 0.8), -1) + 1

    stream, times = ReferenceStream(HOME), np.arange(90) / 30
    if kind == "plan":
        stream.follow(0.0, times, descent(times))
    messages = {"chunk": [(0.0, times, descent(times))], "plan": [], "points": points(descent, 3)}
    _, path = play(messages[kind], 3, stream)
    assert (path > HOME - 0.06).all() and path[-1] == pytest.approx(HOME + 0.2, abs=TICK)


@given(
    st.sampled_from([2, 3, 4, 8, 30]),
    st.sampled_from([1e-5, 0.01, 1 / 30, 0.2]),
    st.sampled_from([0.0, 0.02, 0.4]),
    st.sampled_from([0.001, 0.05, 1.0]),
    st.integers(0, 99),
)
def test_a_wild_chunk_gives_a_tame_reference(count, step, delay, size, seed):
    stream, positions = ReferenceStream(HOME), HOME + np.random.default_rng(seed).uniform(-size, size, (count, 6))
    stream.push(0.0, delay + step * np.arange(count), positions)
    path = stream.sample(np.arange(3000) * STEP)
    assert np.abs(path - HOME).max() < 1.2 * size + 0.1 and peak(path, 2) < 60
    assert path[-1] == pytest.approx(positions[-1])


def test_a_chunk_that_comes_early_is_met_at_its_start():
    _, path = play([(0.0, 3 + SECOND, line(SECOND, 0.2) + 0.5)], 3.5)
    assert path[round(3 / STEP)] == pytest.approx(HOME + 0.5, abs=2e-3)
    assert peak(path, 2) < 8.1


def test_a_chunk_that_is_wholly_past_is_dropped():
    stream = ReferenceStream(HOME)
    assert not stream.push(25.0, SECOND, line(SECOND))
    with pytest.raises(So101Error, match="in the past"):
        stream.receive(25.0, SECOND, line(SECOND))
    assert (stream.sample([25.5]) == HOME).all()


def test_sparse_waypoints_are_passed_smoothly_without_overshoot():
    _, path = play([(0.0, [1.0, 2.0, 3.0], HOME + np.array([[0.3], [0.6], [0.6]]))], 4)
    assert path[[200, 400, 799], 0] == pytest.approx([0.3, 0.6, 0.6])
    assert path[:, 0].max() < 0.6 + 1e-9 and peak(path, 2) < 2


@pytest.mark.parametrize("rate", [30, 50, 100, 200])
def test_single_points_are_predicted(rate):
    stream, errors = ReferenceStream(HOME), []
    for now, *point in points(waves, 5, rate):
        stream.push(now, *point)
        errors.append(stream.sample([now, now + 0.05])[1] - waves([now + 0.05])[0])
    assert rms(errors[2 * rate :]) < 0.005  # holding the last point gives 0.022


@pytest.mark.parametrize("ahead", [-0.04, 0.1])
def test_single_points_are_placed_at_their_stamps(ahead):
    times, path = play([(now - ahead, *point) for now, *point in points(waves, 4)], 3.5)
    assert rms((path - waves(times))[times > 1.5]) < 0.006


def test_single_points_with_jitter_and_bursts_are_predicted():
    made = np.arange(300) / 50
    arrived = np.maximum.accumulate(made + np.random.default_rng(0).exponential(0.004, len(made)))
    arrived[100:102] = arrived[102]
    stream, errors = ReferenceStream(HOME), []
    for sent, now in zip(made, arrived, strict=True):
        stream.push(now, [now], waves([sent]))
        errors.append(stream.sample([now, now + 0.05])[1] - waves([now + 0.046])[0])
    assert rms(errors[75:]) < 0.009


@pytest.mark.parametrize(("rate", "repeated_at"), [(30, 100), (50, 100), (30, 50), (10, 100)])
def test_points_that_ros2_control_repeats_are_a_motion_and_not_a_staircase(rate, repeated_at):
    sent = points(lambda t: line(np.floor(np.multiply(t, rate) + 1e-9) / rate, 0.8), 3, repeated_at)
    times, path = play(sent, 3)
    error = (path - line(times, 0.8))[times > 1.5]
    assert np.abs(error).max() < 0.016 and np.ptp(error) < 0.5 * 0.8 / rate


@pytest.mark.parametrize("rate", [30, 50, 200])
def test_tick_noise_is_not_amplified(rate):
    noise = TICK * np.random.default_rng(0).integers(-1, 2, (4 * rate, 6))
    stream, seen = ReferenceStream(HOME), []
    for k, flicker in enumerate(noise):
        stream.push(k / rate, [k / rate], [HOME + flicker])
        seen.append(stream.sample(k / rate + np.array([0.0, 0.05, 0.1])) - HOME)
    assert np.std(seen[rate:], axis=(0, 2)).max() < noise.std()


@pytest.mark.parametrize("speed", [0.3, 1.0, 2.0])
def test_a_sudden_stop_is_overshot_by_one_period_at_most(speed):
    times, path = play(points(lambda t: line(np.minimum(t, 1.0), speed), 2), 2)
    beyond = path - (HOME + speed)
    assert beyond.max() < 0.02 * speed + TICK
    assert np.abs(beyond[times > 1.03]).max() < 3 * TICK


def test_points_that_cease_end_on_the_last_one():
    stream, sent = ReferenceStream(HOME), points(line, 1)
    _, path = play(sent, 3, stream)
    last = sent[-1][2][0]
    assert (path - last).max() < 0.1 and path[-1] == pytest.approx(last)
    assert stream.status(3.0) == "starved"


@pytest.mark.parametrize("size", [0.02, 0.05, 0.2, 1.0])
def test_a_step_among_points_is_not_taken_for_a_speed(size):
    stream, furthest = ReferenceStream(HOME), 0.0
    for now, *point in points(lambda t: line(t, 0) + size * (t[0] > 0.5), 4):
        stream.push(now, *point)
        furthest = max(furthest, (stream.sample(now + np.arange(3) / 100) - HOME).max())
    assert furthest < size + 0.01
    assert stream.sample([now])[0] == pytest.approx(HOME + size, abs=TICK)


def test_a_leader_that_starts_far_away_is_approached_slowly():
    _, path = play(points(lambda t: line(t, 0) + 1, 3), 3)
    assert peak(path[:, :5], 1) < 0.55 and path[-1] == pytest.approx(HOME + 1, abs=TICK)


def test_a_stale_or_overtaken_point_is_dropped():
    stream = ReferenceStream(HOME)
    assert not stream.push(10.0, [5.0], [HOME + 1])
    assert stream.push(10.0, [10.0], [HOME])
    assert not stream.push(10.01, [9.99], [HOME + 1])


@pytest.mark.parametrize("depth", [1, 2, 3], ids=["linear", "cubic", "quintic"])
def test_plans_are_interpolated_by_the_derivatives_that_they_give(depth):
    states = np.random.default_rng(depth).uniform(-0.5, 0.5, (4, 3, 6))
    states[0], states[-1, 1:] = [HOME, 0 * HOME, 0 * HOME], 0.0
    times, dense = np.array([5.0, 6.0, 6.5, 8.0]), np.linspace(5, 8, 301)
    expected = BPoly.from_derivatives(times, states[:, :depth])(dense)
    for first in (0, 1):  # with MoveIt's point at time zero, and without
        stream = ReferenceStream(HOME)
        motion = stream.follow(5.0, times[first:], *states[first:, :depth].swapaxes(0, 1))
        assert stream.sample(dense) == pytest.approx(expected, abs=1e-9)
        assert (motion.start, motion.end) == (5.0, 8.0) and motion.final == pytest.approx(states[-1, 0])
        assert (stream.status(7.0), stream.status(9.0)) == ("following", "holding")


def test_a_plan_replaces_another_from_its_stamp_and_other_joints_go_on():
    stream = ReferenceStream(HOME)
    first = stream.follow(0.0, [4.0], [HOME + 1])
    second = stream.follow(1.0, [3.0], [[0.0, 1.0]], [[0.0, 0.0]], joints=["gripper", "elbow_flex"], start=2.0)
    assert stream.sample([1.0, 1.9]) == pytest.approx(line([1.0, 1.9], 0.25))
    assert stream.state(2.0)[1] == pytest.approx(0.25)
    assert stream.sample([3.0])[0] == pytest.approx([0.75, 0.45, 1.0, 0.95, 0.75, 0.0])
    assert stream.follows(second) and not stream.follows(first)


def test_the_gripper_can_be_commanded_while_the_arm_follows_a_plan():
    stream = ReferenceStream(HOME)
    arm = stream.follow(0.0, [2.0], [HOME[:5] + 0.5], joints=ARM_JOINTS)
    grip = stream.follow(0.5, [0.5], [[1.5]], joints=["gripper"])
    assert stream.follows(arm) and 1.0 < grip.end < 1.5
    assert stream.sample([1.5])[0] == pytest.approx([*(HOME[:5] + 0.375), 1.5])


def test_a_plan_that_is_under_way_or_starts_elsewhere_is_joined_without_a_jump():
    stream = ReferenceStream(HOME)
    stream.follow(1.0, [0.0, 4.0], [HOME + 0.2, HOME + 0.6], start=0.0)
    path = stream.sample(0.9 + np.arange(400) * STEP)
    assert peak(path[:, :5], 1) < 0.61
    assert stream.sample([3.0])[0] == pytest.approx(HOME + 0.5)


def test_stopping_brakes_smoothly_or_holds_a_given_pose():
    stream = ReferenceStream(HOME)
    motion = stream.follow(0.0, [2.0], [HOME + 2])
    stream.stop(1.0)
    path = stream.sample(0.9 + np.arange(100) * STEP)
    assert peak(path, 2) < 12.1 and path[-1] == pytest.approx(HOME + 1.0625)
    assert stream.status(1.2) == "holding" and not stream.follows(motion)
    stream.stop(2.0, ["elbow_flex"], at=np.zeros(6))
    assert stream.sample([2.0])[0] == pytest.approx(np.where(np.arange(6) == 2, 0, HOME + 1.0625))


def test_the_topic_tells_chunks_from_plans():
    chunked, planned = ReferenceStream(HOME), ReferenceStream(HOME)
    chunked.receive(0.0, SECOND, line(SECOND), velocities=[[]] * 30)
    planned.receive(0.0, [1.0, 2.0], line([1.0, 1.5]))
    assert (chunked.status(5.0), planned.status(5.0)) == ("starved", "holding")
    assert planned.sample([0.5, 1.5]) == pytest.approx(line([0.5, 1.25]))


REFUSALS = {
    "elbow_flex.*not finite": {"positions": [HOME, [0, 0, np.nan, 0, 0, 0]]},
    "time is not finite": {"times": [1.0, np.inf]},
    "degrees": {"positions": [HOME, HOME * 57.3]},
    "unknown joint 'elbow'": {"joints": [*JOINTS[:5], "elbow"]},
    "named twice": {"joints": [*JOINTS[:5], JOINTS[0]]},
    "no joint": {"joints": []},
    "does not increase": {"times": [2.0, 2.0]},
    "6 numbers": {"positions": [HOME, HOME[:5]]},
    "not the shape": {"positions": [HOME]},
    "this has 0": {"times": [], "positions": []},
    f"1 to {MAX_POINTS} points": {"times": 1 + np.arange(MAX_POINTS + 1) / 100},
    "clocks agree": {"times": [1.8e9, 1.8e9 + 1]},
}
PLAN_REFUSALS = {
    "velocity is not zero": {"velocities": np.ones((2, 6))},
    "velocities must have": {"velocities": [np.zeros(6), []]},
    "accelerations.*not finite": {"velocities": np.zeros((2, 6)), "accelerations": np.full((2, 6), np.nan)},
    "in the past": {"times": [0.1, 0.2]},
}


@pytest.mark.parametrize(
    ("call", "reason"),
    [(call, reason) for call in ("push", "follow", "receive") for reason in REFUSALS]
    + [("follow", reason) for reason in PLAN_REFUSALS],
)
def test_a_refusal_gives_its_reason_and_the_motion_goes_on(call, reason):
    stream = ReferenceStream(HOME)
    motion = stream.follow(0.0, [3.0], [HOME + 1])
    message = {"times": [1.0, 2.0], "positions": [HOME, HOME]} | (REFUSALS | PLAN_REFUSALS)[reason]
    with pytest.raises(So101Error, match=reason):
        getattr(stream, call)(0.5, **message)
    assert stream.follows(motion) and stream.sample([1.5])[0] == pytest.approx(HOME + 0.5)


EVENTS = st.tuples(
    st.sampled_from(["chunk", "plan", "stop", "point"]),
    st.floats(0.001, 1.5),
    st.floats(-0.9, 0.9),
    st.lists(st.sampled_from(JOINTS), min_size=1, unique=True),
    st.integers(2, 40),
)


@given(st.lists(EVENTS, max_size=8))
def test_no_mixture_of_messages_makes_the_reference_jump(events):
    stream, now = ReferenceStream(HOME), 0.0
    for kind, wait, shift, joints, count in events:
        now += wait
        before = stream.state(now)
        times = now + shift + np.arange(count) / 30
        positions = waves(times)[:, : len(joints)] + shift
        if kind == "chunk":
            stream.push(now, times, positions, joints)
        elif kind == "plan":
            stream.follow(now, [now + 1 + count / 10], positions[:1], 0 * positions[:1], joints=joints)
        elif kind == "point" and wait > 0.3:
            stream.push(now, [now], positions[:1], joints)
        elif kind == "stop":
            stream.stop(now, joints)
        assert stream.state(now)[:2] == pytest.approx(before[:2], abs=1e-6)
        future = stream.sample(now + np.arange(1600) * STEP)
        assert np.abs(future).max() < 4 and peak(future, 2) < 45


@pytest.mark.parametrize("kind", ["chunks", "points", "steps", "plans"])
def test_memory_stays_flat(kind):
    stream, sizes = ReferenceStream(HOME), []
    for k in range(600):
        now, joints = k / 20, slice(None) if k % 7 else slice(k % 5)
        times = {"chunks": now + SECOND, "plans": [now + 5]}.get(kind, [now])
        positions = waves(times) + (kind == "steps") * (k % 2)
        stream.push(now, times, positions[:, joints] if JOINTS[joints] else positions, JOINTS[joints] or None)
        sizes.append(len(pickle.dumps(stream)))
    assert max(sizes[400:]) < 1.3 * max(sizes[:200])
