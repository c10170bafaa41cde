"""Reads an SO-101 leader arm, for teleoperation. It never writes to it."""

from contextlib import suppress
from pathlib import Path
from typing import Self

import numpy as np

from so101_description import GRIPPER, JOINTS, Array, So101Error
from so101_driver import registers as reg
from so101_driver.bus import Bus
from so101_driver.calibration import Calibration
from so101_driver.calibration_files import load_calibration
from so101_driver.checks import inspect_arm
from so101_driver.sampling import Sampler
from so101_driver.wire import SerialWire, Wire

POSE_MISMATCH = 0.8  # rad between the two arms at the start
_LONGEST_GAP = 0.5  # s; after a longer one the leader may be anywhere


class Leader:
    """Gives the leader's pose as targets for the follower, in radians.

    Args:
        calibration: A LeRobot file or id (under `teleoperators`); None for the one in the servos' registers.
        follower: The follower's calibration. With it, the whole travel of the trigger maps to that of the gripper.

    Attributes:
        warnings: What the checks found.
        error: Why readings have stopped for good, or None.
    """

    def __init__(
        self,
        port: str | Wire,
        calibration: Calibration | str | Path | None = None,
        follower: Calibration | None = None,
        rate_hz: float = 100.0,
    ) -> None:
        self._wire = SerialWire(port) if isinstance(port, str) else port
        if isinstance(calibration, str | Path):
            calibration = load_calibration(calibration, "leader")
        self._follower = follower
        self.error: str | None = None
        self._wire.open()
        try:
            bus = Bus(self._wire)
            seen = inspect_arm(bus, calibration, rate_hz)
            seen.require_no_failure()
            assert seen.calibration is not None
            self.calibration = seen.calibration
            if follower is not None and (mirrored := follower.sign != self.calibration.sign).any():
                names = ", ".join(np.array(JOINTS)[mirrored])
                raise So101Error(f"its drive_mode differs from the follower's for {names}, which would mirror it")
        except (So101Error, OSError) as error:
            self.close()
            raise So101Error(f"leader: {error}") from None
        self.warnings = [f"leader: {finding}" for finding in seen.findings if finding.level == "warning"]
        if seen[reg.TORQUE_ENABLE].any():
            self.warnings.append("leader: its torque is on, so it cannot be moved by hand. Are the ports swapped?")
        self._sampler = Sampler(bus, seen, self.calibration, rate_hz)
        self._missing_since = np.full(6, np.inf)

    def read(self) -> Array:
        """NaN for a joint whose reply was lost. Once the link is lost, all NaN, so that nothing moves on replugging."""
        if self.error is None:
            with suppress(OSError):
                reading = self._sampler.sample().reading
                lost = np.isnan(reading.q)
                self._missing_since = np.where(lost, np.minimum(self._missing_since, reading.time), np.inf)
                if reading.time - self._missing_since.min() <= _LONGEST_GAP:
                    return self._as_targets(reading.q)
            self.error = f"lost the leader on {self._wire.name}. Check its cables and power, then start again."
            self.close()
        return np.full(6, np.nan)

    def check_pose(self, follower_q: Array) -> None:
        """Raise unless the two arms stand alike. A wrong zero or direction shows here, before anything moves."""
        gap = np.abs(self._as_targets(self.calibration.to_radians(self._sampler.ticks)) - follower_q)[:GRIPPER]
        if far := [
            f"{JOINTS[joint]} by {np.degrees(gap[joint]):.0f}°" for joint in np.flatnonzero(gap > POSE_MISMATCH)
        ]:
            raise So101Error(
                f"the leader and the follower differ: {', '.join(far)}. Put the leader in the follower's pose. "
                "If it is there already, one of the two calibrations is wrong: run `so101 calibrate`."
            )

    def _as_targets(self, q: Array) -> Array:
        if self._follower is not None:
            q[GRIPPER] = self._follower.from_units(self.calibration.to_units(q, "degrees"), "degrees")[GRIPPER]
        return q

    def close(self) -> None:
        self._wire.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
