"""A scene of two public-domain portraits: Eileen Collins (NASA) and Grace Hopper (US Navy)."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import cv2
import numpy as np

from tokenhpe_ros.dependencies import explained_imports
from tokenhpe_ros.geometry.boxes import Box, centre_and_size, moved
from tokenhpe_ros.geometry.camera import Camera

CAMERA = Camera(fx=520.0, fy=520.0, cx=319.5, cy=239.5, width=640, height=480)
DURATION_S = 6.0
_PORTRAITS = (  # the package that ships it, its file, and its face from brows to chin
    ("skimage", "data/astronaut.png", (178.0, 84.0, 270.0, 178.0)),
    ("matplotlib", "mpl-data/sample_data/grace_hopper.jpg", (175.0, 165.0, 355.0, 335.0)),
)


class Placement(NamedTuple):
    portrait: int
    x_px: float
    y_px: float
    size_px: float  # of the face
    roll_deg: float = 0.0  # clockwise

    @property
    def box(self) -> Box:
        half = self.size_px / 2
        return moved((-half, -half, half, half), self.x_px, self.y_px)


@cache
def _portrait(index: int) -> np.ndarray:
    package, name, _ = _PORTRAITS[index]
    with explained_imports():
        data = (files(package) / name).read_bytes()
    return np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR))


def compose(placements: Iterable[Placement], width: int = 640, height: int = 480) -> np.ndarray:
    """A BGR picture of oval portraits on a plain wall; later ones lie on top."""
    shade = np.linspace((150, 140, 130), (95, 90, 85), height).astype(np.uint8)
    picture = np.repeat(shade[:, None], width, axis=1)
    for index, x_px, y_px, size_px, roll_deg in placements:
        x, y, size = centre_and_size(_PORTRAITS[index][2])
        scale = size_px / size
        source = _portrait(index)
        if scale < 0.7:
            source = cv2.GaussianBlur(source, (0, 0), 0.4 / scale)
        warp = cv2.getRotationMatrix2D((x, y), -roll_deg, scale)
        warp[:, 2] += np.array([x_px - x, y_px - y])
        layer = cv2.warpAffine(source, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)
        oval = np.zeros((height, width), np.uint8)
        cv2.ellipse(oval, ((x_px, y_px), (1.9 * size_px, 2.5 * size_px), roll_deg), (1,), -1)
        cv2.copyTo(layer, oval, picture)
    return picture


def placements_at(time_s: float) -> list[Placement]:
    swing, bob = math.sin(math.tau * time_s / DURATION_S), math.sin(math.tau * time_s / 3)
    return [
        Placement(0, 180 + 45 * swing, 225 + 20 * bob, 100 + 15 * swing, 18 * bob),
        Placement(1, 470 + 35 * swing, 240 - 25 * swing, 85 - 10 * swing, -12 * bob),
    ]


def crowd(faces: int, width: int = 640, height: int = 480) -> list[Placement]:
    """That many people in rows, none hiding another, and none above a fifth of the height."""
    columns = math.ceil(math.sqrt(faces * width / height * 1.2))
    columns, rows = min(columns, faces), math.ceil(faces / columns)
    size_px = min(width / columns / 1.6, height / rows / 2.0, height / 5)
    return [
        Placement(
            index % 2,
            (index % columns + 0.5) * width / columns,
            (index // columns + 0.5) * height / rows,
            size_px,
        )
        for index in range(faces)
    ]
