"""Packets: `FF FF id length code body checksum`. The SDK builds requests; replies are parsed here."""

from collections.abc import Sequence
from typing import NamedTuple

import scservo_sdk

from so101_description import So101Error

HEADER = b"\xff\xff"


class Packet(NamedTuple):
    servo_id: int
    code: int  # the instruction of a request, or the alarms of a reply
    body: bytes


def checksum(content: bytes | bytearray) -> int:
    return ~sum(content) & 0xFF


class Parser:
    """Finds the valid packets in a stream of bytes, whatever lies between them."""

    def __init__(self, longest_body: int = 244) -> None:
        self.garbled = 0  # bytes that were part of no valid packet
        self._longest_body = longest_body
        self._buffer = bytearray()

    def feed(self, data: bytes) -> list[Packet]:
        buffer, packets = self._buffer, []
        buffer += data
        start = used = 0
        unfinished = len(buffer) - buffer.endswith(HEADER[:1])
        while (start := buffer.find(HEADER, start)) >= 0:
            length = buffer[start + 3] if start + 3 < len(buffer) else 2
            end = start + 4 + length
            if not 2 <= length <= self._longest_body + 2:
                start += 1
            elif end > len(buffer):
                # Keep looking: a corrupt length must not hide the good packets behind it.
                unfinished = min(unfinished, start)
                start += 1
            elif buffer[start + 2] == 0xFF or checksum(buffer[start + 2 : end - 1]) != buffer[end - 1]:
                start += 1
            else:
                packets.append(Packet(buffer[start + 2], buffer[start + 4], bytes(buffer[start + 5 : end - 1])))
                used += end - start
                start = end
                unfinished = len(buffer) - (end < len(buffer) and buffer.endswith(HEADER[:1]))
        self.garbled += unfinished - used
        del buffer[:unfinished]
        return packets


class _Page:
    """What the SDK takes for a port. It only collects one request, so the SDK never waits, locks or reads."""

    is_using = False
    request = b""

    def writePort(self, packet: list[int]) -> int:
        self.request = bytes(packet)
        return len(packet)

    def clearPort(self) -> None:
        pass

    def setPacketTimeout(self, length: int) -> None:
        pass


def _sdk() -> "scservo_sdk.protocol_packet_handler":
    if not hasattr(scservo_sdk, "PacketHandler"):
        raise So101Error(
            "another package has overwritten feetech-servo-sdk. "
            "Run `pip uninstall ftservo-python-sdk`, then `pip install --force-reinstall feetech-servo-sdk`."
        )
    # Not PacketHandler(), which sets a byte order for the whole process. We pass bytes, so none is needed.
    return scservo_sdk.protocol_packet_handler()


def read_request(ids: Sequence[int], address: int, count: int) -> bytes:
    page = _Page()
    if len(ids) == 1:
        _sdk().readTx(page, ids[0], address, count)
    else:
        _sdk().syncReadTx(page, address, count, list(ids), len(ids))
    return page.request


def write_request(address: int, data: dict[int, bytes]) -> bytes:
    """A sync write, which no servo answers. `data` holds the same number of bytes for each id."""
    page = _Page()
    body = b"".join(bytes([servo_id]) + value for servo_id, value in data.items())
    _sdk().syncWriteTxOnly(page, address, len(body) // len(data) - 1, list(body), len(body))
    return page.request
