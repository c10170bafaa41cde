"""One STS3215's control table, storage and protections. Its motor and firmware loop are the simulated arm's."""

from dataclasses import dataclass

import numpy as np

from so101_driver import registers as reg
from so101_driver.registers import TURN, Alarm, Register

TABLE_SIZE = 256
AMBIENT = 25.0  # °C
# Chosen so that half duty on a stalled 12 V motor reaches 50 °C in about a minute, as owners report. Not measured.
HEAT_CAPACITY = 22.0  # J/K
THERMAL_RESISTANCE = 10.0  # K/W
_STORED = frozenset([*range(reg.ID.address, reg.TORQUE_ENABLE.address), 84, 85, 86])
_WRITABLE = _STORED | frozenset(range(reg.TORQUE_ENABLE.address, reg.POSITION.address))
FACTORY = {
    reg.FIRMWARE_MAJOR: 3,
    reg.FIRMWARE_MINOR: 10,
    reg.MODEL: reg.STS3215,
    reg.ID: 1,
    reg.RETURN_DELAY: 250,
    reg.RESPONSE_LEVEL: 1,
    reg.MAX_POSITION: TURN - 1,
    reg.MAX_TEMPERATURE: 70,
    reg.MAX_VOLTAGE: 140,
    reg.MIN_VOLTAGE: 40,
    reg.MAX_TORQUE: 1000,
    reg.PHASE: 12,
    reg.UNLOADING: 44,
    reg.P: 32,
    reg.D: 32,
    reg.STARTUP_FORCE: 16,
    reg.DEAD_ZONE: 1,
    reg.DEAD_ZONE_CCW: 1,
    reg.PROTECTION_CURRENT: 511,
    reg.RESOLUTION: 1,
    reg.PROTECTIVE_TORQUE: 20,
    reg.PROTECTION_TIME: 200,
    reg.OVERLOAD_TORQUE: 80,
    reg.OVER_CURRENT_TIME: 200,
    reg.MAX_ACCELERATION: 50,
}


@dataclass(frozen=True)
class Quirks:
    """Firmware behaviour that rests on one source, or on which sources disagree."""

    goal_turns_torque_on: bool = True
    enabling_holds_position: bool = True  # else the servo drives to whatever its goal register holds
    answers_after_a_gap: bool = True  # in a sync read, when an earlier servo is silent
    any_goal_clears_overload: bool = False
    zero_acceleration_is_no_ramp: bool = False  # whatever register 85 holds
    ramp_limit_refusals: float = 0.0  # chance that a write to register 85 is ignored
    header_restarts_parser: bool = True  # FF FF inside a request loses it
    counts_turns: bool = True  # internally, even while the reported position wraps


