"""Reads bag files from front to back, for those that have no index or are cut off."""

from __future__ import annotations

import importlib
import io
import sqlite3
import struct
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, NamedTuple

_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK = range(2, 7)  # MCAP's opcodes
_PREFIX = struct.Struct("<BQ")  # opcode and length
_LARGEST_RECORD = 1 << 30  # bytes


class Record(NamedTuple):
    received_s: float
    topic: str
    kind: str  # such as sensor_msgs/msg/Image
    data: bytes


def _text(data: bytes, start: int) -> tuple[str, int]:
    """With where it ends."""
    end = start + 4 + struct.unpack_from("<I", data, start)[0]
    return data[start + 4 : end].decode(), end


def _unpacked(chunk: bytes) -> IO[bytes]:
    import lz4.frame  # both come with rosbags

    zstd = importlib.import_module(
        "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    )

    compression, end = _text(chunk, 28)
    stream = io.BytesIO(chunk[end + 8 :])
    return {"": lambda same: same, "lz4": lz4.frame.open, "zstd": zstd.open}[compression](stream)  # type: ignore[operator]


def _entries(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """MCAP's own libraries give up a chunk that is cut off, with the whole messages in it."""
    while prefix := stream.read(_PREFIX.size):
        opcode, length = _PREFIX.unpack(prefix)
        data = stream.read(min(length, _LARGEST_RECORD))
        if opcode == _CHUNK:
            yield from _entries(_unpacked(data))
        if len(data) < length:
            raise EOFError("it ends in the middle of a message")
        yield opcode, data


def mcap_records(path: Path) -> Iterator[Record]:
    kinds, channels = {0: ""}, {}
    with path.open("rb") as file:
        file.seek(8)
        for opcode, data in _entries(file):
            if opcode == _FOOTER:
                return
            number = int.from_bytes(data[:2], "little")
            if opcode == _SCHEMA:
                kinds[number] = _text(data, 2)[0]
            elif opcode == _CHANNEL:
                channels[number] = _text(data, 4)[0], kinds[int.from_bytes(data[2:4], "little")]
            elif opcode == _MESSAGE:
                yield Record(
                    int.from_bytes(data[6:14], "little") / 1e9, *channels[number], data[22:]
                )
    raise EOFError("it has no end")


def has_log(path: Path) -> bool:
    """A killed recorder may leave its last messages in SQLite's log, beside the file."""
    log = path.with_name(f"{path.name}-wal")
    return log.is_file() and log.stat().st_size > 0


def sqlite_records(path: Path) -> Iterator[Record]:
    address = f"{path.resolve().as_uri()}?{'mode=ro' if has_log(path) else 'immutable=1'}"
    with closing(sqlite3.connect(address, uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # or a file cut short would not open
        topics = {row[0]: row[1:] for row in database.execute("SELECT id, name, type FROM topics")}
        for stamp, number, data in database.execute(
            "SELECT timestamp, topic_id, data FROM messages"
        ):
            topic, kind = topics[number]
            yield Record(stamp / 1e9, topic, kind, data)
