"""Reads and writes on the servos' shared wire. No reply is ever taken for the answer to a later request."""

from collections import deque
from collections.abc import Mapping, Sequence

from so101_description import JOINTS, So101Error
from so101_driver import packets, registers
from so101_driver.packets import Packet
from so101_driver.registers import Register
from so101_driver.wire import Wire

IDS = (1, 2, 3, 4, 5, 6)
PATIENT_TIMEOUT = 0.05  # s, outside the control loop
PATIENT_TRIES = 6
_PADDINGS = 8
_LONGEST_READ = 24  # bytes, before padding


def joint_names(ids: Sequence[int]) -> str:
    return ", ".join(JOINTS[servo_id - 1] for servo_id in ids)


class Bus:
    """Not thread-safe; the driver holds a lock around it. Methods raise OSError when the cable is out.

    A reply does not say which request it answers. So each read asks for a few bytes more than it needs, a different
    number from any request that may still be answered, and the length of a reply identifies its request.
    """

    def __init__(self, wire: Wire) -> None:
        self.wire = wire
        self._parser = packets.Parser(_LONGEST_READ + _PADDINGS)
        self._unanswered: deque[int] = deque(maxlen=64)  # lengths, oldest first
        self._turn = 0

    @property
    def garbled(self) -> int:
        """Bytes received so far that were part of no valid packet."""
        return self._parser.garbled

    def read(self, first: Register, last: Register, timeout: float, ids: Sequence[int] = IDS) -> dict[int, Packet]:
        """One try at the registers `first`..`last`: the replies that came in time, by id."""
        count = last.end - first.address
        self._take(self.wire.receive(0.0))
        length, unambiguous = self._pick_length(count)
        # Pad with documented registers only.
        skipped = length - count if last.end + _PADDINGS - 1 > registers.CURRENT.end else 0
        self.wire.send(packets.read_request(ids, first.address - skipped, length))
        replies: dict[int, Packet] = {}
        deadline = self.wire.now() + timeout
        remaining = timeout
        while ids[-1] not in replies and remaining > 0:  # servos answer in turn, so the last one ends the wait
            remaining = deadline - self.wire.now()
            for reply in self._take(self.wire.receive(max(remaining, 0.0))):
                if len(reply.body) == length and reply.servo_id in ids:
                    replies[reply.servo_id] = reply._replace(body=reply.body[skipped : skipped + count])
        if not unambiguous:
            return {}
        if ids[-1] in replies:
            self._unanswered.clear()
        return replies

    def _pick_length(self, count: int) -> tuple[int, bool]:
        self._turn += 1
        lengths = [count + (self._turn + step) % _PADDINGS for step in range(_PADDINGS)]
        free = [length for length in lengths if length not in self._unanswered]
        # With none free, repeat the newest: its reply cannot be trusted, but shows that the older ones are gone.
        length = free[0] if free else next(length for length in reversed(self._unanswered) if length in lengths)
        if not self._unanswered or self._unanswered[-1] != length:
            self._unanswered.append(length)
        return length, bool(free)

    def _take(self, data: bytes) -> list[Packet]:
        replies = self._parser.feed(data) if data else []
        for reply in replies:
            # The wire keeps its order: once a request is answered, earlier ones never will be.
            while len(reply.body) in self._unanswered and self._unanswered[0] != len(reply.body):
                self._unanswered.popleft()
        return replies

    def write(self, register: Register, values: Mapping[int, int]) -> None:
        """One value for each id, unconfirmed."""
        if values:
            data = {servo_id: register.encode(value) for servo_id, value in values.items()}
            self.wire.send(packets.write_request(register.address, data))

    def fetch(self, first: Register, last: Register, ids: Sequence[int] = IDS) -> dict[int, Packet]:
        """`read`, with patience. A servo is asked alone after a miss, since a silent one may silence the next."""
        replies = self.read(first, last, PATIENT_TIMEOUT, ids) if ids else {}
        for _ in range(PATIENT_TRIES):
            for servo_id in ids:
                if servo_id not in replies:
                    replies |= self.read(first, last, PATIENT_TIMEOUT, [servo_id])
        return dict(sorted(replies.items()))

    def get(self, register: Register, ids: Sequence[int] = IDS) -> dict[int, int]:
        """One register of every servo asked; raises if any is silent."""
        replies = self.fetch(register, register, ids)
        if silent := [servo_id for servo_id in ids if servo_id not in replies]:
            raise So101Error(
                f"no reply from {joint_names(silent)} on {self.wire.name}. Check the cables and the power."
            )
        return {servo_id: register.decode(reply.body, register.address) for servo_id, reply in replies.items()}

    def put(self, register: Register, values: Mapping[int, int]) -> list[int]:
        """Write and read back until it takes. Returns the ids on which it would not."""
        left = dict(values)
        for _ in range(PATIENT_TRIES):
            self.write(register, left)
            left = {
                servo_id: left[servo_id]
                for servo_id, got in self.get(register, list(left)).items()
                if got != left[servo_id]
            }
        return list(left)

    def require(self, register: Register, values: Mapping[int, int]) -> None:
        """`put`, for a value that safety depends on."""
        if refused := self.put(register, values):
            raise So101Error(
                f"{joint_names(refused)} would not take a value for register {register.address}. "
                "Switch the arm off and on, and try again."
            )
