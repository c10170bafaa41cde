"""The one model kernel: a step of one joint's firmware, motor, gears and link.

    firmware   drive = kp·e + kd·Δe + startup,  e = ramp(goal) - q less the dead zone
    motor      armature·ω̇ = drive + missing - damping·ω - gear - friction     (sticks while friction can hold it)
    gears      gear = a spring and damper beyond each flank of the play
    link       inertia·v̇ = gear - load - link friction

`inertia` is the joint's own entry of M(q), and `load` is all the rest of M·q̈ + C·q̇ + G, which couples the joints.

A block steps `LANES` variants of the joint at once in SIMD registers. The planner fills the lanes with candidate
goals. The estimator, the fit and training fill them with nudged states, figures and torques, and so get the step's
derivatives as secants, which see a change between stick and slip that a tangent would miss.
"""

import math

import numpy as np

from so101_description import TICK, Array
from so101_description.compiling import compiled, inlined

LANES = 24
STEP = 0.0025  # s; longer spans are split into steps of about this length
DERIVATIVE_WINDOW = 0.02  # s
DUTY_PER_RADIAN = 1 / (4000 * TICK)  # for each unit of P; half as much for each unit of D
MAX_DUTY = 0.97
RAMP_UNIT = 100 * TICK  # rad/s²
RAMP_TOP_SPEED = 5.0  # rad/s

# A block is one flat array, and each name below is where a row of `LANES` values starts. Offsets known at compile
# time let LLVM prove that rows do not overlap, without which it does not vectorise.
_ROWS = iter(range(0, 64 * LANES, LANES))
# State
MOTOR_ANGLE, MOTOR_SPEED, ANGLE, SPEED = (next(_ROWS) for _ in range(4))
PAST_ERROR, ERROR_CHANGE, RAMP_ANGLE, RAMP_SPEED = (next(_ROWS) for _ in range(4))
# Inputs
GOAL, INERTIA, LOAD, MISSING = (next(_ROWS) for _ in range(4))
# Figures: the firmware's, then those of `JointModel`, with the stall torque in N·m in place of `torque_per_volt`
P_GAIN, D_GAIN, RAMP, STALL, DAMPING, ARMATURE, COULOMB, LOAD_FRICTION, DRIVE_FRICTION = (next(_ROWS) for _ in range(9))
STICTION, STICTION_SPEED, PLAY, GEAR_STIFFNESS, GEAR_DAMPING = (next(_ROWS) for _ in range(5))
LINK_FRICTION, LINK_DAMPING, STARTUP = (next(_ROWS) for _ in range(3))
# Output
DUTY = next(_ROWS)
BLOCK = next(_ROWS)


def column(row: int) -> int:
    """Where the figure of a block's row stands in a list of figures."""
    return (row - P_GAIN) // LANES


@inlined
def clip(value: float, bound: float) -> float:
    value = value if value < bound else bound
    return value if value > -bound else -bound


@inlined
def _positive(value: float) -> float:
    return value if value > 0.0 else 0.0


@inlined
def fill(block: Array, row: int, value: float) -> None:
    for lane in range(LANES):
        block[row + lane] = value


@compiled
def fill_rows(block: Array, first_row: int, values: Array) -> None:
    """Give every lane the same values, in consecutive rows."""
    for index in range(len(values)):
        for lane in range(LANES):
            block[np.uint64(first_row + index * LANES + lane)] = values[index]


@compiled
def at_rest(q: float, goal: float, load: float, play: float, stiffness: float) -> tuple[float, ...]:
    """The state of a joint that hangs on its gears at `q`."""
    gap = clip(load / 0.01, 1.0) * play / 2 + load / stiffness
    return q + gap, 0.0, q, 0.0, goal - q - clip(goal - q, TICK), 0.0, goal, 0.0


