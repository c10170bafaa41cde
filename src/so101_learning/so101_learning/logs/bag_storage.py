"""Raw messages from rosbag2's files. Neither index nor metadata.yaml is used, since a bag cut short has none."""

import contextlib
import logging
import os
import shutil
import sqlite3
import struct
import tempfile
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path
from typing import IO

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import EndOfFile, InvalidMagic, McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, McapRecord, Message, Schema
from mcap.stream_reader import StreamReader, breakup_chunk

from so101_description import So101Error

RawMessage = tuple[str, int, bytes]  # topic, when it was received in ns, CDR
Wanted = Callable[[str, str], bool]  # asked once for each topic and its type

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_CUT = (EndOfFile, struct.error)
_DAMAGED = (McapError, ValueError, RuntimeError, zstandard.ZstdError, MemoryError, OverflowError, *_CUT)

_logger = logging.getLogger(__name__)


def _salvaged(file: IO[bytes], start: int) -> Iterator[McapRecord]:
    """The whole records in a chunk that the file ends in. A short bag may have no other chunk."""
    file.seek(start)
    stream = ReadDataStream(file)
    with contextlib.suppress(*_DAMAGED):
        if stream.read(9)[0] == Opcode.CHUNK:
            chunk = Chunk.read(stream)
            unpack: dict[str, Callable[[bytes], bytes]] = {
                "zstd": zstandard.ZstdDecompressor().decompressobj().decompress,
                "lz4": lz4.frame.LZ4FrameDecompressor().decompress,
            }
            yield from StreamReader(BytesIO(unpack.get(chunk.compression, bytes)(chunk.data)), skip_magic=True).records


def _mcap_records(name: Path, file: IO[bytes]) -> Iterator[McapRecord]:
    whole = 0  # where the last whole record ends
    try:
        for record in StreamReader(file, emit_chunks=True).records:
            whole = file.tell()
            if not isinstance(record, Chunk):
                yield record
                continue
            try:
                yield from breakup_chunk(record, validate_crc=True)
            except _DAMAGED:
                _logger.warning("%s is damaged before byte %d: that stretch is left out", name, whole)
    except InvalidMagic:
        if not whole:
            raise So101Error(f"{name}: not an mcap file") from None
    except _DAMAGED:
        _logger.warning("%s is cut short: reading what is there", name)
        yield from _salvaged(file, whole)


def _mcap_messages(name: Path, path: Path, wanted: Wanted) -> Iterator[RawMessage]:
    schemas: dict[int, str] = {}
    topics: dict[int, str] = {}
    with path.open("rb") as file:
        for record in _mcap_records(name, file):
            if isinstance(record, Message):
                if topic := topics.get(record.channel_id):
                    yield topic, record.log_time, record.data
            elif isinstance(record, Schema):
                schemas[record.id] = record.name
            elif isinstance(record, Channel) and wanted(record.topic, schemas.get(record.schema_id, "")):
                topics[record.id] = record.topic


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
