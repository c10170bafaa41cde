"""The README's plot and animation: stock beside `phys`, on the simulated 12 V arm."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.animation import FuncAnimation, PillowWriter

from so101_controllers.profile import load_profile
from so101_description import Array
from so101_description.geometry import fingertip, link_frames
from so101_driver.sim.figures import load_figures
from so101_learning.benchmark.entries import ENTRIES
from so101_learning.motions import generate
from so101_learning.simulation import Run, simulate

COLOURS = {"stock": "#d55e00", "phys": "#0072b2"}
SECONDS, FRAME_RATE, ELBOW = 6.0, 15, 2


def _plot(runs: dict[str, Run], path: Path) -> None:
    figure, (angle, miss) = plt.subplots(1, 2, figsize=(10, 2.8), layout="constrained")
    angle.plot(runs["phys"].log.time, runs["phys"].wanted[:, ELBOW], color="0.8", linewidth=6, label="target")
    for name, run in runs.items():
        distance = 1000 * np.linalg.norm(fingertip(run.angle) - fingertip(run.wanted), axis=1)
        angle.plot(run.log.time, run.angle[:, ELBOW], color=COLOURS[name], label=name)
        miss.plot(run.log.time, distance, color=COLOURS[name])
    angle.set(xlabel="time, s", ylabel="elbow_flex, rad")
    miss.set(xlabel="time, s", ylabel="fingertip error, mm")
    figure.legend(loc="outside upper center", ncols=3, frameon=False, title="Simulated 12 V arm")
    figure.savefig(path, dpi=100)


def _side_view(q: Array) -> Array:
    """Reach and height of the joints and the fingertip, m; shape (2, points)."""
    points = np.r_[[[0.039, 0.0, 0.0]], link_frames(q)[1][1:5], [fingertip(q)]]
    return points[:, [0, 2]].T


def _animate(runs: dict[str, Run], path: Path) -> None:
    figure, panels = plt.subplots(1, 2, figsize=(7, 2.9), layout="constrained")

    def show(time: float) -> list:
        for panel, (name, run) in zip(panels, runs.items(), strict=True):
            row = min(int(np.searchsorted(run.log.time, time)), len(run.angle) - 1)
            miss = 1000 * np.linalg.norm(fingertip(run.angle[row]) - fingertip(run.wanted[row]))
            panel.clear()
            panel.plot(*_side_view(run.wanted[row]), color="0.8", linewidth=11, solid_capstyle="round")
            panel.plot(*_side_view(run.angle[row]), "o-", color=COLOURS[name], linewidth=4, markersize=6)
            panel.set(xlim=(-0.05, 0.42), ylim=(0, 0.36), aspect="equal", xticks=[], yticks=[])
            panel.set_title(f"{name}: {miss:4.1f} mm off (simulated)", family="monospace", size=10)
        return []

    FuncAnimation(figure, show, np.arange(1, SECONDS, 1 / FRAME_RATE)).save(path, PillowWriter(FRAME_RATE), dpi=80)


def draw(folder: Path, seed: int) -> None:
    motion = generate("policy", seed, SECONDS + 1)
    runs = {
        name: simulate(ENTRIES[name].make(load_profile(), 100), motion, load_figures(), SECONDS) for name in COLOURS
    }
    folder.mkdir(exist_ok=True)
    _plot(runs, folder / "tracking.png")
    _animate(runs, folder / "stock_and_phys.gif")
