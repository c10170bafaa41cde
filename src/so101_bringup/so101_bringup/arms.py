"""The options that name an arm, and opening the arm that they name. Cheap to import, for `--help`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from so101_description import Array, So101Error

if TYPE_CHECKING:
    from so101_driver import Driver

SimOption = Annotated[bool, typer.Option("--sim", help="Use the simulated arm.")]
PortOption = Annotated[str | None, typer.Option(help="The serial port of a real arm, such as /dev/ttyACM0.")]
CalibrationOption = Annotated[
    str | None, typer.Option(help="A LeRobot calibration file or id. By default, what the servos store.")
]
RateOption = Annotated[float, typer.Option(help="Control rate, 30 to 200 Hz.")]


@contextmanager
def open_arm(
    sim: bool,
    port: str | None,
    calibration: str | None = None,
    profile: str | None = None,
    rate_hz: float = 100.0,
    start: Array | None = None,
    real_time: bool = False,
    table: float | None = 0.0,
) -> Iterator["Driver"]:
    """A checked arm with the profile's servo settings and no torque of ours yet. However the block ends, it is held.

    `start` (its pose), `real_time` and `table` (height in m) are for the simulated arm, which is the profile's twin.
    """
    from so101_controllers.profile import load_profile
    from so101_driver import Driver
    from so101_driver.calibration_files import load_calibration
    from so101_driver.interrupts import interruptible
    from so101_driver.wire import Wire

    if sim == (port is not None):
        raise So101Error("give either --sim or --port, such as --port /dev/ttyACM0")
    settings = load_profile(profile).settings if profile else None
    loaded = None if calibration is None else load_calibration(calibration)
    wire: str | Wire
    if port is None:
        from so101_driver.sim.cable import simulated_cable

        wire = simulated_cable(profile, start, real_time, loaded, table)
    else:
        wire = port
    with interruptible(), Driver(wire, loaded, settings, rate_hz, profile) as driver:
        yield driver
