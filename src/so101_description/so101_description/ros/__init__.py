"""What the nodes share. This module needs no ROS; `node` and `messages` do."""

import time

from so101_description.arm_info import ArmInfo, Record

HOLD = "hold"  # the frame_id of a goal that asks the driver to go on holding the arm as it is
BLOCKED = "blocked"  # likewise, followed by the names of joints, with spaces: back off and latch a fault


class DriverState(Record):
    """The JSON on `driver/state`."""

    state: str  # connected, enabled, stopped, parking, released or fault
    fault: str | None = None
    rate_hz: float
    arm: ArmInfo

    def __str__(self) -> str:
        return f"fault: {self.fault}" if self.fault else self.state


class SteadyClock:
    """The nodes work in `time.monotonic()`, not in stamps, so that setting the date moves nothing."""

    def __init__(self) -> None:
        self._offset = time.time() - time.monotonic()

    def offset(self) -> float:
        """A stamp less its steady time, s."""
        before, wall, after = time.monotonic(), time.time(), time.monotonic()
        if after - before < 2e-5 and abs(wall - before - self._offset) > 1e-4:  # not interrupted, and really changed
            self._offset = wall - before
        return self._offset
