"""`so101 identify`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from so101_bringup.arms import CalibrationOption, PortOption, RateOption, SimOption, open_arm
from so101_bringup.terminal import JsonOption, YesOption, confirm_motion, progress
from so101_description import So101Error

PANEL = "Set up an arm"


def identify(
    profile: Annotated[str, typer.Option(help="The folder to write. A profile that is there is kept under it.")],
    sim: SimOption = False,
    port: PortOption = None,
    calibration: CalibrationOption = None,
    arm: Annotated[str | None, typer.Option(help="Which simulated arm: 12v, 7v4, or a profile's twin.")] = None,
    rate: RateOption = 100.0,
    record: Annotated[Path | None, typer.Option(help="Where to record. By default, under the profile's logs/.")] = None,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Move the arm for two minutes, record it, and fit its profile."""
    from so101_bringup import loop
    from so101_bringup.fit_summary import fit_and_tell
    from so101_controllers import make_controller
    from so101_learning.fitting.store import writable_folder
    from so101_learning.logs import Recorder
    from so101_learning.routine import PLAN, routine

    folder = writable_folder(profile)
    if arm and not sim:
        raise So101Error("--arm names a simulated arm, and goes with --sim")
    record = record or folder / "logs" / time.strftime("identify_%Y-%m-%d_%H%M%S")
    with open_arm(sim, port, calibration, arm, rate) as driver:
        motion, controller = routine(driver.info), make_controller("direct", rate_hz=rate, arm=driver.info)
        if not sim:
            confirm_motion(f"The arm will rise slowly and move for {motion.times[-1]:.0f} s. {PLAN}", yes)
        with Recorder(record, "direct", driver.info) as recorder, progress() as show:
            log = loop.follow(
                driver, controller, motion, recorder, lambda t, *_: show("Moving", t / motion.times[-1]), "direct"
            )
    typer.echo(recorder.error or f"Recorded {record}", err=True)
    if not sim:
        typer.echo("The arm is holding its pose. Support it before you switch it off.", err=True)
    fit_and_tell([log], folder, None, as_json)
