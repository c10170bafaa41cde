"""Each joint's friction formula, plotted over the samples that it was not fitted to."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import plotly.graph_objects as go

from so101_description import Array
from so101_learning.report_page import COLOURS, figure, heading, paragraph, side_by_side, write_page
from so101_learning.training.formula import Formula

LEGEND = (
    "F is the torque that a sliding joint loses, back-EMF included, N·m. v is its speed, rad/s. "
    "L is the link's load, N·m, positive when lifted."
)
_LOADS = (0.1, 0.5, 0.9)  # quantiles at which curves are drawn


@dataclass(frozen=True)
class Finding:
    joint: str
    formula: Formula
    held_out: Array  # (3, n): speed, load and friction
    scores: dict[str, float]

    @property
    def summary(self) -> str:
        text = "held-out R² {r2:.3f} (without damping {r2_dry:.2f}; the profile's {r2_profile:.3f})"
        speed, load = self.held_out[0].max(), np.abs(self.held_out[1]).max()
        return f"{text.format(**self.scores)}, for v ≤ {speed:.1f} and |L| ≤ {load:.2f}"


def _plot(finding: Finding) -> go.Figure:
    speed, load, friction = finding.held_out
    marker = {"size": 4, "color": load, "colorscale": "Cividis", "colorbar": {"title": "L, N·m"}}
    plot = go.Figure(go.Scatter(x=speed, y=friction, mode="markers", marker=marker, name="held out"))
    speeds = np.linspace(speed.min(), speed.max(), 100)
    for level, colour in zip(np.quantile(load, _LOADS), COLOURS, strict=False):
        curve = finding.formula(np.array([speeds, np.full_like(speeds, level)]))
        plot.add_scatter(x=speeds, y=curve, line_color=colour, name=f"L = {level:.2f}")
    titles = {"xaxis_title": "v, rad/s", "yaxis_title": "F, N·m"}
    return plot.update_layout(
        template="plotly_white", legend={"orientation": "h", "y": -0.2}, margin={"t": 30}, **titles
    )


def write_friction_page(path: Path, findings: list[Finding]) -> None:
    sections = [
        [heading(each.joint, 3), paragraph(f"F = {each.formula}"), paragraph(each.summary), figure(_plot(each))]
        for each in findings
    ]
    write_page(path, "Friction laws", [paragraph(LEGEND), side_by_side(sections)])
