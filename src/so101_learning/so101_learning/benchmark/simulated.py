"""The benchmark on simulated arms."""

import itertools
import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from so101_controllers import Trajectory
from so101_controllers.learned.weights import NoWeights
from so101_description import So101Error
from so101_learning.benchmark.arms import Arm
from so101_learning.benchmark.entries import ENTRIES
from so101_learning.benchmark.scores import Score, result_row, score
from so101_learning.logs import read_motion
from so101_learning.motions import generate
from so101_learning.simulation import CONDITIONS, simulate


@dataclass(frozen=True)
class Plan:
    entries: list[str]
    arms: list[Arm]
    conditions: list[str]
    families: list[str]
    recordings: dict[str, Trajectory] = field(default_factory=dict)  # followed in full, with no table
    rate_hz: float = 100.0
    seconds: float = 10.0
    seed: int = 0
    repeats: int = 1  # seeds, from `seed` up

    @property
    def cases(self) -> list[tuple[Arm, str, str]]:
        return list(itertools.product(self.arms, self.conditions, self.entries))

    @property
    def method(self) -> str:
        motions = [f"{', '.join(self.families)}, {self.seconds:g} s each"] * bool(self.families)
        motions += [f"the paths of {len(self.recordings)} recordings"] * bool(self.recordings)
        skipped = "".join(
            f" {arm.name} cannot reach {family}, and skips it."
            for arm in self.arms
            for family in self.families
            if family not in arm.families
        )
        return (
            f"Simulated, at {self.rate_hz:g} Hz: true angle against target, after the first second, over "
            f"{' and '.join(motions)}; seeds {self.seed} to {self.seed + self.repeats - 1}.{skipped}"
        )


def recorded_paths(paths: list[Path]) -> dict[str, Trajectory]:
    """The motions in files, or in folders of CSV files."""
    files = [file for path in paths for file in (sorted(path.glob("*.csv")) if path.is_dir() else []) or [path]]
    motions = {str(file): read_motion(file) for file in files}
    for name, motion in motions.items():
        if np.ptp(motion.times) < 2:
            raise So101Error(f"{name}: a motion must last 2 s or more, since its first second is not scored")
    return motions


def run_case(plan: Plan, arm: Arm, condition_name: str, entry: str) -> dict[str, Any]:
    """One controller on one arm in one condition. It starts anew for each run, so that none learns from another."""
    condition = CONDITIONS[condition_name]
    profile = arm.other_profile if condition.other_profile else arm.profile
    runs: list[tuple[str, Trajectory, int, float | None]] = [
        (family, generate(family, seed, plan.seconds), seed, 0.0)
        for family in plan.families
        for seed in range(plan.seed, plan.seed + plan.repeats)
        if family in arm.families
    ]
    runs += [
        (name, Trajectory(path.times - path.times[0], path.positions), plan.seed, None)
        for name, path in plan.recordings.items()
    ]
    scores: dict[str, list[Score]] = {}
    for name, motion, seed, table in runs:
        try:
            controller = ENTRIES[entry].make(profile, plan.rate_hz)
        except NoWeights as reason:
            logging.getLogger(__name__).warning("%s is left out: %s", entry, reason)
            return {}
        run = simulate(controller, motion, arm.figures, float(np.ptp(motion.times)), condition, seed, table)
        scores.setdefault(name, []).append(score(run))
    return result_row(arm.name, condition_name, entry, scores) if scores else {}


def run_plan(plan: Plan, jobs: int = -1) -> Iterator[dict[str, Any]]:
    """A row for each of `plan.cases`, in order; empty where a controller cannot run. `jobs` is as joblib's."""
    work = (joblib.delayed(run_case)(plan, *case) for case in plan.cases)
    return joblib.Parallel(jobs if len(plan.cases) > 1 else 1, return_as="generator", batch_size=1)(work)
