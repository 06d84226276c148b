"""Pictures with no face: negatives for the confidence, and filling for borders and occluders."""

from __future__ import annotations

from functools import cache
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np

from tokenhpe_ros.origin import Origin, Source
from training.data import read_image

# Those in scikit-image's wheel that show no person, and that it gives as CC0 or public domain.
PHOTOGRAPHS_ORIGIN = Origin.of(Source("scikit-image's sample photographs", "CC0"))
_PHOTOGRAPHS = [
    "brick.png",
    "chelsea.png",
    "clock_motion.png",
    "coffee.png",
    "grass.png",
    "gravel.png",
    "rocket.jpg",
    "text.png",
]
_COLLAGES = 16


@cache
def _pictures(channels: int) -> list[np.ndarray]:
    folder = Path(str(files("skimage.data")))
    pictures = [read_image(folder / name) for name in _PHOTOGRAPHS]
    rng = np.random.default_rng(0)
    pictures += [_collage(rng, pictures) for _ in range(_COLLAGES)]
    return pictures if channels == 3 else [cv2.cvtColor(p, cv2.COLOR_BGR2GRAY) for p in pictures]


def _collage(rng: np.random.Generator, photographs: list[np.ndarray]) -> np.ndarray:
    """Overlapping shapes of every size, whose edges are distributed much like a room's."""
    picture = cv2.resize(photographs[rng.integers(len(photographs))], (512, 512))
    for size in sorted(600 * rng.random(150) ** 4 + 4, reverse=True):
        extent = size * rng.uniform(0.05, 1, 2)
        shape = rng.uniform(0, 512, 2).tolist(), extent.tolist(), rng.normal(0, 20)
        colour = (rng.uniform(0, 255) + rng.normal(0, 25, 3)).tolist()
        if rng.random() < 0.4:
            cv2.ellipse(picture, shape, colour, -1, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(picture, cv2.boxPoints(shape).astype(np.int32), colour, cv2.LINE_AA)
    return cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.5, 2))


def random_patch(rng: np.random.Generator, height: int, width: int, channels: int) -> np.ndarray:
    """Grey (height, width), or colour (height, width, 3)."""
    pictures = _pictures(channels)
    return patch_of(pictures[rng.integers(len(pictures))], rng, height, width)


def patch_of(picture: np.ndarray, rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    share, down, across = rng.random(3).tolist()
    side = max(1, int(min(picture.shape[:2]) * (0.15 + 0.6 * share)))
    y, x = int(down * (picture.shape[0] - side)), int(across * (picture.shape[1] - side))
    return cv2.resize(picture[y : y + side, x : x + side], (width, height))
