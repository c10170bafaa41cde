"""The figures of `so101 analyze`, and its page."""

from pathlib import Path
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from so101_learning import report_page as page
from so101_learning.stability import TORQUE_BOUND, Analysis
from so101_learning.stability_loop import SPEED
from so101_learning.stability_onset import DUTY_SWING, ERROR_SWING, Onset

TITLES = {
    "gain_margin": "Gain margin, ×",
    "gain_margin_hz": "at Hz",
    "twin_gain": "Twin swings at, ×",
    "phase_margin_deg": "Phase margin, °",
    "phase_margin_hz": "at Hz",
    "delay_margin_ms": "Delay margin, ms",
    "twin_delay_ms": "Twin swings at, ms",
    "decay_s": "Slowest decay, s",
    "lyapunov_bound_mrad": "Lyapunov bound, mrad",
}
METHOD = (
    f"Each joint alone, linearised while it slides at {SPEED:g} rad/s with the forearm level and no payload. "
    f"The twin is simulated in full, with more gain or delay until its error swings by {1000 * ERROR_SWING:g} mrad "
    f"or its duty by {DUTY_SWING:.0%}, RMS. No outside torque within {TORQUE_BOUND:g} N·m takes the linear loop's "
    "error past the Lyapunov bound."
)
LIMITS = (
    "The linear loop has no gear play, dry friction, saturation or coupling. A joint may ring in its play well "
    "inside these margins, and large swings with the firmware's ramp on can start sooner. A dash means no such point."
)
_EARLY = 0.75  # of a margin
_GREY = {"color": "#888", "width": 1, "dash": "dot"}


def joint_figures(analysis: Analysis, onset: Onset) -> dict[str, Any]:
    """By the keys of `TITLES`; None where there is no finite figure."""
    margins = analysis.margins
    values = [margins.gain, margins.gain_hz, onset.gain, margins.phase, margins.phase_hz]
    values += [1000 * margins.delay, 1000 * onset.delay, analysis.decay, 1000 * analysis.bound]
    rounded = (float(f"{value:.3g}") if np.isfinite(value) else None for value in values)
    return {"stable": analysis.stable, **dict(zip(TITLES, rounded, strict=True))}


def cells(joint: str, figures: dict[str, Any]) -> list[str]:
    return [joint, *("–" if figures[key] is None else f"{figures[key]:g}" for key in TITLES)]


def verdict(joints: dict[str, dict[str, Any]]) -> str:
    if unstable := [joint for joint, figures in joints.items() if not figures["stable"]]:
        return f"The linear loop is UNSTABLE on {', '.join(unstable)}. Lower the gains before running this on an arm."
    told = "The linear loop is stable on every joint."
    for key, what in (("gain_margin", "gain margin is {:g}×"), ("delay_margin_ms", "delay margin is {:g} ms")):
        if found := [(figures[key], joint) for joint, figures in joints.items() if figures[key] is not None]:
            told += f" The least {what.format(min(found)[0])}, on {min(found)[1]}."
    early = [
        joint
        for joint, figures in joints.items()
        for twin, linear in (("twin_gain", "gain_margin"), ("twin_delay_ms", "delay_margin_ms"))
        if figures[twin] is not None and figures[twin] < _EARLY * figures[linear]
    ]
    return told + f" The twin swings well before a margin on {', '.join(dict.fromkeys(early))}: go by it." * bool(early)


def _lines(analyses: list[Analysis]) -> list[dict[str, Any]]:
    return [
        {"name": each.joint, "legendgroup": each.joint, "mode": "lines", "line": {"color": colour, "width": 1.5}}
        for each, colour in zip(analyses, page.COLOURS, strict=False)
    ]


def _finish(plot: go.Figure) -> str:
    margin, legend = {"l": 60, "r": 20, "t": 40, "b": 50}, {"orientation": "h", "y": -0.14}
    return page.figure(plot.update_layout(template="plotly_white", height=560, margin=margin, legend=legend))


def _bode(analyses: list[Analysis]) -> str:
    plot = make_subplots(2, 1, shared_xaxes=True, vertical_spacing=0.05)
    for each, line in zip(analyses, _lines(analyses), strict=True):
        gain = 20 * np.log10(np.maximum(np.abs(each.response), 1e-6))
        plot.add_scatter(x=each.hertz, y=gain, row=1, col=1, **line)
        phase = np.degrees(np.unwrap(np.angle(each.response)))
        plot.add_scatter(x=each.hertz, y=phase, row=2, col=1, showlegend=False, **line)
    plot.add_hline(0, line=_GREY, row=1, col=1).add_hline(-180, line=_GREY, row=2, col=1)
    plot.update_xaxes(type="log", tickvals=[0.03, 0.1, 0.3, 1, 3, 10, 30, 100]).update_xaxes(
        title="Frequency, Hz", row=2, col=1
    )
    plot.update_yaxes(title="Gain, dB", range=[-40, 40], row=1, col=1)
    return _finish(plot.update_yaxes(title="Phase, °", range=[-360, 0], dtick=90, row=2, col=1))


def _nyquist(analyses: list[Analysis]) -> str:
    plot = go.Figure()
    for each, line in zip(analyses, _lines(analyses), strict=True):
        hover = {"customdata": each.hertz, "hovertemplate": "%{customdata:.2f} Hz"}
        plot.add_scatter(x=each.response.real, y=each.response.imag, **hover, **line)
    plot.add_shape(type="circle", x0=-1, y0=-1, x1=1, y1=1, line=_GREY)
    plot.add_scatter(x=[-1], y=[0], mode="markers", marker={"symbol": "x", "size": 10, "color": "black"}, name="-1")
    plot.update_xaxes(title="Real", range=[-2, 2])
    return _finish(plot.update_yaxes(title="Imaginary", range=[-2.2, 1.2], scaleanchor="x"))


def write_stability_page(path: Path, title: str, analyses: list[Analysis], joints: dict[str, dict[str, Any]]) -> None:
    plots = [[page.heading("Bode", 3), _bode(analyses)], [page.heading("Nyquist", 3), _nyquist(analyses)]]
    table = page.table(["Joint", *TITLES.values()], [cells(*each) for each in joints.items()])
    parts = [page.paragraph(verdict(joints)), table, page.side_by_side(plots), *map(page.paragraph, (METHOD, LIMITS))]
    page.write_page(path, title, parts)
