"""Fitting and prediction, on the real recordings and on simulated arms with hidden figures."""

from dataclasses import replace

import numpy as np
import pytest

from so101_controllers import make_controller
from so101_controllers.algorithms.phys import Phys
from so101_controllers.contact import Contact
from so101_controllers.controller import Tick
from so101_controllers.profile import load_profile
from so101_description import ArmInfo, So101Error
from so101_driver.sim.figures import load_figures
from so101_learning.benchmark.arms import identified, varied
from so101_learning.filtered import follow_log
from so101_learning.fitting.fit import fit
from so101_learning.fitting.simulator import replay, roughness
from so101_learning.fitting.store import store
from so101_learning.logs import read_logs
from so101_learning.motions import FAMILIES, generate, obstacle
from so101_learning.prediction import log_model, predict, rms_by_joint
from so101_learning.routine import routine
from so101_learning.simulation import Condition, simulate


def part(log, rows):
    return replace(log, time=log.time[rows], goal=log.goal[rows], position=log.position[rows], target=None, load=None)


def mrad(logs, profile):
    return 1000 * np.sqrt(np.mean(rms_by_joint(logs, [predict(log, profile) for log in logs]) ** 2))


def direct_log(figures, family, seconds, rate=100, condition=Condition()):  # noqa: B008
    controller = make_controller("direct", rate_hz=rate, arm=ArmInfo(voltage=figures.voltage))
    return simulate(controller, generate(family, 7, seconds), figures, seconds, condition).log


@pytest.fixture(scope="module")
def real(shared_data):
    return {name: read_logs([shared_data / "real" / name]) for name in ("fit", "check", "contact", "ramp_off")}


@pytest.fixture(scope="module")
def real_fit(real):
    return fit(real["fit"])


def test_the_simulated_arm_replays_the_real_one(real):
    angles = np.concatenate([replay(load_figures(), log)[0] for log in real["check"]])
    read = np.concatenate([log.position for log in real["check"]])
    assert np.sqrt(np.mean((angles - read)[:, :5] ** 2)) < 0.005
    assert np.mean(roughness(angles[:, :3])) > 0.6 * np.mean(roughness(read[:, :3]))


def test_the_real_arm_is_predicted_a_tenth_of_a_second_ahead(real, real_fit):
    assert mrad(real["check"], real_fit.profile) < 2.4
    assert real_fit.profile.ramp_was_on and not any(real_fit.profile.settings.ramp) and not real_fit.contact
    assert real_fit.profile.physical.delay >= 0.004 > min(joint.log_delay for joint in real_fit.profile.physical.joints)


def test_contact_is_left_out(real, real_fit):
    with_contact = fit(real["fit"] + real["contact"])
    assert {piece.log.name for piece in with_contact.contact} == {log.name for log in real["contact"]}
    assert mrad(real["check"], with_contact.profile) == pytest.approx(mrad(real["check"], real_fit.profile), rel=0.05)


def test_outside_torque_shows_the_real_table_and_is_quiet_elsewhere(real, real_fit):
    def lift_torque(log):
        contact, torques = Contact(0.02), []
        for moment, estimator in follow_log(log, log_model(real_fit.profile, log), Phys.noise):
            goal = log.goal[moment.row]
            tick = Tick(0.0, 0.02, goal, np.tile(goal, (6, 1)), goal, goal, None, None, None)
            contact.limit(estimator.filter, tick, log.position[moment.row, :5].copy())
            torques.append(contact.torque[1])
        return np.percentile(np.abs(torques), 99)

    pressing = [lift_torque(log) for log in real["contact"] if "wrist_roll" not in log.name]
    free = [lift_torque(log) for log in real["check"]]
    print("outside torque", pressing, free)
    assert min(pressing) > 2 * max(free) and max(free) < 0.35


def test_a_prediction_uses_no_later_reading(real):
    log = part(real["check"][0], slice(3000, 3200))
    changed = replace(log, position=log.position + 0.05 * (np.arange(200) >= 100)[:, None])
    before, after = predict(log, load_profile()), predict(changed, load_profile())
    np.testing.assert_array_equal(before[:105], after[:105])
    assert np.abs(before[105] - after[105]).min() > 0.005 and np.isnan(before[:5]).all()


def test_identify_finds_hidden_figures():
    figures = varied(load_figures("7v4"), np.random.default_rng(77)).model_copy(
        update={"tool_mass": 0.08, "delay": 0.012}
    )
    profile = identified(figures)
    assert profile.physical.tool_mass == pytest.approx(0.08, abs=0.025)
    assert profile.physical.delay == pytest.approx(0.013, abs=0.003) and not profile.ramp_was_on
    runs = [simulate(make_controller("phys", profile), generate(family, 300, 5), figures, 5) for family in FAMILIES]
    assert np.sqrt(np.mean([run.rms**2 for run in runs])) < 0.0015


def test_little_data_stays_near_the_shipped_figures_and_the_old_profile_is_kept(tmp_path):
    good = fit([direct_log(load_figures("7v4"), "fast", 20, condition=Condition(ramp=True, loss=0.05))])
    assert good.profile.ramp_was_on and store(good, tmp_path).kept is None

    poor = fit([part(direct_log(load_figures("12v"), "slow", 10, rate=30), slice(100))])
    assert len(poor.profile.undetermined) > 40
    for found, shipped in zip(poor.profile.physical.joints, load_profile("12v").physical.joints, strict=True):
        assert found.armature == pytest.approx(shipped.armature, rel=0.4)
    stored = store(poor, tmp_path)
    assert [each.worse for each in stored.comparisons] == [False, True]
    assert load_profile(stored.kept).physical == good.profile.physical
    assert load_figures(tmp_path).servos[0].coulomb == poor.profile.physical.joints[0].coulomb


def test_logs_that_cannot_be_fitted_are_named():
    log = direct_log(load_figures(), "policy", 10)
    with pytest.raises(So101Error, match="no second of unbroken rows"):
        fit([part(log, slice(50))])
    with pytest.raises(So101Error, match="never where its goals"):
        fit([replace(log, position=log.position[::-1])])


def test_the_routine_keeps_clear_and_inside_narrow_limits():
    narrow = ArmInfo(lower=(-0.7, -1.0, -1.0, -1.0, -1.0, 0.0), upper=(0.7, 1.0, 1.0, 1.0, 1.0, 1.0))
    for arm in (ArmInfo(), narrow):
        motion = routine(arm)
        assert motion.times[-1] == pytest.approx(120, abs=0.1) and obstacle(motion.positions[::3], arm) is None
        assert np.abs(np.diff(motion.positions, axis=0)).max() <= 0.12
    with pytest.raises(So101Error, match="joint limit"):
        routine(narrow.model_copy(update={"upper": (0.05,) * 6}))


@pytest.mark.parametrize(("family", "speed"), [("slow", 0.12), ("policy", 0.45), ("fast", 0.9)])
def test_families_have_their_speeds(family, speed):
    motion = generate(family, 1, 120)
    speeds = np.gradient(motion.positions[:, :5], motion.times, axis=0)
    np.testing.assert_allclose(np.sqrt(np.mean(speeds**2, axis=0)), speed, rtol=0.12)
    assert np.abs(speeds[[0, -1]]).max() < 1e-3 and obstacle(motion.positions[::10]) is None
