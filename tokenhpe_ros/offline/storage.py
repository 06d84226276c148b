"""A rosbag's files, with no ROS: through `rosbags` if whole, else message by message."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from tokenhpe_ros.files import by_number
from tokenhpe_ros.offline.salvage import Record, has_log, mcap_records, sqlite_records

_MCAP, _SQLITE, _ROS1 = b"\x89MCAP0\r\n", b"SQLite f", b"#ROSBAG "


def _magic(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(8)


def _storage_files(path: Path) -> list[Path]:
    candidates = sorted(path.iterdir(), key=by_number) if path.is_dir() else [path]
    return [file for file in candidates if _magic(file) in (_MCAP, _SQLITE)]


def is_bag(path: Path) -> bool:
    if _magic(path) == _ROS1:
        raise ValueError(f"{path} is a ROS 1 bag; convert it with `rosbags-convert`")
    if path.is_dir():  # a folder of pictures may hold some other database
        return (path / "metadata.yaml").is_file() or any(
            _magic(file) == _MCAP or file.suffix.lower() == ".db3" for file in _storage_files(path)
        )
    return bool(_storage_files(path))


@cache
def typestore() -> Any:
    """The types that are read are laid out alike in every ROS 2 distro since Humble."""
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS2_HUMBLE)
    interfaces = json.loads((files("tokenhpe_ros") / "interfaces.json").read_text())
    for name, lines in interfaces["vision_msgs"].items():
        store.register(get_types_from_msg("\n".join(lines), f"vision_msgs/msg/{name}"))
    return store


class Storage:
    def __init__(self, path: Path) -> None:
        from rosbags.rosbag2 import Reader

        self._path = path
        self.files = [*path.iterdir()] if path.is_dir() else [path]
        # The recorder writes this last, so without it a ragged end is as far as it ever got.
        self.was_finished = ((path if path.is_dir() else path.parent) / "metadata.yaml").is_file()
        self.damage: str | None = None
        self.counts: Counter[tuple[str, str]] = Counter()  # by topic and type
        self._is_indexed = not has_log(path)
        try:
            with Reader(path) as reader:
                for connection in reader.connections:
                    self.counts[connection.topic, connection.msgtype] += connection.msgcount
                self.duration_s = reader.duration / 1e9
        except Exception:  # its own errors share no base class with sqlite's and zstd's
            self._is_indexed = False
        if not self._is_indexed:
            self._count_by_reading()
        self.counts = +self.counts

    def _count_by_reading(self) -> None:
        self.counts, first_s, last_s = Counter(), math.inf, -math.inf
        for record in self.records(None):
            self.counts[record.topic, record.kind] += 1
            first_s, last_s = min(first_s, record.received_s), max(last_s, record.received_s)
        self.duration_s = last_s - first_s
        if not self.counts:
            raise ValueError(f"cannot read the bag {self._path}: {self.damage or 'it is empty'}")

    def records(self, topics: Collection[str] | None) -> Iterator[Record]:
        """Ends early, with the cause in `damage`, where a file cannot be read any further."""
        if self._is_indexed:
            streams = [self._indexed_records(topics)]
        else:
            streams = [
                (mcap_records if _magic(file) == _MCAP else sqlite_records)(file)
                for file in _storage_files(self._path)
            ]
        for stream in streams:
            try:
                yield from (r for r in stream if topics is None or r.topic in topics)
            except ImportError:
                raise
            except Exception as error:
                self.damage = str(error) or type(error).__name__

    def _indexed_records(self, topics: Collection[str] | None) -> Iterator[Record]:
        from rosbags.rosbag2 import Reader

        with Reader(self._path) as reader:
            if wanted := [c for c in reader.connections if topics is None or c.topic in topics]:
                for connection, stamp, data in reader.messages(wanted):
                    yield Record(stamp / 1e9, connection.topic, connection.msgtype, data)
