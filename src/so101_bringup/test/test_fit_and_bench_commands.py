"""`so101 identify`, `fit`, `evaluate`, `train` and `bench`."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from so101_bringup.bench_on_arm import schedule
from so101_bringup.cli import build_app
from so101_description import JOINTS, So101Error
from so101_driver.sim.cable import simulated_cable
from so101_driver.sim.terminal import EmulatedPort
from so101_learning.logs import read_logs, write_csv


def so101(*arguments, typed=None):
    return CliRunner().invoke(build_app(), list(map(str, arguments)), input=typed, catch_exceptions=False)


def figures(*arguments, typed=None):
    return json.loads(so101(*arguments, "--json", typed=typed).stdout)


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("identified") / "my_arm"
    told = figures("identify", "--sim", "--arm", "7v4", "--rate", 50, "--profile", folder)
    assert (told["voltage"], told["left_out"], told["previous"]) == (7.4, [], None)
    return folder


def test_an_identified_profile_runs_on_its_twin(profile, tmp_path):
    told = figures(
        "bench",
        "--profile",
        profile,
        "-c",
        "phys,nn",
        "--family",
        "policy",
        "--seconds",
        4,
        "--jobs",
        1,
        "--out",
        tmp_path,
    )
    (row,) = told["rows"]  # nn has not been trained
    assert row["controller"] == "phys" and row["rms_mrad"] < 2


def test_evaluate_writes_predictions_and_overwrites_no_log(profile, tmp_path):
    (log,) = read_logs([profile / "sample.csv"])
    write_csv(log, source := tmp_path / "log.csv")
    for model, limit in (("servo", 6), ("phys", 3)):
        told = figures("evaluate", source, "--profile", profile, "--model", model, "--out", tmp_path / "out.csv")
        assert 0.4 < told["rms_mrad"] < limit
    written = np.genfromtxt(tmp_path / "out.csv", delimiter=",", names=True, deletechars="")
    assert written.dtype.names == ("time", *(f"position.{name}" for name in JOINTS))
    assert np.median(np.abs(written["position.elbow_flex"] - log.position[:, 2])) < 0.002
    with pytest.raises(So101Error, match="does not hold predictions"):
        so101("evaluate", source, "--out", source)
    with pytest.raises(So101Error, match="so101 train physr"):
        so101("evaluate", source, "--profile", profile, "--model", "physr")


def test_bad_requests_are_refused_before_any_work(profile, tmp_path):
    (tmp_path / "file").touch()
    for arguments, cause in (
        (("fit", profile / "logs", "--profile", "12v"), "shipped profile"),
        (("fit", profile / "logs", "--profile", tmp_path / "file" / "arm"), "cannot write"),
        (("train", "magic", profile / "logs", "--profile", profile), "nn, physr, ilc"),
        (("bench", "-c", "pid"), "no controller 'pid'"),
        (("bench", "--condition", "wet"), "payload"),
        (("bench", "--seconds", 1e9), "3600"),
    ):
        with pytest.raises(So101Error, match=cause):
            so101(*arguments)


def test_the_benchmark_repeats_in_parallel_and_writes_its_files(tmp_path):
    arguments = "bench", "-c", "stock,pi", "--condition", "loss", "--seconds", 3, "--out", tmp_path
    one, two = (figures(*arguments, "--jobs", jobs)["rows"] for jobs in (1, 2))
    assert [row["joints"] for row in one] == [row["joints"] for row in two]
    assert [(row["arm"], row["controller"]) for row in one] == [(a, c) for a in ("12v", "7v4") for c in ("stock", "pi")]
    assert one[0]["fingertip_rms_mm"] > 5 * one[1]["fingertip_rms_mm"]
    assert json.loads((tmp_path / "bench.json").read_text())["rows"] == two
    assert "Simulated" in (tmp_path / "bench.html").read_text()


def test_a_real_arm_runs_slowest_first_in_alternating_order():
    assert schedule(["a", "b"], ["fast", "slow"], 5, 2) == [
        (family, seed, name) for family in ("slow", "fast") for seed, order in ((5, "ab"), (6, "ba")) for name in order
    ]


def test_a_real_arm_moves_only_after_a_yes(tmp_path):
    emulator = simulated_cable().emulator
    with EmulatedPort(emulator) as port:
        goals = emulator.arm.firmware.goal.copy()
        bench = "bench", "--port", port.path, "-c", "pi", "--family", "slow", "--seconds", 2, "--repeats", 1
        for arguments in (("identify", "--port", port.path, "--profile", tmp_path / "arm"), bench):
            with pytest.raises(So101Error, match="nothing was moved"):
                so101(*arguments, typed="n\n")
        assert (emulator.arm.firmware.goal == goals).all() and not (tmp_path / "arm").exists()
        told = figures(*bench, "--rate", 50, "--out", tmp_path, "--yes")
    assert not told["simulated"] and told["rows"][0]["rms_mrad"] < 15
