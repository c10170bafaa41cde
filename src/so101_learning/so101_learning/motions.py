"""The benchmark's families of motion. Each starts and ends at rest, inside the limits and clear of everything."""

import numpy as np

from so101_controllers import Trajectory
from so101_description import ArmInfo, Array, So101Error
from so101_description.geometry import clearances

CENTRE = np.array([0.0, -0.3, 0.2, 0.2, 0.0, 0.5])  # rad; the forearm is level, so gravity loads it fully
FAMILIES = ("slow", "reach", "policy", "fast")  # slowest first
SAMPLE_RATE = 200.0  # Hz
MAX_SECONDS = 3600.0
# Lowest and highest frequency in Hz, and RMS speed in rad/s.
_SINES = {"slow": (0.05, 0.3, 0.12), "policy": (0.1, 0.9, 0.45), "fast": (0.3, 1.5, 0.9)}
_SINES_PER_JOINT = 4
_REACH = np.array([0.9, 0.45, 0.6, 0.75, 0.9, 0.0])  # rad either side of the centre
_RAISE = np.array([0.0, -0.3, -1.0, -0.5, 0.0, 0.0])  # rad
_FADE, _LONGEST_HOLD = 1.0, 0.8  # s
_TABLE_MARGIN, _LINK_MARGIN, _LIMIT_MARGIN = 0.04, 0.02, 0.05  # m, m, rad
_TRIES = 200


def smoothstep(share: Array) -> Array:
    """From 0 to 1 with least jerk."""
    share = np.clip(share, 0, 1)
    return share**3 * (10 - 15 * share + 6 * share**2)


def obstacle(positions: Array, arm: ArmInfo | None = None) -> str | None:
    """What a path (n, 6) comes too close to, if anything."""
    arm = arm or ArmInfo()
    joints = positions[:, :5]
    if (joints < np.add(arm.lower[:5], _LIMIT_MARGIN)).any() or (joints > np.add(arm.upper[:5], -_LIMIT_MARGIN)).any():
        return "a joint limit"
    table, links = clearances(positions)
    return "the table" if table.min() < _TABLE_MARGIN else "the arm itself" if links.min() < _LINK_MARGIN else None


def sines(random: np.random.Generator, times: Array, lowest: float, highest: float, speed: float) -> Array:
    """Offsets (n, 6) of the five arm joints, each with the given RMS speed, faded in and out."""
    # One frequency from each equal part of the band, so that every joint covers it.
    parts = (np.arange(_SINES_PER_JOINT) + random.random((5, _SINES_PER_JOINT))) / _SINES_PER_JOINT
    rates = 2 * np.pi * (lowest + (highest - lowest) * parts)
    phases = random.uniform(0, 2 * np.pi, rates.shape)
    # Time itself fades, so the path keeps its shape and is never faster than its family.
    eased = np.cumsum(smoothstep(times / _FADE) * smoothstep((times[-1] - times) / _FADE)) / SAMPLE_RATE
    offsets = speed * np.sqrt(2 / _SINES_PER_JOINT) / rates * np.sin(rates * eased[:, None, None] + phases)
    return np.c_[offsets.sum(axis=-1), np.zeros(len(times))]


def _reaches(random: np.random.Generator, times: Array, arm: ArmInfo | None) -> Array:
    positions, pose, start = np.tile(CENTRE, (len(times), 1)), CENTRE, 0.3
    for _ in range(_TRIES + len(times)):
        end, duration = CENTRE + _REACH * random.uniform(-1, 1, 6), random.uniform(1.2, 2.0)
        if start + 1.2 > times[-1]:
            break
        if start + duration <= times[-1] and obstacle(np.linspace(pose, end, 10), arm) is None:
            rows = slice(*np.searchsorted(times, [start, start + duration + _LONGEST_HOLD + 1.3]))
            positions[rows] = pose + (end - pose) * smoothstep((times[rows, None] - start) / duration)
            pose, start = end, start + duration + random.uniform(0.4, _LONGEST_HOLD)
    positions[times >= start] = pose
    return positions


def generate(family: str, seed: int, seconds: float = 20.0, arm: ArmInfo | None = None) -> Trajectory:
    """One motion of a family, the same for the same arguments. `arm` gives limits narrower than the URDF's."""
    if family not in FAMILIES:
        raise So101Error(f"there is no family '{family}'. Choose from: {', '.join(FAMILIES)}")
    if not 2 <= seconds <= MAX_SECONDS or seed < 0:
        raise So101Error(f"a motion lasts 2 to {MAX_SECONDS:g} s and its seed is 0 or more, not {seconds:g} and {seed}")
    random = np.random.default_rng([FAMILIES.index(family), seed])
    times = np.arange(round(seconds * SAMPLE_RATE) + 1) / SAMPLE_RATE
    for attempt in range(_TRIES):
        if family == "reach":
            positions = _reaches(random, times, arm)
        else:
            # A long motion visits every extreme, so later tries raise the arm a little.
            positions = CENTRE + _RAISE * attempt / _TRIES + sines(random, times, *_SINES[family])
        if (met := obstacle(positions[::10], arm)) is None:
            return Trajectory(times, positions)
    raise So101Error(f"found no '{family}' motion that stays clear of {met} on this arm")
