"""Six STS3215 servos on the simulated arm, answering the bus protocol."""

from collections import deque
from collections.abc import Iterator

import numpy as np
import scservo_sdk as sdk

from so101_description import GRIPPER, LOWER, TICK, UPPER, Array
from so101_driver import registers as reg
from so101_driver.calibration import WRIST_ROLL, Calibration, JointCalibration
from so101_driver.packets import HEADER, Packet, Parser, checksum
from so101_driver.sim.arm import SimulatedArm
from so101_driver.sim.physics import CENTRE
from so101_driver.sim.servo import Quirks, Servo

PROTECTION_PERIOD = 0.05  # s
# What connecting under LeRobot leaves in a follower's EEPROM.
_LEROBOT = {reg.RETURN_DELAY: 0, reg.P: 16, reg.MAX_ACCELERATION: 254}
_LEROBOT_GRIPPER = {reg.MAX_TORQUE: 500, reg.PROTECTION_CURRENT: 250, reg.OVERLOAD_TORQUE: 25}
_HOMING_OFFSETS = (-1210, 930, 1540, -1985, 410, -770)


def simulated_calibration() -> Calibration:
    """What sweeping the simulated arm gives: ranges a little wider than the URDF's, and a whole turn of the wrist."""
    reach = np.ceil((UPPER + 0.1) / TICK).astype(int)
    low, high = CENTRE - reach, CENTRE + reach
    low[WRIST_ROLL], high[WRIST_ROLL], low[GRIPPER] = 0, reg.TURN - 1, CENTRE + np.ceil(LOWER[GRIPPER] / TICK)
    joints = [
        JointCalibration(id=j + 1, drive_mode=0, homing_offset=offset, range_min=int(low[j]), range_max=int(high[j]))
        for j, offset in enumerate(_HOMING_OFFSETS)
    ]
    return Calibration(joints, "the simulated arm")


