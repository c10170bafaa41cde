"""The STS3215's position loop: whole ticks in, duty in 0.1 % out, at 1 kHz."""

import math
from typing import Any

import numpy as np

from so101_description import TICK
from so101_description.compiling import inlined

PERIOD = 0.001  # s
DERIVATIVE_WINDOW = 20  # periods
MAX_DUTY = 970
RAMP_UNIT = 100.0  # ticks/s² for each unit of the acceleration register
RAMP_TOP_SPEED = 5.0 / TICK  # ticks/s

REGISTERS = ("goal", "p", "d", "i", "dead_zone", "startup", "torque_limit", "acceleration", "enabled")
_MEMORY = ("window_clock", "window_error", "error_change", "error_sum", "duty")
FIRMWARE = np.dtype(
    [(name, np.int64) for name in REGISTERS + _MEMORY] + [("ramp_position", np.float64), ("ramp_speed", np.float64)]
)


@inlined
def _ramp(servo: Any, goal: int) -> int:
    """Move the loop's own target toward the goal, braking so as to stop on it."""
    distance = goal - servo.ramp_position
    change = servo.acceleration * RAMP_UNIT * PERIOD
    wanted = math.copysign(min(math.sqrt(2 * change / PERIOD * abs(distance)), RAMP_TOP_SPEED), distance)
    servo.ramp_speed += min(max(wanted - servo.ramp_speed, -change), change)
    servo.ramp_position += servo.ramp_speed * PERIOD
    if servo.acceleration == 0 or (abs(distance) < 0.5 and abs(servo.ramp_speed) < 4 * change):
        servo.ramp_position, servo.ramp_speed = goal, 0.0
    return round(servo.ramp_position)


@inlined
def run_firmware(servo: Any, goal: int, position: int) -> None:
    """One period of one servo (a `FIRMWARE` record). Divisions truncate toward zero, as in C."""
    if not servo.enabled:
        servo.ramp_position, servo.ramp_speed = position, 0.0
        servo.window_error = servo.error_change = servo.error_sum = servo.duty = 0
        return
    error = _ramp(servo, goal) - position
    error -= min(max(error, -servo.dead_zone), servo.dead_zone)
    servo.window_clock += 1
    if servo.window_clock >= DERIVATIVE_WINDOW:
        servo.window_clock, servo.error_change, servo.window_error = 0, error - servo.window_error, error
    servo.error_sum = servo.error_sum + error if servo.i else 0
    duty = int(servo.p * error / 4) + int(servo.d * servo.error_change / 8) + int(servo.i * servo.error_sum / 500)
    duty += np.sign(duty) * servo.startup
    limit = min(servo.torque_limit, MAX_DUTY)
    servo.duty = min(max(duty, -limit), limit)
