"""The control loop in a process of its own, so that it keeps its rate whatever its caller does."""

import pickle
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from so101_description import Array, So101Error
from so101_driver import Status
from so101_driver.calibration import Calibration


@dataclass(frozen=True)
class ArmOptions:
    port: str | None = None  # None: the simulated arm
    calibration: str | None = None
    profile: str | None = None
    controller: str = "phys"
    rate_hz: float = 100.0
    match: bool = False  # move as a stock arm would, if it were sent the targets as goals
    trained_on: str | None = None  # that arm's profile; by default, this one's


class BackgroundArm:
    """An arm that holds its pose until targets come, one at a time. If this process dies, the arm is left holding.

    After a fault, `read` and `send` raise So101Error.
    """

    def __init__(self, options: ArmOptions) -> None:
        # Not multiprocessing, which would run the caller's script again. Its own session keeps Ctrl-C ours to handle.
        self._process = subprocess.Popen(
            [sys.executable, "-m", "so101_bringup.background_loop"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._lock, self._asked = threading.Lock(), 0
        try:
            self.calibration: Calibration = self._ask("open", options)
        except BaseException:
            self.close()
            raise

    def read(self) -> Array:
        """The six angles, rad, at most a tick old unless readings were lost."""
        return self._ask("read")

    def send(self, positions: Array, joints: Sequence[str] | None = None) -> None:
        """Where the joints should be now, rad. Joints that are not named go on as they were."""
        self._ask("send", positions, joints)

    @property
    def status(self) -> Status:
        return self._ask("status")

    def park(self) -> bool:
        """Go slowly back to the rest pose. Returns whether the arm was released there."""
        return self._ask("park")

    def close(self) -> None:
        """Torque stays as it is."""
        with suppress(OSError, ValueError):
            self._process.communicate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, *request: Any) -> Any:
        assert self._process.stdin and self._process.stdout
        with self._lock:
            self._asked += 1
            try:
                self._process.stdin.write(pickle.dumps((self._asked, *request)))
                self._process.stdin.flush()
                number = 0
                while number != self._asked:  # an interrupt may have left an earlier answer unread
                    number, answer = pickle.load(self._process.stdout)
            except (EOFError, OSError, ValueError):
                raise So101Error("the arm's control process has ended, and the arm holds its pose") from None
        if isinstance(answer, So101Error):
            raise answer
        return answer
