"""Single points, which come with no future: a Kalman filter predicts one, and a slope limiter keeps it honest."""

import math
from dataclasses import dataclass, replace

import numpy as np

from so101_controllers.stream_blend import at_rest
from so101_controllers.stream_curve import Curve
from so101_description import TICK, Array

LONGEST_PERIOD = 0.25  # s; points further apart are steps, not samples of a motion
LONGEST_BEAT = 0.11  # s; values that change less often than this are pauses, not a slow sender
JUMP = 0.12  # rad; a point this much further than the motion so far explains is approached slowly
FASTEST = 8.0  # rad/s; no hand or planner moves faster
BRISK = 10.0  # rad/s²; a quicker start is predicted only once a second point bears it out
JERK_DENSITY = 10.0  # rad²/s⁵
NOISE = 0.5 * TICK  # rad
HORIZON = 0.15  # s over which the predicted acceleration fades; the speed then fades over as long again
CAUTION = 0.01  # s²/rad: trailing by this times speed² leaves room to brake, and costs slow work nothing
CALM = 0.1  # s over which a joint that only flickers is averaged
STIRRING = (2 * TICK, 4 * TICK)  # rad from that average, between which prediction fades in

_FIRST_COVARIANCE = np.diag([NOISE**2, 1.0, 10.0])
_EXPONENTS = 5 - np.add.outer(np.arange(3), np.arange(3))
_PROCESS = JERK_DENSITY / (_EXPONENTS * np.outer([2, 1, 1], [2, 1, 1]))


@dataclass(frozen=True, eq=False)
class Track:
    """What is known of a stream of points after its latest one. Arrays are (joints,) unless marked."""

    time: float
    point: Array
    state: Array  # (3, joints): position, speed, acceleration
    covariance: Array  # (joints, 3, 3)
    pace: Array  # rad/s, unsigned, between the last two points
    average: Array  # rad, over CALM
    stir: Array  # rad; the recent peak of the distance from that average
    changed: float  # when a point last differed from the one before
    beat: float = 0.0  # s between such changes, mean
    jumped: bool = False
    period: float = 0.0  # s, mean; 0 until a second point comes
    jitter: float = 0.0  # s, mean deviation from the period

    @classmethod
    def starting(cls, time: float, point: Array) -> "Track":
        covariance = np.tile(_FIRST_COVARIANCE, (len(point), 1, 1))
        return cls(time, point, at_rest(point), covariance, pace=0 * point, average=point, stir=0 * point, changed=time)

    @property
    def patience(self) -> float:
        """How long after a point's arrival the next one is overdue, s."""
        return max(2 * self.period, 0.03) + 3 * self.jitter

    def updated(self, time: float, point: Array) -> "Track":
        changed, beat = self.changed, self.beat
        if (point != self.point).any():
            if time - changed < LONGEST_BEAT:
                beat += (0.2 if beat else 1.0) * (time - changed - beat)
            changed = time
        elif time - changed < 0.92 * beat:
            # ros2_control repeats a slower sender's value at its own rate. That is no news, and no stop.
            return replace(self, jumped=False)
        step = time - self.time
        period = self.period + 0.1 * (step - self.period) if self.period else max(step, 0.005)
        jitter = self.jitter + 0.1 * (abs(step - period) - self.jitter)
        span = max(step, period)  # points that come in a burst were not made in one
        pace, blur = np.abs(point - self.point) / span, TICK / span
        # Slowing down is always believed, so a stop is a stop from its first point on. Speeding up is doubted.
        jumped = pace > np.minimum(self.pace + JUMP / span + BRISK * span, max(FASTEST, JUMP / span))
        ceiling = 1.5 * np.minimum(pace, self.pace + BRISK * span / 1.5) + blur

        transition = np.array([[1.0, step, step**2 / 2], [0.0, 1.0, step], [0.0, 0.0, 1.0]])
        state = transition @ self.state
        covariance = transition @ self.covariance @ transition.T + _PROCESS * step**_EXPONENTS
        jump = np.where(jumped, point - state[0], 0.0)
        state[0] += jump
        surprise, noise = point - state[0], NOISE**2 + (state[1] * jitter) ** 2
        # A surprise far beyond the noise is a sudden change of speed, which the filter must take up at once.
        excess = np.maximum(surprise**2 - 16 * (covariance[:, 0, 0] + noise), 0.0)
        kick = np.array([1.0, 1 / span, 0.0])
        covariance += excess[:, None, None] * np.outer(kick, kick)
        gain = covariance[:, 0] / (covariance[:, 0, 0] + noise)[:, None]
        state += gain.T * surprise
        covariance -= gain[:, :, None] * covariance[:, None, 0]
        state[1:] *= ceiling / np.maximum(np.abs(state[1]), ceiling)
        state[2, excess > 0] = 0.0

        memory = math.exp(-step / CALM)
        away = point - (self.average + jump)
        stir = np.maximum(np.abs(away), memory * self.stir)
        pace, average = np.where(jumped, np.minimum(ceiling, FASTEST), pace), point - memory * away
        return Track(
            time, point, state, covariance, pace, average, stir, changed, beat, bool(jumped.any()), period, jitter
        )

    def prediction(self, now: float) -> Curve:
        """The likely motion, from a little before `now`; it comes to rest within two horizons."""
        trust = np.interp(self.stir, STIRRING, (0.0, 1.0))
        position, speed, acceleration = trust * self.state
        position += (1 - trust) * self.average - CAUTION * speed * np.abs(speed)
        speed *= np.maximum(1 - 2 * CAUTION * acceleration * np.sign(speed), 0.0)
        before, none = max(self.time - now, 0.0) + 0.05, 0 * speed
        later_speed = speed + acceleration * HORIZON / 2
        later = position + speed * HORIZON + acceleration * HORIZON**2 / 3
        states = [
            [position - speed * before + acceleration * before**2 / 2, speed - acceleration * before, acceleration],
            [position, speed, acceleration],
            [later, later_speed, none],
            [later + later_speed * HORIZON / 2, none, none],
        ]
        return Curve.through(self.time + np.array([-before, 0.0, HORIZON, 2 * HORIZON]), np.array(states))
