"""All the way: record a bag from the nodes, fit, train, start again with physr, and track."""

import json

import numpy as np
from typer.testing import CliRunner

from so101_bringup.cli import build_app
from so101_description import JOINTS
from so101_learning.motions import generate


def so101(*arguments):
    return json.loads(CliRunner().invoke(build_app(), [*map(str, arguments), "--json"], catch_exceptions=False).stdout)


def follow(arm, seed, seconds):
    motion = generate("policy", seed, seconds)
    speeds = np.gradient(motion.positions, motion.times, axis=0).round(3)
    arm.trajectories.publish(arm.trajectory(JOINTS, motion.times[::10] + 1.5, motion.positions[::10], speeds[::10]))
    arm.spin(seconds + 1.5)


def test_from_a_bag_to_physr(start_arm, tmp_path):
    bag, profile = tmp_path / "bag", tmp_path / "my_arm"
    with start_arm(controller="phys", record=bag) as arm:
        follow(arm, 1, 24)
    assert so101("fit", bag, "--profile", profile)["voltage"] == 12
    trained = so101("train", "physr", bag, "--profile", profile)
    assert trained["path"].endswith("physr-100hz.npz" if trained["installed"] else "physr-vetoed-100hz.npz")

    with start_arm(controller="physr", profile=profile) as arm:
        follow(arm, 300, 5)
        assert ("runs as phys" in arm.launch.output) != trained["installed"]
        (stamps, targets), (read_at, q) = arm.series("arm_controller/reference"), arm.series("joint_states")
    _, ours, theirs = np.intersect1d(stamps, read_at, return_indices=True)
    assert np.ptp(targets[:, 0]) > 0.1
    assert np.nanmedian(np.abs(targets[ours] - q[theirs])[-400:, :5]) < 0.0015
