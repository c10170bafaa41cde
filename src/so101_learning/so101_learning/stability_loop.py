"""One joint's feedback loop, linearised about a steady slide: x ← A·x + B·u once a tick.

The servo comes from the model kernel and the feedback from the controller itself, so neither is described again here.
"""

from typing import NamedTuple

import numpy as np

from so101_controllers import Controller, Trajectory
from so101_controllers.model import kernel
from so101_controllers.model.kernel import LANES
from so101_controllers.model.model import link_loads, physical_model
from so101_description import Array
from so101_description.dynamics import INERTIA

SPEED = 0.3  # rad/s; fast enough that nothing sticks
_STATES = kernel.GOAL // LANES
_ANGLE = kernel.ANGLE // LANES
_SUBSTEP, _RUN_UP = 0.001, 1.0  # s
_NUDGE = 1e-8
# The gears stay on one flank. Weight and dry friction count as outside torques: their slopes hold for tiny swings only.
_LEFT_OUT = (kernel.PLAY, kernel.LOAD_FRICTION, kernel.DRIVE_FRICTION, kernel.STICTION, kernel.STARTUP)
_KICK = 1e-4  # rad, added to one reading
_KICK_AT, _MEMORY = 0.22, 0.12  # s; both within one of tam's patches, so that its adaptation stands still


class Loop(NamedTuple):
    """The loop cut at the reading: the controller is shown `u`, and the joint answers with `output`·x."""

    transition: Array  # (n, n)
    reading: Array  # (n,) for each rad of u
    torque: Array  # (n,) for each N·m on the motor
    output: Array  # (n,)
    period: float  # s

    def closed(self, gain: float = 1.0) -> Array:
        return self.transition + gain * np.outer(self.reading, self.output)

    def response(self, hertz: Array) -> Array:
        """L, with the usual sign: the closed loop's poles are where L = -1."""
        points = np.exp(2j * np.pi * hertz * self.period)[:, None, None]
        states = np.linalg.solve(points * np.eye(len(self.output)) - self.transition, self.reading[:, None])
        return -states[..., 0] @ self.output


def feedback_taps(controller: Controller, pose: Array, speed: float) -> Array:
    """How each joint's goal answers one reading that is 1 rad high, tick by tick (ticks, 5). The last value stays."""
    period, velocity = controller.period, np.r_[np.full(5, speed), 0.0]
    reference, first = Trajectory([-1.0, 1.0], [pose - velocity, pose + velocity]), round(_KICK_AT / period)

    def goals(kick: Array) -> Array:
        controller.reset(pose)
        ticks = range(first + round(_MEMORY / period) + 1)
        readings = [pose + velocity * tick * period + kick * (tick == first) for tick in ticks]
        return np.array([controller.step(tick * period, readings[tick], reference) for tick in ticks])[first:]

    plain = goals(np.zeros(6))
    return np.transpose([(goals(_KICK * np.eye(6)[j]) - plain)[:, j] / _KICK for j in range(5)])


def _servo_slopes(controller: Controller, joint: int, pose: Array, speed: float, step: float) -> Array:
    """The kernel's step, differentiated by its states, the goal and a torque; shape (_STATES, _STATES + 2)."""
    profile, loads, block = controller.profile, np.empty((4, 6)), np.zeros(kernel.BLOCK)
    model = physical_model(profile.physical, controller.arm.settings, profile.supply(controller.arm))
    link_loads(model, pose, np.zeros(6), np.zeros(6), loads)
    kernel.fill_rows(block, kernel.P_GAIN, model.figures[joint])
    kernel.fill(block, kernel.INERTIA, loads[INERTIA, joint])
    for row in _LEFT_OUT:
        kernel.fill(block, row, 0.0)
    rows = block.reshape(-1, LANES)
    for _ in range(round(_RUN_UP / step)):
        rows[kernel.GOAL // LANES] += speed * step
        kernel.step(block, step)
    rows[kernel.GOAL // LANES] += speed * step
    nudged = [*range(_STATES), kernel.GOAL // LANES, kernel.MISSING // LANES]
    rows[nudged, range(1, len(nudged) + 1)] += _NUDGE
    kernel.step(block, step)
    if not block[kernel.RAMP]:
        kernel.fill(block, kernel.RAMP_SPEED, 0.0)  # unused, it would count as a pole at 1
    return (rows[:_STATES, 1 : len(nudged) + 1] - rows[:_STATES, :1]) / _NUDGE


def linearised(controller: Controller, taps: Array, joint: int, pose: Array, speed: float) -> Loop:
    """The loop of one joint that slides through `pose` at `speed`, the others being held. `taps` are that joint's."""
    steps = round(controller.period / _SUBSTEP)
    slopes = _servo_slopes(controller, joint, pose, speed, controller.period / steps)
    late = round(controller.profile.physical.delay / controller.period * steps)
    past_goals = late // steps + 1
    # The goal is a sum over the last readings, plus the last tap times the sum of all before them.
    past_readings = int(np.flatnonzero(np.r_[True, np.abs(taps - taps[-1])[1:] > 1e-6])[-1])
    integrating = abs(taps[-1]) > 1e-6

    # Each row below is a linear form in the state, followed by the reading and the torque.
    size = _STATES + past_goals + past_readings + integrating
    forms = np.eye(size + 2)
    servo, goals, readings, total, reading, torque = np.split(
        forms, np.cumsum([_STATES, past_goals, past_readings, integrating, 1])
    )
    readings, total = np.vstack([reading, readings]), total + reading
    goal = (taps - taps[-1])[: past_readings + 1] @ readings + taps[-1] * total.sum(axis=0)
    goals = np.vstack([goal, goals])
    for step in range(steps):
        servo = slopes @ np.vstack([servo, goals[-((step - late) // steps)], torque])
    following = np.vstack([servo, goals[:-1], readings[:-1], total])
    return Loop(
        following[:, :size], following[:, size], following[:, size + 1], forms[_ANGLE, :size], controller.period
    )