class Emulator:
    """An arm that LeRobot has set up with `calibration`. It holds its pose, unless `torque` is False.

    Attributes:
        hand: A pose to which a hand moves the joints that have no torque, or None.
        wild_readings: Chance that a reply's voltage and temperature are nonsense.
        requests: The last valid requests, for tests to inspect.
    """

    def __init__(
        self,
        arm: SimulatedArm,
        calibration: Calibration | None = None,
        quirks: Quirks | None = None,
        torque: bool = True,
        seed: int = 0,
    ) -> None:
        self.arm, self.quirks = arm, quirks or Quirks()
        self.calibration = calibration = calibration or simulated_calibration()
        self.random = np.random.default_rng(seed)
        self.wild_readings = 0.0
        self.requests: deque[Packet] = deque(maxlen=10_000)
        self._hand: Array | None = None
        self._parser = Parser()
        self._firmware = arm.firmware.view(np.ndarray)
        self._sign = calibration.sign
        # Each raw encoder's reading at the URDF's zero.
        self._mount = calibration.zero + [joint.homing_offset for joint in calibration.joints]
        self._motors = np.array([(servo.torque_per_volt, servo.back_emf) for servo in arm.figures.servos]).T
        self._protected_at = arm.time
        self.servos = []
        for index, (joint, encoder) in enumerate(zip(calibration.joints, self._encoders(), strict=True)):
            values = _LEROBOT | (_LEROBOT_GRIPPER if index == GRIPPER else {})
            values[reg.MAX_VOLTAGE] = 140 if arm.figures.voltage > 9 else 80
            values[reg.ID], values[reg.HOMING_OFFSET] = index + 1, joint.homing_offset
            values[reg.MIN_POSITION], values[reg.MAX_POSITION] = joint.range_min, joint.range_max
            servo = Servo(values, encoder, self.quirks, self.random)
            if torque:
                servo[reg.GOAL], servo[reg.TORQUE_ENABLE] = servo.position, 1
            self.servos.append(servo)
        self._drive()

    @property
    def hand(self) -> Array | None:
        return self._hand

    @hand.setter
    def hand(self, pose: Array | None) -> None:
        self._hand = pose
        for servo in self.servos:
            servo.changed = True

    def advance(self, seconds: float) -> None:
        while seconds > 1e-9:
            step = min(seconds, self._protected_at + PROTECTION_PERIOD - self.arm.time)
            self._drive()
            self.arm.advance(step)
            seconds -= step
            for servo, encoder in zip(self.servos, self._encoders(), strict=True):
                servo.encoder = encoder
            if self.arm.time > self._protected_at + PROTECTION_PERIOD - 1e-9:
                self._protected_at = self.arm.time
                for servo, (_, duty, current, power) in zip(self.servos, self._electrics(), strict=True):
                    servo.protect(PROTECTION_PERIOD, int(duty), current, power, self.arm.voltage)

    def answer(self, data: bytes) -> list[bytes]:
        """The replies, one a servo, to the requests that these bytes complete."""
        replies: list[bytes] = []
        for request in self._parser.feed(data):
            if not (self.quirks.header_restarts_parser and HEADER in request.body):
                self.requests.append(request)
                replies += self._obey(request)
        return replies

    def _obey(self, request: Packet) -> Iterator[bytes]:
        code, body, broadcast = request.code, request.body, request.servo_id == sdk.BROADCAST_ID
        listeners = self._with_id(request.servo_id)
        if code == sdk.INST_PING:
            yield from self._reply(listeners[:1] if broadcast else listeners, 0, 0)
        elif code == sdk.INST_READ and len(body) == 2 and not broadcast:
            self._measure()
            yield from self._reply(listeners, *body)
        elif code == sdk.INST_SYNC_READ and len(body) > 2 and broadcast:
            self._measure()
            for servo_id in body[2:]:
                if not (servos := self._with_id(servo_id)) and not self.quirks.answers_after_a_gap:
                    break
                yield from self._reply(servos, body[0], body[1])
        elif code == sdk.INST_SYNC_WRITE and len(body) > 2 and broadcast:
            for at in range(2, len(body) - body[1], body[1] + 1):
                for servo in self._with_id(body[at]):
                    servo.write(body[0], body[at + 1 : at + 1 + body[1]])
        elif code in (sdk.INST_WRITE, sdk.INST_REG_WRITE, sdk.INST_ACTION):
            for servo in listeners:
                due = {sdk.INST_WRITE: body, sdk.INST_ACTION: servo.deferred}.get(code)
                if code != sdk.INST_WRITE:
                    servo.deferred = body
                if due:
                    servo.write(due[0], due[1:])
            yield from self._reply([servo for servo in listeners if servo[reg.RESPONSE_LEVEL] and not broadcast], 0, 0)

    def _with_id(self, servo_id: int) -> list[Servo]:
        """The servos that hear a request. Only the default baud rate is emulated."""
        return [
            servo
            for servo in self.servos
            if servo_id in (servo.table[reg.ID.address], sdk.BROADCAST_ID)
            and not (servo.silent or servo.table[reg.BAUD_RATE.address])
        ]

    def _reply(self, servos: list[Servo], address: int, count: int) -> Iterator[bytes]:
        if len(servos) > 1:  # they talk over each other
            yield self.random.bytes(count + 6)
        elif servos:
            data = servos[0].table[address : address + min(count, 244)]
            content = bytes([servos[0].table[reg.ID.address], len(data) + 2, servos[0].alarms]) + data
            yield HEADER + content + bytes([checksum(content)])

    def _encoders(self) -> list[int]:
        return (self._sign * (self.arm.ticks - CENTRE) + self._mount).tolist()

    def _electrics(self) -> list[list[float]]:
        """For each servo: speed in ticks/s, duty in 0.1 %, current in A, and heat in W."""
        on = np.array([servo.table[reg.TORQUE_ENABLE.address] == 1 for servo in self.servos])
        duty, speed = self.arm.duty * on, self.arm.speed
        torque_per_volt, back_emf = self._motors
        torque_constant = np.maximum(back_emf / torque_per_volt, 1.0)  # N·m/A, and V·s/rad
        drop = np.abs(duty / 1000 * self.arm.voltage - back_emf / torque_per_volt * speed) * on  # V across the winding
        current = drop * torque_per_volt / torque_constant
        return np.array([self._sign * speed / TICK, self._sign * duty, current, current * drop]).T.tolist()

    def _measure(self) -> None:
        for servo, (speed, duty, current, _) in zip(self.servos, self._electrics(), strict=True):
            voltage, temperature = self.arm.voltage, servo.temperature
            if self.wild_readings and self.random.random() < self.wild_readings:
                voltage, temperature = self.random.uniform(3, 18), self.random.uniform(0, 150)
            servo.measure(speed, int(duty), current, voltage, temperature)

    def _drive(self) -> None:
        """Pass the registers on to the firmware loops."""
        goals = self._sign * (np.array([servo.goal for servo in self.servos]) - self._mount) + CENTRE
        for index, servo in enumerate(self.servos):
            handled = self._hand is not None and not servo[reg.TORQUE_ENABLE]
            if self._hand is not None and handled:
                goals[index] = round(self._hand[index] / TICK) + CENTRE
            elif not servo.driving:
                goals[index] = self.arm.ticks[index]  # or a stale goal would still be in transit when torque comes
            if servo.changed:
                servo.changed, loop = False, self._firmware[index]
                loop["p"], loop["d"], loop["i"] = servo[reg.P], servo[reg.D], servo[reg.INTEGRAL]
                loop["dead_zone"], loop["startup"] = servo[reg.DEAD_ZONE], servo[reg.STARTUP_FORCE]
                loop["acceleration"], loop["torque_limit"] = servo.ramp, servo.duty_limit
                loop["enabled"] = servo.driving or handled
        self._firmware["goal"] = goals
