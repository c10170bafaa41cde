"""`so101 report`: its figures, and its page in a real browser."""

import dataclasses
import json
import os
import shutil
import subprocess

import numpy as np
import pytest

from so101_description import So101Error
from so101_description.geometry import fingertip
from so101_learning.logs import Log, write_csv
from so101_learning.report import Run, labelled, write_report

TIME = np.arange(500) / 100
PAN = np.eye(6)[0]
TARGET = np.outer(np.sin(TIME), PAN)
LOG = Log("day/one.csv", TIME, TARGET + 0.05, TARGET + 0.01 * PAN, TARGET, controller="phys")
MARKUP = '<b id="x">& "<!--<script>'


def test_figures_are_against_the_target_and_leave_out_lost_readings():
    position = LOG.position.copy()
    position[:50] = np.nan
    summary = Run("", dataclasses.replace(LOG, position=position, time=TIME + (TIME > 3))).summary
    assert summary["joint_rms_mrad"]["shoulder_pan"] == pytest.approx(10) == summary["peak_mrad"]
    assert summary["rms_mrad"] == pytest.approx(10 / np.sqrt(5))
    assert (summary["against"], summary["gaps"], summary["lost_percent"]) == ("target", 1, 10)
    reach = np.linalg.norm(fingertip(0 * PAN) - fingertip(np.pi * PAN)) / 2
    assert summary["fingertip_rms_mm"] == pytest.approx(10 * reach, rel=1e-3)


def test_a_log_without_targets_is_scored_against_its_goals():
    summary = Run("", dataclasses.replace(LOG, target=None)).summary
    assert summary["against"] == "goal" and summary["peak_mrad"] == pytest.approx(50)


def test_thinning_keeps_peaks_and_gaps():
    values = np.zeros(len(TIME))
    values[[123, 401]] = 7, -3
    curve = Run("", dataclasses.replace(LOG, time=TIME + (TIME > 3))).curve(values, 20, "", "black")
    assert len(curve["y"]) <= 21 and (np.nanmax(curve["y"]), np.nanmin(curve["y"])) == (7, -3)
    assert np.isnan(curve["y"]).sum() == 1


def test_labels_are_short_and_distinct():
    logs = [dataclasses.replace(LOG, name=name) for name in ("a/run.csv", "b/run.csv", "b/other")]
    assert [run.label for run in labelled(logs)] == ["a/run.csv", "b/run.csv", "other"]


def test_a_log_is_never_overwritten_by_the_page(tmp_path):
    write_csv(LOG, tmp_path / "run.csv")
    with pytest.raises(So101Error, match="not an HTML file"):
        write_report(labelled([LOG]), tmp_path / "run.csv")


def test_the_command_prints_json(tmp_path):
    write_csv(LOG, tmp_path / "run.csv")
    cli = pytest.importorskip("so101_bringup.cli")
    from typer.testing import CliRunner

    result = CliRunner().invoke(cli.build_app(), ["report", str(tmp_path), "--json", "--out", str(tmp_path / "r.html")])
    assert json.loads(result.stdout)["runs"][0]["controller"] == "phys"
    assert "<script src" not in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_a_browser_draws_the_page_and_names_stay_text(tmp_path):
    write_report(labelled([LOG, dataclasses.replace(LOG, name=MARKUP, controller=MARKUP)]), tmp_path / "page.html")
    flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-sync"]
    flags += ["--disable-component-update", "--window-size=1400,3000", f"--user-data-dir={tmp_path / 'browser'}"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    command = ["chromium", *flags, "--virtual-time-budget=5000", f"--screenshot={tmp_path / 'page.png'}", "--dump-dom"]
    page = subprocess.run([*command, (tmp_path / "page.html").as_uri()], capture_output=True, text=True).stdout
    assert page.count('class="figure js-plotly-plot"') == 3
    assert '<b id="x">' not in page and page.count('>&lt;b id="x"&gt;&amp; "&lt;!--&lt;script&gt;<') == 5
