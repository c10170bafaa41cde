"""The control loop without ROS."""

import gc
from collections.abc import Callable

import numpy as np

from so101_controllers import Controller, Reference, Trajectory
from so101_description import APPROACH_SPEED, Array, So101Error
from so101_driver import Driver, Reading
from so101_learning.logs import Log, Recorder

_NEAR = 0.1  # rad; from nearer than this, a motion starts at once
_SETTLING = 0.5  # s at the first pose after an approach

OnTick = Callable[[float, Array, Array], None]  # seconds into the motion (negative on the way to it), q, target


def answer(driver: Driver, controller: Controller, reference: Reference, t: float, reading: Reading) -> Array:
    """Answer one reading with a goal. Returns the goal in force; raises once the arm has stopped taking goals."""
    written = driver.write(controller.step(t, reading.q, reference, driver.goal, reading.load))
    driver.back_off(controller.blocked)
    if driver.state not in ("following", "holding"):
        raise So101Error(f"the arm has stopped: {driver.fault or driver.state}")
    return written


def follow(
    driver: Driver,
    controller: Controller,
    motion: Trajectory,
    recorder: Recorder | None = None,
    on_tick: OnTick | None = None,
    name: str | None = None,
) -> Log:
    """Switch torque on, go slowly to the motion's first pose, and follow it. The arm is left holding.

    The log and the recording cover the motion, with time from 0. `name` is the controller's, for the log.
    A fault raises So101Error.
    """
    gc.freeze()  # a full collection of all that Numba has built would take several ticks
    try:
        driver.enable()
        controller.reset(driver.q)
        distance = np.abs(np.clip(motion.positions[0], driver.info.lower, driver.info.upper) - driver.q).max()
        approach = distance / APPROACH_SPEED + _SETTLING if distance > _NEAR else 0.0
        duration, t, origin = motion.times[-1] - motion.times[0], -np.inf, None
        times: list[float] = []
        rows: list[Array] = []
        while t < duration - 1e-6 or len(rows) < 2:
            driver.wait()
            reading = driver.read()
            origin = reading.time + approach if origin is None else origin
            t = reading.time - origin
            written = answer(driver, controller, motion, motion.times[0] + t, reading)
            if t >= 0:
                times.append(t)
                rows.append(np.array([written, reading.q, controller.target, reading.load]))
                if recorder is not None:
                    recorder.record(t, reading.q, written, controller.target, reading.load, reading.speed)
            if on_tick is not None:
                on_tick(t, driver.q, controller.target)
    finally:
        driver.stop()
        gc.unfreeze()
    goal, position, target, load = np.stack(rows, axis=1)
    return Log(driver.wire.name, np.array(times), goal, position, target, load, name, driver.info)


def park(driver: Driver) -> bool:
    """Go back to the rest pose. Returns whether the arm was released there."""
    driver.park()
    while driver.state == "parking":
        driver.wait()
        driver.read()
    if driver.fault is not None:
        raise So101Error(f"the arm has stopped on its way to rest: {driver.fault}")
    return driver.state == "released"
