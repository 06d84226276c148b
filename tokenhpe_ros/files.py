"""Whole files: written atomically, and recognised by content."""

from __future__ import annotations

import fcntl
import hashlib
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import BinaryIO


@contextmanager
def written_atomically(path: Path) -> Iterator[Path]:
    """Yields a path to write, which replaces `path` once the block has succeeded.

    A file that is replaced keeps its permissions, and a link keeps pointing at it.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial.{path.name}")
    with _claimed(partial, path) as file:
        try:
            mode = stat.S_IMODE((path if path.exists() else partial).stat().st_mode)
            partial.chmod(mode | stat.S_IRUSR | stat.S_IWUSR)
            yield partial
            os.fsync(file.fileno())
            partial.chmod(mode)
            partial.replace(path)
        except BaseException:
            partial.unlink(missing_ok=True)
            raise


@contextmanager
def _claimed(partial: Path, path: Path) -> Iterator[BinaryIO]:
    with partial.open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # Its last owner may have finished, and renamed it, since it was opened here.
            is_ours = os.path.samestat(os.fstat(file.fileno()), partial.stat())
        except (BlockingIOError, FileNotFoundError):
            is_ours = False
        if not is_ours:
            raise FileExistsError(f"another run is writing {path}")
        file.truncate(0)  # a killed run may have left some
        yield file


def check_outputs(outputs: Sequence[Path], inputs: Iterable[Path], may_replace: bool) -> None:
    """No output may be an input, through any link or other spelling."""

    def identity(path: Path) -> object:
        return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()

    taken = set(map(identity, inputs))
    for path in outputs:
        if identity(path) in taken:
            raise ValueError(
                f"{path} is also the input or another output; nothing may overwrite the input"
            )
        taken.add(identity(path))
    for path in () if may_replace else outputs:
        if path.is_file() or any(path.glob("*")):
            raise ValueError(f"{path} exists; choose another name, or replace it with --force")


def by_number(path: Path) -> list[str | Decimal]:
    """A sort key that puts 9.png before 10.png, and 1.25.png before 1.5.png."""
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", path.name.lower())
    return [Decimal(part) if index % 2 else part for index, part in enumerate(parts)]


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
