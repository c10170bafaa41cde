"""`so101 up`."""

import time
from contextlib import suppress
from typing import Annotated

import typer

from so101_bringup.arms import CalibrationOption, PortOption, SimOption
from so101_bringup.launch_plan import ARGUMENTS
from so101_description import So101Error

PANEL = "Run"


def up(
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME:=VALUE]...", help=f"Any of: {', '.join(ARGUMENTS)}.")
    ] = None,
    sim: SimOption = False,
    port: PortOption = None,
    calibration: CalibrationOption = None,
    controller: Annotated[str | None, typer.Option(help=ARGUMENTS["controller"].description)] = None,
    profile: Annotated[str | None, typer.Option(help=ARGUMENTS["profile"].description)] = None,
    rate: Annotated[str | None, typer.Option(help=ARGUMENTS["rate"].description)] = None,
    record: Annotated[str | None, typer.Option(help=ARGUMENTS["record"].description)] = None,
    view: Annotated[bool, typer.Option("--view", help=ARGUMENTS["view"].description)] = False,
) -> None:
    """Start the ROS nodes, as the launch file does. Ctrl-C leaves the arm held."""
    from so101_bringup.supervisor import Supervisor
    from so101_driver.interrupts import interruptible

    options = {"port": port, "calibration": calibration, "controller": controller, "profile": profile, "rate": rate}
    options |= {"record": record, "sim": "true" if sim else None, "view": "true" if view else None}
    given = {name: value for name, value in options.items() if value is not None}
    for argument in arguments or []:
        name, separator, value = argument.partition(":=")
        if not separator:
            raise So101Error(f"write '{argument}' as NAME:=VALUE, such as controller:=phys")
        given[name] = value
    with suppress(KeyboardInterrupt), interruptible(), Supervisor(given) as nodes:
        while nodes.check():
            time.sleep(0.1)
