"""`so101 run`."""

import json
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from so101_bringup.arms import CalibrationOption, PortOption, RateOption, SimOption, open_arm
from so101_bringup.terminal import JsonOption, progress
from so101_description import Array, So101Error

PANEL = "Run"
_TABLE_GAP = 0.02  # m


def run(
    motion: Annotated[Path, typer.Argument(help="A CSV file with time and target.<joint>, or any log.")],
    sim: SimOption = False,
    port: PortOption = None,
    calibration: CalibrationOption = None,
    controller: Annotated[str, typer.Option(help="Which controller to use.")] = "phys",
    profile: Annotated[str | None, typer.Option(help="A profile folder, 12v or 7v4. By default, by voltage.")] = None,
    rate: RateOption = 100.0,
    record: Annotated[Path | None, typer.Option(help="A new bag folder, or a new .csv file.")] = None,
    park: Annotated[bool, typer.Option("--park", help="Afterwards, go back to the rest pose and let go.")] = False,
    view: Annotated[bool, typer.Option("--view", help="Show the arm and its target, in real time.")] = False,
    table: Annotated[
        float | None, typer.Option(help="Height of the simulated table, m. By default it is clear of the motion.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Follow a motion, without ROS."""
    import numpy as np

    from so101_bringup import loop
    from so101_bringup.run_summary import describe, summarise
    from so101_controllers.table import controller_class, make_controller
    from so101_description import LOWER, UPPER
    from so101_description.geometry import clearances
    from so101_driver.calibration_files import load_calibration
    from so101_learning.logs import Recorder, read_motion

    controller_class(controller)
    path = read_motion(motion)
    duration = path.times[-1] - path.times[0]
    limits = load_calibration(calibration).limits() if calibration else (LOWER, UPPER)
    poses = np.clip(path.positions[:: 1 + len(path.times) // 5000], *limits)
    lowest = float(clearances(poses)[0].min())
    if table is not None and not (sim and np.isfinite(table)):
        raise So101Error("--table takes a height in metres, and goes with --sim")
    table = min(0.0, lowest - _TABLE_GAP) if table is None else table

    with ExitStack() as stack:
        if view:
            from so101_bringup.viewer import Viewer

            viewer = stack.enter_context(Viewer())
        driver = stack.enter_context(open_arm(sim, port, calibration, profile, rate, poses[0], view, table))
        if lowest < 0 and not sim:
            _note(f"This motion reaches {-1000 * lowest:.0f} mm below the plane that the base stands on.")
        show = stack.enter_context(progress())
        show("Compiling", 0.0)
        chosen = make_controller(controller, rate_hz=rate, arm=driver.info)
        recorder = None if record is None else stack.enter_context(Recorder(record, controller, driver.info))

        def on_tick(t: float, q: Array, target: Array) -> None:
            show("Going to the start" if t < 0 else "Following", max(t, 0) / max(duration, 1e-3))
            if view:
                viewer.show(q, target)

        try:
            log = loop.follow(driver, chosen, path, recorder, on_tick, controller)
            status = driver.status
            if park and not loop.park(driver):
                _note(driver.status.warnings[-1])
        finally:
            if not sim and driver.state in ("stopped", "parking", "fault"):
                _note("Torque stays on, holding the pose. Support the arm before you switch it off.")

    summary = {"simulated": sim, **summarise(log, path, status)}
    print(json.dumps(summary, indent=2) if as_json else describe(summary))
    if recorder is not None and recorder.error:
        raise So101Error(recorder.error)


def _note(text: str) -> None:
    print(text, file=sys.stderr)
