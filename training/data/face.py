"""One labelled face, whichever data set it came from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from tokenhpe_ros.geometry.boxes import Box
from tokenhpe_ros.images.compressed import decode_image
from tokenhpe_ros.images.pixels import ImageError

_READERS = 4  # threads; more only wait for the interpreter


@dataclass(frozen=True)
class Face:
    image: Path
    person: str
    box: Box
    yaw_pitch_roll: tuple[float, float, float]  # degrees, in the benchmarks' convention
    eyes: tuple[float, float, float] | None = None  # x, y and 3D span, in pixels
    eye_span_m: float | None = None


# A data set yields, per face, where its label stands and a function that reads it. One that
# raises costs that face only.
Entries = Iterator[tuple[str, Callable[[], Face]]]


Reader = Callable[[Path, int], np.ndarray]  # as `read_image`


def read_image(path: Path, channels: int = 3) -> np.ndarray:
    """BGR or grey."""
    mode = cv2.IMREAD_COLOR if channels == 3 else cv2.IMREAD_GRAYSCALE
    try:
        return decode_image(path.read_bytes(), mode)
    except ImageError as error:
        raise ImageError(f"{path}: {error}") from error


def image_sizes(
    paths: Iterable[Path], read: Reader, channels: int
) -> dict[Path, tuple[int, int] | Exception]:
    """Each picture's width and height, or why it cannot be read."""

    def size(path: Path) -> tuple[int, int] | Exception:
        try:
            height, width = read(path, channels).shape[:2]
        except (OSError, ValueError) as error:
            return error
        return width, height

    distinct = list(dict.fromkeys(paths))
    with ThreadPool(_READERS) as pool:
        sizes = pool.imap(size, distinct, chunksize=64)
        progress = tqdm(sizes, "Reading", len(distinct), disable=None, delay=1)
        return dict(zip(distinct, progress, strict=True))


def read_all(paths: Iterable[Path], read: Reader, channels: int) -> None:
    """Now, so that a bad picture stops a run at its start, and a store is filled only once."""
    for size in image_sizes(paths, read, channels).values():
        if isinstance(size, Exception):
            raise size


class ImageStore:
    """Keeps the pictures that it reads, while they fit. Loader processes share what it holds."""

    def __init__(self, most_bytes: int = 4 << 30) -> None:
        self._free_bytes = most_bytes
        self._images: dict[tuple[Path, int], np.ndarray] = {}

    def read(self, path: Path, channels: int) -> np.ndarray:
        """The result must not be written to."""
        if (image := self._images.get((path, channels))) is None:
            image = read_image(path, channels)
            if image.nbytes <= self._free_bytes:
                self._images[path, channels] = image
                self._free_bytes -= image.nbytes
        return image
