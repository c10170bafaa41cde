"""`so101 evaluate`."""

import itertools
import json
from pathlib import Path
from typing import Annotated

import typer

from so101_bringup.terminal import JsonOption, progress
from so101_description import ARM_JOINTS, So101Error

PANEL = "Measure"


def evaluate(
    logs: Annotated[list[Path], typer.Argument(help="CSV logs, bags, LeRobot data sets, or folders of them.")],
    profile: Annotated[str | None, typer.Option(help="A profile folder, 12v or 7v4.")] = None,
    model: Annotated[str, typer.Option(help="phys, physr, or servo: the per-joint model.")] = "phys",
    ahead: Annotated[float, typer.Option(help="How far ahead to predict, s.")] = 0.1,
    out: Annotated[Path | None, typer.Option(help="A CSV file for the predictions of one log.")] = None,
    as_json: JsonOption = False,
) -> None:
    """How well a profile predicts logs."""
    import numpy as np

    from so101_controllers.profile import load_profile
    from so101_learning.logs import read_logs
    from so101_learning.prediction import check_output, predict, rms_by_joint, write_predictions

    loaded, read = load_profile(profile), read_logs(logs, keep_still=True)
    if out is not None:
        if len(read) > 1:
            raise So101Error(f"--out takes the predictions of one log, and there are {len(read)}")
        check_output(out)
    rows, total = itertools.count(1), sum(len(log.time) for log in read)
    with progress() as show:
        predictions = [
            predict(log, loaded, model, ahead, lambda: show("Predicting", next(rows) / total)) for log in read
        ]
    errors = 1000 * rms_by_joint(read, predictions)
    overall = float(np.sqrt(np.mean(errors**2)))
    if out is not None:
        write_predictions(out, read[0], predictions[0], ahead)
    if as_json:
        joints = {name: {"rms_mrad": round(float(rms), 3)} for name, rms in zip(ARM_JOINTS, errors, strict=True)}
        print(json.dumps({"model": model, "ahead": ahead, "rms_mrad": round(overall, 3), "joints": joints}, indent=2))
        return
    print(f"{model}, {ahead:g} s ahead, over {sum(log.duration for log in read):.0f} s of logs; mrad RMS")
    for name, rms in (*zip(ARM_JOINTS, errors, strict=True), ("all", overall)):
        print(f"{name:<14}{rms:>8.2f}")
