"""What `tam`'s encoder reads: the physics residual of each 0.2 s of a run, as one token a joint.

The residual is the torque that the servo was asked for, less what an ideal arm would need for the motion seen. A
recursive least-squares fit keeps how it depends on that motion, so a token also stands for all the patches before it.
"""

from collections import deque

import numpy as np

from so101_controllers.controller import Tick
from so101_controllers.model.kernel import clip
from so101_description import Array
from so101_description.compiling import compiled
from so101_description.dynamics import INERTIA, PAYLOAD_TORQUE, TORQUE, link_terms

PATCH = 0.2  # s
STIFFNESS = 13.0  # N·m for each radian of goal less position, of the ideal servo at P=16
TURNING = 0.03  # rad/s within which friction turns over

# The terms of a joint's motion. For each: N·m on the ideal arm, and how far a real one may be from that at the start
# and drift in a second. The ideal arm has the URDF's links and round figures, the same for every servo.
_TERMS = {
    "speed": (0.8, 0.25, 0.01),
    "acceleration": (0.005, 0.01, 0.0005),
    "direction": (0.12, 0.15, 0.01),
    "speed squared": (0.0, 0.06, 0.002),  # what the firmware's ramp adds
    "link torque": (1.0, 0.25, 0.01),
    "friction under link torque": (0.4, 0.25, 0.01),
    "payload torque": (0.0, 0.03, 0.03),  # kg
    "friction under payload": (0.0, 0.02, 0.015),
    "constant": (0.0, 0.015, 0.003),
}
IDEAL, SPREAD, _DRIFT = np.array(list(_TERMS.values())).T.copy()
TERMS = len(_TERMS)
TERM_SIZES = np.array([0.7, 4.0, 1.0, 1.0, 0.4, 0.4, 2.0, 2.0, 1.0])  # typical values
COEFFICIENT_SIZES = 0.15 / TERM_SIZES
_PAYLOAD = list(_TERMS).index("payload torque")
TOKEN = 3 * TERMS + 4 + 3 * 3
_NOISE, _STUCK_NOISE, _MOST_SURPRISE = 0.04, 0.4, 0.6  # N·m; friction hides the torque on a joint that does not move

# Readings are put on a grid and smoothed about five moments of the patch, so that the rate does not matter.
_GRID = np.arange(-32, 1) * 0.01  # s from now
_FROM_MOMENTS = _GRID - np.linspace(-0.23, -0.07, 5)[:, None]
_BELLS = np.exp(-0.25 * (_FROM_MOMENTS / 0.025) ** 2)[:, None]
_PARABOLAS = np.stack([np.ones_like(_FROM_MOMENTS), _FROM_MOMENTS, _FROM_MOMENTS**2 / 2], axis=1)
_SMOOTHING = np.linalg.pinv(_PARABOLAS * _BELLS).transpose(0, 2, 1) * _BELLS  # (moments, 3, grid) for q, q̇ and q̈


@compiled
def motion_terms(motion: Array, terms: Array) -> Array:
    """Fill `terms` (5, TERMS) from angles, speeds and accelerations (3, 6). Returns the links' inertias."""
    links, accelerations = np.empty((4, 6)), np.empty(6)
    for j in range(6):
        accelerations[j] = clip(motion[2, j], 30.0)  # a corner in the targets asks for more than the motors have
    link_terms(motion[0], motion[1], accelerations, links)
    for j in range(5):
        speed, link, payload = motion[1, j], links[TORQUE, j], links[PAYLOAD_TORQUE, j]
        direction = clip(speed / TURNING, 1.0)
        terms[j, 0], terms[j, 1], terms[j, 2], terms[j, 3] = speed, accelerations[j], direction, speed * abs(speed)
        terms[j, 4], terms[j, 5] = link, direction * abs(link)
        terms[j, 6], terms[j, 7], terms[j, 8] = payload, direction * abs(payload), 1.0
    return links[INERTIA]


