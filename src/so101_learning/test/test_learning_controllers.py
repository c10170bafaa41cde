"""ilc, ilcmpc and physr."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from so101_controllers import Trajectory, make_controller
from so101_controllers.learned.residual import Residual
from so101_controllers.profile import load_profile, save_profile
from so101_description import So101Error
from so101_driver.sim.figures import load_figures
from so101_learning.motions import generate
from so101_learning.simulation import Condition, simulate
from so101_learning.training.gru import ForecastErrors, Network
from so101_learning.training.kinds import trainer
from so101_learning.training.request import Request
from so101_learning.training.residual_fit import examples, fit_network, loss_share
from so101_learning.training.trials import with_weights

ARM, FAST = load_figures("12v"), generate("fast", 300, 5)


def run(controller, motion=FAST, seed=0, arm=ARM):
    return simulate(controller, motion, arm, motion.times[-1], seed=seed)


@pytest.fixture
def profile(tmp_path):
    save_profile(load_profile("12v"), tmp_path)
    return load_profile(tmp_path)


@pytest.fixture(scope="module")
def unmodelled():
    """Runs of an arm that differs from its profile in ways that the filter does not estimate."""
    controller = make_controller("direct")
    arm = ARM.scaled(load_friction=0.3, drive_friction=2.5, armature=2.0)
    return examples(
        [run(controller, generate(family, 1, 20), arm=arm).log for family in ("policy", "fast")], load_profile()
    )


@pytest.mark.parametrize(("name", "share", "repeats"), [("ilc", 0.5, 100), ("ilcmpc", 0.7, 12)])
def test_repeats_lower_the_error_and_it_stays_low(name, share, repeats):
    controller = make_controller(name)
    errors = [run(controller, seed=seed).rms for seed in range(repeats)]
    assert errors[10] < share * errors[0] and np.mean(errors[-2:]) < 1.15 * errors[10]


def test_a_motion_is_known_by_its_path_and_no_other_gets_its_correction():
    taught = make_controller("ilc")
    first, *_ = [run(taught).rms for _ in range(4)]
    coarse = np.arange(0, 5.001, 1 / 50)
    assert run(taught, Trajectory(coarse + 0.333, FAST.sample(coarse))).rms < 0.6 * first

    turning_off = Trajectory(FAST.times, FAST.positions + 0.05 * np.clip(FAST.times - 3, 0, 1)[:, None])
    for other in (generate("fast", 301, 5), turning_off, Trajectory(FAST.times, FAST.positions + 0.02)):
        np.testing.assert_array_equal(run(taught, other).log.goal, run(make_controller("ilc"), other).log.goal)


def test_repeats_within_one_run_are_learned():
    times = np.linspace(0, 3, 301)
    there_and_back = FAST.positions[0] + 0.35 * np.outer(
        np.sin(np.pi * np.minimum(times / 2.4, 1)) ** 4, [1, -1, -1, 1, 1, 0]
    )

    class Looping:
        def sample(self, at):
            return Trajectory(times, there_and_back).sample(np.maximum(at - 1, 0) % 3)

    controller = make_controller("ilc")
    errors = simulate(controller, Looping(), ARM, 25).errors.reshape(8, -1)
    assert len(controller.lessons) == 1 and np.std(errors[-4:]) < 0.85 * np.std(errors[0])


def test_learning_stops_when_the_error_grows():
    controller = make_controller("ilc")
    for wear in 1.6 ** np.arange(6):
        simulate(controller, FAST, ARM, 5, Condition(delay=0.004 * wear))
    controller.reset(FAST.positions[0])
    assert (controller.lessons[0].gain < 0.5).all() and (controller.lessons[0].gain == 0).any()


def test_ilc_learns_from_logs_even_one_that_ends_early(profile):
    errors = []
    for rows in (300, None, None, None):
        found = run(make_controller("ilc", profile))
        cut = {kind: getattr(found.log, kind)[:rows] for kind in ("time", "goal", "position", "target", "load")}
        assert trainer("ilc")(Request([replace(found.log, **cut)], profile)).figures == {"motions": 1}
        errors.append(found.rms)
    assert errors[1] < 0.9 * errors[0] and errors[3] < 0.5 * errors[0]
    with pytest.raises(So101Error, match="run by phys"):
        trainer("ilc")(Request([replace(found.log, controller="phys")], profile))


def test_physr_with_a_zero_network_is_phys(unmodelled):
    zero = with_weights("physr", load_profile(), 100, Network(unmodelled.inputs).weights())
    np.testing.assert_array_equal(run(zero).log.goal, run(make_controller("phys")).log.goal)


def test_the_compiled_network_gives_torch_s_outputs_and_fades_on_strange_inputs(unmodelled):
    torch.manual_seed(0)
    network = Network(unmodelled.inputs)
    for layer in (network.shared_output, network.output, network.output_bias):
        torch.nn.init.normal_(layer, std=0.2)
    inputs = np.clip(unmodelled.inputs[500:750], network.centre - network.scale, network.centre + network.scale)
    compiled = Residual(network.weights())
    expected = network(inputs[None])[0].detach().numpy()
    found = np.array([compiled(row, 0.01) for row in inputs])
    assert not found[:99].any()
    np.testing.assert_allclose(found[150:], expected[150:], atol=1e-5)
    assert np.abs(expected).max() > 0.05
    np.testing.assert_allclose(network(-inputs[None])[0].detach(), expected * [-1, -1, -1, 1, 1, 1], atol=1e-6)
    inputs[0, 2, -1] += 3 * network.scale[2, -1]
    assert not compiled(inputs[0], 0.01).any()


def test_gradients_through_the_kernel_match_differences(unmodelled):
    moments, direction = unmodelled.moments[2200:2600:4], torch.tensor([0.03, 0.02, 0.03, -0.02, 0.02, 0.02])
    size = torch.zeros((), requires_grad=True)

    def total(amount):
        return ForecastErrors.apply((amount * direction).expand(len(moments), 5, -1), moments).sum()

    total(size).backward()
    assert float(size.grad) == pytest.approx(float(total(torch.tensor(1.0)) - total(torch.tensor(-1.0))) / 2, rel=0.15)


def test_training_lowers_the_held_out_loss(unmodelled):
    *_, network = fit_network(unmodelled, seed=0, steps=120)
    assert loss_share(network, unmodelled) < 0.9


def test_an_interrupted_training_leaves_the_profile_as_it_was(profile):
    def interrupt(stage, share):
        if stage == "Training":
            raise KeyboardInterrupt

    log = run(make_controller("direct"), generate("policy", 1, 25)).log
    with pytest.raises(KeyboardInterrupt):
        trainer("physr")(Request([log], profile, on_progress=interrupt))
    assert [path.name for path in profile.folder.iterdir()] == ["profile.json"]
