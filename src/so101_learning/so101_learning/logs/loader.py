"""One loader for every kind of log."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from so101_description import So101Error
from so101_learning.logs.csv_log import read_table
from so101_learning.logs.log import Log, bridged, check_angles, check_time

if TYPE_CHECKING:
    from so101_controllers import Trajectory


def read_logs(paths: str | Path | Iterable[str | Path]) -> list[Log]:
    """Read log files, and folders of them."""
    roots = [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]
    try:
        return [
            read_table(f).log() for root in roots for f in (sorted(root.rglob("*.csv")) if root.is_dir() else [root])
        ]
    except OSError as error:
        raise So101Error(f"cannot read {error.filename}: {error.strerror}") from error


def read_motion(path: str | Path) -> "Trajectory":
    """A file's targets, else its goals, starting at time 0."""
    from so101_controllers import Trajectory

    table = read_table(Path(path))
    kind = "target" if "target" in table.columns else "goal"
    check_time(table.name, table.time, table.locate)
    check_angles(table.name, kind, table.columns[kind], table.locate)
    return Trajectory(table.time - table.time[0], bridged(table.time, table.columns[kind]))