@compiled
def _take_in(motions: Array, torques: Array, coefficients: Array, covariances: Array) -> Array:
    """Update each joint's fit with a patch's moments, and return the tokens. A torque is NaN if readings were lost."""
    tokens, terms, shared = np.zeros((5, TOKEN)), np.empty((5, TERMS)), np.empty(TERMS)
    share = 1 / len(motions)
    for moment in range(len(motions)):
        motion_terms(motions[moment], terms)
        for j in range(5):
            if np.isnan(torques[moment, j]):
                continue
            sliding = min(abs(terms[j, 0]) / (2 * TURNING), 1.0) ** 2
            surprise = torques[moment, j]
            variance = (_NOISE + (1 - sliding) * _STUCK_NOISE + 0.01 * abs(terms[j, 1])) ** 2
            for k in range(TERMS):
                if covariances[j, k, k] < 4 * SPREAD[k] ** 2:
                    covariances[j, k, k] += _DRIFT[k] ** 2 * PATCH * share
                surprise -= (IDEAL[k] + coefficients[j, k]) * terms[j, k]
                shared[k] = 0.0
                for other in range(TERMS):
                    shared[k] += covariances[j, k, other] * terms[j, other]
                variance += shared[k] * terms[j, k]
            surprise = clip(surprise, _MOST_SURPRISE)
            for k in range(TERMS):
                coefficients[j, k] = clip(
                    coefficients[j, k] + shared[k] / variance * surprise, 5 * SPREAD[k] + 10 * _DRIFT[k]
                )
                for other in range(TERMS):
                    covariances[j, k, other] -= shared[k] * shared[other] / variance
                tokens[j, 2 * TERMS + k] += share * terms[j, k] / TERM_SIZES[k]
            tokens[j, 3 * TERMS] += share * surprise * sliding / 0.1
            tokens[j, 3 * TERMS + 1] += share * surprise * (1 - sliding) / 0.2
            tokens[j, 3 * TERMS + 2] += share * sliding
            tokens[j, 3 * TERMS + 3] = surprise * sliding / 0.1
    for j in range(5):
        for k in range(TERMS):
            tokens[j, k] = coefficients[j, k] / COEFFICIENT_SIZES[k]
            tokens[j, TERMS + k] = np.sqrt(abs(covariances[j, k, k])) / SPREAD[k]
    # A payload shows on the three joints that lift it, and loads all five.
    for j in range(5):
        for lifting in range(1, 4):
            at = 3 * TERMS + 1 + 3 * lifting
            tokens[j, at], tokens[j, at + 1] = tokens[lifting, _PAYLOAD], tokens[lifting, 3 * TERMS]
            tokens[j, at + 2] = tokens[lifting, 2 * TERMS + _PAYLOAD]
    return tokens


class Patches:
    """Cuts a run into patches. It starts with the arm at rest at `q`; `stiffness` (5,) is in N·m/rad.

    Attributes:
        coefficients: The residual, as N·m for each unit of each term; shape (5, TERMS).
    """

    def __init__(self, q: Array, stiffness: Array) -> None:
        self.coefficients, self._covariances = np.zeros((5, TERMS)), np.tile(np.diag(SPREAD**2), (5, 1, 1))
        self._stiffness, self._time, self._due = stiffness, 0.0, PATCH
        self._rows = deque([(0.0, 0.0, *q, *q[:5])])  # times of a reading and of the goal before it, then both
        _take_in(np.zeros((1, 3, 6)), np.full((1, 5), np.nan), self.coefficients, self._covariances)  # compile now

    def __call__(self, tick: Tick) -> Array | None:
        """Tokens (5, TOKEN) if a patch ends at this tick."""
        self._time += tick.elapsed
        self._rows.append((self._time, self._time - tick.elapsed / 2, *tick.q.tolist(), *tick.written[:5].tolist()))
        if self._time < self._due - 1e-6:
            return None
        self._due += PATCH
        while self._rows[1][0] < self._time + _GRID[0]:
            self._rows.popleft()
        rows, grid = np.array(self._rows).T, self._time + _GRID
        angles, goals = np.tile(tick.targets[1], (len(grid), 1)), np.full((len(grid), 5), np.nan)
        for j in range(5):
            seen = np.isfinite(rows[2 + j])
            if seen.any() and np.diff(rows[0, seen], append=self._time).max() < PATCH / 2 and seen.mean() > 0.6:
                angles[:, j] = np.interp(grid, rows[0, seen], rows[2 + j, seen])
                goals[:, j] = np.interp(grid, rows[1], rows[8 + j])
        torques = _SMOOTHING[:, 0] @ (goals - angles[:, :5]) * self._stiffness
        return _take_in(_SMOOTHING @ angles, torques, self.coefficients, self._covariances)
