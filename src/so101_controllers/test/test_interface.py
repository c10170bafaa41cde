"""What every controller promises its caller, with no arm."""

import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from so101_controllers import CONTROLLERS, Trajectory, make_controller
from so101_controllers.learned.weights import NoWeights, load_weights, save_weights
from so101_controllers.profile import load_profile, save_profile
from so101_controllers.shaping import Shaper
from so101_description import APPROACH_SPEED, LOWER, MAX_SPEED, UPPER, ArmInfo, ServoSettings, So101Error

Q = np.array([0.1, -0.3, 0.2, 0.2, 0.0, 0.5])
HOLD = Trajectory([0.0], [Q])
TWELVE = ["pi", "classical", "adapt", "fitted", "solve", "mpc", "mpca", "ilc", "ilcmpc", "nn", "phys", "physr"]


def test_the_table_holds_the_baseline_and_the_twelve():
    assert {"direct", *TWELVE} <= set(CONTROLLERS)
    with pytest.raises(So101Error, match=r"no controller 'pid'.*phys"):
        make_controller("pid")
    with pytest.raises(So101Error, match="30 to 200 Hz"):
        make_controller("pi", rate_hz=500)


@pytest.mark.parametrize("name", CONTROLLERS)
def test_goals_stay_finite_and_near_whatever_is_read(name):
    controller, random = make_controller(name), np.random.default_rng(0)
    controller.reset(Q)
    t, seen = 0.0, Q
    for _ in range(300):
        t += random.choice([0.01, 0.01, 0.0, -0.01, 0.5])
        q = np.where(random.random(6) < 0.2, np.nan, Q + random.normal(0, 0.05, 6))
        seen = np.where(np.isnan(q), seen, q)
        goal = controller.step(t, q, HOLD)
        assert np.abs(goal - seen)[:5].max() <= 0.28 + 1e-9 and goal[5] == Q[5]


def test_direct_sends_the_target():
    controller, path = make_controller("direct"), Trajectory([0, 1, 2], [Q, Q + 0.5, Q])
    controller.reset(Q + 0.01)
    for t in np.arange(0, 2, 0.01):
        goal = controller.step(t, Q, path)
        assert t == 0 or np.array_equal(goal, path.sample([t])[0])


def test_bad_calls_are_named():
    controller = make_controller("pi")
    with pytest.raises(So101Error, match="reset"):
        controller.step(0.0, Q, HOLD)
    with pytest.raises(So101Error, match="incomplete"):
        controller.reset(Q * np.nan)
    controller.reset(Q)
    with pytest.raises(So101Error, match="six joints"):
        controller.step(0.0, Q[:5], HOLD)
    with pytest.raises(So101Error, match="finite"):
        controller.step(np.nan, Q, HOLD)


@pytest.mark.parametrize(
    ("times", "positions", "cause"),
    [([0, 1], [Q], "shape"), ([0, 0], [Q, Q], "does not increase"), ([0, 1], [Q, Q * np.nan], "shoulder_pan is not")],
)
def test_a_bad_trajectory_is_refused(times, positions, cause):
    with pytest.raises(So101Error, match=cause):
        Trajectory(times, positions)


def test_a_trajectory_holds_its_ends_and_does_not_ring():
    step = Trajectory(np.arange(10) / 50, np.outer(np.arange(10) >= 5, np.ones(6)))
    values = step.sample(np.linspace(-1, 1, 2000))
    assert (
        values.min() > -1e-12 and values.max() < 1 + 1e-12 and values[0, 0] == 0 and values[-1, 0] == pytest.approx(1)
    )


@given(st.lists(st.floats(-10, 10), min_size=2, max_size=30))
def test_targets_keep_inside_the_limits_and_under_the_speed_cap(levels):
    shaper, last = Shaper(ArmInfo(), 0.01, Q), Q
    for level in np.repeat(levels, 3):
        window = np.full((6, 6), level)
        shaper.shape(window, 0.01)
        assert (window[1:] >= LOWER - 1e-9).all() and (window[1:] <= UPPER + 1e-9).all()
        assert np.abs(np.diff([last, *window[1:]], axis=0)).max() <= MAX_SPEED * 0.01
        assert (shaper.clamped == ((level < LOWER) | (level > UPPER))).all() or abs(level) < 3
        last = window[1]


def test_a_far_reference_is_approached_slowly():
    controller = make_controller("direct")
    controller.reset(Q)
    goals = [controller.step(t, Q, Trajectory([0.0], [Q + 1])) for t in np.arange(250) / 100]
    assert np.abs(np.diff([Q, *goals], axis=0)).max() <= APPROACH_SPEED / 100 + 1e-9
    np.testing.assert_allclose(goals[-1], Q + 1)


def test_a_profile_reads_back_whole_and_a_bad_one_is_named(tmp_path):
    shipped = load_profile("7v4")
    save_profile(shipped, tmp_path)
    assert load_profile(tmp_path).model_dump() == shipped.model_dump()
    good = json.loads((tmp_path / "profile.json").read_text())
    for text, cause in (
        (json.dumps(good | {"version": 2}), "version is 2"),
        (json.dumps(good | {"voltage": -1}), "voltage"),
        (json.dumps(good | {"gain": {}}), "gain"),
        ("{", "not a valid profile"),
    ):
        (tmp_path / "profile.json").write_text(text)
        with pytest.raises(So101Error, match=cause):
            load_profile(tmp_path)
    with pytest.raises(So101Error, match="12v or 7v4"):
        load_profile(tmp_path / "nothing")


def test_weights_know_their_fit_rate_and_settings(tmp_path, caplog):
    save_profile(load_profile("12v"), tmp_path)
    profile = load_profile(tmp_path)
    for kind in ("nn", "physr"):
        path = save_weights(profile, kind, 50, {"a": np.ones(3)})
    assert list(load_weights(profile, "physr", 49.8)) == ["a"]
    with pytest.raises(NoWeights, match="for 100 Hz"):
        load_weights(profile, "physr", 100)
    with pytest.raises(NoWeights, match="servo settings"):
        load_weights(profile, "physr", 50, ServoSettings(p=(32,) * 6))

    save_profile(load_profile("7v4"), tmp_path)
    with pytest.raises(NoWeights, match="stale"):
        make_controller("nn", tmp_path, 50)
    assert make_controller("physr", tmp_path, 50).weights is None and "stale" in caplog.text
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(NoWeights, match="damaged"):
        load_weights(profile, "physr", 50)


def test_running_needs_neither_torch_nor_ros():
    script = (
        "import sys; from so101_controllers import *\n"
        "for name in CONTROLLERS: make_controller(name)\n"
        "sys.exit(' '.join({'torch', 'rclpy', 'so101_driver'} & set(sys.modules)) or 0)"
    )
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (finished.returncode, finished.stderr) == (0, "")
