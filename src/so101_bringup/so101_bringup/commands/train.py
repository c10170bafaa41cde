"""`so101 train`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from so101_bringup.terminal import JsonOption, progress

PANEL = "Learn"


def train(
    kind: Annotated[str, typer.Argument(help="nn, physr or ilc; or, for phys, friction or lagrangian.")],
    logs: Annotated[list[Path], typer.Argument(help="CSV logs, bags, LeRobot data sets, or folders of them.")],
    profile: Annotated[str, typer.Option(help="The arm's profile folder, where the result is stored.")],
    controller: Annotated[str, typer.Option(help="For ilc: ilc or ilcmpc.")] = "ilc",
    rate: Annotated[float | None, typer.Option(help="The rate to run at, Hz. By default, that of the logs.")] = None,
    rounds: Annotated[int, typer.Option(min=1, max=20, help="For physr: rounds on its own closed loop.")] = 1,
    regressor: Annotated[str, typer.Option(help="For nn: mlp, gp or fuzzy.")] = "mlp",
    seed: Annotated[int, typer.Option(min=0)] = 0,
    as_json: JsonOption = False,
) -> None:
    """Train a controller, or a part of its model, on an arm's logs."""
    from so101_controllers.profile import load_profile
    from so101_learning.fitting.store import writable_folder
    from so101_learning.logs import read_logs
    from so101_learning.training.kinds import trainer
    from so101_learning.training.request import Request, training_rate

    run = trainer(kind)
    loaded, read = load_profile(writable_folder(profile)), read_logs(logs)
    with progress() as show:
        outcome = run(
            Request(read, loaded, training_rate(read, rate), seed, show, controller, rounds, regressor=regressor)
        )
    if as_json:
        told = {"installed": outcome.installed, "message": outcome.message, "path": outcome.path and str(outcome.path)}
        print(json.dumps({**told, **outcome.figures}, indent=2))
    else:
        print(outcome.message + (f"\nWrote {outcome.path}" if outcome.path else ""))
