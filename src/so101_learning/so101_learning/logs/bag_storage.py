"""Raw messages from rosbag2's files. Neither index nor metadata.yaml is used, since a bag cut short has none."""

import contextlib
import logging
import os
import shutil
import sqlite3
import struct
import tempfile
import zlib
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path
from typing import IO

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import EndOfFile
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Schema
from mcap.writer import MCAP0_MAGIC

from so101_description import So101Error

RawMessage = tuple[str, int, bytes]  # topic, when it was received in ns, CDR
Wanted = Callable[[str, str], bool]  # asked once for each topic and its type

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE_HEAD = struct.Struct("<H4xq8x")  # channel, log time
_CHUNK, _MESSAGE = int(Opcode.CHUNK), int(Opcode.MESSAGE)
_DAMAGED = (EndOfFile, struct.error, UnicodeDecodeError, KeyError, OverflowError, RuntimeError, zstandard.ZstdError)

_logger = logging.getLogger(__name__)


def _unpacked(name: Path, body: bytes, whole: bool) -> bytes:
    """A chunk's records; for one that the file ends in, as many bytes of them as are there."""
    unpack: dict[str, Callable[[bytes], bytes]] = {
        "": bytes,
        "zstd": lambda data: zstandard.ZstdDecompressor().decompressobj().decompress(data),
        "lz4": lambda data: lz4.frame.LZ4FrameDecompressor().decompress(data),
    }
    with contextlib.suppress(*_DAMAGED):
        chunk = Chunk.read(ReadDataStream(BytesIO(body)))
        records = unpack[chunk.compression](chunk.data)
        if not whole or chunk.uncompressed_crc in (0, zlib.crc32(records)):
            return records
    if whole:
        _logger.warning("%s has a damaged chunk, which is left out", name)
    return b""


def _mcap_records(name: Path, file: IO[bytes], size: int) -> Iterator[tuple[int, bytes]]:
    """Opcode and body of each whole record.

    The mcap library's own loop drops a chunk that is cut, which in a short bag is all of it, and takes thrice as long.
    """
    while len(head := file.read(_RECORD.size)) == _RECORD.size and head[0]:  # a power cut leaves zeros
        opcode, length = _RECORD.unpack(head)
        body = file.read(length if length < size else size)
        if opcode == _CHUNK:
            records = _unpacked(name, body, len(body) == length)
            yield from _mcap_records(name, BytesIO(records), len(records))
        elif len(body) == length:
            yield opcode, body


def _mcap_messages(name: Path, path: Path, wanted: Wanted) -> Iterator[RawMessage]:
    schemas: dict[int, str] = {}
    topics: dict[int, str] = {}
    with path.open("rb") as file, contextlib.suppress(*_DAMAGED):
        if file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC[: path.stat().st_size]:
            raise So101Error(f"{name}: not an mcap file")
        for opcode, body in _mcap_records(name, file, path.stat().st_size):
            if opcode == _MESSAGE:
                channel_id, received = _MESSAGE_HEAD.unpack_from(body)
                if channel_id in topics:
                    yield topics[channel_id], received, body[_MESSAGE_HEAD.size :]
            elif opcode == Opcode.SCHEMA:
                schema = Schema.read(ReadDataStream(BytesIO(body)))
                schemas[schema.id] = schema.name
            elif opcode == Opcode.CHANNEL:
                channel = Channel.read(ReadDataStream(BytesIO(body)))
                if wanted(channel.topic, schemas.get(channel.schema_id, "")):
                    topics[channel.id] = channel.topic
            elif opcode == Opcode.DATA_END:
                return
    _logger.warning("%s is cut short: reading what is there", name)


def _sqlite_messages(name: Path, path: Path, wanted: Wanted) -> Iterator[RawMessage]:
    # A killed recorder leaves its last messages in the write-ahead log, which `immutable` would pass over.
    mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    topics = None
    try:
        with contextlib.closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as database:
            database.execute("PRAGMA writable_schema=ON")  # lets SQLite open a file shorter than its header says
            rows = database.execute("SELECT id, name, type FROM topics WHERE typeof(id) = 'integer'").fetchall()
            topics = {number: str(topic) for number, topic, kind in rows if wanted(str(topic), kind)}
            numbers = ",".join(map(str, topics))
            query = f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({numbers}) ORDER BY id"
            for number, received, data in database.execute(query):
                if not (number in topics and isinstance(received, int) and isinstance(data, bytes)):
                    raise sqlite3.DatabaseError("a row is damaged")
                yield topics[number], received, data
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if topics is None:
            raise So101Error(f"{name}: not a rosbag2 database, or too little of one: {error}") from error
        _logger.warning("%s is cut short: reading what is there", name)


def _torn_bytes(path: Path) -> int:
    """The length of a database's last page, if that is not whole. SQLite would fill it up with zeros, and read them."""
    if path.suffix != ".db3":
        return 0
    with path.open("rb") as file:
        page = int.from_bytes(file.read(18)[16:])
    return path.stat().st_size % (page if page > 1 else 65536)


@contextlib.contextmanager
def _readable(path: Path) -> Iterator[Path]:
    """The file itself, or a copy that is uncompressed and has no torn page."""
    if path.suffix != ".zstd" and not _torn_bytes(path):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, path.name.removesuffix(".zstd"))
        with path.open("rb") as file, plain.open("wb") as copy:
            unpacked = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            shutil.copyfileobj(unpacked if path.suffix == ".zstd" else file, copy)
        os.truncate(plain, plain.stat().st_size - _torn_bytes(plain))
        yield plain


def raw_messages(path: Path, wanted: Wanted) -> Iterator[RawMessage]:
    """The messages of one .mcap or .db3 file in the order written, with rosbag2's compression undone."""
    decompressor = zstandard.ZstdDecompressor()
    try:
        with _readable(path) as plain:
            read = _mcap_messages if plain.suffix == ".mcap" else _sqlite_messages
            for topic, received, data in read(path, plain, wanted):
                packed = data.startswith(_ZSTD_MAGIC)
                yield topic, received, decompressor.decompressobj().decompress(data) if packed else data
    except zstandard.ZstdError as error:
        raise So101Error(f"{path}: its compressed data is damaged: {error}") from error
