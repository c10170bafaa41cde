"""The Lagrangian network and the friction laws, against MuJoCo and against arms whose laws are known."""

import subprocess
import sys

import mujoco
import numpy as np
import pytest
import torch

from so101_controllers import make_controller
from so101_controllers.learned.laws import FILED_RATE, Laws, load_laws
from so101_controllers.learned.weights import save_weights
from so101_controllers.model.lagrangian import PHASES, SHAPE, WAVES, add_network
from so101_controllers.profile import load_profile, save_profile
from so101_description import So101Error
from so101_description.dynamics import INERTIA, TORQUE, link_terms
from so101_description.geometry import link_frames
from so101_driver.sim.figures import Attachment, load_figures
from so101_driver.sim.links import link_spec
from so101_learning.benchmark.arms import identification_log
from so101_learning.fitting.fit import fit
from so101_learning.motions import FAMILIES, generate
from so101_learning.simulation import simulate
from so101_learning.training import friction, lagrangian
from so101_learning.training.formula import discover
from so101_learning.training.request import Request, r_squared
from so101_learning.training.torques import split

MASSES = (
    Attachment(joint=2, mass=0.1, position=(-0.07, 0.03, 0.02)),
    Attachment(joint=4, mass=0.1, position=(0.0, 0.05, -0.03)),
)


def recorded(figures):
    return identification_log(figures, seed=200)


def stored(profile, folder):
    save_profile(load_profile(profile), folder)
    return load_profile(folder)


def exact_network():
    """A point mass has F = √m·Jᵀ and v = m·g·z."""
    q = np.random.default_rng(0).uniform(-2, 2, (100, 6)) * [0, 1, 1, 1, 1, 1]

    def place(q, mass):
        rotations, origins = link_frames(q)
        return origins[:, mass.joint] + rotations[:, mass.joint] @ np.array(mass.position)

    rows = [
        np.hstack([(place(q + nudge, mass) - place(q - nudge, mass)) / 2e-6 * mass.mass**0.5 for mass in MASSES])
        for nudge in 1e-6 * np.eye(6)[:5]
    ]
    potential = sum(9.81 * mass.mass * place(q, mass)[:, 2] for mass in MASSES)
    return np.linalg.lstsq(np.sin(q[:, :5] @ WAVES.T + PHASES), np.column_stack([potential, *rows]), rcond=None)[0]


def test_a_network_can_be_exactly_two_point_masses_in_mujoco():
    model, network = link_spec(MASSES).compile(), np.ascontiguousarray(exact_network())
    data, out, torque = mujoco.MjData(model), np.empty((4, 6)), np.empty(6)
    for q, speed, acceleration in np.random.default_rng(1).normal(0, [[1], [2], [10]], (20, 3, 6)):
        data.qpos, data.qvel = q, speed
        mujoco.mj_forward(model, data)
        mujoco.mj_mulM(model, data, torque, acceleration)
        link_terms(q, speed, acceleration, out)
        add_network(network, q, speed, acceleration, out)
        np.testing.assert_allclose(out[TORQUE], torque + data.qfrc_bias, atol=1e-4)
        mujoco.mj_mulM(model, data, torque, np.eye(6)[1])
        assert out[INERTIA, 1] == pytest.approx(torque[1], rel=1e-4)


def test_any_network_adds_a_positive_inertia_and_runs_as_it_was_trained():
    random = np.random.default_rng(2)
    network, motion, still = random.normal(size=SHAPE), random.normal(size=(3, 6)), np.zeros(6)

    def torque(speed, acceleration):
        add_network(network, motion[0], speed, acceleration, out := np.zeros((4, 6)))
        return out[TORQUE, :5]

    inertia = np.array([torque(still, unit) - torque(still, still) for unit in np.eye(6)[:5]])
    np.testing.assert_allclose(inertia, inertia.T, atol=1e-9)
    assert np.linalg.eigvalsh(inertia).min() > 0
    trained = lagrangian.network_torque(*map(torch.tensor, (network[:, 0], network[:, 1:], motion[:, None, :5])))
    np.testing.assert_allclose(trained[0], torque(motion[1], motion[2]), atol=1e-9)


def test_phys_tracks_better_with_the_network_than_fitted_without_it(tmp_path):
    arm = load_figures("12v").model_copy(update={"attachments": MASSES})
    log = recorded(arm)
    profile = stored(fit([log]).profile, tmp_path)

    def error():
        controller = make_controller("phys", tmp_path)
        return np.linalg.norm([simulate(controller, generate(name, 200, 8), arm, 8).rms for name in FAMILIES])

    before = error()
    assert lagrangian.train(Request([log], profile, effort=0.6)).installed
    assert error() < before
    script = (
        f"import sys, so101_controllers as c; n = c.make_controller('physr', {str(tmp_path)!r}, 50).model().network"
    )
    subprocess.run([sys.executable, "-c", f"{script}; assert n.any() and 'torch' not in sys.modules"], check=True)


