"""`phys` on the simulated arms, fed by chunks and by single points. With `-s` it prints the figures in the docs."""

from collections import deque

import numpy as np
import pytest

from so101_controllers import ReferenceStream, make_controller
from so101_description import LEROBOT_SETTINGS, TICK, ArmInfo
from so101_driver.sim.figures import load_figures
from so101_learning.motions import CENTRE, generate
from so101_learning.simulation import simulate

SECONDS = 12
SEEDS = (101, 102, 103)
ARMS = pytest.mark.parametrize("arm", ["12v", "7v4"])


class Sender:
    """A reference that hands the stream each message (arrival, times, positions) once its time has come."""

    def __init__(self, start, messages):
        self.stream, self.messages = ReferenceStream(start), deque(messages)

    def sample(self, times):
        while len(times) > 1 and self.messages and self.messages[0][0] <= times[1] + 1e-9:
            self.stream.push(times[1], *self.messages.popleft()[1:])
        return self.stream.sample(times)


def chunks(motion, noise=0.0, disagreement=0.0):
    random = np.random.default_rng(0)
    for k, start in enumerate(np.arange(0, SECONDS, 0.5)):
        times = start + np.arange(30) / 30
        yield start + 0.2, times, motion.sample(times) + random.normal(0, noise, (30, 6)) + disagreement * (k % 2 - 0.5)


def points(motion):
    for time in np.arange(0, SECONDS, 0.02):
        yield time, [time], np.round(motion.sample(np.array([time])) / TICK) * TICK


def run(arm, start, messages, seconds=SECONDS):
    result = simulate(make_controller("phys", arm), Sender(start, messages), load_figures(arm), seconds)
    assert result.fault is None
    return result


def error_mrad(title, arm, send=None):
    """True angle against the sender's own motion: RMS over the arm joints, after the first second.

    With nothing to send, it is the stock arm's: the motion goes to the servos unchanged, at 30 Hz.
    """
    errors = []
    for seed in SEEDS:
        motion = generate("policy", seed, SECONDS)
        if send is None:
            stock = make_controller("direct", arm, 30, ArmInfo(settings=LEROBOT_SETTINGS))
            result = simulate(stock, motion, load_figures(arm), SECONDS)
        else:
            result = run(arm, motion.positions[0], send(motion))
        errors.append((result.angle - motion.sample(result.log.time))[result.log.time >= 1, :5])
    error = 1000 * np.sqrt(np.mean(np.square(errors)))
    print(f"\n{title}, {arm}: {error:.1f} mrad")
    return error


@ARMS
def test_late_chunks_are_tracked_within_3_mrad(arm):
    assert error_mrad("chunks", arm, chunks) < 3


@ARMS
def test_the_arm_moves_less_than_the_noise_in_its_chunks(arm):
    assert error_mrad("chunks with 10 mrad of noise", arm, lambda motion: chunks(motion, noise=0.01)) < 7


@ARMS
def test_chunks_that_disagree_by_3_degrees_cause_no_jump_in_velocity(arm):
    motion = generate("policy", SEEDS[0], SECONDS)
    result = run(arm, motion.positions[0], chunks(motion, disagreement=np.radians(3)))
    target, angle = (np.abs(np.diff(x[:, :5], 2, axis=0)).max() / 0.01 for x in (result.log.target, result.angle))
    print(f"\ndisagreeing chunks, {arm}: speed changes by {target:.2f} (target), {angle:.2f} (arm) rad/s in a tick")
    assert target < 0.12 and angle < 1  # switching outright would give 5.2


@ARMS
def test_single_points_are_tracked_within_10_mrad(arm):
    assert error_mrad("points", arm, points) < 10
    assert error_mrad("stock", arm) > 50


@ARMS
def test_the_arm_barely_passes_a_leader_that_stops_dead(arm):
    pan = np.eye(6)[0]
    sent = [(t, [t], [CENTRE + pan * np.clip(t - 0.5, 0, 1)]) for t in np.arange(150) / 50]
    beyond = run(arm, CENTRE, sent, 3).angle[:, 0] - 1
    print(f"\ndead stop from 1 rad/s, {arm}: {1000 * beyond.max():.0f} mrad beyond")
    assert beyond.max() < 0.05 and abs(beyond[-1]) < 4 * TICK


@ARMS
def test_a_flickering_leader_leaves_the_arm_still(arm):
    flicker = TICK * np.random.default_rng(0).integers(-1, 2, (300, 6))
    result = run(arm, CENTRE, [(k / 50, [k / 50], [CENTRE + noise]) for k, noise in enumerate(flicker)], 6)
    wander = np.ptp(result.angle[200:, :5], axis=0).max() / TICK
    print(f"\nleader flickering by ±1 tick, {arm}: {wander:.1f} ticks peak to peak")
    assert wander < 3
