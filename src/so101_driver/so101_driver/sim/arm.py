"""The simulated arm, below the bus: six firmware loops and motors on MuJoCo's links."""

import mujoco
import numpy as np
from numpy.typing import NDArray

from so101_description import LOWER, TICK, UPPER, Array, ServoSettings
from so101_driver.sim import physics
from so101_driver.sim.figures import ArmFigures
from so101_driver.sim.firmware import DERIVATIVE_WINDOW, FIRMWARE, PERIOD
from so101_driver.sim.links import link_spec, probe_joints

HOME = np.array([0.0, -0.3, 0.3, 0.3, 0.0, 0.5])  # rad; raised, and well inside every limit
_LINK_REFRESH = 10  # firmware periods between MuJoCo's link terms, which are taken at the interval's middle
_STOP_MARGIN = 0.1  # rad from the URDF's limits to the hard stops


class SimulatedArm:
    """Starts at rest at `q`, with torque on and the goals there.

    Attributes:
        firmware: A record for each servo, whose registers can be set. Goals are in the frame of `ticks`.
        stops: Lower and upper hard stops, rad, shape (2, 6). Move one to block a joint.
        voltage: The supply, V.
        table: Height of the table in the base frame, m; None for no table.
    """

    def __init__(
        self,
        figures: ArmFigures,
        q: Array | None = None,
        settings: ServoSettings | None = None,
        seed: int = 0,
        table: float | None = 0.0,
    ) -> None:
        self.figures, self.voltage, self.table = figures, figures.voltage, table
        self.model = link_spec(figures.attachments).compile()
        self.data = mujoco.MjData(self.model)
        self.set_payload(0.0)
        self._state = np.zeros((8, 6))
        self._state[physics.ANGLE] = self._state[physics.MOTOR_ANGLE] = HOME if q is None else q
        self.stops = np.array([np.minimum(LOWER, self.q) - _STOP_MARGIN, np.maximum(UPPER, self.q) + _STOP_MARGIN])
        self._servos = np.array([tuple(servo.model_dump().values()) for servo in figures.servos], physics.SERVO)
        self._firmware = np.zeros(6, FIRMWARE)
        self.firmware = self._firmware.view(np.recarray)
        self.firmware.goal = self.firmware.ramp_position = self.ticks
        self.firmware.dead_zone, self.firmware.startup = 1, 16
        self.firmware.torque_limit, self.firmware.enabled = 1000, 1
        self.firmware.window_clock = np.random.default_rng(seed).integers(DERIVATIVE_WINDOW, size=6)
        self.apply(settings or ServoSettings())
        self._goals_in_transit = np.tile(self.ticks, (1 + round(figures.delay / PERIOD), 1))
        self._zero_offsets = np.array(figures.zero_offsets)
        self._mobility, self._identity = np.zeros((6, 6)), np.eye(6)
        self._probes, self._probe_joints = np.zeros((self.model.nsite, 7)), probe_joints(self.model)
        self._steps = 0
        self.time = 0.0
        self._hang_on_gears()

    def _hang_on_gears(self) -> None:
        """Turn each motor to the flank that bears its link's weight, so that nothing drops at the start."""
        self._refresh_links()
        weight = self.data.qfrc_bias * (np.abs(self.data.qfrc_bias) > self._servos["link_friction"])
        self._state[physics.GEAR] = weight
        self._state[physics.MOTOR_ANGLE] += np.sign(weight) * self._servos["play"] / 2
        self._state[physics.MOTOR_ANGLE] += weight / self._servos["gear_stiffness"]

    @property
    def q(self) -> Array:
        """True angles, rad."""
        return self._state[physics.ANGLE].copy()

    @property
    def speed(self) -> Array:
        """True speeds, rad/s."""
        return self._state[physics.SPEED].copy()

    @property
    def ticks(self) -> NDArray[np.int64]:
        """Encoder readings; 2048 at angle zero."""
        return np.rint(self._state[physics.ANGLE] / TICK).astype(np.int64) + physics.CENTRE

    @property
    def duty(self) -> NDArray[np.int64]:
        """Motor duty in 0.1 %, with the sign of goal less position."""
        return self._firmware["duty"].copy()

    @property
    def table_force(self) -> float:
        """How hard the arm presses on the table, N."""
        return float(self._state[physics.TABLE].sum())

    def set_goals(self, goals: Array) -> None:
        """Goals in rad, without the bus."""
        self._firmware["goal"] = np.rint(goals / TICK) + physics.CENTRE

    def apply(self, settings: ServoSettings) -> None:
        self.firmware.p, self.firmware.d, self.firmware.acceleration = settings.p, settings.d, settings.ramp

    def set_payload(self, mass: float) -> None:
        """A point mass at the fingertip, kg, beside the arm's own tool."""
        self.model.body("payload").mass = max(self.figures.tool_mass + mass, 1e-9)

    def advance(self, seconds: float) -> None:
        """Run to the firmware period nearest to `time + seconds`."""
        self.time += seconds
        last = round(self.time / PERIOD)
        while self._steps < last:
            steps = min(last - self._steps, _LINK_REFRESH - self._steps % _LINK_REFRESH)
            if self._steps % _LINK_REFRESH == 0:
                self._refresh_links()
            physics.run_physics(
                self._state,
                self._servos,
                self._firmware,
                self._goals_in_transit,
                self._mobility,
                self.data.qfrc_bias,
                self.stops,
                self._probes,
                float(self.voltage),
                self._steps,
                steps,
            )
            self._steps += steps

    def _refresh_links(self) -> None:
        model, data = self.model, self.data
        turned = self._state[physics.SPEED] * (_LINK_REFRESH * PERIOD / 2)
        data.qpos[:] = self._state[physics.ANGLE] + turned + self._zero_offsets
        data.qvel[:] = self._state[physics.SPEED]
        mujoco.mj_fwdPosition(model, data)
        mujoco.mj_fwdVelocity(model, data)
        mujoco.mj_solveM(model, data, self._mobility, self._identity)
        table = -10.0 if self.table is None else float(self.table)
        physics.locate_probes(self._probes, data.site_xpos, self._probe_joints, data.xanchor, data.xaxis, table, turned)
