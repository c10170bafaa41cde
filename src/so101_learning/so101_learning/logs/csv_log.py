"""CSV logs and motions: written plainly, read also as spreadsheets save them."""

import csv
import logging
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import TextIO
from urllib.parse import parse_qsl, urlencode

import numpy as np

from so101_description import JOINTS, ArmInfo, Array, ServoSettings, So101Error
from so101_learning.logs.log import Log, NotALogError, checked_log

KINDS = ("goal", "position", "target", "load")
# The last column numbers the rows, and its name describes the run. So every cell is a number, for any tool.
_DESCRIPTION = "row?"
_DELIMITERS = ",;\t|"
_TITLE_LINES = 50  # how far down the header may be
_BLOCK_ROWS = 2048
_BLANKS = {"", "-", "na", "n/a", "#n/a", "null", "none"}
_NO_DATA = re.compile(r"#(\s|[^,]*$)|\s+$")  # a comment or a blank line; #DIV/0! is neither
_UNIT = re.compile(r"\s*[(\[](s|sec|seconds|rad|radians)[)\]]$")

Row = tuple[int, list[str]]

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Table:
    name: str
    time: Array
    columns: dict[str, Array]  # by kind, each (n, 6)
    lines: Array
    controller: str | None
    arm: ArmInfo | None

    def locate(self, row: int) -> str:
        return f"line {self.lines[row]:.0f}"

    def log(self) -> Log:
        for kind in ("goal", "position"):
            if kind not in self.columns:
                raise NotALogError(f"{self.name}: not a log: it has no {kind}.<joint> columns")
        return checked_log(self.name, self.time, self.columns, self.locate, self.controller, self.arm)


def column_names(kinds: Sequence[str]) -> list[str]:
    return ["time", *(f"{kind}.{joint}" for kind in kinds for joint in JOINTS)]


def header(kinds: Sequence[str], controller: str | None, arm: ArmInfo | None) -> str:
    """The first line of a log whose rows end in their number."""
    facts = {"controller": controller}
    if arm is not None:
        facts |= arm.settings.model_dump() | arm.model_dump(exclude={"settings"})
    texts = {k: " ".join(map(str, v)) if isinstance(v, tuple) else v for k, v in facts.items() if v is not None}
    return ",".join([*column_names(kinds), _DESCRIPTION + urlencode(texts) if texts else "row"]) + "\n"


def row_format(kinds: Sequence[str]) -> str:
    return ",".join(["%.6f"] * len(column_names(kinds)) + ["%d"])


def write_csv(log: Log, path: str | Path) -> None:
    """Write a new CSV log. A file that exists is never overwritten."""
    kinds = [kind for kind in KINDS if getattr(log, kind) is not None]
    rows = np.column_stack([log.time, *(getattr(log, kind) for kind in kinds), np.arange(len(log.time))])
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with Path(path).open("x", encoding="utf-8") as file:
            file.write(header(kinds, log.controller, log.arm))
            np.savetxt(file, rows, fmt=row_format(kinds))
    except OSError as error:
        raise So101Error(f"cannot write {path}: {error.strerror}") from error


def _description(name: str, cells: list[str]) -> tuple[str | None, ArmInfo | None]:
    query = next((cell.strip()[len(_DESCRIPTION) :] for cell in cells if _plain(cell).startswith(_DESCRIPTION)), "")
    texts = {_plain(key): text for key, text in parse_qsl(query)}
    controller = texts.pop("controller", None)
    if not texts:
        return controller, None
    lists = (*ServoSettings.model_fields, "lower", "upper")
    facts = {key: text.split() if key in lists else text for key, text in texts.items()}
    try:
        settings = {key: facts.pop(key) for key in ServoSettings.model_fields}
        known = {key: value for key, value in facts.items() if key in ArmInfo.model_fields}
        return controller, ArmInfo.model_validate({"settings": settings, **known})
    except (KeyError, ValueError) as error:
        raise So101Error(f"{name}: the arm's description in the last column's name is damaged") from error


def _plain(cell: str) -> str:
    """A column's name, whatever its case, spacing and separator."""
    return re.sub(r"[\s._/-]+", "_", _UNIT.sub("", cell.strip().lower()))


