"""The controllers in closed loop with the simulated arms, on seeds that nothing was tuned on."""

from functools import cache

import numpy as np
import pytest

from so101_controllers import CONTROLLERS, MatchedReference, Trajectory, make_controller
from so101_description import LEROBOT_SETTINGS, TICK, UPPER, ArmInfo, ServoSettings
from so101_description.geometry import fingertip
from so101_driver.sim.figures import load_figures
from so101_learning.motions import CENTRE, FAMILIES, generate, smoothstep
from so101_learning.simulation import CONDITIONS, NOMINAL, Condition, simulate

SEED = 300
OTHER = {"12v": "7v4", "7v4": "12v"}
both_arms = pytest.mark.parametrize("arm", OTHER)
LIMITS = {"pi": 5.5, "adapt": 5.5, "classical": 4, "fitted": 4, "solve": 4, "mpc": 3, "mpca": 3, "nn": 3.5, "phys": 1.5}


@cache
def runs(name, arm, condition="nominal", families=FAMILIES, rate=100, seconds=6):
    controller = make_controller(name, OTHER[arm] if condition == "other_profile" else arm, rate)
    figures, condition = load_figures(arm), CONDITIONS[condition]
    return [simulate(controller, generate(family, SEED, seconds), figures, seconds, condition) for family in families]


def mrad(found):
    assert not any(run.fault for run in found)
    return 1000 * np.sqrt(np.mean([run.rms**2 for run in found]))


def stock(arm):
    return make_controller("direct", arm, 30, ArmInfo(settings=LEROBOT_SETTINGS))


def arriving(pose, side):
    times = np.linspace(0, 1, 101)
    return Trajectory(times, pose + 0.2 * side * (1 - smoothstep(times))[:, None])


@both_arms
@pytest.mark.parametrize("name", LIMITS)
def test_nominal_error(name, arm):
    assert mrad(runs(name, arm)) <= LIMITS[name]


@both_arms
def test_phys_beats_stock_and_pi_with_no_more_duty(arm):
    def duty(name):
        return np.sqrt(np.mean([run.log.load[:, :5] ** 2 for run in runs(name, arm)]))

    plain = [simulate(stock(arm), generate(family, SEED, 6), load_figures(arm), 6) for family in FAMILIES]
    assert mrad(runs("phys", arm)) < min(mrad(plain) / 15, mrad(runs("pi", arm)) / 2)
    assert duty("phys") < 1.1 * duty("pi")


@both_arms
@pytest.mark.parametrize("condition", list(CONDITIONS)[1:])
def test_phys_under_surprises(arm, condition):
    """Not `fast`: loaded or worn, the 12 V elbow needs more than the guard allows for it."""
    assert mrad(runs("phys", arm, condition, FAMILIES[:3], seconds=5)) < (5 if condition == "other_profile" else 3)


@pytest.mark.parametrize(("family", "limit"), [("slow", 2.5), ("reach", 2.5), ("fast", 7)])
def test_phys_on_a_worn_elbow(family, limit):
    """A seed that was tuned on: friction is easily taken for a negative payload, and `fast` needs a head start."""
    run = simulate(make_controller("phys"), generate(family, 22, 10), load_figures("12v"), 10, CONDITIONS["worn"], 22)
    assert mrad([run]) < limit


@both_arms
def test_phys_does_not_ring_soft_gears_that_its_profile_lacks(arm):
    soft = load_figures(arm).scaled(gear_stiffness=0.25)
    assert mrad([simulate(make_controller("phys", arm), generate("fast", SEED, 8), soft, 8)]) < 3


@pytest.mark.parametrize("name", [name for name in CONTROLLERS if name != "direct"])
def test_none_is_near_as_bad_as_direct_in_any_condition_or_at_any_rate(name):
    cases = [(condition, 100) for condition in list(CONDITIONS)[1:]] + [("nominal", 30), ("nominal", 200)]
    for turn, (condition, rate) in enumerate(cases):
        arguments = list(OTHER)[turn % 2], condition, ("policy",), rate, 3
        assert mrad(runs(name, *arguments)) < 0.4 * mrad(runs("direct", *arguments)), (condition, rate)


@both_arms
@pytest.mark.parametrize("side", [-1, 1])
def test_phys_holds_within_two_ticks_for_half_a_minute(arm, side):
    run = simulate(make_controller("phys", arm), arriving(CENTRE, side), load_figures(arm), 32)
    held = run.log.time >= 2
    assert np.abs(run.angle - run.wanted)[held, :5].max() <= 2 * TICK
    assert (np.diff(run.log.goal[held], axis=0) != 0).sum(axis=0).max() < 2 * 30


