"""Writes a CSV log as it comes, joining readings, goals and targets by their times."""

import shutil
from pathlib import Path

import numpy as np

from so101_description import ArmInfo, Array
from so101_learning.logs.csv_log import KINDS, header, row_format

_COLUMNS = {kind: slice(1 + 6 * at, 7 + 6 * at) for at, kind in enumerate(KINDS)}
_FORMAT = row_format(KINDS) + "\n"
_LATEST = 5.0  # s
_OPEN_ROWS = 500  # more than wait for their other parts in real time; a faster loop's rows are whole long before


class CsvWriter:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("x", encoding="utf-8")
        self._header = header(KINDS, None, None)
        self._written_header: str | None = None
        self._controllers: list[str] = []
        self._open: dict[float, Array] = {}  # by time, in order of arrival
        self._ripe: list[float] = []  # those that were open at the last flush already
        self._last = -np.inf
        self._rows = 0

    def describe(self, controller: str | None, arm: ArmInfo | None) -> None:
        if controller and controller not in self._controllers:
            self._controllers.append(controller)
        self._header = header(KINDS, "+".join(self._controllers) or None, arm)

    def add(self, kind: str, seconds: float, values: Array, speed: Array | None, load: Array | None) -> None:
        if (row := self._open.get(seconds)) is None:
            row = self._open[seconds] = np.full(1 + 6 * len(KINDS), np.nan)
            row[0] = seconds
        row[_COLUMNS[kind]] = values
        if load is not None:
            row[_COLUMNS["load"]] = load
        if len(self._open) > 2 * _OPEN_ROWS:
            self._write_until(sorted(self._open)[_OPEN_ROWS])

    def flush(self) -> None:
        self._write_until(max(self._ripe, default=-np.inf))
        self._ripe = list(self._open)
        self._file.flush()

    def close(self) -> None:
        self._write_until(np.inf)
        self._file.close()
        if self._written_header is None:  # a start that failed must not use up the name
            self._path.unlink()
        elif self._written_header != self._header:
            self._replace_header()

    def abandon(self) -> None:
        self._file.close()

    def _write_until(self, latest: float) -> None:
        for seconds in sorted(time for time in self._open if time <= latest):
            row = self._open.pop(seconds)
            # A part that came after its row had gone. A clock that was set back, though, is for the reader to report.
            if -_LATEST < seconds - self._last < 1e-6:
                continue
            if self._written_header is None:
                self._written_header = self._header
                self._file.write(self._header)
            self._file.write(_FORMAT % (*row.tolist(), self._rows))
            self._last, self._rows = seconds, self._rows + 1

    def _replace_header(self) -> None:
        draft = self._path.with_name(f".{self._path.name}.draft")
        try:
            with self._path.open(encoding="utf-8") as old, draft.open("w", encoding="utf-8") as new:
                old.readline()
                new.write(self._header)
                shutil.copyfileobj(old, new)
            draft.replace(self._path)
        finally:
            draft.unlink(missing_ok=True)
