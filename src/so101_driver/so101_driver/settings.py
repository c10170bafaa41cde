"""Borrows the servos' settings for one run: nothing is stored, and what was found is put back."""

import numpy as np

from so101_description import GRIPPER, ServoSettings, So101Error
from so101_driver import registers as reg
from so101_driver.bus import IDS, Bus, joint_names
from so101_driver.registers import Register

Values = dict[int, int]  # by servo id
GRIPPER_TORQUE_LIMIT = 500  # 0.1 %, as under LeRobot
_DERIVATIVE_MEMORY = 0.06  # s
# In the order of writing: the ramp's limit only counts once the acceleration is written after it.
_BORROWED = (
    reg.P,
    reg.D,
    reg.INTEGRAL,
    reg.RETURN_DELAY,
    reg.GOAL_SPEED,
    reg.MAX_ACCELERATION,
    reg.ACCELERATION,
    reg.TORQUE_LIMIT,
)


def _by_id(values: tuple[int, ...]) -> Values:
    return dict(zip(IDS, values, strict=True))


class BorrowedSettings:
    """`torque_limits` are to run with: never above those found, and under the stored ones, so that a restart shows."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._found = {register: bus.get(register) for register in (*_BORROWED, reg.LOCK)}
        limits = np.minimum(list(bus.get(reg.MAX_TORQUE).values()), 1000)
        limits[GRIPPER] = min(limits[GRIPPER], GRIPPER_TORQUE_LIMIT)
        self.torque_limits = np.clip(limits - 1, 0, list(self._found[reg.TORQUE_LIMIT].values()))

    def apply(self, wanted: ServoSettings) -> ServoSettings:
        """Returns the settings in force, which are what the servos read back."""
        bus, zeros = self._bus, dict.fromkeys(IDS, 0)
        bus.require(reg.LOCK, dict.fromkeys(IDS, 1))
        self._set_gain(_by_id(wanted.p))
        bus.put(reg.D, _by_id(wanted.d))
        bus.require(reg.INTEGRAL, zeros)  # it would wind up past the guard's cap on duty
        bus.put(reg.RETURN_DELAY, zeros)
        bus.put(reg.GOAL_SPEED, zeros)
        bus.put(reg.MAX_ACCELERATION, _by_id(wanted.ramp))
        # Sources differ on what an acceleration of 0 does under a limit that is not 0, so never leave that pair.
        limits = bus.get(reg.MAX_ACCELERATION)
        ramp = {i: min(asked or limits[i], limits[i], 254) for i, asked in _by_id(wanted.ramp).items()}
        self._write_thrice(reg.ACCELERATION, ramp)
        bus.require(reg.ACCELERATION, ramp)

        gains, dampings = bus.get(reg.P), bus.get(reg.D)
        if unusable := [i for i in IDS if not 0 < gains[i] < 255 or dampings[i] == 255]:
            raise So101Error(f"{joint_names(unusable)} would not take a usable gain. Switch the arm off and on.")
        return ServoSettings(p=tuple(gains.values()), d=tuple(dampings.values()), ramp=tuple(ramp.values()))

    def restore(self) -> None:
        """Restores every servo that answers, and then raises if one did not."""
        ids = list(self._bus.fetch(reg.LOCK, reg.LOCK))
        found = {register: {i: values[i] for i in ids} for register, values in self._found.items()}
        self._bus.require(reg.LOCK, dict.fromkeys(ids, 1))
        self._set_gain(found[reg.P])
        for register in (*_BORROWED[1:], reg.LOCK):
            if register is reg.ACCELERATION:
                self._write_thrice(register, found[register])
            self._bus.put(register, found[register])
        if silent := [i for i in IDS if i not in ids]:
            raise So101Error(f"no reply from {joint_names(silent)}")

    def _write_thrice(self, register: Register, values: Values) -> None:
        """For a write that acts even when it changes no value, so that reading back cannot show that it was lost."""
        for _ in range(3):
            self._bus.write(register, values)

    def _set_gain(self, gains: Values) -> None:
        """A joint that is holding gets its lead rescaled with P, so that its torque stays and it does not move."""
        bus = self._bus
        before, on = bus.get(reg.P, list(gains)), bus.get(reg.TORQUE_ENABLE, list(gains))
        holding = [i for i in gains if on[i] == 1 and gains[i] not in (0, before[i])]
        goals, positions = bus.get(reg.GOAL, holding), bus.get(reg.POSITION, holding)
        dampings = bus.get(reg.D, holding)
        bus.put(reg.D, dict.fromkeys(holding, 0))  # it would kick when the goal changes
        refused = bus.put(reg.P, gains)
        for i in set(holding) - set(refused):
            lead = goals[i] - positions[i]
            if abs(lead) * before[i] < 4000:  # else it was saturated, or its goal register is stale
                bus.put(reg.GOAL, {i: positions[i] + round(lead * before[i] / gains[i])})
        if holding:
            bus.wire.sleep(_DERIVATIVE_MEMORY)
            bus.put(reg.D, dampings)
