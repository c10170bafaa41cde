"""`so101 analyze`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from so101_bringup.arms import RateOption
from so101_bringup.terminal import JsonOption, progress

PANEL = "Measure"


def analyze(
    controller: Annotated[str, typer.Argument(help="One with a linear loop: pi, classical, ilc, nn or tam.")],
    profile: Annotated[str, typer.Option(help="12v, 7v4 or a profile folder: the arm, and any tuned gains.")] = "12v",
    rate: RateOption = 100.0,
    out: Annotated[Path, typer.Option("--out", "-o", help="The page to write.")] = Path("stability.html"),
    as_json: JsonOption = False,
) -> None:
    """Find a controller's stability margins, with Bode and Nyquist plots."""
    from rich.console import Console
    from rich.table import Column, Table

    from so101_controllers import make_controller
    from so101_learning import stability, stability_report
    from so101_learning.report_page import check_page_path
    from so101_learning.stability_onset import onset

    check_page_path(out)
    stability.require_linear_loop(controller)
    built, joints = make_controller(controller, profile, rate), {}
    analyses = stability.analyze(built)
    with progress() as show:
        for joint, analysis in enumerate(analyses):
            show("Trying the margins on the twin", joint / len(analyses))
            joints[analysis.joint] = stability_report.joint_figures(analysis, onset(built, joint, analysis.margins))
    title = f"Stability of {controller} at {rate:g} Hz, on profile {profile}"
    stability_report.write_stability_page(out, title, analyses, joints)
    notes = [stability_report.verdict(joints), stability_report.METHOD, stability_report.LIMITS]
    if as_json:
        told = {"controller": controller, "rate_hz": rate, "gains": built.gains.model_dump(), "page": str(out)}
        print(json.dumps(told | {"joints": joints, "notes": notes}, indent=2))
        return
    columns = (Column(text.replace(" ", "\n"), justify="right") for text in stability_report.TITLES.values())
    table = Table("Joint", *columns, box=None, pad_edge=False)
    for each in joints.items():
        table.add_row(*stability_report.cells(*each))
    console = Console(width=110, markup=False, highlight=False)
    console.print(table, "", *notes, sep="\n")
    print(f"Wrote {out}")