def _find_header(name: str, file: TextIO) -> tuple[int, str, list[str]]:
    """Skip any title; give the header's line number, delimiter and cells."""
    for number in range(1, _TITLE_LINES + 1):
        line = file.readline(1 << 16).lstrip("# ")
        delimiter = max(_DELIMITERS, key=line.count)
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        plain = [_plain(cell) for cell in cells]
        if any(_plain(column) in plain for column in column_names(KINDS)[1:]):
            if "time" not in plain:
                raise So101Error(f"{name}: no column is named time (in seconds)")
            return number, delimiter, cells
    raise NotALogError(
        f"{name}: found no header with time and goal.<joint>, position.<joint> or target.<joint>, "
        f"for the joints {', '.join(JOINTS)}. The file must be CSV, in UTF-8."
    )


def _find_columns(name: str, cells: list[str]) -> tuple[list[str], list[int]]:
    plain = [_plain(cell) for cell in cells]
    kinds = [kind for kind in KINDS if any(f"{kind}_{joint}" in plain for joint in JOINTS)]
    counts = {column: plain.count(_plain(column)) for column in column_names(kinds)}
    if missing := [column for column, count in counts.items() if count == 0]:
        raise So101Error(f"{name}: a joint is missing: there is no column {', '.join(missing)}")
    if repeated := [column for column, count in counts.items() if count > 1]:
        raise So101Error(f"{name}: more than one column is named {repeated[0]}")
    return kinds, [plain.index(_plain(column)) for column in counts]


def _number(cell: str) -> float:
    """A number in any locale's spelling. Of a comma and a point, the later is the decimal mark."""
    text = "".join(cell.split()).replace("\N{MINUS SIGN}", "-")
    if text.lower() in _BLANKS:
        return math.nan
    return float(text.replace(".", "").replace(",", ".") if text.rfind(",") > text.find(".") else text.replace(",", ""))


def _numbers(name: str, cells: list[str], indices: list[int], block: list[Row]) -> Array:
    """A block of rows as numbers, with each row's line number in the last column."""
    pick = itemgetter(*indices)
    try:
        values = np.fromiter(map(float, chain.from_iterable(pick(row) for _, row in block)), float)
    except ValueError:
        values = np.empty(len(block) * len(indices))
        for at, (line, row, index) in enumerate((line, row, index) for line, row in block for index in indices):
            try:
                values[at] = _number(row[index])
            except ValueError:
                place = f"line {line}, column {cells[index].strip()}"
                raise So101Error(f"{name}: {place}: {row[index][:40]!r} is not a number") from None
    return np.column_stack([values.reshape(len(block), -1), [line for line, _ in block]])


def _rows(name: str, lines: Iterable[str], start: int, delimiter: str, cells: list[str], needed: int) -> Iterator[Row]:
    """Data rows, with their line numbers. A row with too many or too few cells would put values in wrong columns."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        if not any(row) or row == cells or _NO_DATA.match(row[0] + "," * (len(row) > 1)):
            continue
        if len(row) != len(cells) and (len(row) < needed or any(cell.strip() for cell in row[len(cells) :])):
            raise So101Error(
                f"{name}: line {start + reader.line_num} has {len(row)} cells, and the header {len(cells)}"
            )
        yield start + reader.line_num, row


def _whole_lines(name: str, file: TextIO, delimiter: str, width: int) -> Iterator[str]:
    """All but the unfinished last line that a killed logger leaves."""
    for line in file:
        if line[-1] in "\r\n" or line.count(delimiter) + 1 >= width:
            yield line
        else:
            _logger.warning("%s is cut short: its last line is left out", name)


def read_table(path: Path) -> Table:
    name = str(path)
    try:
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            start, delimiter, cells = _find_header(name, file)
            kinds, indices = _find_columns(name, cells)
            needed = max(indices) + 1
            # Our own rows end in their number, which shows that the last value is whole.
            width = needed + cells[-1].startswith(_DESCRIPTION)
            lines = _whole_lines(name, file, delimiter, width) if "position" in kinds else file
            rows = _rows(name, lines, start, delimiter, cells, needed)
            blocks = [_numbers(name, cells, indices, b) for b in iter(lambda: list(islice(rows, _BLOCK_ROWS)), [])]
    except csv.Error as error:
        raise So101Error(f"{name}: not readable as CSV: {error}") from error
    if not blocks:
        raise So101Error(f"{name}: there are no rows under the header")
    values = np.concatenate(blocks)
    blocks.clear()
    keep = np.isfinite(values[:, :-1]).sum(axis=1) > 0
    keep[1:] &= (values[1:, :-1] != values[:-1, :-1]).any(axis=1)  # a row logged twice
    columns = {kind: values[keep, 1 + 6 * at : 7 + 6 * at] for at, kind in enumerate(kinds)}
    return Table(name, values[keep, 0], columns, values[keep, -1], *_description(name, cells))
