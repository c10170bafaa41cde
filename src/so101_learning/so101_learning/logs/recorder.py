"""Records a run without delaying it: the loop appends to a queue, and a thread does the rest."""

import atexit
import contextlib
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from so101_description import JOINTS, ArmInfo, Array, So101Error
from so101_learning.logs.csv_writer import CsvWriter

FLUSH_PERIOD = 0.25  # s
MAX_QUEUE = (
    150_000  # messages, four minutes at 200 Hz; past this a stalled disk loses messages, not the loop its memory
)
_REAL_TIME_BACKLOG = 600

_logger = logging.getLogger(__name__)


class Recorder:
    """Writes a new bag folder, or a CSV file if `path` ends in .csv. Times are sample times in s; arrays are (6,).

    Once it is built, no call blocks or raises, but `close`, which waits for the disk.

    Attributes:
        error: Why the recording stopped early, or None.
        rows: Readings taken.
        dropped: Messages lost, because they were malformed or the disk could not keep up.
    """

    def __init__(self, path: str | Path, controller: str | None = None, arm: ArmInfo | None = None) -> None:
        from so101_learning.logs.bag_writer import BagWriter

        self.path = Path(path).expanduser()
        self.error: str | None = None
        self.rows = self.dropped = 0
        as_csv = self.path.suffix.lower() == ".csv"
        try:
            if self.path.exists() and (as_csv or not self.path.is_dir() or any(self.path.iterdir())):
                raise So101Error(f"{self.path} exists already, and a recording overwrites nothing: choose another name")
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._writer = CsvWriter(self.path) if as_csv else BagWriter(self.path)
        except OSError as error:
            raise So101Error(f"cannot record to {self.path}: {error.strerror}") from error
        self._queue: deque[tuple[Callable[..., None], tuple[Any, ...]]] = deque()
        self._closing = threading.Event()
        self._description: tuple[str | None, ArmInfo | None] = (None, None)
        self.describe(controller, arm)
        self._thread = threading.Thread(target=self._work, name="recorder", daemon=True)
        self._thread.start()
        atexit.register(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def describe(self, controller: str | None = None, arm: ArmInfo | None = None) -> None:
        """Note the controller or the arm from here on. None leaves it as it was."""
        description = (controller or self._description[0], arm or self._description[1])
        if description != self._description:
            self._description = description
            self._queue.append((self._writer.describe, description))

    def record(
        self,
        time: float,
        position: ArrayLike,
        goal: ArrayLike,
        target: ArrayLike | None = None,
        load: ArrayLike | None = None,
        speed: ArrayLike | None = None,
    ) -> None:
        """One tick: a reading, and the goal that was written in answer to it."""
        self.reading(time, position, speed, load)
        self.goal(time, goal)
        if target is not None:
            self.target(time, target)

    def reading(
        self, time: float, position: ArrayLike, speed: ArrayLike | None = None, load: ArrayLike | None = None
    ) -> None:
        """NaN marks a joint whose reading was lost. The load is the signed duty, -1 to 1."""
        self.rows += self._add("position", time, position, speed, load)

    def goal(self, time: float, goal: ArrayLike) -> None:
        """A written goal, with the time of the reading that it answers."""
        self._add("goal", time, goal)

    def target(self, time: float, target: ArrayLike) -> None:
        self._add("target", time, target)

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        atexit.unregister(self.close)

    def _add(self, kind: str, seconds: float, values: Any, speed: Any = None, load: Any = None) -> bool:
        if self._closing.is_set():
            return False
        copy = _six(values)
        if copy is None or not math.isfinite(seconds) or len(self._queue) >= MAX_QUEUE:
            self.dropped += 1
            return False
        self._queue.append((self._writer.add, (kind, float(seconds), copy, _six(speed), _six(load))))
        return True

    def _drain(self) -> None:
        backlog = len(self._queue)
        for count in range(backlog):
            write, arguments = self._queue.popleft()
            write(*arguments)
            # Let go of the interpreter, or the loop would wait for the whole batch. One that outruns real time may.
            if count % 4 == 0 and backlog < _REAL_TIME_BACKLOG:
                time.sleep(1e-5)

    def _work(self) -> None:
        try:
            while not self._closing.wait(FLUSH_PERIOD):
                self._drain()
                self._writer.flush()
            self._drain()
            self._writer.close()
        except Exception as error:  # whatever it was, the arm goes on
            self.error = f"recording to {self.path} stopped: {getattr(error, 'strerror', None) or error}"
            self._closing.set()
            self._queue.clear()
            _logger.error("%s", self.error)
            with contextlib.suppress(OSError):
                self._writer.abandon()
        if self.dropped:
            _logger.warning("the recording %s lacks %d messages", self.path, self.dropped)


def _six(values: Any) -> Array | None:
    """A copy, since the loop may reuse its arrays; None unless there is one number a joint."""
    if values is None:
        return None
    try:
        copy = np.array(values, dtype=float)
    except (TypeError, ValueError):
        return None
    return copy if copy.shape == (len(JOINTS),) else None
