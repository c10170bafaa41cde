"""The random arms and motions on which `tam` is trained. Each servo is drawn alone, whatever its joint."""

import numpy as np

from so101_controllers import Trajectory
from so101_description import LOWER, UPPER, ServoSettings
from so101_driver.sim.figures import ArmFigures, ServoFigures
from so101_learning.motions import CENTRE, SAMPLE_RATE, sines, smoothstep
from so101_learning.simulation import Condition

# Each is uniform in its logarithm.
_SERVO = {
    "viscous": (0.01, 0.04),
    "armature": (0.008, 0.032),
    "coulomb": (0.035, 0.35),
    "load_friction": (0.07, 0.6),
    "drive_friction": (0.06, 0.28),
    "stiction": (0.1, 0.55),
    "stiction_speed": (0.025, 0.08),
    "play": (0.004, 0.028),
    "gear_stiffness": (100.0, 260.0),
    "gear_damping": (0.06, 0.5),
    "link_friction": (0.0015, 0.006),
    "link_damping": (0.002, 0.013),
}
_TORQUE_PER_VOLT = {12.0: (0.32, 0.72), 7.4: (0.48, 0.76)}  # N·m/V, by the servo's rated voltage
_FREE_SPEED = (5.3, 8.0)  # rad/s at that voltage


def _between(random: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _sometimes(random: np.random.Generator, chance: float, low: float, high: float, usual: float = 0.0) -> float:
    return float(random.uniform(low, high)) if random.random() < chance else usual


def random_arm(random: np.random.Generator) -> ArmFigures:
    voltage = float(random.choice(list(_TORQUE_PER_VOLT)))
    servos = []
    for _ in range(6):
        strength = _between(random, *_TORQUE_PER_VOLT[voltage])
        others = {name: _between(random, *span) for name, span in _SERVO.items()}
        back_emf = strength * voltage / _between(random, *_FREE_SPEED)
        servos.append(ServoFigures(torque_per_volt=strength, back_emf=back_emf, **others))
    offsets = tuple(random.normal(0, 0.03, 6).tolist())
    return ArmFigures(voltage=voltage, delay=random.uniform(0.001, 0.008), zero_offsets=offsets, servos=tuple(servos))


def random_condition(random: np.random.Generator) -> Condition:
    wear = _sometimes(random, 0.2, 0.0, 1.0)
    return Condition(
        payload=_sometimes(random, 0.65, 0.0, 0.25),
        payload_from=_sometimes(random, 0.7, 0.05, 0.8),
        friction=1 + 1.5 * wear,
        damping=1 + 0.5 * wear,
        supply=_sometimes(random, 0.25, 0.67, 1.0, usual=1.0),
        delay=_sometimes(random, 0.25, 0.0, 0.025),
        loss=_sometimes(random, 0.2, 0.0, 0.05),
    )


def random_settings(random: np.random.Generator) -> ServoSettings:
    p = round(_sometimes(random, 0.15, 12, 32, usual=16))
    return ServoSettings(p=(p,) * 6, ramp=(254 if random.random() < 0.2 else 0,) * 6)


def random_motion(random: np.random.Generator, seconds: float) -> Trajectory:
    """Sums of sines about a random pose, or moves from point to point with holds. The table is not minded."""
    times = np.arange(round(seconds * SAMPLE_RATE) + 1) / SAMPLE_RATE
    path = np.tile(CENTRE + random.uniform(-1, 1, 6) * [0.5, 0.6, 0.6, 0.7, 1.0, 0.0], (len(times), 1))
    if random.random() < 0.65:
        highest = _between(random, 0.25, 1.8)
        path += sines(random, times, highest / 6, highest, highest * random.uniform(0.3, 0.65))
    else:
        start, offset = 0.2, np.zeros(6)
        while start < seconds:
            duration = random.uniform(0.8, 2.2)
            move = random.uniform(-0.4, 0.4, 6) * duration - offset
            path += move * smoothstep((times[:, None] - start) / duration)
            start, offset = start + duration + random.uniform(0.1, 1.0), offset + move
    return Trajectory(times, np.clip(path, LOWER + 0.15, UPPER - 0.15))
