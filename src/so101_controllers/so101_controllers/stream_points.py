"""Single points, which come with no future: a Kalman filter predicts one, and a slope limiter keeps it honest."""

from dataclasses import dataclass, replace

import numpy as np

from so101_controllers.stream_blend import at_rest
from so101_controllers.stream_curve import Curve
from so101_description import TICK, Array

LONGEST_PERIOD = 0.25  # s; points further apart are steps, not samples of a motion
FASTEST = 6.0  # rad/s; with HARDEST, what a hand or a planner can do. More is a jump.
HARDEST = 60.0  # rad/s²
JERK_DENSITY = 10.0  # rad²/s⁵
NOISE = 0.5 * TICK  # rad
QUIET_SPEED = 0.05  # rad/s; speeds under this are mostly tick noise, and are faded out
HORIZON = 0.15  # s over which the acceleration fades; the speed then fades over as long again

_FIRST_COVARIANCE = np.diag([NOISE**2, 1.0, 10.0])
_EXPONENTS = 5 - np.add.outer(np.arange(3), np.arange(3))
_PROCESS = JERK_DENSITY / (_EXPONENTS * np.outer([2, 1, 1], [2, 1, 1]))


@dataclass(frozen=True, eq=False)
class Track:
    """What is known of a stream of points after its latest one."""

    time: float
    point: Array  # (joints,)
    state: Array  # (3, joints): position, speed, acceleration
    covariance: Array  # (joints, 3, 3)
    slope: Array  # (joints,) rad/s, between the last two points
    jump: Array  # (joints,) rad of the last move that no motion explains
    period: float = 0.0  # s, mean; 0 until a second point comes
    jitter: float = 0.0  # s, mean deviation from the period

    @classmethod
    def starting(cls, time: float, point: Array) -> "Track":
        covariance = np.tile(_FIRST_COVARIANCE, (len(point), 1, 1))
        return cls(time, point, at_rest(point), covariance, 0 * point, 0 * point)

    @property
    def patience(self) -> float:
        """How long after a point's arrival the next one is overdue, s."""
        return 2 * self.period + 3 * self.jitter

    def updated(self, time: float, point: Array) -> "Track":
        step = time - self.time
        period = self.period + 0.1 * (step - self.period) if self.period else max(step, 0.005)
        jitter = self.jitter + 0.1 * (abs(step - period) - self.jitter)
        span = max(step, period)  # points that come in a burst were not made in one

        move = point - self.point
        slack = HARDEST * span + 2 * TICK / span
        slope = move / span
        # Slowing down is always believed. Speeding up at once is a step in the target, and is not extrapolated.
        stepped = (np.abs(slope) > FASTEST) | (np.abs(slope) > np.abs(self.slope) + slack)

        transition = np.array([[1.0, step, step**2 / 2], [0.0, 1.0, step], [0.0, 0.0, 1.0]])
        state = transition @ self.state
        covariance = transition @ self.covariance @ transition.T + _PROCESS * step**_EXPONENTS
        jump = np.where(stepped, point - state[0], 0.0)
        surprise = point - state[0] - jump
        state[0] += jump
        noise = NOISE**2 + (state[1] * jitter) ** 2
        # A surprise far beyond the noise is a change of speed, which the filter must take up at once.
        excess = np.maximum(surprise**2 - 9 * (covariance[:, 0, 0] + noise), 0.0)
        kick = np.array([1.0, 1 / span, 0.0])
        covariance += excess[:, None, None] * np.outer(kick, kick)
        gain = covariance[:, 0] / (covariance[:, 0, 0] + noise)[:, None]
        state += gain.T * surprise
        covariance -= gain[:, :, None] * covariance[:, None, 0]

        # Never predict much faster than the last two points moved, so that a stop is a stop from its first point.
        ceiling = (1.5 * np.abs(move) + TICK) / span
        state[1:] *= ceiling / np.maximum(np.abs(state[1]), ceiling)
        slope = np.where(stepped, np.minimum(np.abs(self.slope) + slack / 2, FASTEST), slope)
        return replace(
            self,
            time=time,
            point=point,
            state=state,
            covariance=covariance,
            slope=slope,
            jump=jump,
            period=period,
            jitter=jitter,
        )

    def prediction(self) -> Curve:
        """The likely motion, from a little before the latest point; it comes to rest within two horizons."""
        position, speed, acceleration = self.state
        activity = speed**2 + (0.05 * acceleration) ** 2
        trust = activity / (activity + QUIET_SPEED**2)
        speed, acceleration = trust * speed, trust * acceleration
        before, none = 0.05, 0 * speed
        later_speed = speed + acceleration * HORIZON / 2
        later = position + speed * HORIZON + acceleration * HORIZON**2 / 3
        states = [
            [position - speed * before + acceleration * before**2 / 2, speed - acceleration * before, acceleration],
            [position, speed, acceleration],
            [later, later_speed, none],
            [later + later_speed * HORIZON / 2, none, none],
        ]
        return Curve.through(self.time + np.array([-before, 0.0, HORIZON, 2 * HORIZON]), np.array(states))
