"""The benchmark's results as a table, a page and a JSON file."""

import itertools
import json
from pathlib import Path
from typing import Any

import plotly.graph_objects as go

from so101_controllers.profile import write_atomically
from so101_description import ARM_JOINTS
from so101_learning import report_page as page

Row = dict[str, Any]

# Key, heading and format.
COLUMNS = (
    ("rms_mrad", "RMS mrad", ".2f"),
    ("peak_mrad", "peak mrad", ".1f"),
    ("fingertip_rms_mm", "tip mm", ".2f"),
    ("duty_rms", "duty", ".1%"),
    ("reversals_per_s", "reversals /s", ".1f"),
    ("saturated_share", "saturated", ".1%"),
    ("tick_us", "tick µs", ".0f"),
    ("tick_rollouts", "tick, rollouts", ".2f"),
    ("tick_p99_rollouts", "p99", ".2f"),
)


def groups(rows: list[Row]) -> dict[str, list[Row]]:
    """Rows by arm and condition."""
    return {
        title: list(group) for title, group in itertools.groupby(rows, lambda row: f"{row['arm']}, {row['condition']}")
    }


def cells(row: Row) -> list[str]:
    return [
        row["controller"] + (" (fault)" if row["faults"] else ""),
        *(format(row[key], form) for key, _, form in COLUMNS),
    ]


HEADER = ["controller", *(heading for _, heading, _ in COLUMNS)]


def _chart(rows: list[Row]) -> go.Figure:
    names = [page.plain(row["controller"]) for row in rows]
    bars = [
        go.Bar(name=page.plain(motion), x=names, y=[row["motions"].get(motion, {}).get("rms_mrad") for row in rows])
        for motion in rows[0]["motions"]
    ]
    layout = {"yaxis": {"type": "log", "title": "RMS error, mrad"}, "height": 360, "margin": {"t": 10}}
    return go.Figure(bars, layout | {"colorway": page.COLOURS, "template": "plotly_white"})


def write_results(results: dict[str, Any], folder: Path) -> tuple[Path, Path]:
    """Write bench.json and bench.html, in place of earlier ones."""
    parts = [page.paragraph(results["method"])]
    for title, rows in groups(results["rows"]).items():
        by_joint = [
            [
                row["controller"],
                *(f"{joint['rms_mrad']:.2f} / {joint['peak_mrad']:.1f}" for joint in row["joints"].values()),
            ]
            for row in rows
        ]
        parts += [page.heading(title), page.figure(_chart(rows)), page.table(HEADER, map(cells, rows))]
        parts += [
            page.heading("RMS / peak error of each joint, mrad", 3),
            page.table(["controller", *ARM_JOINTS], by_joint),
        ]
        parts += [page.paragraph(f"{row['controller']}: {fault}") for row in rows for fault in row["faults"]]
    write_atomically(folder / "bench.json", json.dumps(results, indent=1).encode())
    page.write_page(folder / "bench.html", "Controller benchmark", parts)
    return folder / "bench.json", folder / "bench.html"