@inlined
def _gear_torque(b: Array, i: int, gap: float, closing: float) -> float:
    side = math.copysign(1.0, gap)
    depth = abs(gap) - b[PLAY + i] / 2
    return side * _positive(b[GEAR_STIFFNESS + i] * depth + b[GEAR_DAMPING + i] * closing * side) if depth > 0 else 0.0


@compiled
def step(b: Array, h: float) -> None:
    """Advance every lane of the block `b` by `h` seconds."""
    if b[RAMP] > 0:
        for i in range(LANES):
            distance, change = b[GOAL + i] - b[RAMP_ANGLE + i], b[RAMP + i] * h
            braking = math.sqrt(2 * b[RAMP + i] * abs(distance) + change**2 / 4) - change / 2
            wanted = clip(clip(distance / h, braking), RAMP_TOP_SPEED)
            b[RAMP_SPEED + i] += clip(wanted - b[RAMP_SPEED + i], change)
            b[RAMP_ANGLE + i] += h * b[RAMP_SPEED + i]
    else:
        for i in range(LANES):
            b[RAMP_ANGLE + i] = b[GOAL + i]

    # Three short loops, not one long one, so that the processor overlaps their iterations.
    for i in range(LANES):
        error = b[RAMP_ANGLE + i] - b[ANGLE + i] - h / 2 * b[SPEED + i]
        error -= clip(error, TICK)
        # The firmware's window has an unknown phase. This filter has the mean and spread of delay over all phases.
        change = b[ERROR_CHANGE + i]
        change += (error - b[PAST_ERROR + i] - change) * (h * 2.4 / DERIVATIVE_WINDOW)
        b[ERROR_CHANGE + i] = change
        b[PAST_ERROR + i] += change * (h / DERIVATIVE_WINDOW)
        duty = b[P_GAIN + i] * error + b[D_GAIN + i] * change
        b[DUTY + i] = clip(duty + b[STARTUP + i] * clip(duty * 250, 1.0), MAX_DUTY)

    for i in range(LANES):
        omega, drive = b[MOTOR_SPEED + i], b[STALL + i] * b[DUTY + i]
        gear = _gear_torque(b, i, b[MOTOR_ANGLE + i] - b[ANGLE + i], omega - b[SPEED + i])
        fade = _positive(1 - abs(omega) / (3 * b[STICTION_SPEED + i]))
        friction = b[COULOMB + i] + b[LOAD_FRICTION + i] * abs(gear)
        friction += b[DRIVE_FRICTION + i] * abs(drive - b[DAMPING + i] * omega)
        friction *= 1 + b[STICTION + i] * fade**3
        push = b[ARMATURE + i] * omega + h * (drive + b[MISSING + i] - gear)
        b[MOTOR_SPEED + i] = (push - clip(push, h * friction)) / (b[ARMATURE + i] + h * b[DAMPING + i])
        b[MOTOR_ANGLE + i] += h * b[MOTOR_SPEED + i]

    # The link is light and the gears are stiff, so it is implicit. It is solved sliding each way; if neither answer
    # agrees with its own direction, the link stays put.
    for i in range(LANES):
        gap, omega, v = b[MOTOR_ANGLE + i] - b[ANGLE + i], b[MOTOR_SPEED + i], b[SPEED + i]
        mobility = h / (b[INERTIA + i] + h * b[LINK_DAMPING + i])
        yielding = mobility / (1 + (b[GEAR_STIFFNESS + i] * h + b[GEAR_DAMPING + i]) * mobility)
        free = (b[INERTIA + i] / h * v - b[LOAD + i]) * mobility
        up, down = free - mobility * b[LINK_FRICTION + i], free + mobility * b[LINK_FRICTION + i]
        up += yielding * _gear_torque(b, i, gap - h * up, omega - up)
        down += yielding * _gear_torque(b, i, gap - h * down, omega - down)
        b[SPEED + i] = _positive(up) - _positive(-down)
        b[ANGLE + i] += h * b[SPEED + i]
