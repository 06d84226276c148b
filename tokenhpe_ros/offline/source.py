"""A stream of shots from files, one in memory at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tokenhpe_ros.inputs.shot import Shot

DEFAULT_FPS = 30.0


class CutShortError(ValueError):
    """Raised after the last shot that a damaged recording gives."""


class Source(NamedTuple):
    shots: Iterator[Shot]
    length: int | None
    fps: float | None  # None for unrelated pictures
    files: Sequence[Path] = ()
