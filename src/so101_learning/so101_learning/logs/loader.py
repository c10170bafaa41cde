"""One loader for every kind of log."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from so101_description import JOINTS, So101Error
from so101_learning.logs.csv_log import Table, read_table
from so101_learning.logs.log import Log, NotALogError, check_angles, check_time

if TYPE_CHECKING:
    from so101_controllers import Trajectory

_BAG_FILE = re.compile(r"(?P<stem>.+?)(_(?P<part>\d+))?\.(mcap|db3)(\.zstd)?")
_TABLES = (".csv", ".tsv")

_logger = logging.getLogger(__name__)


def _in_order(paths: Iterable[Path]) -> list[Path]:
    """By name, with run_2 before run_10."""
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name))


def _read_bag(name: Path, files: list[Path]) -> list[Log]:
    from so101_learning.logs.bag_log import read_bag

    return read_bag(str(name), files)


def _bags(folder: Path, entries: list[Path]) -> dict[Path, list[Path]]:
    """The bag files in a folder, by bag. Where compressing was interrupted, the plain file is the whole one."""
    files = {path: match for path in entries if (match := _BAG_FILE.fullmatch(path.name)) and path.is_file()}
    files = {path: match for path, match in files.items() if path.with_suffix("") not in files}
    split = {match["stem"] for match in files.values() if match["part"] == "0"}
    bags: dict[Path, list[Path]] = {}
    for path, match in files.items():
        bags.setdefault(folder / match["stem"] if match["stem"] in split else path, []).append(path)
    is_one_bag = (folder / "metadata.yaml").exists() or (len(bags) == 1 and split)
    return {folder: list(files)} if files and is_one_bag else bags


def _read_folder(folder: Path, seen: set[Path]) -> Iterator[Log]:
    entries = _in_order(path for path in folder.iterdir() if not path.name.startswith("."))
    bags = _bags(folder, entries)
    others = [path for path in entries if path.is_dir() or path.suffix.lower() in _TABLES]
    for path, files in [*bags.items(), *((path, []) for path in others)]:
        try:
            yield from _read_bag(path, files) if files else _read(path, seen)
        except NotALogError as error:
            if path == folder:
                raise
            _logger.warning("left out %s", error)


def _read(path: Path, seen: set[Path]) -> list[Log]:
    if path.resolve() in seen:
        return []
    seen.add(path.resolve())
    if (path / "meta" / "info.json").is_file() or path.suffix == ".parquet":
        from so101_learning.logs.lerobot_log import read_dataset

        return read_dataset(path)
    if path.is_dir():
        return list(_read_folder(path, seen))
    if path.name == "metadata.yaml":
        return _read(path.parent, seen)
    if _BAG_FILE.fullmatch(path.name):
        return _read_bag(path, [path])
    return [read_table(path).log()]


def _read_given(given: str | Path, seen: set[Path]) -> list[Log]:
    """`PATH#PART` picks an episode of a data set, or an arm of a bag."""
    path = Path(given).expanduser()
    whole, mark, part = str(path).rpartition("#")
    if path.exists():
        repeated = path.resolve() in seen
        logs = _read(path, seen)
        if not logs and not repeated:
            raise So101Error(f"{path}: found no log: no CSV file, ROS bag or LeRobot data set")
        return logs
    if not (mark and Path(whole).exists()):
        raise So101Error(f"{path}: no such file or folder")
    logs = _read(Path(whole), set())
    if not (chosen := [log for log in logs if log.name == str(path)]):
        raise So101Error(f"{whole} has no part {part}; {_choices(logs)}")
    return chosen


def _choices(logs: list[Log]) -> str:
    return "it holds " + ", ".join(log.name for log in logs[:3]) + (f" and {len(logs) - 3} more" if logs[3:] else "")


def read_logs(paths: str | Path | Iterable[str | Path], keep_still: bool = False) -> list[Log]:
    """Read CSV logs, bags, LeRobot data sets, and folders of them.

    Nothing can be learned from a log that never moves, so it is left out with a warning, unless `keep_still`.
    """
    seen: set[Path] = set()
    try:
        logs = [
            log for path in ([paths] if isinstance(paths, str | Path) else paths) for log in _read_given(path, seen)
        ]
    except OSError as error:
        raise So101Error(f"cannot read {error.filename or paths}: {error.strerror}") from error
    if not logs:
        raise So101Error("no log was given")
    still = [] if keep_still else [log for log in logs if not log.moves]
    if len(still) == len(logs):
        raise So101Error(f"{', '.join(log.name for log in still[:3])}: the arm never moves in this log")
    for log in still:
        _logger.warning("left out %s: the arm never moves in it", log.name)
    return [log for log in logs if log not in still]


def _motion_of(table: Table) -> "Trajectory":
    from so101_controllers import Trajectory

    kind = "target" if "target" in table.columns else "goal"
    if kind not in table.columns:
        raise So101Error(f"{table.name}: a motion needs target.<joint> or goal.<joint> columns")
    angles = table.columns[kind]
    check_time(table.name, table.time, table.locate)
    for row, joint in np.argwhere(~np.isfinite(angles))[:1]:
        raise So101Error(f"{table.name}: {kind}.{JOINTS[joint]} is empty or not finite at {table.locate(row)}")
    check_angles(table.name, kind, angles, table.locate)
    if len(angles) > 100 and (step := np.median(np.diff(table.time))) >= 4:
        raise So101Error(
            f"{table.name}: its rows are {step:g} apart in time. Is that milliseconds? Time must be seconds."
        )
    return Trajectory(table.time - table.time[0], angles)


def read_motion(path: str | Path) -> "Trajectory":
    """A CSV file of targets, or any one log's targets, else its goals. Its time starts at 0."""
    from so101_controllers import Trajectory

    file = Path(path).expanduser()
    try:
        if file.is_file() and file.suffix not in (".parquet", ".yaml") and not _BAG_FILE.fullmatch(file.name):
            table = read_table(file)
            if "position" not in table.columns or "goal" not in table.columns:
                return _motion_of(table)
            logs = [table.log()]
        else:
            logs = _read_given(file, set())
    except OSError as error:
        raise So101Error(f"cannot read {error.filename or path}: {error.strerror}") from error
    if len(logs) > 1:
        raise So101Error(f"{path} is not one motion, so name one: {_choices(logs)}")
    log = logs[0]
    return Trajectory(log.time - log.time[0], log.goal if log.target is None else log.target)
