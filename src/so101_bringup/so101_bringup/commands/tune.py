"""`so101 tune`."""

import json
import math
from typing import TYPE_CHECKING, Annotated, Any

import typer

from so101_bringup.arms import RateOption
from so101_bringup.terminal import JsonOption, progress

if TYPE_CHECKING:
    from so101_learning.tuning import Result

PANEL = "Learn"


def tune(
    controller: Annotated[str, typer.Argument(help="One with feedback gains: pi, classical, fitted, ilc, nn or tam.")],
    profile: Annotated[
        str, typer.Option(help="The arm's profile folder, where the gains are stored. 12v and 7v4 are only read.")
    ] = "12v",
    rate: RateOption = 100.0,
    effort: Annotated[float, typer.Option(min=0, max=10, help="The cost is error × motor duty to this power.")] = 1.0,
    particles: Annotated[int, typer.Option(min=2, max=100)] = 10,
    rounds: Annotated[int, typer.Option(min=1, max=100)] = 6,
    seconds: Annotated[float, typer.Option(min=2, max=60, help="Length of each motion; twice that in the check.")] = 4,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    jobs: Annotated[int | None, typer.Option(min=1, help="Processes; one a core by default.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Search a controller's gains on the profile's simulated twin."""
    from so101_controllers.profile import SHIPPED_PROFILES, load_profile, profile_folder
    from so101_learning import tuning
    from so101_learning.fitting.store import writable_folder

    loaded = load_profile(profile)
    shipped = profile_folder(profile).resolve().parent == SHIPPED_PROFILES.resolve()
    if not shipped:
        writable_folder(profile)
    with progress() as show:
        search = tuning.Search(rate, effort, particles, rounds, seconds, seed, jobs or -1)
        tuned = tuning.tune(controller, loaded, search, show)
    refusal = tuned.refusal or (
        f"{profile} is a shipped profile. Name a folder made by `so101 fit`" if shipped else None
    )
    if refusal is None:
        tuning.store_gains(controller, tuned.found, loaded)
    summary = {
        "controller": controller,
        "simulated": True,
        "stored": refusal is None,
        "message": f"Nothing is stored: {refusal}." if refusal else f"Stored in {loaded.folder}.",
        "gains_before": tuned.before.model_dump(),
        "gains_found": tuned.found.model_dump(),
        "checks": {
            label: {"before": _figures(result), "found": _figures(tuned.results_found[label])}
            for label, result in tuned.results_before.items()
        },
        "article": tuned.article and _figures(tuned.article),
        "notes": tuned.notes,
    }
    print(json.dumps(summary, indent=2) if as_json else _text(summary))


def _figures(result: "Result") -> dict[str, float | None]:
    """The error is None after a fault."""
    error = round(1000 * result.error, 2) if math.isfinite(result.error) else None
    return {"rms_mrad": error, "duty_rms": round(result.effort, 4)}


def _text(summary: dict[str, Any]) -> str:
    def row(label: str, *cells: object) -> str:
        return f"{label:<22}" + "".join(f"{cell!s:>20}" for cell in cells)

    def cell(figures: dict[str, Any]) -> str:
        return "fault" if figures["rms_mrad"] is None else f"{figures['rms_mrad']:.2f} / {figures['duty_rms']:.1%}"

    lines = [row(summary["controller"], "in place", "found")]
    lines += [row(f"{name} gain", gain, summary["gains_found"][name]) for name, gain in summary["gains_before"].items()]
    lines += ["", "Simulated, on seeds not searched: error in mrad / motor duty, both RMS"]
    lines += [row(label, cell(both["before"]), cell(both["found"])) for label, both in summary["checks"].items()]
    lines += [row("article's constants", cell(summary["article"]))] if summary["article"] else []
    return "\n".join([*lines, "", *summary["notes"], summary["message"]])
