"""`so101 doctor`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from so101_bringup.arms import CalibrationOption, PortOption, RateOption
from so101_bringup.terminal import JsonOption
from so101_description import So101Error

PANEL = "Set up an arm"
_STYLES = {"ok": "green", "warning": "yellow", "failure": "bold red"}


def doctor(
    port: PortOption = None,
    calibration: CalibrationOption = None,
    leader: Annotated[bool, typer.Option("--leader", help="Look the id up among LeRobot's leader arms.")] = False,
    rate: RateOption = 100.0,
    as_json: JsonOption = False,
) -> None:
    """Check an arm without moving it, or writing to it."""
    from rich.console import Console
    from rich.text import Text
    from serial.tools.list_ports import comports

    from so101_driver.diagnosis import diagnose

    if port is None:
        found = ", ".join(sorted(each.device for each in comports() if each.vid)) or "none"
        raise So101Error(f"say which arm to check, with --port. USB serial ports on this machine: {found}.")
    findings = diagnose(port, calibration, "leader" if leader else "follower", rate)
    healthy = all(finding.level != "failure" for finding in findings)
    if as_json:
        print(json.dumps({"port": port, "ok": healthy, "findings": [asdict(each) for each in findings]}, indent=2))
    else:
        console = Console(soft_wrap=True)
        for each in findings:
            console.print(Text.assemble((f"{each.level:<9}", _STYLES[each.level]), f"{each.check:<13}{each}"))
    raise typer.Exit(0 if healthy else 1)
