"""Cuts an image of any size into overlapping grey tiles, at full resolution and shrunken."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from tokenhpe_ros.images.crop import halved
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.spec import LARGEST_TILE_PX

SHRINK = 4  # from one level to the next
# A head that is too large for the overlap is large enough for the next level.
_OVERLAP_PX = 96
_SEAM_SLACK_PX = 8  # two tiles may place one head a little differently
_LEAST_SIDE_PX = 64  # a level this small needs no other: no readable head is twice the frame


class Span(NamedTuple):
    start: int
    end: int
    owns: tuple[float, float]  # where this tile's view of a head is as good as its neighbours'


class Tile(NamedTuple):
    step: int  # the image's pixels to one of the tile's
    x: Span  # in the level's own pixels
    y: Span

    @property
    def pixels(self) -> int:
        return (self.x.end - self.x.start) * (self.y.end - self.y.start)


def _spans(length: int) -> Iterator[Span]:
    count = max(1, math.ceil((length - _OVERLAP_PX) / (LARGEST_TILE_PX - _OVERLAP_PX)))
    stride = 2 * math.ceil((length - _OVERLAP_PX) / count / 2)  # even, for Bayer and YUV
    margin = _OVERLAP_PX / 2 - _SEAM_SLACK_PX
    for index in range(count):
        start, end = index * stride, min(length, (index + 1) * stride + _OVERLAP_PX)
        owns = start + margin if index else -math.inf, end - margin if end < length else math.inf
        yield Span(start, end, owns)


@lru_cache(maxsize=16)
def tiles_of(width: int, height: int) -> tuple[Tile, ...]:
    """Coarsest first, as the nearest people matter most and cost least."""
    steps = [1]
    while min(width, height) // steps[0] > _LEAST_SIDE_PX:
        steps.insert(0, SHRINK * steps[0])
    return tuple(
        Tile(step, x, y)
        for step in steps
        for y, x in product(_spans(height // step), _spans(width // step))
    )


class Pyramid:
    """One frame's levels, each made when it is first needed."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self._levels: dict[int, np.ndarray] = {}

    def cut(self, tile: Tile) -> np.ndarray:
        step, x, y = tile
        if step == 1 and not self._levels:
            return self.frame.region(x.start, y.start, x.end, y.end, 1)
        return self._level(step)[y.start : y.end, x.start : x.end]

    def _level(self, step: int) -> np.ndarray:
        if step not in self._levels:
            frame = self.frame
            self._levels[step] = (
                frame.region(0, 0, frame.width, frame.height, 1)
                if step == 1
                else halved(self._level(step // 2))
            )
        return self._levels[step]
