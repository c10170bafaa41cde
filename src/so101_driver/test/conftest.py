"""The driver on the byte-level arm, with a simulated clock."""

from contextlib import ExitStack

import numpy as np
import pytest

from so101_driver import Driver
from so101_driver import registers as reg
from so101_driver.sim.arm import HOME, SimulatedArm
from so101_driver.sim.cable import SimulatedCable
from so101_driver.sim.emulator import Emulator
from so101_driver.sim.figures import load_figures
from so101_driver.sim.servo import Quirks

FOLDED = np.array([0.0, -1.8, 1.75, 1.0, 0.0, 0.0])  # past the limits of shoulder_lift and elbow_flex
OPPOSITE_FIRMWARE = Quirks(
    goal_turns_torque_on=False,
    enabling_holds_position=False,
    answers_after_a_gap=False,
    any_goal_clears_overload=True,
    zero_acceleration_is_no_ramp=True,
    header_restarts_parser=False,
    counts_turns=False,
)


class Rig:
    """An arm that the driver takes for a real one. It is raised and holding, or `folded` and limp."""

    def __init__(self, stack, folded=False, q=HOME, variant="12v", quirks=None, calibration=None, table=0.0):
        self.arm = SimulatedArm(load_figures(variant), FOLDED if folded else q, table=table)
        if folded:
            self.arm.stops[0, 1], self.arm.stops[1, 2] = FOLDED[1:3]
        self.emulator = Emulator(self.arm, calibration, quirks, torque=not folded)
        self.emulator.advance(1.0)
        self.servos, self.cable, self._stack = self.emulator.servos, SimulatedCable(self.emulator), stack
        self.cable.simulated = False

    def connect(self, *arguments, **options):
        self.driver = self._stack.enter_context(Driver(self.cable, *arguments, **options))
        return self.driver

    def start(self, **options):
        self.connect(**options).enable()
        self.home = self.driver.goal
        return self.driver

    def run(self, seconds, goal=None, until=None):
        """Tick, with `goal` an array, a function of the time since now, or None. Returns the true angles."""
        began, angles = self.arm.time, []
        while self.arm.time - began < seconds and not (until and until()):
            self.driver.wait()
            self.reading = self.driver.read()
            if goal is not None:
                self.driver.write(goal(self.arm.time - began) if callable(goal) else goal)
            angles.append(self.arm.q)
        return np.array(angles)

    def wave(self, t):
        return self.home + 0.25 * np.sin(3 * t) * np.array([1, -1, -1, 1, 1, 1])

    def registers(self, register):
        return [servo[register] for servo in self.servos]

    def writes(self, register=None):
        """The sync writes that the servos have heard, to one register or to any."""
        sent = [request.body for request in self.emulator.requests if request.code not in (0x02, 0x82)]
        return [body for body in sent if register is None or body[0] == register.address]

    @property
    def torque(self):
        return self.registers(reg.TORQUE_ENABLE)


@pytest.fixture
def make_rig():
    with ExitStack() as stack:
        yield lambda **options: Rig(stack, **options)


@pytest.fixture
def rig(make_rig):
    return make_rig()


@pytest.fixture(params=[Quirks(), OPPOSITE_FIRMWARE], ids=["firmware", "opposite firmware"])
def quirks(request):
    return request.param
