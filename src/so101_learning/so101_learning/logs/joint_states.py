"""Decodes JointState messages by the thousand: all that share a layout are sliced at once.

rosbags reads them one by one, and refuses the spare bytes that Fast DDS leaves after a message.
"""

import struct
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from so101_description import JOINTS, Array, So101Error

_BATCH = 4096
Stamps = NDArray[np.int64]


@dataclass(frozen=True)
class Series:
    """A topic's messages. NaN where a message does not name a joint."""

    stamps: Stamps  # (n,) ns
    received: Stamps
    position: Array  # (n, 6)
    effort: Array | None


def joint_index(name: str) -> int | None:
    """Other stacks add a prefix or `_joint` to the names, or number the joints."""
    name = name.lower().removesuffix("_joint")
    return next((at for at, joint in enumerate(JOINTS) if name.endswith(joint) or name == str(at + 1)), None)


class _Layout:
    """Where the parts of one message are, in CDR."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 12  # after the header of four bytes, and the stamp
        self.order = {b"\0\0": ">", b"\0\1": "<"}[data[:2]]
        self.fixed = [0, 1]  # the bytes that another message must share to have this layout
        self._sequence(1)  # frame_id
        self.names = [self._name() for _ in range(self._count())]
        self.position, _, self.effort = (self._sequence(8) for _ in range(3))

    def _count(self) -> int:
        start = self._at + -self._at % 4
        self._at = start + 4
        self.fixed.extend(range(start, self._at))
        return int(struct.unpack_from(f"{self.order}I", self._data, start)[0])

    def _sequence(self, item_size: int) -> slice:
        count = self._count()
        start = self._at + (-(self._at - 4) % item_size if count else 0)  # CDR aligns from the end of its header
        self._at = start + item_size * count
        if self._at > len(self._data):
            raise struct.error("the message ends early")
        return slice(start, self._at)

    def _name(self) -> str:
        span = self._sequence(1)
        self.fixed.extend(range(span.start, span.stop))
        return self._data[span].decode(errors="replace").rstrip("\0")


class JointStates:
    """Gathers one topic."""

    def __init__(self, place: str) -> None:
        self._place = place
        self._received: list[int] = []
        self._raw: list[bytes] = []
        self._batches: list[Series] = []
        self.names: set[str] = set()

    def add(self, received: int, data: bytes) -> None:
        self._received.append(received)
        self._raw.append(data)
        if len(self._raw) == _BATCH:
            self._decode()

    def series(self) -> Series:
        self._decode()
        batches, self._batches = self._batches, []
        efforts = [np.full_like(b.position, np.nan) if b.effort is None else b.effort for b in batches]
        return Series(
            np.concatenate([batch.stamps for batch in batches]),
            np.concatenate([batch.received for batch in batches]),
            np.concatenate([batch.position for batch in batches]),
            np.concatenate(efforts) if any(batch.effort is not None for batch in batches) else None,
        )

    def _columns(self, names: list[str]) -> dict[int, int]:
        """Where each of our joints is in a message."""
        self.names.update(names)
        found = [(joint, column) for column, name in enumerate(names) if (joint := joint_index(name)) is not None]
        if len(dict(found)) < len(found):
            raise So101Error(f"{self._place} names a joint twice ({', '.join(names)}): give each arm a namespace")
        return dict(found)

    def _decode(self) -> None:
        count = len(self._raw)
        stamps, ours = np.zeros(count, np.int64), np.zeros(count, bool)
        position, effort = np.full((2, count, len(JOINTS)), np.nan)
        lengths = np.fromiter(map(len, self._raw), int, count)
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            raw = np.frombuffer(b"".join(self._raw[row] for row in rows), np.uint8).reshape(len(rows), length)
            while len(rows):
                try:
                    layout = _Layout(self._raw[rows[0]])
                except (struct.error, KeyError) as error:
                    raise So101Error(f"{self._place} holds a damaged message") from error
                alike = (raw[:, layout.fixed] == raw[0, layout.fixed]).all(axis=1)
                block, columns = raw[alike], self._columns(layout.names)
                stamps[rows[alike]] = block[:, 4:12].copy().view(f"{layout.order}i4") @ np.array([10**9, 1])
                for out, span in ((position, layout.position), (effort, layout.effort)):
                    if columns and span.stop - span.start == 8 * len(layout.names):
                        numbers = block[:, span].copy().view(f"{layout.order}f8")
                        out[np.ix_(rows[alike], list(columns))] = numbers[:, list(columns.values())]
                        ours[rows[alike]] |= out is position
                rows, raw = rows[~alike], raw[~alike]
        received = np.array(self._received, np.int64)
        efforts = None if np.isnan(effort).all() else effort[ours]
        self._batches.append(Series(stamps[ours], received[ours], position[ours], efforts))
        self._received, self._raw = [], []