@pytest.mark.parametrize("name", CONTROLLERS)
def test_none_hunts(name):
    run = simulate(
        make_controller(name, "7v4"),
        arriving(CENTRE, 1),
        load_figures("7v4"),
        12,
        Condition(payload=0.1, payload_from=0),
    )
    held = run.log.time >= 8
    assert np.ptp(run.log.position[held], axis=0).max() <= 2.01 * TICK
    assert name == "direct" or np.abs(run.angle - run.wanted)[held, :5].max() < np.radians(0.5)


@pytest.mark.parametrize("name", ["pi", "classical", "adapt", "fitted", "solve", "mpc", "mpca", "phys"])
def test_none_winds_up_against_a_limit(name):
    times = np.linspace(0, 5, 501)
    positions = np.tile(CENTRE, (501, 1))
    positions[:, 0] = UPPER[0] - 0.2 + 0.5 * np.sin(np.pi * np.minimum(times / 3.5, 1)) ** 2
    run = simulate(make_controller(name), Trajectory(times, positions), load_figures(), 5)
    assert run.fault is None and run.angle[:, 0].max() < UPPER[0] + 0.015
    assert np.abs(run.angle - run.wanted)[times[:-1] > 3.2, 0].max() < 0.02


@pytest.mark.parametrize(("old", "new"), [("direct", "phys"), ("phys", "pi"), ("pi", "mpc"), ("mpca", "direct")])
def test_a_switch_makes_no_bump(old, new):
    first, second = make_controller(old), make_controller(new)

    def switching(t, *arguments):
        if t < 2:
            return first.step(t, *arguments)
        if t == 2:
            second.take_over(first)
        return second.step(t, *arguments)

    class Switching:
        def __getattr__(self, name):
            return switching if name == "step" else getattr(first, name)

    motion = generate("policy", SEED, 6)
    run = simulate(Switching(), motion, load_figures(), 4)
    speed_errors = np.abs(np.diff(run.angle - motion.sample(run.log.time), axis=0)[:, :5]) * 100
    assert run.fault is None and speed_errors[195:215].max() < 1.5 * max(speed_errors[100:195].max(), 0.15)
    assert speed_errors[215:].max() < 0.8


def test_the_planner_plans_for_the_settings_and_voltage_in_force():
    info = ArmInfo(settings=ServoSettings(p=(24,) * 6, ramp=(254,) * 6), voltage=6.0)
    figures = load_figures("7v4").model_copy(update={"voltage": 6.0})
    assert mrad([simulate(make_controller("phys", "7v4", arm=info), generate("policy", SEED, 5), figures, 5)]) < 2.5


@both_arms
@pytest.mark.parametrize("mass", [0.0, 0.2])
def test_the_payload_is_known_after_two_seconds(arm, mass):
    controller = make_controller("phys", arm)
    simulate(controller, generate("policy", SEED, 6), load_figures(arm), 4, Condition(payload=mass, payload_from=0.5))
    assert controller.payload == pytest.approx(mass, abs=0.015)


@both_arms
def test_phys_stops_pressing_on_the_table(arm):
    def press(name, depth):
        pose, times = CENTRE + np.array([0, 0.6, 0, 0.3, 0, 0]), np.linspace(0, 3, 301)
        path = pose + np.outer((0.15 + depth) * smoothstep(times) - 0.15, np.eye(6)[1])
        controller = make_controller(name, arm)
        return simulate(controller, Trajectory(times, path), load_figures(arm), 3, NOMINAL, 0, fingertip(pose)[2])

    touch, deep = press("phys", 0.02), press("phys", 0.2)
    assert touch.fault is None and 0 < touch.table_force[200:].mean() < 0.7 * press("pi", 0.02).table_force.max()
    assert deep.fault.startswith("blocked") and deep.table_force[200:].max() < 4
    assert np.abs(deep.log.load[200:]).max() < 0.25


def test_a_loaded_weak_arm_matches_the_stock_one():
    motion = generate("policy", SEED, 8)
    original = simulate(stock("12v"), motion, load_figures("12v"), 8)
    loaded = Condition(payload=0.15, payload_from=0)
    copy = simulate(make_controller("phys", "7v4"), MatchedReference(motion, "12v"), load_figures("7v4"), 8, loaded)
    at = original.log.time[30:-1]
    errors = Trajectory(copy.log.time, copy.angle).sample(at) - original.angle[30:-1]
    print(f"match mode: {1000 * np.sqrt(np.mean(errors[:, :5] ** 2)):.1f} mrad RMS")
    assert np.sqrt(np.mean(errors[:, :5] ** 2)) < 0.004
