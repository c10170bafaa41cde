"""`so101 demo`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from so101_bringup.terminal import JsonOption
from so101_description import ARM_JOINTS, So101Error

if TYPE_CHECKING:
    from so101_controllers import Trajectory
    from so101_learning.logs import Log

PANEL = "Run"
_STOCK = {"controller": "direct", "rate": "30", "stock": "true"}


def demo(
    plot: Annotated[Path, typer.Option(help="Where to save the plot.")] = Path("demo.png"),
    profile: Annotated[str, typer.Option(help="The simulated arm: 12v, 7v4, or a profile's twin.")] = "12v",
    family: Annotated[str, typer.Option(help="The motion: slow, reach, policy or fast.")] = "policy",
    seed: Annotated[int, typer.Option(help="Which motion of that family.")] = 100,
    seconds: Annotated[float, typer.Option(help="How long it lasts.")] = 8.0,
    view: Annotated[bool, typer.Option("--view", help="Show both arms and their targets.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Stock against phys on the simulated arm, through the ROS nodes."""
    from so101_bringup.supervisor import require_ros

    require_ros()
    if not plot.parent.is_dir() or plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise So101Error(f"cannot save {plot}: give a .png, .svg or .pdf file in a folder that exists")

    from rich.console import Console

    from so101_bringup.player_node import errors, play_together, rms
    from so101_learning.motions import generate

    motion = generate(family, seed, seconds)
    shared = {"profile": profile, "preload": "false", "view": str(view)}
    with Console(stderr=True).status("Running two simulated arms. The first time, phys has to compile."):
        runs = play_together(motion, [shared | _STOCK, shared | {"controller": "phys"}])
    logs = {"stock": runs[0].log, "phys": runs[1].log}
    figures = {}
    for name, log in logs.items():
        error = errors(log, motion)
        figures[name] = dict(zip(ARM_JOINTS, rms(error, 0).round(2).tolist(), strict=True))
        figures[name]["all"] = round(float(rms(error)), 2)
    _save_plot(plot, motion, logs)
    missed = runs[1].missed_ticks
    if as_json:
        print(json.dumps({"simulated": True, "rms_mrad": figures, "missed_ticks": missed, "plot": str(plot)}, indent=2))
        return
    print(f"{'RMS error, mrad':<16}{'stock':>8}{'phys':>8}{'closer':>9}")
    for joint, stock in figures["stock"].items():
        phys = figures["phys"][joint]
        print(f"{joint:<16}{stock:>8.1f}{phys:>8.1f}{stock / max(phys, 0.01):>8.0f}x")
    print(f"Simulated {profile} arm, encoder readings. Stock is LeRobot's way: goals sent unchanged at 30 Hz.")
    if missed > runs[1].ticks / 200:
        print(f"This machine was busy: phys missed {missed} of {runs[1].ticks} ticks, which adds to its error.")
    print(f"Plot: {plot}")


def _save_plot(path: Path, motion: "Trajectory", logs: "dict[str, Log]") -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 8), layout="constrained")
    axes = figure.subplots(len(ARM_JOINTS), 2, sharex=True)
    for joint, (name, (angle, error)) in enumerate(zip(ARM_JOINTS, axes, strict=True)):
        angle.plot(motion.times, motion.positions[:, joint], color="0.8", linewidth=4, label="target")
        for (label, log), colour in zip(logs.items(), ("tab:red", "tab:blue"), strict=True):
            angle.plot(log.time, log.position[:, joint], color=colour, linewidth=1, label=label)
            error.plot(log.time, 1000 * (log.position - motion.sample(log.time))[:, joint], color=colour, linewidth=1)
        angle.set_ylabel(name)
    for column, title in enumerate(("Angle, rad", "Error, mrad")):
        axes[0, column].set_title(title)
        axes[-1, column].set_xlabel("Time, s")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.suptitle("Stock against phys: a simulated SO-101, through the ROS nodes")
    try:
        figure.savefig(path, dpi=100)
    except OSError as failure:
        raise So101Error(f"cannot save {path}: {failure.strerror}") from None
