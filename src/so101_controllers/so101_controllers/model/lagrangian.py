"""A Lagrangian network around the URDF's links, run as inverse dynamics, so that no matrix is inverted.

    M(q) = M_urdf(q) + F(q)·F(q)ᵀ        V(q) = V_urdf(q) + v(q)
    τ    = τ_urdf + F·u̇ + Ḟ·u - (∂u/∂q)ᵀ·u + ∂v/∂q,   where u = Fᵀ·q̇

M is positive definite whatever the weights. F (5, RANK) and v are linear in one hidden layer, sin(WAVES·q + PHASES).
That layer is fixed: these are the sinusoids by which any point of the arm moves, so what is learned in a few poses
holds in the others.
"""

import math

import numpy as np

from so101_description import Array
from so101_description.compiling import compiled
from so101_description.dynamics import INERTIA, TORQUE

RANK = 6  # three directions for each of two added masses
# The pitch of the upper arm, the forearm and the hand, and the hand's roll, alone and with its pitch.
_ANGLES = [(0, 1, 0, 0, 0), (0, 1, 1, 0, 0), (0, 1, 1, 1, 0), (0, 0, 0, 0, 1), (0, 1, 1, 1, 1), (0, 1, 1, 1, -1)]
WAVES = np.array([(0, 0, 0, 0, 0), *_ANGLES, *_ANGLES], dtype=float)
PHASES = np.r_[np.full(1 + len(_ANGLES), math.pi / 2), np.zeros(len(_ANGLES))]
SHAPE = (len(WAVES), 1 + 5 * RANK)  # of a network: each unit's weight in v (J), then in F (√kg·m), row by row
NO_NETWORK = np.zeros((0, SHAPE[1]))


@compiled
def add_network(network: Array, q: Array, speed: Array, acceleration: Array, out: Array) -> None:
    """Add the network's part to the inertia and the torque that `link_terms` has put in `out`."""
    units = len(WAVES)
    work = np.zeros(10 * RANK + 2 * RANK + units)  # one allocation: this runs some thirty times a tick
    factor, rate, slopes = work[: 5 * RANK], work[5 * RANK : 10 * RANK], work[12 * RANK :]
    u, u_rate = work[10 * RANK : 11 * RANK], work[11 * RANK : 12 * RANK]
    for unit in range(units):
        angle, turning = PHASES[unit], 0.0
        for j in range(5):
            angle, turning = angle + WAVES[unit, j] * q[j], turning + WAVES[unit, j] * speed[j]
        value, slopes[unit] = math.sin(angle), math.cos(angle)
        change = slopes[unit] * turning
        for entry in range(5 * RANK):
            factor[entry] += value * network[unit, 1 + entry]
            rate[entry] += change * network[unit, 1 + entry]
    for j in range(5):
        for k in range(RANK):
            u[k] += factor[j * RANK + k] * speed[j]
            u_rate[k] += factor[j * RANK + k] * acceleration[j] + rate[j * RANK + k] * speed[j]
    for j in range(5):
        for k in range(RANK):
            out[INERTIA, j] += factor[j * RANK + k] ** 2
            out[TORQUE, j] += factor[j * RANK + k] * u_rate[k] + rate[j * RANK + k] * u[k]
            rate[j * RANK + k] = speed[j] * u[k]  # from here on, the kinetic energy's slope by this entry of F
    for unit in range(units):
        pull = network[unit, 0]
        for entry in range(5 * RANK):
            pull -= network[unit, 1 + entry] * rate[entry]
        for j in range(5):
            out[TORQUE, j] += WAVES[unit, j] * slopes[unit] * pull
