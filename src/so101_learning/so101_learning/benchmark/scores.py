"""The figures of a run, and of several together."""

import time
from dataclasses import dataclass
from functools import cache
from typing import Any

import mujoco
import numpy as np

from so101_description import ARM_JOINTS, TICK, Array
from so101_description.geometry import fingertip
from so101_driver.sim.arm import HOME
from so101_driver.sim.links import link_spec
from so101_learning.simulation import Run

_SATURATED = 0.97  # share of the guard's cap on goal less position


@cache
def _rollout_model() -> tuple[mujoco.MjModel, mujoco.MjData]:
    model = link_spec().compile()
    model.dof_armature, model.dof_damping, model.dof_frictionloss = 0.0226, 1.0, 0.17
    return model, mujoco.MjData(model)


def rollout_seconds() -> float:
    """The unit of tick cost: one `mj_step` call of 250 steps of 1 ms, with armature, damping and joint friction."""
    model, data = _rollout_model()
    times = []
    for _ in range(15):
        mujoco.mj_resetData(model, data)
        data.qpos[:] = HOME
        began = time.perf_counter()
        mujoco.mj_step(model, data, 250)
        times.append(time.perf_counter() - began)
    return float(np.median(times))


@dataclass(frozen=True)
class Score:
    mean_squares: Array  # (5,) rad²
    peaks: Array  # (5,) rad
    fingertip: float  # m², mean square
    duty: float  # mean square
    reversals: float  # of a goal's direction, a second, for each joint
    saturated: float  # share of the joints' ticks
    tick_seconds: Array
    rollout: float  # s, timed beside the run
    fault: str | None


def score(run: Run) -> Score:
    log, scored = run.log, run.log.time - run.log.time[0] >= 1.0
    assert log.arm is not None and log.load is not None
    seen = scored & np.isfinite(run.angle).all(axis=1)
    misses = fingertip(run.angle[seen][::3]) - fingertip(run.wanted[seen][::3])
    moves = np.diff(np.rint(log.goal[scored, :5] / TICK), axis=0)
    reversals = np.mean([np.count_nonzero(np.diff(np.sign(move[move != 0]))) for move in moves.T])
    leads = np.abs(log.goal - log.position)[scored, :5] / log.arm.settings.max_lead[:5]
    return Score(
        np.nanmean(run.errors**2, axis=0),
        np.nanmax(np.abs(run.errors), axis=0),
        float(np.mean(np.sum(misses**2, axis=1))),
        float(np.nanmean(log.load[scored, :5] ** 2)),
        float(reversals / (log.duration - 1)),
        float(np.mean(leads >= _SATURATED)),
        run.tick_seconds,
        rollout_seconds(),
        run.fault,
    )


def summary(scores: list[Score]) -> dict[str, Any]:
    """Runs count alike, whatever their length."""

    def root_mean(values: list[Any], axis: int | None = None) -> Any:
        return np.round(1000 * np.sqrt(np.mean(values, axis=axis)), 3).tolist()

    squares, peaks = [each.mean_squares for each in scores], 1000 * np.max([each.peaks for each in scores], axis=0)
    in_rollouts = np.concatenate([each.tick_seconds / each.rollout for each in scores])
    return {
        "rms_mrad": root_mean(squares),
        "peak_mrad": round(float(peaks.max()), 2),
        "joints": {
            name: {"rms_mrad": rms, "peak_mrad": round(float(peak), 2)}
            for name, rms, peak in zip(ARM_JOINTS, root_mean(squares, 0), peaks, strict=True)
        },
        "fingertip_rms_mm": root_mean([each.fingertip for each in scores]),
        "duty_rms": round(root_mean([each.duty for each in scores]) / 1000, 4),
        "reversals_per_s": round(float(np.mean([each.reversals for each in scores])), 2),
        "saturated_share": round(float(np.mean([each.saturated for each in scores])), 4),
        "tick_us": round(1e6 * float(np.median(np.concatenate([each.tick_seconds for each in scores]))), 1),
        "tick_rollouts": round(float(np.median(in_rollouts)), 3),
        "tick_p99_rollouts": round(float(np.percentile(in_rollouts, 99)), 3),
        "faults": [each.fault for each in scores if each.fault],
    }


def result_row(arm: str, condition: str, controller: str, by_motion: dict[str, list[Score]]) -> dict[str, Any]:
    return {
        "arm": arm,
        "condition": condition,
        "controller": controller,
        **summary([each for scores in by_motion.values() for each in scores]),
        "motions": {motion: summary(scores) for motion, scores in by_motion.items()},
    }
