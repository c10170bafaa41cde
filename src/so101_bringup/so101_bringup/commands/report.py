"""`so101 report`."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from so101_bringup.terminal import JsonOption, progress

PANEL = "Measure"


def report(
    logs: Annotated[list[Path], typer.Argument(help="CSV logs, bags, LeRobot data sets, or folders of them.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The page to write.")] = Path("report.html"),
    as_json: JsonOption = False,
) -> None:
    """Plot runs side by side, on one self-contained HTML page."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from so101_learning.logs import read_logs
    from so101_learning.report import TITLES, labelled, write_report
    from so101_learning.report_page import check_page_path

    check_page_path(out)
    with progress() as show:
        show("Reading", 0.0)
        runs = labelled(read_logs(logs, keep_still=True))
        write_report(runs, out, partial(show, "Plotting"))
    if as_json:
        print(json.dumps({"page": str(out), "runs": [run.summary for run in runs]}, indent=2))
        return
    shown = ("controller", "rms_mrad", "peak_mrad", "fingertip_rms_mm")
    table = Table(Column("Run", overflow="fold"), *(Column(TITLES[key], justify="right") for key in shown), box=None)
    for run in runs:
        table.add_row(*map(Text, run.cells(shown)))
    Console().print(table)
    print(f"Wrote {out}")
