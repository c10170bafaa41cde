"""The linearised loop, against closed forms, its own poles and the simulated arm."""

import numpy as np
import pytest

from so101_controllers import make_controller
from so101_controllers.figures import Gains
from so101_controllers.profile import load_profile
from so101_description import So101Error
from so101_learning.benchmark.entries import Entry
from so101_learning.motions import CENTRE
from so101_learning.stability import TORQUE_BOUND, analyze, lyapunov_bound, margins
from so101_learning.stability_loop import SPEED, feedback_taps, linearised
from so101_learning.stability_onset import oscillates


def loop_of(controller, joint):
    return linearised(controller, feedback_taps(controller, CENTRE, SPEED)[:, joint], joint, CENTRE, SPEED)


def radius(matrix):
    return np.abs(np.linalg.eigvals(matrix)).max()


def test_margins_of_an_integrator_with_dead_time():
    hertz, gain, dead_time = np.geomspace(0.01, 50, 3000), 10.0, 0.05
    s = 2j * np.pi * hertz
    found = margins(hertz, gain / s * np.exp(-dead_time * s))
    assert found.gain == pytest.approx(np.pi / (2 * dead_time * gain), rel=1e-3)
    assert found.gain_hz == pytest.approx(1 / (4 * dead_time), rel=1e-3)
    assert found.phase == pytest.approx(90 - np.degrees(gain * dead_time), rel=1e-3)
    assert found.delay == pytest.approx(np.pi / (2 * gain) - dead_time, rel=1e-3)


def test_the_taps_of_pi_are_its_gains():
    taps = feedback_taps(
        Entry("pi", gains=Gains(proportional=0.7, integral=5.0)).make(load_profile(), 50), CENTRE, SPEED
    )
    np.testing.assert_allclose(taps[:, 1], [-0.7 - 5.0 / 50] + [-5.0 / 50] * (len(taps) - 1), atol=1e-6)


@pytest.mark.parametrize(("name", "rate"), [("pi", 30), ("classical", 200), ("tam", 100), ("ilc", 100)])
def test_a_pole_leaves_the_unit_circle_at_the_gain_margin(name, rate):
    controller = make_controller(name, "7v4", rate)
    loop, margin = loop_of(controller, 2), analyze(controller)[2].margins.gain
    assert radius(loop.closed(0.98 * margin)) < 1 < radius(loop.closed(1.02 * margin))


def test_the_lyapunov_bound_holds_for_the_worst_torque_and_is_near_it():
    loop = loop_of(make_controller("pi"), 1)
    state, worst = loop.torque * TORQUE_BOUND, 0.0
    for _ in range(2000):
        state, worst = loop.closed() @ state, worst + abs(loop.output @ state)
    assert worst <= lyapunov_bound(loop) < 2 * worst


@pytest.mark.parametrize("profile", ["12v", "7v4"])
@pytest.mark.parametrize("joint", [0, 2, 4])
def test_the_simulated_arm_goes_unstable_near_the_margins(profile, joint):
    controller = make_controller("pi", profile)
    found = analyze(controller)[joint].margins
    for share, expected in ((0.6, False), (1.7, True)):
        assert oscillates(controller, joint, gain=share * found.gain) == expected
        assert oscillates(controller, joint, delay=share * found.delay) == expected


def test_gains_past_the_margin_are_called_unstable():
    analyses = analyze(Entry("pi", gains=Gains(proportional=8.0, integral=8.0)).make(load_profile(), 100))
    assert not any(each.stable or np.isfinite(each.bound) for each in analyses)


def test_direct_has_no_loop():
    with pytest.raises(So101Error, match="no loop"):
        analyze(make_controller("direct"))
