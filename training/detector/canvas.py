"""One training crop under construction: pictures are drawn onto it, and their heads follow."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from tokenhpe_ros.geometry.boxes import Box
from tokenhpe_ros.heads import cells
from tokenhpe_ros.images.crop import halved
from tokenhpe_ros.spec import CELL_PX

_LEAST_TAUGHT_PX = 15.0
# Between the largest head that is taught and this, either answer is right. Past it, an eye or an
# ear must not be taken for a head.
_CLEARLY_TOO_LARGE_PX = 220.0
_CORE_SHARE, _LARGEST_CORE_PX = 0.2, 14.0  # cells this near a head's centre answer for it
_DOUBT_SHARE = 0.42  # and out to here they are neither right nor wrong


class Label(NamedTuple):
    box: Box
    crown: tuple[float, float]
    trust: float = 1.0  # in the box's exact outline; 0 counts neither as a head nor as background


class Sample(NamedTuple):
    crop: np.ndarray  # uint8 (size, size, 1)
    head_weight: np.ndarray  # (cells, cells); each head's cells sum to about one
    background_weight: np.ndarray
    shape: np.ndarray  # (6, cells, cells)
    shape_weight: np.ndarray


def placing(
    source_xy: np.ndarray, canvas_xy: np.ndarray, scale: float, roll_rad: float, stretch: float
) -> np.ndarray:
    """The (2, 3) map that takes one point to the other. A negative `stretch` mirrors."""
    cos, sin = scale * math.cos(roll_rad), scale * math.sin(roll_rad)
    linear = np.array([[cos, -sin], [sin, cos]]) * (stretch, 1 / abs(stretch))
    return np.column_stack([linear, canvas_xy - linear @ source_xy])


class Canvas:
    def __init__(self, size_px: int, grey: int = 0) -> None:
        self.pixels: np.ndarray = np.full((size_px, size_px), grey, np.uint8)
        self.background_weight = 1.0
        self._heads: list[tuple[np.ndarray, float]] = []  # a row for `cells.encode`, and its trust

    def warped(self, image: np.ndarray, to_canvas: np.ndarray) -> np.ndarray:
        linear, shift = to_canvas[:, :2], to_canvas[:, 2]
        while abs(np.linalg.det(linear)) < 0.4 and min(image.shape) > 1:  # or it would alias
            image, linear = halved(image), 2 * linear
        # Boxes run along pixels' edges, and OpenCV's coordinates through their centres.
        between_centres = np.column_stack([linear, shift + linear.sum(1) / 2 - 0.5])
        return cv2.warpAffine(image, between_centres, self.pixels.shape)

    def add(self, labels: list[Label], to_canvas: np.ndarray) -> None:
        linear, shift = to_canvas[:, :2], to_canvas[:, 2]
        for (x0, y0, x1, y1), crown, trust in labels:
            centre = linear @ ((x0 + x1) / 2, (y0 + y1) / 2) + shift
            size = np.hypot(*(linear * (x1 - x0, y1 - y0)).T)  # of the turned oval, not its box
            up = linear @ crown / math.hypot(*linear[:, 1])
            self._heads.append((np.concatenate([centre, size, up]), trust))

    def is_free(self, centre: np.ndarray, size_px: float) -> bool:
        """Whether a head pasted there would leave the others in view."""
        return all(
            math.dist(head[:2], centre) > 0.7 * size_px + 0.4 * head[2:4].max()
            for head, _ in self._heads
        )

    def sample(self, crop: np.ndarray) -> Sample:
        side_px = len(self.pixels)
        grid = (side_px // CELL_PX,) * 2
        centres = cells.cell_centres(np.arange(grid[0]))
        head_weight, shape_weight, shape = np.zeros(grid), np.zeros(grid), np.zeros((6, *grid))
        background_weight, nearest = np.full(grid, self.background_weight), np.full(grid, np.inf)
        for head, trust in self._heads:
            x, y, width, height = head[:4].tolist()
            size_px = max(width, height)
            outside_px = max(-x, -y, x - side_px, y - side_px)
            if size_px > _CLEARLY_TOO_LARGE_PX or outside_px > size_px / 2:
                continue
            distance = np.hypot(centres - x, centres[:, None] - y)
            background_weight[distance < max(_DOUBT_SHARE * size_px, min(size_px, CELL_PX))] = 0
            is_in_range = _LEAST_TAUGHT_PX <= size_px <= cells.HEAD_SIZES_PX[1]
            if not (trust and is_in_range and outside_px < 0):
                continue
            core_px = max(min(_CORE_SHARE * size_px, _LARGEST_CORE_PX), distance.min())
            rows, columns = np.nonzero((distance <= core_px) & (distance < nearest))
            nearest[rows, columns] = distance[rows, columns]
            weight = min(1.0, size_px / 26) ** 2 / max(1, len(rows))  # the least matter least
            head_weight[rows, columns], shape_weight[rows, columns] = weight, weight * trust
            shape[:, rows, columns] = cells.encode(
                np.column_stack([columns, rows]), np.tile(head, (len(rows), 1))
            ).T
        return Sample(crop, head_weight, background_weight, shape, shape_weight)
