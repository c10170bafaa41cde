"""LeRobot's own SO follower, with our control loop in the place of its bus."""

import logging
from typing import Any

import numpy as np
from lerobot.robots.so_follower.so_follower import SOFollower

from lerobot_robot_so101_precision.config import SO101PrecisionConfig
from so101_bringup.background import ArmOptions, BackgroundArm
from so101_description import JOINTS, So101Error
from so101_driver.calibration import Units

SIMULATED_PORT = "sim"
logger = logging.getLogger(__name__)


class ControlledBus:
    """What `SOFollower` asks of its bus: positions out and targets in, in LeRobot's units."""

    def __init__(self, motors: dict[str, Any], options: ArmOptions, units: Units) -> None:
        self.motors, self._options, self._units = motors, options, units
        self.arm: BackgroundArm | None = None

    @property
    def is_connected(self) -> bool:
        return self.arm is not None

    # Connecting refuses an arm whose calibration is missing or differs from the file.
    is_calibrated = is_connected

    def connect(self) -> None:
        self.arm = BackgroundArm(self._options)
        for warning in self.arm.status.warnings:
            logger.warning(warning)

    def sync_read(self, register: str, num_retry: int = 0) -> dict[str, float]:
        assert self.arm is not None and register == "Present_Position"
        return dict(zip(JOINTS, self.arm.calibration.to_units(self.arm.read(), self._units).tolist(), strict=True))

    def sync_write(self, register: str, values: dict[str, float]) -> None:
        assert self.arm is not None and register == "Goal_Position"
        if unknown := sorted(set(values) - set(JOINTS)):
            raise So101Error(f"an SO-101 has no joint {', '.join(unknown)}")
        named = [name in values for name in JOINTS]
        row = np.array([float(values.get(name, 0.0)) for name in JOINTS])
        if not np.isfinite(row).all():
            raise So101Error(f"the action is not finite: {values}")
        if values:
            targets = self.arm.calibration.from_units(row, self._units)
            self.arm.send(targets[named], [name for name in JOINTS if name in values])

    def disconnect(self, park: bool) -> None:
        assert self.arm is not None
        with self.arm as arm:
            self.arm = None
            try:
                if not (park and arm.park()):
                    logger.warning("The arm is holding its pose. Support it before you switch it off.")
            except So101Error as error:
                logger.warning("The arm was not released: %s", error)


class SO101Precision(SOFollower):
    """It keeps the name `so_follower`, and with it that robot's calibration files and data sets."""

    config_class = SO101PrecisionConfig

    def __init__(self, config: SO101PrecisionConfig) -> None:
        super().__init__(config)
        options = ArmOptions(
            port=None if config.port == SIMULATED_PORT else config.port,
            calibration=str(self.calibration_fpath) if self.calibration else None,
            profile=config.profile,
            controller=config.controller,
            rate_hz=config.rate_hz,
            match=config.mode == "match",
            trained_on=config.trained_on,
        )
        self.bus = ControlledBus(self.bus.motors, options, "degrees" if config.use_degrees else "normalized")

    def connect(self, calibrate: bool = True) -> None:
        was_connected = self.bus.is_connected
        try:
            super().connect(calibrate)
        except BaseException:
            if self.bus.is_connected and not was_connected:  # a camera failed
                self.bus.disconnect(park=False)
            raise

    def configure(self) -> None:
        """The driver applies the profile's settings, and stores none."""

    def calibrate(self) -> None:
        raise So101Error(
            "calibrate with `so101 calibrate`, or with --robot.type=so101_follower: both make the same file"
        )

    def setup_motors(self) -> None:
        raise So101Error("set the servos' ids with --robot.type=so101_follower")