class Servo:
    """Positions here are in the servo's own frame: `encoder` less the homing offset.

    Attributes:
        encoder: Raw angle in ticks, not wrapped. Whoever owns the motor keeps it up to date.
        stored: What the table holds after a power cycle.
        flash_writes: How many stored bytes have been changed.
        silent: Unpowered or unplugged, as the bus sees it.
    """

    def __init__(self, values: dict[Register, int], encoder: int, quirks: Quirks, random: np.random.Generator) -> None:
        self.quirks, self._random = quirks, random
        self.table, self.stored = bytearray(TABLE_SIZE), bytearray(TABLE_SIZE)
        self.encoder, self.temperature, self.silent, self.flash_writes = encoder, AMBIENT, False, 0
        for register, value in (FACTORY | values).items():
            self.store(register, value)
        self.power_cycle()

    def __getitem__(self, register: Register) -> int:
        return register.decode(self.table)

    def __setitem__(self, register: Register, value: int) -> None:
        self.table[register.address : register.end] = register.encode(value)

    def store(self, register: Register, value: int) -> None:
        """Give the servo another past: set a register, now and after every power cycle."""
        self.table[register.address : register.end] = self.stored[register.address : register.end] = register.encode(
            value
        )
        self.changed = True

    def power_cycle(self) -> None:
        self.table[:] = self.stored
        self[reg.TORQUE_LIMIT], self[reg.LOCK] = self[reg.MAX_TORQUE], 1
        self.alarms, self.deferred, self.changed = 0, b"", True
        self._overload_time = self._over_current_time = 0.0
        self._latch_ramp()
        self._forget_turns()

    @property
    def position(self) -> int:
        """As the firmware loop has it, with whole turns."""
        return self.encoder - self._origin

    def measure(self, speed: float, duty: int, current: float, voltage: float, temperature: float) -> None:
        """Fill the read-only registers. Units: ticks/s, 0.1 %, A, V, °C."""
        self[reg.POSITION] = (
            self.position if self.table[reg.PHASE.address] & reg.MULTI_TURN_FEEDBACK else self.position % TURN
        )
        self[reg.SPEED] = round(speed / 50) * (50 if self.table[reg.PHASE.address] & reg.FINE_SPEED_UNIT else 1)
        self[reg.LOAD], self[reg.CURRENT] = -duty, round(current / 0.0065)
        readings = (
            min(round(10 * voltage), 255),
            min(round(temperature), 255),
            bool(self.deferred),
            self.alarms,
            abs(speed) >= 25,
        )
        self.table[reg.VOLTAGE.address : reg.MOVING.end] = bytes(readings)

    def write(self, address: int, data: bytes) -> None:
        """Read-only bytes are ignored."""
        written = _WRITABLE.intersection(range(address, address + len(data)))
        if reg.MAX_ACCELERATION.address in written and self._random.random() < self.quirks.ramp_limit_refusals:
            written -= {reg.MAX_ACCELERATION.address}
        was_on, old_offset = self.table[reg.TORQUE_ENABLE.address], self[reg.HOMING_OFFSET]
        for at in written:
            self.table[at] = data[at - address]
        if reg.GOAL.address in written:
            if self.quirks.goal_turns_torque_on and reg.TORQUE_ENABLE.address not in written:
                self[reg.TORQUE_ENABLE] = 1
            if self.quirks.any_goal_clears_overload:
                self.alarms &= ~Alarm.OVERLOAD.value
        elif self[reg.TORQUE_ENABLE] == 128:  # makes the present position 2048
            self[reg.HOMING_OFFSET], self[reg.TORQUE_ENABLE] = max(self.encoder % TURN - TURN // 2, -2047), was_on
            written |= {reg.HOMING_OFFSET.address, reg.HOMING_OFFSET.address + 1}
        elif self[reg.TORQUE_ENABLE] == 1 and not was_on and self.quirks.enabling_holds_position:
            self[reg.GOAL] = self.position
        if not was_on and not self.quirks.counts_turns:
            self._forget_turns()
        if self[reg.HOMING_OFFSET] != old_offset:
            self._forget_turns()
        if reg.ACCELERATION.address in written:
            self._latch_ramp()
        for at in written & _STORED if not self[reg.LOCK] else ():
            self.flash_writes += self.stored[at] != self.table[at]
            self.stored[at] = self.table[at]
        self.changed |= self.table[reg.TORQUE_ENABLE.address] != was_on or address != reg.GOAL.address or len(data) > 2

    def _forget_turns(self) -> None:
        self._origin = self.encoder - (self.encoder - self[reg.HOMING_OFFSET]) % TURN

    def _latch_ramp(self) -> None:
        """The limit in register 85 is only consulted when register 41 is written."""
        asked, limit = self[reg.ACCELERATION], self[reg.MAX_ACCELERATION]
        self.ramp = min(asked, limit) if asked or self.quirks.zero_acceleration_is_no_ramp else limit

    @property
    def goal(self) -> int:
        """Clamped to the range registers, as an `encoder` value."""
        goal, low, high = self[reg.GOAL], self[reg.MIN_POSITION], self[reg.MAX_POSITION]
        return (goal if low == high else min(max(goal, low), high)) + self._origin

    @property
    def driving(self) -> bool:
        return self[reg.TORQUE_ENABLE] == 1 and not self.alarms & self[reg.UNLOADING] & Alarm.TEMPERATURE.value

    @property
    def duty_limit(self) -> int:
        tripped = self.alarms & self[reg.UNLOADING] & Alarm.OVERLOAD.value
        return min(self[reg.TORQUE_LIMIT], 10 * self[reg.PROTECTIVE_TORQUE] if tripped else 1000)

    def protect(self, dt: float, duty: int, current: float, power: float, voltage: float) -> None:
        """Heat up, and trip or clear each alarm. Units: s, 0.1 %, A, W, V."""
        self.temperature += dt * (power - (self.temperature - AMBIENT) / THERMAL_RESISTANCE) / HEAT_CAPACITY
        before, on = self.alarms, self[reg.TORQUE_ENABLE] == 1
        self._overload_time = self._overload_time + dt if abs(duty) > 10 * self[reg.OVERLOAD_TORQUE] else 0.0
        self._over_current_time = (
            self._over_current_time + dt if current > 0.0065 * self[reg.PROTECTION_CURRENT] else 0.0
        )
        over_current = self._over_current_time > self[reg.OVER_CURRENT_TIME] / 100
        eased = not on or abs(duty) < 10 * self[reg.PROTECTIVE_TORQUE]
        excess_heat = self.temperature - self[reg.MAX_TEMPERATURE]
        voltage_fits = self[reg.MIN_VOLTAGE] <= round(10 * voltage) <= self[reg.MAX_VOLTAGE]
        self._latch(Alarm.OVERLOAD, self._overload_time > self[reg.PROTECTION_TIME] / 100, eased)
        self._latch(Alarm.CURRENT, over_current, on)
        self._latch(Alarm.TEMPERATURE, excess_heat > 0, excess_heat < -5)
        self._latch(Alarm.VOLTAGE, not voltage_fits, voltage_fits)
        if over_current and self[reg.UNLOADING] & Alarm.CURRENT:
            self[reg.TORQUE_ENABLE] = 0
        self.changed |= self.alarms != before

    def _latch(self, alarm: Alarm, trips: bool, clears: bool) -> None:
        if trips:
            self.alarms |= alarm.value
        elif clears and self.alarms:
            self.alarms &= ~alarm.value
