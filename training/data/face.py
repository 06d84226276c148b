"""One labelled face, whichever data set it came from."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from tokenhpe_ros.geometry.boxes import Box
from tokenhpe_ros.images.compressed import decode_image
from tokenhpe_ros.images.pixels import ImageError


@dataclass(frozen=True)
class Face:
    image: Path
    person: str
    box: Box
    yaw_pitch_roll: tuple[float, float, float]  # degrees, in the benchmarks' convention
    eyes: tuple[float, float, float] | None = None  # x, y and 3D span, in pixels


# A data set yields, per face, where its label stands and a function that reads it. One that
# raises costs that face only.
Entries = Iterator[tuple[str, Callable[[], Face]]]


def read_image(path: Path, channels: int = 3) -> np.ndarray:
    """BGR or grey."""
    mode = cv2.IMREAD_COLOR if channels == 3 else cv2.IMREAD_GRAYSCALE
    try:
        return decode_image(path.read_bytes(), mode)
    except ImageError as error:
        raise ImageError(f"{path}: {error}") from error
