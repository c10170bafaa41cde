"""The emulator, as the unmodified Feetech SDK and raw bytes see it."""

import numpy as np
import pytest
import scservo_sdk as sdk

from so101_description import GRIPPER
from so101_driver import registers as reg
from so101_driver.bus import Bus
from so101_driver.packets import Parser, checksum
from so101_driver.sim.servo import Quirks
from so101_driver.sim.terminal import EmulatedPort


def packet(*content):
    content = bytes([content[0], len(content), *content[1:]])
    return b"\xff\xff" + content + bytes([checksum(content)])


def bus_of(rig):
    rig.cable.open()
    return Bus(rig.cable)


def test_the_sdk_talks_to_it_on_a_pseudo_terminal(rig, monkeypatch):
    monkeypatch.setattr(sdk.port_handler, "LATENCY_TIMER", 1000)  # patience, for a loaded machine
    with EmulatedPort(rig.emulator) as served:
        port, handler = sdk.PortHandler(served.path), sdk.PacketHandler(0)
        assert port.openPort()
        assert handler.ping(port, 3) == (777, sdk.COMM_SUCCESS, 0)
        assert handler.write1ByteTxRx(port, 2, 21, 20) == (sdk.COMM_SUCCESS, 0)
        assert handler.read1ByteTxRx(port, 2, 21)[0] == 20
        goals, positions = sdk.GroupSyncWrite(port, handler, 42, 2), sdk.GroupSyncRead(port, handler, 56, 2)
        goals.addParam(1, [2200 & 255, 2200 >> 8])
        assert goals.txPacket() == sdk.COMM_SUCCESS
        for servo_id in range(1, 7):
            positions.addParam(servo_id)
        began = rig.arm.time
        while rig.arm.time < began + 0.6:
            served.cable.sleep(0.05)
            assert positions.txRxPacket() == sdk.COMM_SUCCESS
        assert positions.getData(1, 56, 2) == pytest.approx(2200, abs=15)
        port.closePort()


def test_bytes_on_the_wire(rig):
    answer = rig.emulator.answer
    assert answer(bytes.fromhex("FF FF 01 04 02 38 02 BE")) == [bytes.fromhex("FF FF 01 04 00 00 08 F2")]
    assert answer(bytes.fromhex("FF FF 01 04 02 38 02 BF")) == []
    assert answer(packet(9, 1)) == []
    assert answer(packet(1, 3, 56, 0, 0)) == [packet(1, 0)]  # read-only: acknowledged and ignored
    assert answer(packet(1, 4, 21, 40)) == [packet(1, 0)]
    assert rig.servos[0][reg.P] == 16
    assert answer(packet(0xFE, 5)) == []
    assert rig.servos[0][reg.P] == 40
    assert answer(packet(1, 3, 8, 0)) == []  # no more acknowledgements


@pytest.mark.parametrize("lock, survives", [(1, False), (0, True)])
def test_only_unlocked_writes_survive_a_power_cycle(rig, lock, survives):
    bus, servo = bus_of(rig), rig.servos[0]
    bus.require(reg.LOCK, {1: lock})
    bus.require(reg.P, {1: 24})
    servo.power_cycle()
    assert (servo[reg.P], servo.flash_writes, servo[reg.TORQUE_ENABLE]) == (24 if survives else 16, survives, 0)


def test_the_homing_offset_shifts_readings_and_moves_a_powered_joint(rig):
    bus = bus_of(rig)
    bus.require(reg.HOMING_OFFSET, {1: rig.servos[0][reg.HOMING_OFFSET] + 100})
    assert bus.get(reg.POSITION)[1] == 1948
    rig.emulator.advance(1.0)
    assert rig.arm.ticks[0] == pytest.approx(2148, abs=15)
    bus.write(reg.TORQUE_ENABLE, {1: 128})
    assert bus.get(reg.POSITION)[1] == 2048


def test_goals_are_clamped_to_the_range(rig):
    bus = bus_of(rig)
    bus.require(reg.MAX_POSITION, {1: 2200})
    bus.require(reg.GOAL, {1: 3000})
    rig.emulator.advance(1.0)
    assert rig.arm.ticks[0] == pytest.approx(2200, abs=15)


def test_whether_a_goal_turns_torque_on_is_switchable(make_rig, quirks):
    rig = make_rig(folded=True, quirks=quirks)
    bus_of(rig).require(reg.GOAL, {1: 2048})
    assert rig.torque[0] == quirks.goal_turns_torque_on


@pytest.mark.parametrize(
    "zero_is_off, order, ramp", [(False, (41,), 254), (True, (41,), 0), (False, (41, 85), 254), (False, (85, 41), 0)]
)
def test_the_ramp_goes_off_only_in_the_right_order(make_rig, zero_is_off, order, ramp):
    rig = make_rig(quirks=Quirks(zero_acceleration_is_no_ramp=zero_is_off))
    for address in order:
        rig.emulator.answer(packet(1, 3, address, 0))
    rig.emulator.advance(0.01)
    assert rig.arm.firmware.acceleration[0] == ramp


def test_overload_trips_after_two_seconds_and_clears_when_the_demand_falls(rig):
    bus = bus_of(rig)
    rig.arm.stops[1, 0] = 0.0
    bus.require(reg.GOAL, {1: 2500})
    rig.emulator.advance(1.8)
    assert (bus.get(reg.STATUS)[1], bus.get(reg.LOAD)[1]) == (0, -970)
    rig.emulator.advance(0.5)
    assert (bus.fetch(reg.LOAD, reg.LOAD)[1].code, bus.get(reg.LOAD)[1]) == (reg.Alarm.OVERLOAD, -200)
    bus.require(reg.GOAL, {1: 2048})
    rig.emulator.advance(0.5)
    assert bus.get(reg.STATUS)[1] == 0


def test_over_current_cuts_torque_until_the_next_goal(rig):
    bus = bus_of(rig)
    rig.arm.stops[1, 0] = 0.0
    bus.require(reg.PROTECTION_CURRENT, {1: 100})
    bus.require(reg.GOAL, {1: 2200})
    rig.emulator.advance(2.4)
    assert (bus.get(reg.STATUS)[1], rig.torque[0]) == (reg.Alarm.CURRENT, 0)
    bus.require(reg.GOAL, {1: 2048})
    assert rig.torque[0] == 1


def test_a_stalled_gripper_overheats_and_lets_go(rig):
    bus = bus_of(rig)
    rig.arm.stops[0, GRIPPER] = 0.5
    bus.require(reg.OVERLOAD_TORQUE, {6: 80})
    bus.require(reg.PROTECTION_CURRENT, {6: 511})
    bus.require(reg.GOAL, {6: 1935})
    rig.emulator.advance(60)
    assert 45 < bus.get(reg.TEMPERATURE)[6] < 70
    rig.servos[GRIPPER].temperature = 71
    rig.emulator.advance(0.2)
    assert (bus.get(reg.STATUS)[6], bus.get(reg.LOAD)[6]) == (reg.Alarm.TEMPERATURE, 0)


def test_a_wrong_voltage_is_only_flagged(make_rig):
    rig = make_rig(variant="7v4")
    rig.arm.voltage = 12.0
    rig.emulator.advance(0.1)
    replies = Parser().feed(b"".join(rig.emulator.answer(packet(0xFE, 0x82, 62, 1, 1, 2))))
    assert replies == [(1, reg.Alarm.VOLTAGE, bytes([120])), (2, reg.Alarm.VOLTAGE, bytes([120]))]
    assert np.all(rig.arm.firmware.enabled)
