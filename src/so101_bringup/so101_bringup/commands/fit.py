"""`so101 fit`."""

from pathlib import Path
from typing import Annotated

import typer

from so101_bringup.terminal import JsonOption

PANEL = "Learn"


def fit(
    logs: Annotated[list[Path], typer.Argument(help="CSV logs, bags, LeRobot data sets, or folders of them.")],
    profile: Annotated[str, typer.Option(help="The folder to write. A profile that is there is kept under it.")],
    voltage: Annotated[float | None, typer.Option(min=4, max=15, help="The supply, if the logs do not say.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Fit an arm's models to its logs."""
    from so101_bringup.fit_summary import fit_and_tell
    from so101_learning.fitting.store import writable_folder
    from so101_learning.logs import read_logs

    folder = writable_folder(profile)
    fit_and_tell(read_logs(logs), folder, voltage, as_json)
