"""`so101 tune` and `so101 analyze`."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from so101_bringup.cli import build_app
from so101_controllers import make_controller
from so101_controllers.figures import Gains
from so101_controllers.profile import PROFILE_FILE, load_profile, profile_folder, save_profile
from so101_description import So101Error
from so101_learning import tuning
from so101_learning.tuning_swarm import swarm

QUICK = ("--particles", "4", "--rounds", "2", "--seconds", "2", "--jobs", "1")
ARTICLE = Gains(proportional=0.2, integral=2.0)


def so101(*arguments):
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def profile_with(folder, **gains):
    save_profile(load_profile("12v").model_copy(update={"gains": gains}), folder)
    return folder


def test_the_swarm_finds_a_minimum_inside_the_box_and_one_on_its_edge():
    for centre, expected in (([0.3, 0.7], [0.3, 0.7]), ([0.3, 1.5], [0.3, 1.0])):
        points, _ = swarm(lambda points, c=centre: ((points - c) ** 2).sum(axis=1), np.zeros(2), 12, 40, seed=0)
        np.testing.assert_allclose(points[0], expected, atol=0.01)


def test_a_gain_on_a_bound_is_told():
    assert tuning.bound_notes(Gains(proportional=1.0, integral=8.0)) == []
    lower, upper = tuning.bound_notes(Gains(proportional=0.0, integral=tuning.BOUNDS.integral))
    assert "proportional gain sits on its lower bound" in lower
    assert "integral gain sits on its upper bound" in upper


def test_tune_stores_better_gains_and_keeps_the_others(tmp_path):
    folder = profile_with(tmp_path, pi=ARTICLE, tam=ARTICLE)
    told = json.loads(so101("tune", "pi", "--profile", folder, "--json", *QUICK))
    nominal = told["checks"]["nominal, 100 Hz"]
    assert told["stored"]
    assert nominal["found"]["rms_mrad"] < 0.6 * nominal["before"]["rms_mrad"]
    assert nominal["before"] == told["article"]
    assert make_controller("pi", folder).gains == Gains(**told["gains_found"])
    assert load_profile(folder).gains["tam"] == ARTICLE


def test_gains_that_fail_the_check_are_not_stored(tmp_path, monkeypatch):
    folder = profile_with(tmp_path)
    before = (folder / PROFILE_FILE).read_bytes()
    monkeypatch.setattr(tuning, "swarm", lambda costs, *_: (points := np.array([[0.7, 0.6]]), costs(points)))
    assert "Nothing is stored: the gains found have" in so101("tune", "pi", "--profile", folder, *QUICK)
    assert (folder / PROFILE_FILE).read_bytes() == before


def test_a_shipped_profile_is_only_read(monkeypatch):
    before, results = (profile_folder("7v4") / PROFILE_FILE).read_bytes(), {"nominal": tuning.Result(0.004, 0.1)}
    monkeypatch.setattr(tuning, "tune", lambda *_: tuning.Tuning(ARTICLE, ARTICLE, results, results, None, None, []))
    assert "shipped profile" in so101("tune", "pi", "--profile", "7v4")
    assert (profile_folder("7v4") / PROFILE_FILE).read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["tune", "phys"], "no feedback gains"),
        (["tune", "nothing"], "no controller"),
        (["tune", "pi", "--profile", "absent"], "no profile"),
        (["analyze", "phys"], "no linear loop"),
        (["analyze", "adapt"], "no linear loop"),
        (["analyze", "pi", "--out", __file__], "not an HTML file"),
    ],
)
def test_refusals(arguments, cause):
    with pytest.raises(So101Error, match=cause):
        so101(*arguments)


def test_analyze_prints_margins_and_writes_its_page(tmp_path):
    told = json.loads(so101("analyze", "pi", "--rate", "30", "--out", tmp_path / "page.html", "--json"))
    for figures in told["joints"].values():
        assert figures["stable"]
        assert 0.5 < figures["twin_gain"] / figures["gain_margin"] < 2
    page = (tmp_path / "page.html").read_text()
    assert "<h3>Bode</h3>" in page
    assert "<h3>Nyquist</h3>" in page


def test_analyze_warns_of_stored_gains_that_are_unstable(tmp_path):
    folder = profile_with(tmp_path / "<b>[red]", pi=Gains(proportional=8.0, integral=8.0))
    assert "UNSTABLE" in so101("analyze", "pi", "--profile", folder, "--out", tmp_path / "page.html")
    assert "&lt;b&gt;[red]</h1>" in (tmp_path / "page.html").read_text()
