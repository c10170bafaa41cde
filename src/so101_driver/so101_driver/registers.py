"""The STS3215's control table, as far as this project uses it."""

import enum
from dataclasses import dataclass
from functools import cached_property

from so101_description import So101Error

TURN = 4096  # ticks
STS3215 = 777  # its model number
FINE_SPEED_UNIT, MULTI_TURN_FEEDBACK = 0x04, 0x10  # bits of PHASE


@dataclass(frozen=True)
class Register:
    """Little-endian. A signed value is a magnitude with a sign bit, not two's complement."""

    address: int
    size: int = 1
    sign_bit: int | None = None

    @cached_property
    def end(self) -> int:
        return self.address + self.size

    def encode(self, value: int) -> bytes:
        most = (1 << (self.sign_bit or 8 * self.size)) - 1
        if not (-most if self.sign_bit else 0) <= value <= most:
            raise So101Error(f"{value} does not fit servo register {self.address}")
        raw = -value | 1 << self.sign_bit if self.sign_bit and value < 0 else value
        return int(raw).to_bytes(self.size, "little")

    def decode(self, table: bytes | bytearray, start: int = 0) -> int:
        """Its value in a piece of the table that begins at address `start`."""
        at = self.address - start
        raw = table[at] if self.size == 1 else table[at] | table[at + 1] << 8
        if self.sign_bit and raw >> self.sign_bit & 1:
            return -(raw & (1 << self.sign_bit) - 1)
        return raw


FIRMWARE_MAJOR = Register(0)
FIRMWARE_MINOR = Register(1)
MODEL = Register(3, 2)

# EEPROM. With LOCK at 1, a write acts at once and is forgotten at power-off.
ID = Register(5)
BAUD_RATE = Register(6)
RETURN_DELAY = Register(7)
RESPONSE_LEVEL = Register(8)
MIN_POSITION = Register(9, 2)
MAX_POSITION = Register(11, 2)
MAX_TEMPERATURE = Register(13)  # °C
MAX_VOLTAGE = Register(14)  # 0.1 V
MIN_VOLTAGE = Register(15)
MAX_TORQUE = Register(16, 2)  # 0.1 %; becomes TORQUE_LIMIT at power-up
PHASE = Register(18)
UNLOADING = Register(19)  # the alarms that cut the output
P = Register(21)
D = Register(22)
INTEGRAL = Register(23)
STARTUP_FORCE = Register(24)
DEAD_ZONE = Register(26)
DEAD_ZONE_CCW = Register(27)
PROTECTION_CURRENT = Register(28, 2)  # 6.5 mA
RESOLUTION = Register(30)
HOMING_OFFSET = Register(31, 2, 11)
MODE = Register(33)  # 0: position
PROTECTIVE_TORQUE = Register(34)  # %
PROTECTION_TIME = Register(35)  # 10 ms
OVERLOAD_TORQUE = Register(36)  # %
OVER_CURRENT_TIME = Register(38)  # 10 ms

# RAM.
TORQUE_ENABLE = Register(40)
ACCELERATION = Register(41)
GOAL = Register(42, 2, 15)
GOAL_SPEED = Register(46, 2, 15)
TORQUE_LIMIT = Register(48, 2)  # 0.1 %
LOCK = Register(55)

# Read-only.
POSITION = Register(56, 2, 15)
SPEED = Register(58, 2, 15)  # ticks/s, or 50 of them without FINE_SPEED_UNIT
LOAD = Register(60, 2, 10)  # duty in 0.1 %, with the sign of position less goal
VOLTAGE = Register(62)  # 0.1 V
TEMPERATURE = Register(63)  # °C
WRITE_PENDING = Register(64)
STATUS = Register(65)
MOVING = Register(66)
CURRENT = Register(69, 2)  # 6.5 mA

MAX_ACCELERATION = Register(85)  # factory EEPROM


class Alarm(enum.IntFlag):
    """The error byte of a reply. The data that comes with it is still valid."""

    VOLTAGE = 0x01
    ENCODER = 0x02
    TEMPERATURE = 0x04
    CURRENT = 0x08
    OVERLOAD = 0x20


def alarm_names(bits: int) -> str:
    return ", ".join(str(alarm.name).lower() for alarm in Alarm if bits & alarm)
