"""Fitting a profile for a command, and saying what came of it."""

import itertools
import json
from pathlib import Path
from typing import Any

from so101_bringup.terminal import progress
from so101_learning.fitting.fit import ROUNDS, fit
from so101_learning.fitting.store import store
from so101_learning.logs import Log


def fit_and_tell(logs: list[Log], folder: Path, voltage: float | None, as_json: bool) -> None:
    with progress() as show:
        rounds = itertools.count(1)
        show("Fitting", 0.0)
        result = fit(logs, voltage, lambda: show("Fitting", next(rounds) / ROUNDS))
        stored = store(result, folder)
    profile = stored.profile
    summary = {
        "profile": str(folder),
        "seconds": round(sum(piece.seconds for piece in result.used), 1),
        "voltage": profile.voltage,
        "voltage_known": profile.voltage_known,
        "delay_ms": round(1000 * profile.physical.delay, 1),
        "tool_mass_kg": profile.physical.tool_mass,
        "ramp_on": result.ramp,
        "left_out": [{"log": piece.log.name, "seconds": [round(t, 1) for t in piece.span]} for piece in result.contact],
        "undetermined": list(profile.undetermined),
        "prediction_mrad": [
            {
                "on": each.logs,
                "before": round(1000 * each.old, 2),
                "now": round(1000 * each.new, 2),
                "worse": each.worse,
            }
            for each in stored.comparisons
        ],
        "previous": stored.kept and str(stored.kept),
        "stale_weights": sorted(path.name for path in folder.glob("*.npz")),
    }
    print(json.dumps(summary, indent=2) if as_json else describe(summary))


def describe(summary: dict[str, Any]) -> str:
    supply = f"{summary['voltage']:g} V" + (
        "" if summary["voltage_known"] else " (a guess: give --voltage if you know)"
    )
    ramps = summary["ramp_on"]
    lines = [
        f"Wrote {summary['profile']} from {summary['seconds']:.0f} s of logs: {supply}, "
        f"delay {summary['delay_ms']:g} ms, tool {1000 * summary['tool_mass_kg']:.0f} g. "
        f"The ramp was on in {sum(ramps.values())} of {len(ramps)} logs."
    ]
    for log, parts in itertools.groupby(summary["left_out"], lambda part: part["log"]):
        seconds = sum(part["seconds"][1] - part["seconds"][0] for part in parts)
        lines.append(f"Left out {seconds:.0f} s of {log}: contact or an end stop.")
    if summary["undetermined"]:
        lines.append("The logs did not determine these, so they stay near the shipped figures:")
        for owner, names in itertools.groupby(summary["undetermined"], lambda name: name.partition(".")[0]):
            lines.append(f"  {owner}: {', '.join(name.rpartition('.')[2] for name in names)}")
    old = "the old profile" if summary["previous"] else "the shipped profile"
    for each in summary["prediction_mrad"]:
        verdict = ": WORSE than before" if each["worse"] else ""
        lines.append(
            f"Error 0.1 s ahead on {each['on']}: {each['now']} mrad, against {each['before']} for {old}{verdict}."
        )
    if summary["previous"]:
        lines.append(f"The old profile is kept in {summary['previous']}")
    if summary["stale_weights"]:
        lines.append(f"Train again, since these belong to the old fit: {', '.join(summary['stale_weights'])}")
    return "\n".join(lines)
