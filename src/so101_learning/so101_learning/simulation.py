"""A controller in closed loop with the simulated arm: through the guard, without the bytes."""

import time
from dataclasses import dataclass

import numpy as np

from so101_controllers import Controller, Reference
from so101_description import TICK, Array
from so101_driver.guard import Guard
from so101_driver.sim.arm import SimulatedArm
from so101_driver.sim.figures import ArmFigures
from so101_driver.sim.physics import CENTRE
from so101_learning.logs import Log

_SETTLING = 0.5  # s for which the arm hangs on its first goals before a run


@dataclass(frozen=True)
class Condition:
    """How the arm differs from its figures. No controller is told."""

    payload: float = 0.0  # kg
    payload_from: float = 0.3  # share of the run after which it is picked up
    friction: float = 1.0  # factor
    damping: float = 1.0  # factor
    supply: float = 1.0  # factor
    delay: float = 0.0  # s more
    loss: float = 0.0  # share of each servo's readings
    ramp: bool = False  # on, whatever the settings say
    other_profile: bool = False  # the controller is given the other voltage's profile

    def applied_to(self, figures: ArmFigures) -> ArmFigures:
        worn = figures.scaled(coulomb=self.friction, back_emf=self.damping, viscous=self.damping)
        return worn.model_copy(update={"voltage": figures.voltage * self.supply, "delay": figures.delay + self.delay})


NOMINAL = Condition()
CONDITIONS = {
    "nominal": NOMINAL,
    "payload": Condition(payload=0.2),
    "worn": Condition(friction=2.5, damping=1.5),
    "low_supply": Condition(supply=0.85),
    "delay": Condition(delay=0.02),
    "loss": Condition(loss=0.02),
    "other_profile": Condition(other_profile=True),
    "ramp": Condition(ramp=True),
}


@dataclass(frozen=True, eq=False)
class Run:
    log: Log  # as a recorder would have kept it
    angle: Array  # (n, 6) rad, true
    wanted: Array  # (n, 6) rad, the reference inside the joint limits
    tick_seconds: Array  # (n,) spent in the controller
    fault: str | None = None
    table_force: Array | None = None  # (n,) N

    @property
    def errors(self) -> Array:
        """True angle less reference of the five arm joints after the first second, rad."""
        return (self.angle - self.wanted)[self.log.time - self.log.time[0] >= 1.0, :5]

    @property
    def rms(self) -> float:
        """The benchmark's score, rad."""
        return float(np.sqrt(np.mean(self.errors**2)))


def _reading(arm: SimulatedArm) -> Array:
    return (arm.ticks.astype(float) - CENTRE) * TICK


def simulate(
    controller: Controller,
    reference: Reference,
    figures: ArmFigures,
    seconds: float,
    condition: Condition = NOMINAL,
    seed: int = 0,
    table: float | None = 0.0,
) -> Run:
    """Run from the reference's first pose, at the controller's rate and with the servo settings that it plans for."""
    info, period = controller.arm, controller.period
    times = np.arange(round(seconds / period), dtype=float) * period
    start = np.clip(reference.sample(np.zeros(1))[0], info.lower, info.upper)
    arm = SimulatedArm(condition.applied_to(figures), start, info.settings, seed, table)
    if condition.ramp:
        arm.firmware.acceleration = 254
    arm.advance(_SETTLING)
    guard = Guard(info, 1 / period)
    guard.reset(_reading(arm), start)
    controller.reset(_reading(arm))

    lost = np.where(np.random.default_rng(seed).random((len(times), 6)) < condition.loss, np.nan, 0.0)
    goals, readings, targets, loads, angles, wanted = np.empty((6, len(times), 6))
    (tick_seconds, table_force), written = np.empty((2, len(times))), start
    for row, t in enumerate(times.tolist()):
        if row == round(condition.payload_from * len(times)):
            arm.set_payload(condition.payload)
        angles[row], table_force[row] = arm.q, arm.table_force
        readings[row] = q = _reading(arm) + lost[row]
        loads[row] = load = arm.duty / 1000 + lost[row]
        began = time.perf_counter()
        goal = controller.step(t, q, reference, written, load)
        tick_seconds[row] = time.perf_counter() - began
        if controller.blocked:
            guard.back_off(controller.blocked)
        goals[row] = written = np.rint(guard.apply(t, q, goal) / TICK) * TICK
        targets[row], wanted[row] = controller.target, controller.wanted
        arm.set_goals(written)
        arm.advance(period)
    log = Log("simulated run", times, goals, readings, targets, loads, controller.name, info)
    fault = None if guard.fault is None else str(guard.fault)
    return Run(log, angles, np.clip(wanted, info.lower, info.upper), tick_seconds, fault, table_force)
