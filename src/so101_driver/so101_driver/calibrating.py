"""Measures a calibration and stores it: the only code that leaves anything in a servo."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from so101_description import So101Error
from so101_driver import registers as reg
from so101_driver.bus import IDS, Bus
from so101_driver.calibration import WRIST_ROLL, Calibration, JointCalibration
from so101_driver.checks import Inspection
from so101_driver.interrupts import uninterrupted
from so101_driver.registers import TURN, Register
from so101_driver.sampling import Sampler
from so101_driver.torque import switch_off

MIDDLE = 2047  # what LeRobot makes the middle pose read
RATE_HZ = 50.0
_WHOLE_TURN = [JointCalibration(id=i, drive_mode=0, homing_offset=0, range_min=0, range_max=TURN - 1) for i in IDS]


class Sweep:
    """Follows the joints as a hand moves them, across the encoder's seam too. It writes nothing.

    The wrist's roll is not swept: its zero is where it is at the start.
    """

    def __init__(self, bus: Bus, seen: Inspection) -> None:
        seen.refresh(bus)
        self._sampler = Sampler(bus, seen, Calibration(_WHOLE_TURN, "none"), RATE_HZ)
        self._old_offsets = seen[reg.HOMING_OFFSET]
        self._start = self.lowest = self.highest = self._sampler.ticks

    def update(self) -> None:
        self._sampler.sample()
        self.lowest = np.minimum(self.lowest, self._sampler.ticks)
        self.highest = np.maximum(self.highest, self._sampler.ticks)

    def result(self) -> Calibration:
        """Each range is centred on the encoder's turn, so that the seam lies outside it."""
        middle = (self.lowest + self.highest) // 2
        middle[WRIST_ROLL] = self._start[WRIST_ROLL]
        offsets = np.maximum((middle + self._old_offsets - MIDDLE + TURN // 2) % TURN - TURN // 2, -MIDDLE)
        low, high = np.clip([self.lowest - middle + MIDDLE, self.highest - middle + MIDDLE], 0, TURN - 1)
        low[WRIST_ROLL], high[WRIST_ROLL] = 0, TURN - 1
        joints = [
            JointCalibration(id=i, drive_mode=0, homing_offset=offset, range_min=least, range_max=most)
            for i, offset, least, most in zip(IDS, offsets.tolist(), low.tolist(), high.tolist(), strict=True)
        ]
        return Calibration(joints, "this sweep")


def require_sound(calibration: Calibration) -> None:
    if problems := calibration.problems():
        raise So101Error(f"in {calibration.source}, {'; '.join(problems)}. Nothing was stored.")


def store(bus: Bus, seen: Inspection, calibration: Calibration, save_file: Callable[[], None]) -> None:
    """Write the servos and the file, or else neither. Torque goes off: a new offset would move a powered joint."""
    require_sound(calibration)
    values = {
        reg.HOMING_OFFSET: np.array([joint.homing_offset for joint in calibration.joints]),
        reg.MIN_POSITION: calibration.range_min,
        reg.MAX_POSITION: calibration.range_max,
        reg.MODE: np.zeros(6, int),
        reg.RESOLUTION: np.ones(6, int),
        reg.PHASE: seen[reg.PHASE] & ~reg.MULTI_TURN_FEEDBACK,
    }
    with uninterrupted():
        switch_off(bus)
        try:
            _write_stored(bus, values)
            save_file()
        except (So101Error, OSError):
            with suppress(So101Error, OSError):
                _write_stored(bus, {register: seen[register] for register in values})
            raise


def _write_stored(bus: Bus, values: dict[Register, np.ndarray]) -> None:
    try:
        bus.require(reg.LOCK, dict.fromkeys(IDS, 0))
        for register, row in values.items():
            bus.require(register, dict(zip(IDS, row.tolist(), strict=True)))
    finally:
        bus.require(reg.LOCK, dict.fromkeys(IDS, 1))
