"""How closely a run followed its motion."""

from typing import Any

import numpy as np

from so101_controllers import Trajectory
from so101_description import ARM_JOINTS, GRIPPER, JOINTS, TICK
from so101_driver import Status
from so101_learning.logs import Log

_LEAST_SPEED = 0.02  # rad/s RMS; under this a lag has no meaning


def summarise(log: Log, motion: Trajectory, status: Status) -> dict[str, Any]:
    """Errors are the readings less the motion (inside the joint limits), for the five arm joints."""
    assert log.arm is not None
    asked = motion.sample(motion.times[0] + log.time)
    wanted = np.clip(asked, log.arm.lower, log.arm.upper)
    errors = 1000 * (log.position - wanted)[:, :GRIPPER]
    rms = np.sqrt(np.nanmean(errors**2, axis=0))
    # The delay that best explains the error: error ≈ -lag·speed.
    speed = np.gradient(wanted[:, :GRIPPER], log.time, axis=0)
    power = np.mean(speed**2)
    lag = -np.nanmean((errors - np.nanmean(errors, axis=0)) * speed) / power if power > _LEAST_SPEED**2 else None
    past_limit = np.abs(asked - wanted).max(axis=0)
    return {
        "controller": log.controller,
        "profile": log.arm.profile,
        "seconds": round(log.duration, 3),
        "rms_mrad": round(float(np.sqrt(np.mean(rms**2))), 2),
        "peak_mrad": round(float(np.nanmax(np.abs(errors))), 2),
        "lag_ms": None if lag is None else round(float(lag), 1),
        "joints": {
            name: {"rms_mrad": round(float(rms[j]), 2), "peak_mrad": round(float(np.nanmax(np.abs(errors[:, j]))), 2)}
            for j, name in enumerate(ARM_JOINTS)
        },
        "clamped_rad": {
            name: round(float(past), 3) for name, past in zip(JOINTS, past_limit, strict=True) if past > TICK
        },
        "max_speed": log.arm.max_speed,
        "speed_capped": bool(np.abs(speed).max() > log.arm.max_speed),
        "rate_hz": round((len(log.time) - 1) / log.duration, 1),
        "overruns": status.overruns,
        "lost_readings": dict(zip(JOINTS, status.losses, strict=True)),
        "warnings": list(status.warnings),
    }


def describe(summary: dict[str, Any]) -> str:
    lines = [f"{'Error in mrad':<14}{'RMS':>8}{'peak':>8}"]
    for name, figures in (summary["joints"] | {"all": summary}).items():
        lines.append(f"{name:<14}{figures['rms_mrad']:>8.1f}{figures['peak_mrad']:>8.1f}")
    lag = "" if summary["lag_ms"] is None else f", lag {summary['lag_ms']:.0f} ms"
    lines.append(
        f"{summary['controller']} for {summary['seconds']:.1f} s at {summary['rate_hz']:.0f} Hz{lag}, "
        f"{summary['overruns']} late ticks, {sum(summary['lost_readings'].values())} lost readings"
    )
    lines += [
        f"Clamped: the motion goes {past} rad past a limit of {name}." for name, past in summary["clamped_rad"].items()
    ]
    if summary["speed_capped"]:
        lines.append(f"Slowed: the motion is faster than this arm's cap of {summary['max_speed']} rad/s.")
    return "\n".join(lines + [f"Warning: {warning}" for warning in summary["warnings"]])
