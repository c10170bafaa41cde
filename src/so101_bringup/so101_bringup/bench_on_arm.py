"""The benchmark on a real arm."""

import time
from typing import Any

import numpy as np

from so101_bringup import loop
from so101_bringup.arms import open_arm
from so101_bringup.terminal import confirm_motion, progress
from so101_controllers import Controller, Trajectory
from so101_controllers.profile import load_profile
from so101_description import Array, So101Error
from so101_driver import Driver
from so101_learning.benchmark.entries import ENTRIES
from so101_learning.benchmark.scores import Score, result_row, score
from so101_learning.motions import FAMILIES, generate
from so101_learning.simulation import Run

_SPEED_SHARE = 0.9  # of the arm's cap that a motion may ask for


def schedule(names: list[str], families: list[str], seed: int, repeats: int) -> list[tuple[str, int, str]]:
    """Family, seed and controller of each run: slowest first, and in turns, so that warming favours none."""
    rounds = [(family, seed + repeat) for family in FAMILIES if family in families for repeat in range(repeats)]
    return [(*motion, name) for turn, motion in enumerate(rounds) for name in (names[::-1] if turn % 2 else names)]


def _peak_speed(motion: Trajectory) -> float:
    return float(np.abs(np.gradient(motion.positions, motion.times, axis=0)).max())


def _run(driver: Driver, controller: Controller, motion: Trajectory) -> Run:
    """A tick's cost is the processor time of this thread from one tick to the next, so it includes the bus."""
    clock: list[float] = []

    def on_tick(t: float, q: Array, target: Array) -> None:
        clock.append(time.thread_time())

    log = loop.follow(driver, controller, motion, on_tick=on_tick, name=controller.name)
    return Run(log, log.position, motion.sample(log.time), np.diff(clock))


def bench_on_arm(
    port: str,
    calibration: str | None,
    profile: str | None,
    names: list[str],
    families: list[str],
    rate_hz: float,
    seconds: float,
    seed: int,
    repeats: int,
    yes: bool,
) -> dict[str, Any]:
    if unfit := [name for name in names if ENTRIES[name].settings or name == "pi_tuned"]:
        raise So101Error(f"{', '.join(unfit)}: only for simulated arms. On a real one, `direct` and `pi` stand in")
    scores: dict[str, dict[str, list[Score]]] = {name: {} for name in names}
    with open_arm(False, port, calibration, profile, rate_hz) as driver:
        info, loaded = driver.info, load_profile(driver.info.profile)
        planned = schedule(names, families, seed, repeats)
        motions = {(family, seed): generate(family, seed, seconds, info) for family, seed, _ in planned}
        too_fast = {
            family for (family, _), path in motions.items() if _peak_speed(path) > _SPEED_SHARE * info.max_speed
        }
        runs = [run for run in planned if run[0] not in too_fast]
        skipped = (
            f" Left out, as too fast for a cap of {info.max_speed:g} rad/s: {', '.join(sorted(too_fast))}."
            * bool(too_fast)
        )
        if not runs:
            raise So101Error(f"nothing is left to run.{skipped}")
        controllers = {name: ENTRIES[name].make(loaded, rate_hz, info) for name in names}
        order = ", then ".join(dict.fromkeys(family for family, _, _ in runs))
        fastest = max(_peak_speed(motions[run[:2]]) for run in runs)
        confirm_motion(
            f"The arm will make {len(runs)} runs of {seconds:g} s with {', '.join(names)}: {order}, at up to "
            f"{fastest:.1f} rad/s, clear of the table and of itself.{skipped}",
            yes,
        )
        stopped = ""
        with progress() as show:
            for done, (family, motion_seed, name) in enumerate(runs):
                show(f"{family}: {name}", done / len(runs))
                try:
                    run = _run(driver, controllers[name], motions[family, motion_seed])
                except So101Error as error:
                    if not done:
                        raise
                    stopped = f" Cut short at {name} on {family}: {error}."
                    break
                scores[name].setdefault(family, []).append(score(run))
    method = (
        f"Measured on a real arm with profile {info.profile}, at {rate_hz:g} Hz: readings against targets, after the "
        f"first second of each {seconds:g} s run, seeds {seed} to {seed + repeats - 1}. A tick includes the bus."
    )
    rows = [result_row(port, "real", name, by_family) for name, by_family in scores.items() if by_family]
    return {"simulated": False, "method": method + skipped + stopped, "rows": rows, "complete": not stopped}
