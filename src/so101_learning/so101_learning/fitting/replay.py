"""The kernel run along recorded goals, with one trial set of figures in each lane."""

import math
from typing import NamedTuple

import numpy as np

from so101_controllers.model import kernel
from so101_controllers.model.kernel import ANGLE, GOAL, LANES, MOTOR_ANGLE, SPEED, STEP, at_rest, fill, fill_rows, step
from so101_description import Array
from so101_description.compiling import compiled

MOST_DELAY = 0.1  # s, either way
MARGIN = round(MOST_DELAY / STEP) + 2  # steps of goals kept before and after a stretch
WARM_UP = 0.5  # s at the start of a stretch that is not scored, since the model starts at rest
# Columns of `Stretch.links`. The slopes are gravity's by the angles of shoulder_lift, elbow_flex and wrist_flex.
INERTIA, LOAD, TOOL_INERTIA, TOOL_LOAD, GRAVITY, GRAVITY_SLOPES = range(6)
COLUMNS = 8


class Stretch(NamedTuple):
    """Some seconds of one log, with no gap."""

    times: Array  # (n,) s from the start
    readings: Array  # (5, n) rad; NaN where lost
    goals: Array  # (5, steps + 2·MARGIN) rad, the mean over each kernel step
    links: Array  # (5, n, COLUMNS)
    firmware: Array  # (5, 3), the kernel's first figures
    voltage: float  # V


class Trials(NamedTuple):
    """Each array ends in an axis of `LANES`."""

    figures: Array  # (5, 14, LANES), as `JOINT_FIGURES`
    delays: Array  # (5, LANES) s
    mixes: Array  # (5, 2, COLUMNS, LANES): weights of the columns of `links` in the kernel's inertia and load


@compiled
def _start(block: Array, stretch: Stretch, trials: Trials, j: int) -> None:
    fill_rows(block, kernel.P_GAIN, stretch.firmware[j])
    for lane in range(LANES):
        for index in range(trials.figures.shape[1]):
            block[kernel.STALL + index * LANES + lane] = trials.figures[j, index, lane]
        block[kernel.STALL + lane] *= stretch.voltage
        gears = block[kernel.PLAY + lane], block[kernel.GEAR_STIFFNESS + lane]
        resting = at_rest(stretch.readings[j, 0], stretch.goals[j, MARGIN], stretch.links[j, 0, GRAVITY], *gears)
        for index in range(len(resting)):
            block[index * LANES + lane] = resting[index]


@compiled
def replay(stretch: Stretch, trials: Trials, horizon: float, outlier: float, errors: np.ndarray, first: int) -> None:
    """Write each lane's position less the reading into `errors` (lanes, 5, rows), from row `first` on.

    Every `horizon` seconds the model is moved onto the reading, so that the errors are those of a prediction.
    Errors beyond `outlier` rad are shrunk, so that their squares grow only linearly.
    """
    block, shifts, shares = np.zeros(kernel.BLOCK), np.empty(LANES, np.uint64), np.empty(LANES)
    for j in range(5):
        goals, readings, links, mixes = stretch.goals[j], stretch.readings[j], stretch.links[j], trials.mixes[j]
        _start(block, stretch, trials, j)
        for lane in range(LANES):
            lateness = MARGIN - kernel.clip(trials.delays[j, lane], MOST_DELAY) / STEP
            shifts[lane], shares[lane] = int(lateness), lateness - int(lateness)
        steps, last_reset = 0, 0.0
        for row in range(1, len(readings)):
            fill(block, kernel.INERTIA, 1e-5)
            fill(block, kernel.LOAD, 0.0)
            for column in range(COLUMNS):
                value = (links[row - 1, column] + links[row, column]) / 2
                for lane in range(LANES):
                    block[kernel.INERTIA + lane] += value * mixes[0, column, lane]
                    block[kernel.LOAD + lane] += value * mixes[1, column, lane]
            time = stretch.times[row]
            while steps * STEP < time:
                for lane in range(LANES):
                    at = np.uint64(steps) + shifts[lane]
                    block[GOAL + lane] = goals[at] + shares[lane] * (goals[at + np.uint64(1)] - goals[at])
                step(block, STEP)
                steps += 1
            if np.isnan(readings[row]):
                continue
            reset = time - last_reset >= horizon
            last_reset = time if reset else last_reset
            for lane in range(len(errors)):
                error = block[ANGLE + lane] - (steps * STEP - time) * block[SPEED + lane] - readings[row]
                errors[lane, j, first + row] = (time >= WARM_UP) * error / math.sqrt(1 + abs(error) / outlier)
                block[ANGLE + lane] -= reset * error
                block[MOTOR_ANGLE + lane] -= reset * error
