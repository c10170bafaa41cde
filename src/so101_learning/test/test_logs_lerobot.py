"""LeRobot data sets, laid out as its v2.1 and v3.0 formats describe."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from so101_controllers.profile import load_profile
from so101_description import JOINTS, LOWER, TICK, So101Error
from so101_learning.fitting.fit import fit
from so101_learning.logs import read_logs, read_motion
from so101_learning.prediction import predict
from so101_learning.training.request import Request

FRAMES, EPISODES = 150, 3
SPANS = np.array([2662, 2504, 2202, 2367, 3400, 1424])  # ticks; each arm's calibration has its own
SWING = 0.3 * np.sin(np.outer(np.arange(FRAMES * EPISODES + 3) / 30, np.linspace(0.7, 2, 6)))
STATE, ACTION = np.round((0.5 + SWING[:-3]) * SPANS), (0.5 + SWING[3:]) * SPANS  # ticks above the range's lower end
NAMES = [f"{joint}.pos" for joint in JOINTS]


def in_units(ticks, units):
    if units == "radians":
        return np.column_stack([(ticks - SPANS / 2)[:, :5] * TICK, LOWER[5] + ticks[:, 5] * TICK])
    arm = (ticks - SPANS / 2) * 360 / 4095 if units == "degrees" else 200 * ticks / SPANS - 100
    return np.column_stack([arm[:, :5], 100 * ticks[:, 5] / SPANS[5]])


def write_dataset(
    root, units="degrees", version="v3.0", names=NAMES, change=lambda values: values, action=ACTION, **info
):
    features = {"action": change(in_units(action, units)), "observation.state": change(in_units(STATE, units))}
    kind = pa.list_(pa.float32(), features["action"].shape[1] if version == "v3.0" else -1)
    table = pa.table(
        {name: pa.array(values.tolist(), kind) for name, values in features.items()}
        | {
            "timestamp": np.tile(np.arange(FRAMES, dtype="f4") / 30, EPISODES),
            "episode_index": np.arange(EPISODES).repeat(FRAMES),
        }
    )
    (root / "meta").mkdir(parents=True)
    (root / "data" / "chunk-000").mkdir(parents=True)
    described = {name: {"dtype": "float32", "shape": [6], "names": names} for name in features}
    (root / "meta/info.json").write_text(
        json.dumps({"codebase_version": version, "fps": 30, "features": described} | info)
    )
    pattern, size = ("file-{:03d}", 2 * FRAMES) if version == "v3.0" else ("episode_{:06d}", FRAMES)
    for number, start in enumerate(range(0, len(table), size)):
        pq.write_table(table.slice(start, size), root / "data" / "chunk-000" / f"{pattern.format(number)}.parquet")
    return root


def assert_is_the_arm(logs, tolerance=1e-4):
    assert len(logs) == EPISODES and logs[1].time == pytest.approx(np.arange(FRAMES) / 30, abs=1e-6)
    for kind, ticks in (("goal", ACTION), ("position", STATE)):
        found = np.concatenate([getattr(log, kind) for log in logs])
        np.testing.assert_allclose(found, in_units(ticks, "radians"), atol=tolerance)


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
@pytest.mark.parametrize("units", ["degrees", "normalized", "radians"])
def test_any_units_give_the_same_angles_without_the_calibration(tmp_path, version, units):
    write_dataset(tmp_path / "user" / "pick", units, version)
    assert_is_the_arm(read_logs([tmp_path]))


def test_joints_are_found_by_name(tmp_path):
    assert_is_the_arm(read_logs(write_dataset(tmp_path, names={"motors": NAMES[::-1]}, change=lambda v: v[:, ::-1])))


def test_two_arms_give_two_logs_an_episode(tmp_path):
    names = [f"{side}_{name}" for side in ("left", "right") for name in NAMES]
    logs = read_logs(write_dataset(tmp_path, names=names, change=lambda values: np.tile(values, 2)))
    assert logs[EPISODES].name == f"{tmp_path}#right_0"
    assert_is_the_arm(logs[EPISODES:])


@pytest.mark.parametrize(
    "blur", [lambda v: v + np.random.default_rng(0).normal(0, 0.03, v.shape), lambda v: v.round(1)]
)
def test_units_that_do_not_show_are_asked_for_and_never_guessed(tmp_path, blur):
    write_dataset(tmp_path, change=blur)
    with pytest.raises(So101Error, match=r"units\.txt"):
        read_logs(tmp_path)
    (tmp_path / "meta" / "units.txt").write_text("Degrees\n")
    np.testing.assert_allclose(
        read_logs(tmp_path)[0].position[:, :5], in_units(STATE, "radians")[:FRAMES, :5], atol=0.003
    )


def test_no_model_is_made_of_a_data_set_recorded_through_a_controller(tmp_path):
    assert not any(log.goals_are_targets for log in read_logs(write_dataset(tmp_path / "bare")))
    logs = read_logs(write_dataset(tmp_path / "controlled", action=(0.5 + SWING[1:-2]) * SPANS))
    for use in (fit, lambda logs: Request(logs, load_profile()), lambda logs: predict(logs[0], load_profile())):
        with pytest.raises(So101Error, match=r"controlled#0: .* not the goals that the servos got"):
            use(logs)


def test_an_episode_is_a_motion(tmp_path):
    write_dataset(tmp_path, version="v2.1")
    expected = in_units(ACTION, "radians")[FRAMES : 2 * FRAMES]
    for path in (f"{tmp_path}#1", tmp_path / "data/chunk-000/episode_000001.parquet"):
        assert read_motion(path).positions == pytest.approx(expected, abs=1e-3)
    with pytest.raises(So101Error, match="no part 7"):
        read_motion(f"{tmp_path}#7")


BAD = {
    "lacks the joint gripper": {"names": NAMES[:5], "change": lambda values: values[:, :5]},
    "has 6 columns": {"names": NAMES[:5]},
    "lists no feature action": {"features": {}},
    "before June 2025": {"names": [f"main_{joint}" for joint in JOINTS], "change": lambda values: values + 90},
    "never moves": {"change": lambda values: 0 * values + 101},
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_data_set_is_refused_with_its_name_and_the_cause(tmp_path, cause):
    with pytest.raises(So101Error, match=f"pick.*{cause}"):
        read_logs(write_dataset(tmp_path / "pick", **BAD[cause]))


def test_an_unfinished_download_is_named(tmp_path):
    (write_dataset(tmp_path) / "data/chunk-000/file-001.parquet").write_text("version 1\noid sha256:00\nsize 9\n")
    with pytest.raises(So101Error, match=r"file-001\.parquet is not a whole Parquet file"):
        read_logs(tmp_path)