@pytest.mark.parametrize(
    ("law", "terms"),
    [
        (lambda v, load: 0.15 + 0.1 * v, []),
        (lambda v, load: 0.15 + 0.1 * v + 0.12 * np.exp(-((v / 0.2) ** 2)), [("exp(-(v/{w})²)",)]),
        (lambda v, load: 0.1 + 0.1 * v + 0.3 * np.abs(load), [("|L|",)]),
        (lambda v, load: 0.1 + 0.1 * v + 0.3 * v * np.abs(load), [("v", "|L|")]),
    ],
    ids=["coulomb_viscous", "stribeck", "load", "product"],
)
def test_a_known_law_comes_out_of_noisy_samples_with_its_own_terms(law, terms):
    random = np.random.default_rng(200)
    inputs = np.array([random.uniform(0.02, 1.5, 1000), random.uniform(-0.8, 0.8, 1000)])
    formula = discover(inputs, law(*inputs) + random.normal(0, 0.25 * law(*inputs).std(), 1000))
    assert formula.terms == [(), ("v",), *terms]
    assert r_squared(law(*inputs), formula(inputs)) > 0.99


def test_a_stribeck_arm_is_recovered_from_its_log_and_phys_uses_the_law(tmp_path):
    arm = load_figures("12v").scaled(stiction=3, stiction_speed=4, load_friction=0, drive_friction=0)
    log, profile = recorded(arm), stored("12v", tmp_path)
    outcome = friction.train(Request([log], profile))
    assert outcome.installed
    assert outcome.figures["shoulder_lift.formula"] in outcome.message
    assert "exp(" in outcome.figures["shoulder_lift.formula"]
    assert "shoulder_lift" in (tmp_path / friction.PAGE_FILE).read_text("utf-8")

    laws = make_controller("phys", tmp_path).laws
    points = friction.sliding_points(split([log], profile)[1], laws)
    for servo, figures, (speed, load, _) in zip(arm.servos, laws.figures, points, strict=False):
        true = servo.coulomb * (1 + servo.stiction * np.exp(-speed / servo.stiction_speed)) + servo.link_friction
        true += (servo.back_emf + servo.viscous + servo.link_damping) * speed
        assert r_squared(true, friction.kernel_friction(torch.tensor(figures), np.array([speed, load])).numpy()) > 0.95


def test_laws_that_predict_worse_are_not_installed(tmp_path, monkeypatch):
    monkeypatch.setattr(lagrangian, "fit_motors", lambda parts, laws, *_: laws.with_links(np.full(SHAPE, 0.02), 0.0))
    log = simulate(make_controller("direct"), generate("policy", 200, 45), load_figures("12v"), 45).log
    assert not lagrangian.train(Request([log], stored("12v", tmp_path), effort=0.0)).installed
    assert not list(tmp_path.glob("*.npz"))


def test_a_short_log_is_refused_with_the_cause(tmp_path):
    log = simulate(make_controller("direct"), generate("policy", 200, 5), load_figures("12v"), 5).log
    for kind in (friction, lagrangian):
        with pytest.raises(So101Error, match="the logs have 5 s"):
            kind.train(Request([log], stored("12v", tmp_path)))


def test_files_that_do_not_suit_are_left_out(tmp_path, caplog):
    profile = stored("12v", tmp_path)
    plain = Laws(profile.physical).figures
    save_weights(profile, "friction", FILED_RATE, {"figures": 2 * plain, "replaces": plain})
    np.testing.assert_array_equal(load_laws(profile).figures, 2 * plain)

    later = {"figures": 3 * plain, "network": np.ones(SHAPE), "tool_mass": np.array(0.0)}
    save_weights(profile, "lagrangian", FILED_RATE, later)
    np.testing.assert_array_equal(load_laws(profile).figures, 3 * plain)
    assert not caplog.text

    for damage in ({"network": np.ones((2, 2))}, {"figures": -plain}, {"tool_mass": np.array(-1.0)}):
        save_weights(profile, "lagrangian", FILED_RATE, later | damage)
        assert not len(load_laws(profile).network)
    assert caplog.text.count("is damaged") == 3

    refitted = stored("7v4", tmp_path)
    assert load_laws(refitted).physical == refitted.physical
    assert "stale" in caplog.text
