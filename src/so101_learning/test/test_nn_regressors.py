"""The regressors of `nn`, and its adaptive gain."""

import numpy as np
import pytest
import torch

from so101_controllers import make_controller
from so101_controllers.learned.offset import GAIN_RANGE, INPUTS, REGRESSORS, Offset, adapt_gain
from so101_controllers.profile import load_profile, save_profile
from so101_description import So101Error
from so101_driver.sim.figures import load_figures
from so101_learning.motions import generate
from so101_learning.simulation import CONDITIONS, simulate
from so101_learning.training import nn
from so101_learning.training.hindsight import examples, twin_logs
from so101_learning.training.request import Request, r_squared
from so101_learning.training.trials import with_weights


@pytest.fixture(scope="module")
def data():
    return examples(twin_logs(load_profile("12v"), 100, 120, 0), 0.05)


@pytest.fixture(scope="module")
def trained(data):
    return {name: nn.fit_regressor(name, data[0][::2], data[1][::2], 0, effort=0.2) for name in REGRESSORS}


def weights(trained, name):
    return trained[name].weights() | {"regressor": np.array(REGRESSORS.index(name)), "step": np.array(0.05)}


def error(controller, condition="nominal"):
    return simulate(controller, generate("policy", 200, 8), load_figures("12v"), 8, CONDITIONS[condition]).rms


@pytest.mark.parametrize("name", REGRESSORS)
def test_a_regressor_runs_as_it_was_trained_and_tracks(name, data, trained):
    inputs, labels, offset = data[0][1::20], data[1][1::20], Offset(weights(trained, name))
    found = np.array([offset(row) for row in inputs])
    np.testing.assert_allclose(found, trained[name](torch.tensor(inputs, dtype=torch.float32)).detach(), atol=1e-5)
    assert r_squared(labels, found) > 0.85
    assert np.isfinite(offset(np.full((5, INPUTS), 50.0))).all()
    controller = with_weights("nn", load_profile("12v"), 100, weights(trained, name))
    assert error(controller) < 0.15 * error(make_controller("direct"))


def test_the_gp_knows_how_wrong_it_is_and_doubts_what_it_has_not_seen(data, trained):
    offset = Offset(weights(trained, "gp"))
    misses = [
        np.abs(offset(row) - label) / offset.spread for row, label in zip(data[0][1::20], data[1][1::20], strict=True)
    ]
    assert 0.9 < np.mean(np.array(misses) < 2) < 0.99
    familiar = offset.spread.copy()
    offset(np.full((5, INPUTS), 50.0))
    assert (offset.spread > familiar).all()


def test_the_adaptive_gain_helps_a_worn_arm(trained):
    controller = with_weights("nn", load_profile("12v"), 100, weights(trained, "mlp"))
    adaptive, controller.adaptation = error(controller, "worn"), 0.0
    assert adaptive < 0.7 * error(controller, "worn")


def test_the_gain_is_bounded_and_learns_nothing_from_a_joint_that_is_not_free():
    gain, free = np.ones(5), np.array([True, True, False, True, True])
    for _ in range(1000):
        adapt_gain(gain, np.array([0.05, -0.05, 0.05, 0.0, 0.05]), np.array([1, 1, 1, 1, 0.0]), free, 8.0, 0.01)
    np.testing.assert_allclose(gain, [GAIN_RANGE[1], GAIN_RANGE[0], 1, 1, 1])


def test_training_installs_the_regressor_that_was_asked_for(tmp_path):
    save_profile(load_profile("12v"), tmp_path)
    with pytest.raises(So101Error, match="mlp, gp, fuzzy"):
        nn.train(Request([], load_profile(tmp_path), regressor="svm"))
    assert nn.train(Request([], load_profile(tmp_path), 30.0, effort=0.15, regressor="gp")).installed
    assert np.isfinite(make_controller("nn", tmp_path, 30).regressor.spread).all()
