"""The bus against each way in which the SDK's own receive path goes wrong."""

import time

import pytest
import scservo_sdk
from hypothesis import given
from hypothesis import strategies as st

from so101_description import So101Error
from so101_driver import registers as reg
from so101_driver.bus import IDS, Bus
from so101_driver.packets import Packet, Parser, checksum
from so101_driver.sim.terminal import EmulatedPort
from so101_driver.wire import SerialWire


@pytest.fixture
def bus(rig):
    rig.cable.open()
    return Bus(rig.cable)


def test_signs_are_a_bit_and_values_are_range_checked():
    assert reg.POSITION.decode(bytes([0x64, 0x80]), 56) == -100
    assert reg.GOAL.encode(-5) == bytes([0x05, 0x80])
    assert reg.HOMING_OFFSET.encode(-2041) == (2041 + 2048).to_bytes(2, "little")
    for register, value in ((reg.HOMING_OFFSET, 2048), (reg.P, 256), (reg.P, -1), (reg.GOAL, 40000)):
        with pytest.raises(So101Error, match="does not fit"):
            register.encode(value)


@given(st.lists(st.tuples(st.binary(max_size=8), st.binary(max_size=12)), max_size=6), st.integers(1, 20))
def test_packets_are_found_among_noise_however_they_are_split(pieces, chunk):
    stream, parser = b"", Parser(32)
    for noise, body in pieces:
        content = bytes([3, len(body) + 2, 0]) + body
        stream += noise + b"\xff\xff" + content + bytes([checksum(content)])
    found = [packet for at in range(0, len(stream), chunk) for packet in parser.feed(stream[at : at + chunk])]
    assert found == [Packet(3, 0, body) for _, body in pieces]
    assert parser.garbled == sum(len(noise) for noise, _ in pieces)


def test_a_corrupt_length_hides_no_later_reply():
    assert Parser(32).feed(bytes.fromhex("FFFF 01 20 00 00 08 F2 FFFF 02 04 00 00 08 F1")) == [Packet(2, 0, b"\0\x08")]


def test_a_gap_costs_only_the_missing_servo_and_no_waiting(rig, bus):
    rig.servos[2].silent = True
    began = rig.arm.time
    assert list(bus.read(reg.POSITION, reg.LOAD, 0.007)) == [1, 2, 4, 5, 6]
    assert rig.arm.time == began


@pytest.mark.parametrize("latency", [0.008, 0.012, 0.025, 0.043, 0.073, 0.083, 0.163])
def test_late_replies_never_pass_as_fresh(rig, bus, latency):
    fresh = 0
    for tick in range(120):
        rig.cable.noise.latency = latency if 10 <= tick < 60 else 0.0
        rig.servos[0][reg.PROTECTION_TIME] = tick  # a stamp
        began = rig.arm.time
        replies = bus.read(reg.PROTECTION_TIME, reg.PROTECTION_TIME, 0.007)
        assert 1 not in replies or replies[1].body[0] == tick
        fresh += tick >= 90 and len(replies) == 6
        rig.cable.sleep(began + 0.01 - rig.arm.time)
    assert fresh == 30


def test_alarms_come_with_the_data(rig, bus):
    rig.servos[1].alarms = reg.Alarm.OVERLOAD
    reply = bus.read(reg.MODEL, reg.MODEL, 0.007)[2]
    assert (reply.code, reg.MODEL.decode(reply.body, reg.MODEL.address)) == (reg.Alarm.OVERLOAD, 777)


def test_a_stale_acknowledgement_is_not_data(rig, bus):
    rig.cable.noise.latency = 0.001
    rig.cable.send(bytes.fromhex("FF FF 01 02 01 FB"))
    assert bus.get(reg.MODEL, [1]) == {1: 777}


def test_an_exception_leaves_the_bus_usable(rig, bus):
    rig.cable.plugged = False
    with pytest.raises(OSError, match="unplugged"):
        bus.write(reg.GOAL, {1: 2048})
    rig.cable.plugged = True
    rig.cable.open()
    bus.require(reg.TORQUE_ENABLE, dict.fromkeys(IDS, 0))
    assert not any(rig.torque)


def test_lost_writes_are_repeated(rig, bus):
    rig.cable.noise.requests_lost = 0.2
    for value in range(20):
        bus.require(reg.D, dict.fromkeys(IDS, value))
        assert rig.registers(reg.D) == [value] * 6


def test_the_sdk_s_global_byte_order_does_not_matter(rig, bus, monkeypatch):
    monkeypatch.setattr(scservo_sdk.scservo_def, "SCS_END", 1)
    bus.require(reg.GOAL, {1: 2050})
    assert rig.servos[0][reg.GOAL] == 2050


def test_the_other_scservo_sdk_is_named(bus, monkeypatch):
    monkeypatch.delattr(scservo_sdk, "PacketHandler")
    with pytest.raises(So101Error, match="ftservo-python-sdk"):
        bus.get(reg.MODEL)


def test_waiting_for_a_reply_sleeps(rig):
    for servo in rig.servos:
        servo.silent = True
    with EmulatedPort(rig.emulator) as port:
        wire = SerialWire(port.path)
        wire.open()
        began = time.thread_time()
        assert Bus(wire).read(reg.POSITION, reg.LOAD, 0.5) == {}
        assert time.thread_time() - began < 0.05  # of processor time, which load does not change
        wire.close()
