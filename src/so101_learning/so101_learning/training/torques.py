"""Joint torques from logs, with no torque sensor: the firmware's law gives the duty, and the motor's the torque."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, minimum_filter1d

from so101_controllers.learned.laws import Laws
from so101_controllers.model import kernel
from so101_controllers.model.kernel import STEP, fill, fill_rows, step
from so101_controllers.model.model import JOINT_FIGURES, Model, link_loads
from so101_controllers.profile import Profile
from so101_description import LEROBOT_SETTINGS, Array, So101Error
from so101_description.compiling import compiled
from so101_learning.fitting import spaces
from so101_learning.fitting.pieces import choose_pieces, ramps_of, stretches_of, with_ramps
from so101_learning.fitting.replay import MARGIN, WARM_UP, Stretch
from so101_learning.fitting.screening import in_contact
from so101_learning.logs import Log
from so101_learning.logs.log import bridged

_SMOOTHING = 0.035  # s, Gaussian; the same for duty and angle, so that what is linear in them still holds
_SLIDING = 0.02  # rad/s, kept up in one direction for two of those widths either side
_HELD_OUT = 4  # every so many parts
_EDGE = 0.25  # s at a part's end, where the smoothing lacks its later half


@dataclass(frozen=True)
class Part:
    """Some seconds of a log, in which the arm touched nothing."""

    log: Log  # these rows alone
    stretch: Stretch

    def model(self, laws: Laws) -> Model:
        """Under the firmware, supply and delay of this log."""
        model = laws.model(LEROBOT_SETTINGS, self.stretch.voltage)
        model.figures[:, :3] = self.stretch.firmware
        return model if self.log.arm else model._replace(delay=np.array([j.log_delay for j in laws.physical.joints]))


class Samples(NamedTuple):
    motion: Array  # (3, n, 6): smoothed angles as read, speeds and accelerations
    volts: Array  # (n, 5): duty times supply
    sliding: np.ndarray  # (n, 5). Friction at rest is whatever holds the joint, and so says nothing.


def split(logs: list[Log], profile: Profile) -> tuple[list[Part], list[Part]]:
    """Parts to learn from, and parts to check on. As in a fit, the ramp is detected and contact is left out."""
    pieces, space = (
        choose_pieces(logs),
        spaces.physical_space(profile.physical, spaces.shared_figures(profile.physical)),
    )
    values = np.c_[space.prior[:, :-1], [joint.log_delay for joint in profile.physical.joints]]
    stretches = stretches_of(pieces, profile.voltage, np.zeros(6))
    stretches = with_ramps(stretches, ramps_of(stretches, pieces, space, values), profile.ramp_was_on)
    parts = []
    for piece, stretch, touches in zip(pieces, stretches, in_contact(stretches, space, values), strict=True):
        rows = {name: getattr(piece.log, name)[piece.rows] for name in ("time", "goal", "position")}
        if not touches:
            log = replace(piece.log, target=None, load=None, **rows)
            parts.append(Part(log, stretch._replace(voltage=profile.supply(log.arm))))
    if len(parts) < _HELD_OUT:
        raise So101Error(
            f"this needs about {10 * _HELD_OUT} s or more of free motion that the profile roughly explains, and the "
            f"logs have {sum(part.log.duration for part in parts):.0f} s. `so101 identify` records and fits enough."
        )
    return [part for k, part in enumerate(parts) if k % _HELD_OUT != 1], parts[1::_HELD_OUT]


@compiled
def _duties(figures: Array, goals: Array, angles: Array) -> Array:
    """The kernel's firmware along one joint's goals and readings, a value for each of its steps."""
    block, out = np.zeros(kernel.BLOCK), np.empty(len(goals))
    fill_rows(block, kernel.P_GAIN, figures)
    fill(block, kernel.RAMP_ANGLE, goals[0])
    fill(block, kernel.INERTIA, 1.0)
    for k in range(len(goals)):
        fill(block, kernel.GOAL, goals[k])
        fill_rows(block, kernel.MOTOR_ANGLE, np.array([angles[k], 0.0, angles[k], 0.0]))
        step(block, STEP)
        out[k] = block[kernel.DUTY]
    return out


def smoothed_motion(part: Part, smoothing: float) -> tuple[Array, Array]:
    """Readings (steps, 6) at the middle of each of the kernel's steps, and their smoothed motion (3, steps, 6)."""
    log = part.log
    times = log.time[0] + (np.arange(int(log.duration / STEP) + 1) + 0.5) * STEP
    angles = np.column_stack([np.interp(times, log.time, column) for column in bridged(log.time, log.position).T])
    q = gaussian_filter1d(angles, smoothing / STEP, axis=0, mode="nearest")
    speed = np.gradient(q, STEP, axis=0)
    return angles, np.array([q, speed, np.gradient(speed, STEP, axis=0)])


def _samples(part: Part, laws: Laws) -> Samples:
    model, stretch = part.model(laws), part.stretch
    angles, motion = smoothed_motion(part, _SMOOTHING)
    steps, duties = np.arange(len(angles)), np.empty((len(angles), 5))
    for j, goals in enumerate(stretch.goals):
        late = np.interp(steps + MARGIN - model.delay[j] / STEP, np.arange(len(goals)), goals)
        duties[:, j] = _duties(model.figures[j], late, angles[:, j].copy())
    volts = stretch.voltage * gaussian_filter1d(duties, _SMOOTHING / STEP, axis=0)
    speed, window = motion[1, :, :5], round(4 * _SMOOTHING / STEP)
    sliding = (minimum_filter1d(speed, window, 0) > _SLIDING) | (maximum_filter1d(speed, window, 0) < -_SLIDING)
    rows = slice(round(WARM_UP / STEP), -round(_EDGE / STEP), round(_SMOOTHING / STEP))
    return Samples(motion[:, rows], volts[rows], sliding[rows])


def samples(parts: list[Part], laws: Laws) -> Samples:
    motions, volts, sliding = zip(*(_samples(part, laws) for part in parts), strict=True)
    return Samples(np.concatenate(motions, axis=1), np.concatenate(volts), np.concatenate(sliding))


@compiled
def path_loads(model: Model, motion: Array) -> Array:
    """`link_loads` along a motion (3, n, 6); shape (n, 4, 6)."""
    out = np.empty((motion.shape[1], 4, 6))
    for row in range(len(out)):
        link_loads(model, motion[0, row].copy(), motion[1, row].copy(), motion[2, row].copy(), out[row])
    return out


def needed_volts(
    figures: torch.Tensor, speed: torch.Tensor, acceleration: torch.Tensor, load: torch.Tensor
) -> torch.Tensor:
    """The kernel's motor, solved for duty times supply while it slides. `load` is all that the link asks for, N·m."""
    named, direction = dict(zip(JOINT_FIGURES, figures.unbind(-1), strict=True)), speed.sign()
    gear = load + named["link_friction"] * direction + named["link_damping"] * speed
    grip = direction * (1 + named["stiction"] * (1 - speed.abs() / (3 * named["stiction_speed"])).relu() ** 3)
    torque = named["armature"] * acceleration + gear + grip * (named["coulomb"] + named["load_friction"] * gear.abs())
    torque = torque / (1 - (grip * named["drive_friction"] * torque.sign()).clamp(max=0.8))
    return (torque + named["damping"] * speed) / named["torque_per_volt"]
