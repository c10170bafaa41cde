"""How well logged runs tracked: figures, and a page of plots."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from so101_description import ARM_JOINTS, GRIPPER, JOINTS, Array
from so101_description.geometry import fingertip
from so101_learning.logs import Log
from so101_learning.report_page import COLOURS, figure, heading, paragraph, plain, side_by_side, table, write_page

_PAGE_POINTS = 1_000_000  # shared between all curves, which keeps a page under about 20 MB
_CURVE_POINTS = (200, 8000)
_GAP = 5  # usual steps without a row, past which a curve is broken
_BLOCK_ROWS = 20_000
_LOOK = {"template": "none", "margin": {"l": 65, "r": 30, "t": 75, "b": 45}, "modebar": {"orientation": "v"}}
_LEGEND = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "font": {"size": 11}, "tracegroupgap": 0}
TITLES = {
    "controller": "Controller",
    "rms_mrad": "RMS, mrad",
    "peak_mrad": "Peak, mrad",
    "fingertip_rms_mm": "Tip RMS, mm",
    "fingertip_peak_mm": "Tip peak, mm",
    "against": "Against",
    "seconds": "Seconds",
    "rate_hz": "Rate, Hz",
    "gaps": "Gaps",
    "lost_percent": "Lost, %",
}


def _rms(values: Array) -> float | None:
    known = values[~np.isnan(values)]
    return float(np.sqrt(np.mean(known**2))) if known.size else None


def _peak(values: Array) -> float | None:
    peak = float(np.fmax.reduce(np.abs(values), axis=None))
    return None if math.isnan(peak) else peak


@dataclass(frozen=True)
class Run:
    label: str
    log: Log

    @property
    def wanted(self) -> Array:
        return self.log.goal if self.log.target is None else self.log.target

    @cached_property
    def error(self) -> Array:
        """Position less target of the five arm joints, mrad."""
        return 1000 * (self.log.position - self.wanted)[:, :GRIPPER]

    @cached_property
    def tip_error(self) -> Array:
        """mm; NaN where an arm joint's reading was lost."""
        distances = np.empty(len(self.error))
        for start in range(0, len(distances), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            offsets = fingertip(np.nan_to_num(self.log.position[rows])) - fingertip(self.wanted[rows])
            distances[rows] = 1000 * np.linalg.norm(offsets, axis=1)
        return np.where(np.isnan(self.error).any(axis=1), np.nan, distances)

    @cached_property
    def gaps(self) -> NDArray[np.intp]:
        """The rows that follow a gap."""
        return np.flatnonzero(np.diff(self.log.time) > _GAP / self.log.rate_hz) + 1

    @cached_property
    def summary(self) -> dict[str, Any]:
        log = self.log
        return {
            "log": log.name,
            "controller": log.controller,
            "against": "goal" if log.target is None else "target",
            "seconds": log.duration,
            "rate_hz": log.rate_hz,
            "gaps": len(self.gaps),
            "lost_percent": 100 * float(np.isnan(log.position).mean()),
            "joint_rms_mrad": dict(zip(ARM_JOINTS, map(_rms, self.error.T), strict=True)),
            "rms_mrad": _rms(self.error),
            "peak_mrad": _peak(self.error),
            "fingertip_rms_mm": _rms(self.tip_error),
            "fingertip_peak_mm": _peak(self.tip_error),
        }

    def cells(self, keys: Iterable[str]) -> list[str]:
        """The label, then the summary's figures (or joints' RMS) as text."""
        values = [(self.summary | self.summary["joint_rms_mrad"])[key] for key in keys]
        return [self.label, *("–" if v is None else f"{v:.1f}" if isinstance(v, float) else str(v) for v in values)]

    def curve(self, values: Array, points: int, name: str, colour: str, dash: str = "solid") -> dict[str, Any]:
        """A line of about `points` points. Thinning keeps each stretch's extremes, so no peak goes missing."""
        rows = np.flatnonzero(~np.isnan(values))
        if len(rows) > points:
            size = math.ceil(2 * len(rows) / points)
            stretches = np.pad(values[rows], (0, -len(rows) % size), "edge").reshape(-1, size)
            extremes = np.array([stretches.argmin(axis=1), stretches.argmax(axis=1)]) + size * np.arange(len(stretches))
            rows = rows[np.unique(extremes)]
        breaks = np.unique(rows.searchsorted(self.gaps))
        x, y = (np.insert(v[rows], breaks, np.nan) for v in (self.log.time - self.log.time[0], values))
        line = {"color": colour, "width": 1.2, "dash": dash}
        return {"x": x.astype("f4"), "y": y.astype("f4"), "mode": "lines", "name": name, "line": line}


def labelled(logs: list[Log]) -> list[Run]:
    """Runs, each named by as much of the end of its path as tells it from the others."""
    paths = [Path(log.name).absolute().parts for log in logs]
    counts = Counter(path[at:] for path in paths for at in range(len(path)))
    ends = [next((path[at:] for at in range(len(path))[::-1] if counts[path[at:]] == 1), path) for path in paths]
    return [Run(str(Path(*end)), log) for end, log in zip(ends, logs, strict=True)]


def _stack(panels: list[tuple[str, list[dict[str, Any]]]], ranges: list[Any] | None = None) -> go.Figure:
    """Panels above each other, on one time axis."""
    count = len(panels)
    traces: list[dict[str, Any]] = []
    layout: dict[str, Any] = {"xaxis": {"title": "time, s", "anchor": f"y{count}", "zeroline": False}}
    for row, (title, curves) in enumerate(panels):
        number, top = str(row + 1) if row else "", 1 - row / count
        axis = {"title": {"text": title, "font": {"size": 11}}, "domain": [max(top - 0.88 / count, 0), top]}
        layout[f"yaxis{number}"] = axis | {"range": ranges and ranges[row], "zerolinecolor": "#bbb"}
        for curve in curves:
            first = all(curve["name"] != other["name"] for other in traces)
            traces.append(curve | {"yaxis": f"y{number}", "legendgroup": curve["name"], "showlegend": first})
    return go.Figure(traces, layout | _LOOK | {"height": 100 + 125 * count, "legend": _LEGEND, "hovermode": "x"})


def _comparison(runs: list[Run], points: int) -> go.Figure:
    def panel(series: list[Array]) -> list[dict[str, Any]]:
        return [run.curve(series[at], points, plain(run.label), COLOURS[at]) for at, run in enumerate(runs)]

    joints = [(f"{name}<br>mrad", panel([run.error[:, at] for run in runs])) for at, name in enumerate(ARM_JOINTS)]
    return _stack([("fingertip<br>mm", panel([run.tip_error for run in runs])), *joints])


def _detail(run: Run, points: int, ranges: list[Any]) -> go.Figure:
    log = run.log
    kinds = [("goal", log.goal, "#9ab", "solid"), ("position", log.position, "#222", "solid")]
    if log.target is not None:
        kinds.append(("target", log.target, "#e0218a", "dot"))
    angles = [
        (f"{joint}<br>rad", [run.curve(v[:, at], points, kind, colour, dash) for kind, v, colour, dash in kinds])
        for at, joint in enumerate(JOINTS)
    ]
    errors = [run.curve(run.error[:, at], points, joint, COLOURS[at]) for at, joint in enumerate(ARM_JOINTS)]
    tip = run.curve(run.tip_error, points, "fingertip", "#555")
    return _stack([("fingertip error<br>mm", [tip]), ("joint error<br>mrad", errors), *angles], ranges)


def write_report(runs: list[Run], path: str | Path, progress: Callable[[float], None] = lambda share: None) -> None:
    points = int(np.clip(_PAGE_POINTS // (30 * len(runs)), *_CURVE_POINTS))
    tip, joint = (1.05 * max(run.summary[key] or 1 for run in runs) for key in ("fingertip_peak_mm", "peak_mrad"))
    ranges = [[0, tip], [-joint, joint], *[None] * len(JOINTS)]
    parts = [
        paragraph(
            "Error is the encoder's reading less the target, or less the goal where a log has no targets, over all "
            "rows and the five arm joints. The fingertip's error comes from the same readings, so flexing and "
            "calibration errors do not show in it."
        ),
        table(["Run", *TITLES.values()], [run.cells(TITLES) for run in runs]),
        heading("RMS error of each joint, mrad"),
        table(["Run", *ARM_JOINTS], [run.cells(ARM_JOINTS) for run in runs]),
    ]
    if 1 < len(runs) <= len(COLOURS):
        parts += [heading("Errors compared"), figure(_comparison(runs, points))]
    parts += [
        heading("Each run" if len(runs) > 1 else "The run"),
        paragraph(
            "Drag to zoom, and double-click to go back. Long runs are thinned for drawing, with their peaks kept."
        ),
    ]
    sections: list[list[str]] = []
    for run in runs:
        progress(len(sections) / len(runs))
        sections.append([heading(run.label, 3), figure(_detail(run, points, ranges))])
    write_page(path, "SO-101 tracking report", [*parts, side_by_side(sections)])
