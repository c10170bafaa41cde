"""Motors, gears and contacts, stepped at the firmware's rate on link terms that MuJoCo supplies.

Each step solves for the torques of the gears, friction and contacts by projected Gauss-Seidel. The motor's
friction comes last, so a motor that it can hold does not move at all; MuJoCo's own joint friction creeps.
"""

import math
from typing import Any

import numpy as np

from so101_description import TICK, Array
from so101_description.compiling import compiled, inlined
from so101_driver.sim.figures import ServoFigures
from so101_driver.sim.firmware import PERIOD, run_firmware

CENTRE = 2048  # the encoder's reading at angle zero
SERVO = np.dtype([(name, np.float64) for name in ServoFigures.model_fields])
# Rows of the state. The last four are the solver's torques, kept to start its next step from.
ANGLE, SPEED, MOTOR_ANGLE, MOTOR_SPEED, GEAR, LINK_FRICTION, STOP, TABLE = range(8)
_SWEEPS = 3
_CONTACT_STIFFNESS = 20_000.0  # N/m
_CONTACT_DAMPING = 100.0  # N·s/m


@inlined
def _push(state: Array, mobility: Array, joint: int, torque: float) -> None:
    for other in range(6):
        state[SPEED, other] += PERIOD * mobility[joint, other] * torque


@inlined
def _set_torque(state: Array, mobility: Array, row: int, joint: int, torque: float) -> None:
    if torque != state[row, joint]:
        _push(state, mobility, joint, torque - state[row, joint])
        state[row, joint] = torque


@inlined
def _solve_joint(state: Array, servo: Any, mobility: Array, stops: Array, j: int, motor: Array) -> None:
    """One sweep over one joint. `motor` is its speed with no load or friction, speed per N·m, and friction terms."""
    free_speed, motor_mobility, base_friction, load_friction = motor[0], motor[1], motor[2], motor[3]
    link_mobility = PERIOD * mobility[j, j]

    stopping = state[LINK_FRICTION, j] - state[SPEED, j] / link_mobility
    _set_torque(state, mobility, LINK_FRICTION, j, min(max(stopping, -servo.link_friction), servo.link_friction))

    # An implicit spring beyond each flank, which can only push.
    gap = state[MOTOR_ANGLE, j] - state[ANGLE, j]
    give = link_mobility + (motor_mobility if state[MOTOR_SPEED, j] != 0 else 0.0)
    closing = state[MOTOR_SPEED, j] - state[SPEED, j] + give * state[GEAR, j]
    depth = abs(gap + PERIOD * closing) - servo.play / 2
    side = math.copysign(1.0, gap + PERIOD * closing)
    force = max(servo.gear_stiffness * depth + servo.gear_damping * closing * side, 0.0) if depth > 0 else 0.0
    gear = side * force / (1 + (servo.gear_stiffness * PERIOD + servo.gear_damping) * give)
    _set_torque(state, mobility, GEAR, j, gear)

    unstopped = state[SPEED, j] - link_mobility * state[STOP, j]
    lowest, highest = (stops[0, j] - state[ANGLE, j]) / PERIOD, (stops[1, j] - state[ANGLE, j]) / PERIOD
    allowed = min(max(unstopped, min(lowest, 0.1)), max(highest, -0.1))  # a joint past a stop leaves it slowly
    _set_torque(state, mobility, STOP, j, (allowed - unstopped) / link_mobility)

    speed = free_speed - motor_mobility * gear
    grip = motor_mobility * (base_friction + load_friction * abs(gear))
    state[MOTOR_SPEED, j] = speed - min(max(speed, -grip), grip)


