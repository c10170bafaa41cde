"""`tam` in closed loop with the simulated arms, and its training."""

import subprocess
import sys

import numpy as np
import pytest

from so101_controllers import Trajectory, make_controller
from so101_controllers.learned.tam_network import Adaptation, shipped_weights
from so101_description import TICK, ArmInfo, ServoSettings
from so101_driver.sim.figures import load_figures
from so101_learning.motions import CENTRE, FAMILIES, generate
from so101_learning.simulation import CONDITIONS, NOMINAL, Condition, simulate

ARMS = ("12v", "7v4")
SEED = 200


def run(controller, arm, family="policy", condition=NOMINAL, seconds=6.0):
    result = simulate(controller, generate(family, SEED, seconds), load_figures(arm), seconds, condition, SEED)
    assert result.fault is None
    return result


@pytest.mark.parametrize("arm", ARMS)
def test_within_5_mrad_with_no_profile_and_an_unknown_payload(arm):
    errors = [run(make_controller("tam"), arm, family, Condition(payload=0.15), 10.0).rms for family in FAMILIES]
    assert np.sqrt(np.mean(np.square(errors))) < 0.005


def test_no_fitted_figure_changes_a_goal():
    goals = [run(make_controller("tam", profile, arm=ArmInfo()), "12v", seconds=3.0).log.goal for profile in ARMS]
    np.testing.assert_array_equal(*goals)


def test_the_adaptation_is_what_tracks():
    unadapted, carried = make_controller("tam"), Condition(payload=0.15, payload_from=0.0)
    unadapted.weights = {name: 0 * array for name, array in unadapted.weights.items()}
    assert (
        run(make_controller("tam"), "12v", condition=carried).rms < 0.75 * run(unadapted, "12v", condition=carried).rms
    )


@pytest.mark.parametrize("arm", ARMS)
@pytest.mark.parametrize("rate", [30, 200])
@pytest.mark.parametrize("condition", ["payload", "worn", "delay", "ramp"])
def test_far_better_than_direct_under_stress_at_any_rate(arm, rate, condition):
    tam, direct = (
        run(make_controller(name, rate_hz=rate), arm, condition=CONDITIONS[condition], seconds=4.0).rms
        for name in ("tam", "direct")
    )
    assert tam < 0.3 * direct


def test_other_servo_settings():
    assert run(make_controller("tam", arm=ArmInfo(settings=ServoSettings(p=(32,) * 6))), "12v").rms < 0.005


def test_lost_readings_cost_little_and_a_silent_joint_teaches_nothing():
    assert run(make_controller("tam"), "12v", condition=Condition(loss=0.2)).rms < 0.005
    controller, q = make_controller("tam"), CENTRE.copy()
    controller.reset(q)
    q[1] = np.nan
    goals = np.array([controller.step(tick / 100, q, Trajectory([0.0], [CENTRE])) for tick in range(300)])
    assert np.abs(goals - CENTRE).max() < 0.08
    assert not controller._patches.coefficients[1].any()


@pytest.mark.parametrize("arm", ARMS)
@pytest.mark.parametrize("payload", [0.0, 0.15])
def test_holds_still(arm, payload):
    condition = Condition(payload=payload, payload_from=0.05)
    held = simulate(make_controller("tam"), generate("reach", SEED, 3.0), load_figures(arm), 20.0, condition)
    assert np.ptp(held.angle[800:, :5], axis=0).max() <= 2 * TICK
    assert np.abs(held.errors[700:]).max() <= 3 * TICK


def test_runs_without_torch():
    script = "import sys, so101_controllers as c; c.make_controller('tam'); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_training_writes_weights_that_run_as_in_torch(tmp_path):
    torch = pytest.importorskip("torch")
    from so101_learning.training import tam

    tam.main(tmp_path / "tam.npz", arms=3, steps=30, jobs=1)
    with np.load(tmp_path / "tam.npz") as file:
        assert {name: array.shape for name, array in file.items()} == {
            name: array.shape for name, array in shipped_weights().items()
        }

    network, unseen = tam.Network(), tam.lessons(4, seed=9, jobs=1)
    untrained = tam.torque_error(network, unseen)
    network.load_state_dict({name: torch.tensor(array) for name, array in shipped_weights().items()})
    assert tam.torque_error(network, unseen) < 0.8 * untrained  # so the shipped weights suit today's tokens

    tokens, inputs = unseen.tokens[:5], unseen.inputs[:5]
    expected, adaptation = network(torch.tensor(tokens), torch.tensor(inputs)).detach(), Adaptation(shipped_weights())
    for patch in range(tokens.shape[1]):
        adaptation.encode(tokens[:, patch].astype(float))
        torques = adaptation.torques(inputs[:, patch, 0].astype(float), elapsed=1.0)
        np.testing.assert_allclose(torques, expected[:, patch, 0], atol=1e-4)
