"""Which tiles can be passed over, because they held nobody and have not changed since."""

from __future__ import annotations

import cv2
import numpy as np

from tokenhpe_ros.images.exposure import LEAST_RANGE, level_range
from tokenhpe_ros.images.tiles import Tile

_LEAST_CHANGE = 0.08  # of the tile's range of greys
_TRUSTED_S = 1.0  # for someone too like the wall to count as a change


def sketch_of(grey: np.ndarray) -> np.ndarray:
    """Small enough to lose a sensor's noise, and large enough to keep the smallest head."""
    return cv2.pyrDown(cv2.pyrDown(grey))


class Stillness:
    def __init__(self) -> None:
        self._empty: dict[Tile, tuple[float, np.ndarray, float]] = {}

    def note(self, tile: Tile, stamp_s: float, sketch: np.ndarray, is_empty: bool) -> None:
        if is_empty:
            black, white = level_range(sketch)
            self._empty[tile] = stamp_s, sketch, _LEAST_CHANGE * max(white - black, LEAST_RANGE)
        else:
            self._empty.pop(tile, None)

    def is_still_empty(self, tile: Tile, stamp_s: float, sketch: np.ndarray) -> bool:
        if tile not in self._empty:
            return False
        searched_s, before, least = self._empty[tile]
        return stamp_s - searched_s < _TRUSTED_S and cv2.norm(sketch, before, cv2.NORM_INF) < least
