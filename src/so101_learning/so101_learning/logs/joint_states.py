"""Decodes JointState messages by the thousand: rosbags reads one, and all that share its layout are sliced at once."""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rosbags.serde import SerdeError

from so101_description import JOINTS, Array, So101Error
from so101_learning.logs.bag_messages import JOINT_STATE, types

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


def _layout(message: Any) -> tuple[list[int], list[int]]:
    """The bytes that fix a message's layout, and where its position, velocity and effort begin."""
    fixed, at = [1], 12  # the byte order; after the stamp

    def claim(length: int) -> None:
        nonlocal at
        at += -at % 4
        fixed.extend(range(at, at + 4 + length))
        at += 4 + length

    claim(0)
    at += len(message.header.frame_id.encode()) + 1
    claim(0)
    for name in message.name:
        claim(len(name.encode()) + 1)
    starts = []
    for values in (message.position, message.velocity, message.effort):
        claim(0)
        at += -(at - 4) % 8 if len(values) else 0  # CDR aligns from the end of its four-byte header
        starts.append(at)
        at += 8 * len(values)
    return fixed, starts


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
                    message: Any = types().deserialize_cdr(self._raw[rows[0]], JOINT_STATE)
                except (SerdeError, struct.error, ValueError, IndexError, AssertionError) as error:
                    raise So101Error(f"{self._place} holds a damaged message") from error
                fixed, starts = _layout(message)
                alike = (raw[:, fixed] == raw[0, fixed]).all(axis=1)
                block, order = raw[alike], "<" if raw[0, 1] else ">"
                stamps[rows[alike]] = block[:, 4:12].copy().view(f"{order}i4") @ np.array([10**9, 1])
                columns = self._columns(message.name)
                ours[rows[alike]] = bool(columns) and len(message.position) == len(message.name)
                for out, values, start in (
                    (position, message.position, starts[0]),
                    (effort, message.effort, starts[2]),
                ):
                    if columns and len(values) == len(message.name):
                        numbers = block[:, start : start + 8 * len(values)].copy().view(f"{order}f8")
                        out[np.ix_(rows[alike], list(columns))] = numbers[:, list(columns.values())]
                rows, raw = rows[~alike], raw[~alike]
        received = np.array(self._received, np.int64)
        efforts = None if np.isnan(effort).all() else effort[ours]
        self._batches.append(Series(stamps[ours], received[ours], position[ours], efforts))
        self._received, self._raw = [], []