@inlined
def _solve_table(state: Array, mobility: Array, probe: int, lever: Array, height: float) -> None:
    """The table pushes one point up, without friction. `lever` (6,) is its rise for each joint's turn."""
    rise = give = 0.0
    for j in range(6):
        rise += lever[j] * state[SPEED, j]
        for other in range(6):
            give += PERIOD * lever[j] * mobility[j, other] * lever[other]
    rise -= give * state[TABLE, probe]
    depth = -height - PERIOD * rise
    force = max(_CONTACT_STIFFNESS * depth - _CONTACT_DAMPING * rise, 0.0) if depth > 0 else 0.0
    force /= 1 + (_CONTACT_STIFFNESS * PERIOD + _CONTACT_DAMPING) * give
    for j in range(6):
        _push(state, mobility, j, lever[j] * (force - state[TABLE, probe]))
    state[TABLE, probe] = force


@compiled
def run_physics(
    state: Array,
    servos: Any,
    firmware: Any,
    goals_in_transit: Any,
    mobility: Array,
    bias: Array,
    stops: Array,
    probes: Array,
    voltage: float,
    first_step: int,
    steps: int,
) -> None:
    """Advance by whole firmware periods.

    `mobility` is M⁻¹ of the links and `bias` their C·q̇ + G. `probes` (n, 7) holds the lever and the height of each
    point that may touch the table.
    """
    motors, torques = np.empty((6, 4)), np.empty(6)
    for step in range(first_step, first_step + steps):
        goals_in_transit[step % len(goals_in_transit)] = firmware.goal
        for j in range(6):
            servo = servos[j]
            goal = goals_in_transit[(step + 1) % len(goals_in_transit), j]
            run_firmware(firmware[j], goal, round(state[ANGLE, j] / TICK) + CENTRE)
            back_emf = servo.back_emf if firmware[j].enabled else 0.0
            drive = servo.torque_per_volt * voltage * firmware[j].duty / 1000
            speed = state[MOTOR_SPEED, j]
            motors[j, 1] = PERIOD / (servo.armature + PERIOD * (back_emf + servo.viscous))
            motors[j, 0] = motors[j, 1] * (servo.armature * speed / PERIOD + drive)
            stiction = 1 + servo.stiction * math.exp(-abs(speed) / servo.stiction_speed)
            motors[j, 2] = stiction * (servo.coulomb + servo.drive_friction * abs(drive - back_emf * speed))
            motors[j, 3] = stiction * servo.load_friction

            # Scaled so that it is stable on the lightest link.
            damping = servo.link_damping / (1 + 3 * PERIOD * servo.link_damping * mobility[j, j])
            torque = state[GEAR, j] + state[LINK_FRICTION, j] + state[STOP, j] - bias[j]
            for probe in range(len(probes)):
                torque += probes[probe, j] * state[TABLE, probe]
            torques[j] = torque - damping * state[SPEED, j]
        for j in range(6):
            _push(state, mobility, j, torques[j])
        for _ in range(_SWEEPS):
            for probe in range(len(probes)):
                if probes[probe, 6] < 0.005 or state[TABLE, probe] > 0:
                    _solve_table(state, mobility, probe, probes[probe], probes[probe, 6])
            for j in range(6):
                _solve_joint(state, servos[j], mobility, stops, j, motors[j])
        for j in range(6):
            state[ANGLE, j] += PERIOD * state[SPEED, j]
            state[MOTOR_ANGLE, j] += PERIOD * state[MOTOR_SPEED, j]
            for probe in range(len(probes)):
                probes[probe, 6] += PERIOD * probes[probe, j] * state[SPEED, j]


@compiled
def locate_probes(
    probes: Array, points: Array, bodies: Any, anchors: Array, axes: Array, table: float, turned: Array
) -> None:
    """Fill `probes` from MuJoCo's frames, which were computed `turned` (6,) ahead of the present angles."""
    for probe in range(len(probes)):
        probes[probe, 6] = points[probe, 2] - table
        for j in range(6):
            x, y = points[probe, 0] - anchors[j, 0], points[probe, 1] - anchors[j, 1]
            probes[probe, j] = axes[j, 0] * y - axes[j, 1] * x if j <= bodies[probe] else 0.0
            probes[probe, 6] -= probes[probe, j] * turned[j]
