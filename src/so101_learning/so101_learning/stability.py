"""Margins and a Lyapunov bound for each joint's linearised loop."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_discrete_lyapunov
from scipy.optimize import minimize_scalar

from so101_controllers import Controller
from so101_controllers.modelled import Modelled
from so101_controllers.table import controller_class
from so101_description import ARM_JOINTS, Array, So101Error
from so101_learning.motions import CENTRE
from so101_learning.stability_loop import SPEED, Loop, feedback_taps, linearised

TORQUE_BOUND = 0.05  # N·m; the Lyapunov bound holds for any unknown torque within this
_LOWEST, _POINTS = 0.02, 1500  # Hz, and frequencies from there to half the rate


@dataclass(frozen=True)
class Margins:
    """Infinite where no amount makes the loop unstable; NaN if it is unstable already."""

    gain: float  # factor on the feedback
    gain_hz: float  # at which it would then oscillate
    phase: float  # degrees
    phase_hz: float
    delay: float  # s more


@dataclass(frozen=True, eq=False)
class Analysis:
    joint: str
    hertz: Array
    response: Array  # complex, at those frequencies
    stable: bool
    margins: Margins
    decay: float  # s, the slowest pole's time constant
    bound: float  # rad


def _crossings(values: Array, *others: Array) -> list[Array]:
    """`others`, interpolated to wherever `values` changes sign."""
    at = np.flatnonzero(values[:-1] * values[1:] < 0)
    share = values[at] / (values[at] - values[at + 1])
    return [other[at] + share * (other[at + 1] - other[at]) for other in others]


def margins(hertz: Array, response: Array) -> Margins:
    """The least change of gain, of phase and of delay that takes a stable loop's response through -1."""
    at, real = _crossings(response.imag, hertz, response.real)
    factors = [(-1 / value, where) for value, where in zip(real, at, strict=True) if -1 < value < 0]
    gain, gain_hz = min(factors, default=(np.inf, np.nan))
    at, points = _crossings(np.abs(response) - 1, hertz, response)
    lags = np.angle(-points) % (2 * np.pi)
    phase, phase_hz = min(zip(np.degrees(lags), at, strict=True), default=(np.inf, np.nan))
    return Margins(gain, gain_hz, phase, phase_hz, min(lags / (2 * np.pi * at), default=np.inf))


def lyapunov_bound(loop: Loop) -> float:
    """The error, in rad, that no torque within `TORQUE_BOUND` can drive a stable loop beyond, however it varies.

    With P = A·P·Aᵀ/α + b·bᵀ/(1 - α), the function V = xᵀ·P⁻¹·x obeys V' ≤ α·V + (1 - α)·w² for the torque w. So the
    ellipsoid V ≤ w² attracts every run and lets none out. The α with the narrowest one is taken.
    """
    closed, push = loop.closed(), loop.torque * TORQUE_BOUND

    def width(alpha: float) -> float:
        shape = solve_discrete_lyapunov(closed / np.sqrt(alpha), np.outer(push, push) / (1 - alpha), "bilinear")
        return float(np.sqrt(loop.output @ shape @ loop.output))

    return float(minimize_scalar(width, bounds=(_radius(loop) ** 2, 1.0), options={"xatol": 1e-7}).fun)


def _radius(loop: Loop) -> float:
    return float(np.abs(np.linalg.eigvals(loop.closed())).max())


def _analysis(joint: int, loop: Loop) -> Analysis:
    hertz = np.geomspace(_LOWEST, 0.5 / loop.period, _POINTS)
    response, radius = loop.response(hertz), _radius(loop)
    if radius >= 1:
        return Analysis(ARM_JOINTS[joint], hertz, response, False, Margins(*[np.nan] * 5), np.inf, np.inf)
    decay = -loop.period / np.log(radius)
    return Analysis(ARM_JOINTS[joint], hertz, response, True, margins(hertz, response), decay, lyapunov_bound(loop))


def require_linear_loop(name: str) -> None:
    if issubclass(controller_class(name), Modelled):
        raise So101Error(
            f"{name} has no linear loop: its goals come from an estimate or a search that switches with stick and "
            f"slip, so margins would mislead. `so101 bench -c {name} --condition delay,ramp` tries it under stress"
        )


def analyze(controller: Controller, pose: Array = CENTRE) -> list[Analysis]:
    """For each joint, the loop while it slides through `pose`, in the direction with less gain margin."""
    require_linear_loop(controller.name)
    taps = {speed: feedback_taps(controller, pose, speed) for speed in (SPEED, -SPEED)}
    if not taps[SPEED].any():
        raise So101Error(f"{controller.name} feeds no reading back, so it closes no loop to analyse")
    analyses = []
    for joint in range(5):
        both = [_analysis(joint, linearised(controller, taps[speed][:, joint], joint, pose, speed)) for speed in taps]
        analyses.append(min(both, key=lambda analysis: (analysis.stable, analysis.margins.gain)))
    return analyses
