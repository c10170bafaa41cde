"""CSV logs and motions, and finding logs in folders."""

import dataclasses

import numpy as np
import pytest

from so101_description import JOINTS, ArmInfo, ServoSettings, So101Error
from so101_learning.logs import Log, read_logs, read_motion, write_csv

TIME = np.arange(40) / 50
GOAL = np.round(np.sin(np.outer(TIME, np.arange(1, 7))), 4)
POSITION = np.round(0.9 * GOAL, 4)
LOG = Log("clean", TIME, GOAL, POSITION)
HEADER = ["time", *(f"{kind}.{joint}" for kind in ("goal", "position") for joint in JOINTS)]


def text(time=TIME, goal=GOAL, position=POSITION, header=HEADER):
    rows = np.column_stack([time, goal, position])[:, : len(header)]
    return "\n".join([",".join(header), *(",".join(f"{value:.4f}" for value in row) for row in rows)]) + "\n"


def lines(change):
    return "\n".join(change(text().splitlines())) + "\n"


@pytest.fixture
def save(tmp_path):
    def save(content, name="run.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def test_our_own_logs_keep_everything_and_stay_plain_numbers(tmp_path):
    position = POSITION.copy()
    position[3, 2] = np.nan
    arm = ArmInfo(settings=ServoSettings(p=(32,) * 6), voltage=7.3, profile='arms/a, "b"; c&d')
    log = Log("ours", TIME, GOAL, position, GOAL / 2, GOAL / 4, "phys", arm)
    write_csv(log, tmp_path / "ours.csv")
    (back,) = read_logs([tmp_path / "ours.csv"])
    for field in ("time", "goal", "position", "target", "load"):
        np.testing.assert_allclose(getattr(back, field), getattr(log, field), atol=1e-6)
    assert (back.controller, back.arm) == ("phys", arm)
    assert np.loadtxt(tmp_path / "ours.csv", delimiter=",", skiprows=1).shape == (40, 26)
    with pytest.raises(So101Error, match="exists"):
        write_csv(log, tmp_path / "ours.csv")


SAVED = {
    "excel": "\ufeff" + text().replace("\n", "\r\n"),
    "old mac": text().replace("\n", "\r"),
    "german": lines(
        lambda rows: [rows[0].replace(",", ";")] + [r.replace(",", ";").replace(".", ",") for r in rows[1:]]
    ),
    "tabs": text().replace(",", "\t"),
    "separator hint": "sep=;\n" + text().replace(",", ";"),
    "title": "Bench test; 3 March\n\n" + text(),
    "empty rows and columns": lines(lambda rows: [f",{row},," for row in rows] + [",,,,", ""]),
    "quoted": lines(lambda rows: [",".join(f'"{cell}"' for cell in row.split(",")) for row in rows]),
    "spaces": text().replace(",", " , "),
    "capitals and units": text(header=["Time (s)", *(name.upper() + " [rad]" for name in HEADER[1:])]),
    "columns reversed": lines(lambda rows: [",".join(row.split(",")[::-1]) for row in rows]),
    "notes in Latin-1": lines(lambda rows: [f"{rows[0]},note"] + [f"{r},süß" for r in rows[1:]]).encode("latin-1"),
    "notes on some rows": lines(lambda rows: [f"{rows[0]},note", f"{rows[1]},start", *rows[2:]]),
    "true minus": text().replace("-", "\N{MINUS SIGN}"),
    "comments": lines(lambda rows: [f"# {rows[0]}", "#warm", *rows[1:9], "# paused, then on", "  ", *rows[9:]]),
    "a row twice": lines(lambda rows: rows[:5] + rows[4:]),
    "cut short": text() + "0.8,0.1,0.",
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(save, how):
    (log,) = read_logs([save(SAVED[how])])
    assert np.column_stack([log.time, log.goal, log.position]) == pytest.approx(np.column_stack([TIME, GOAL, POSITION]))
    assert log.target is log.load is log.controller is log.arm is None


def test_gaps_lost_readings_and_unsent_goals_are_ordinary(save):
    goal, position = GOAL.copy(), POSITION.copy()
    goal[[0, 10]], position[20, 1] = np.nan, np.nan
    (log,) = read_logs(save(text(TIME + 5 * (TIME > 0.5), goal, position).replace("nan", "")))
    assert log.time[0] == 0.02 and log.rate_hz == pytest.approx(50)
    assert (log.goal[9] == GOAL[9]).all() and np.argwhere(np.isnan(log.position)).tolist() == [[19, 1]]


def test_a_load_in_other_units_is_left_out(tmp_path, caplog):
    write_csv(dataclasses.replace(LOG, load=1000 * GOAL), tmp_path / "run.csv")
    assert read_logs(tmp_path)[0].load is None and "not a duty" in caplog.text


BAD = {
    "degrees": text(goal=np.degrees(GOAL), position=np.degrees(POSITION)),
    "no column position.gripper": text(header=HEADER[:-1]),
    "no position.<joint> columns": text(header=HEADER[:7]),
    "position.shoulder_pan has no values": text(position=POSITION * np.nan),
    "runs backwards at line 12": text(time=np.where(np.arange(40) == 10, 0.1, TIME)),
    "does not increase at line 3": text(time=TIME.round(1)),
    "milliseconds": text(time=1000 * TIME),
    "never moves": text(position=0 * POSITION),
    "line 3, column time: 'soon' is not a number": text().replace("\n0.0200", "\nsoon"),
    "'#DIV/0!' is not a number": text().replace("\n0.0200", "\n#DIV/0!"),
    "line 3 has 12 cells": text().replace("\n0.0200,", "\n"),
    "line 3 has 14 cells": text().replace("\n0.0200,", "\n0,02,"),
    "line 42 has 2 cells": text() + "0.8,0.1\n",
    "more than one column is named time": "time," + text(),
    "no column is named time": text().replace("time", "frame"),
    "no rows": ",".join(HEADER),
    "two rows": lines(lambda rows: rows[:2]),
    "UTF-8": text().encode("utf-16"),
    "no header": "",
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_log_is_refused_with_its_name_and_the_cause(save, cause):
    with pytest.raises(So101Error, match=f"run.csv: .*{cause}"):
        read_logs([save(BAD[cause])])


def test_folders_are_searched_in_order_and_what_is_left_out_is_said(save, tmp_path, caplog):
    for name in ("run_10.csv", "run_2.CSV", "older/run_1.csv"):
        save(text(), name)
    save("part,price\nservo,14\n", "parts.csv")
    save(b"\0\5\26\7", "._run_2.csv")
    save(BAD["never moves"], "still.csv")
    (tmp_path / "older" / "loop").symlink_to(tmp_path)
    names = [log.name for log in read_logs([tmp_path, tmp_path / "run_10.csv"])]
    assert names == [str(tmp_path / name) for name in ("older/run_1.csv", "run_2.CSV", "run_10.csv")]
    assert "parts.csv" in caplog.text and "still.csv: the arm never moves" in caplog.text
    assert len(read_logs(tmp_path, keep_still=True)) == 4


def test_a_path_without_logs_is_refused(tmp_path):
    with pytest.raises(So101Error, match="found no log"):
        read_logs([tmp_path])
    for read in (read_logs, read_motion):
        with pytest.raises(So101Error, match="no such file"):
            read(tmp_path / "absent.csv")


def test_a_motion_is_its_targets_else_its_goals(save, tmp_path):
    write_csv(dataclasses.replace(LOG, time=TIME + 1.8e9, target=GOAL / 2), tmp_path / "targets.csv")
    motion = read_motion(tmp_path / "targets.csv")
    assert motion.times == pytest.approx(TIME, abs=1e-6) and motion.positions == pytest.approx(GOAL / 2)
    assert read_motion(save(text())).positions == pytest.approx(GOAL)
    header = ",".join(["time", *(f"target.{joint}" for joint in JOINTS)])
    assert read_motion(save(f"{header}\n0,0,0,0,0,0,0\n5,1,0,0,0,0,1")).times.tolist() == [0, 5]
    for cause, row in {
        "not finite at line 3": "5,nan,0,0,0,0,1",
        "degrees": "5,45,0,0,0,0,1",
        "cells": "5,1,0",
    }.items():
        with pytest.raises(So101Error, match=cause):
            read_motion(save(f"{header}\n0,0,0,0,0,0,0\n{row}"))


def test_the_real_recordings_load(shared_data):
    logs = read_logs([shared_data / "real" / "fit"])
    assert sum(log.duration for log in logs) / 60 == pytest.approx(13, abs=1)
    assert all(log.rate_hz == pytest.approx(50, abs=1) for log in logs)
