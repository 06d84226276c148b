"""One labelled face, whichever data set it came from."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from tokenhpe_ros.perception.crop import Box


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
    """BGR or grey. From memory, since `cv2.imread` fills the rest of a cut-off JPEG with grey."""
    data = np.fromfile(path, np.uint8)
    mode = cv2.IMREAD_COLOR if channels == 3 else cv2.IMREAD_GRAYSCALE
    image = cv2.imdecode(data, mode) if data.size else None
    if image is None:
        raise ValueError(f"{path} is not a whole image")
    return image
