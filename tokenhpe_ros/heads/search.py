"""The search for new heads, in pieces small enough to fit between two images."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from tokenhpe_ros.geometry.boxes import (
    Box,
    Detection,
    centre_and_size,
    covers,
    distinct,
    separation,
)
from tokenhpe_ros.heads.detector import HeadDetector
from tokenhpe_ros.heads.stillness import Stillness, sketch_of
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.images.tiles import Pyramid, Tile

# Of the time between two images. The rest is for receiving the next, and for timers.
_USABLE_SHARE = 0.75
_USUAL_PERIOD_S = 1 / 30  # until the camera's own is known
# A machine with no time left would never see a newcomer, so this often it takes a little.
_STARVED_S, _LEAST_WORK_S = 0.1, 0.005
_STAMP_JITTER = 0.1  # of a sweep
_STALE_S = 0.3  # a head that has waited this long for a look will have moved
# A box that the pose model refused this lately goes to the back of the queue. After two refusals it
# is left out, or a lamp or a row of backs would take all the time that there is.
_REFUSED_S, _MOST_REFUSALS = 0.4, 2
_SAME_PLACE = 0.25  # separation


class Search:
    """For each image: `begin`, then `run`, at once or after the poses have gone out."""

    def __init__(self, detector: HeadDetector) -> None:
        self.detector = detector
        self._stamps_s: deque[float] = deque(maxlen=30)
        self._tiles: deque[Tile] = deque()  # what is left of this sweep
        self._waiting: list[tuple[float, Detection]] = []  # for the pose model, with their stamps
        self._refused: list[tuple[float, Box]] = []
        self._swept_s = self._worked_s = -math.inf
        self._deadline_s = math.inf
        self._costs_s: dict[object, float] = {}  # of each kind of piece
        self._stillness = Stillness()

    @property
    def period_s(self) -> float:
        """The camera's. Dropped images make some gaps longer, so the shorter ones count."""
        gaps_s = sorted(np.diff(self._stamps_s).tolist())
        return gaps_s[len(gaps_s) // 4] if gaps_s else _USUAL_PERIOD_S

    def begin(self, stamp_s: float, arrived_s: float | None) -> None:
        """`arrived_s` is on `time.monotonic`'s clock. Without it there is no hurry."""
        if not self._stamps_s or stamp_s > self._stamps_s[-1]:
            self._stamps_s.append(stamp_s)
        self._deadline_s = math.inf
        if arrived_s is not None:
            self._deadline_s = arrived_s + _USABLE_SHARE * self.period_s

    def run(
        self,
        frame: Frame,
        sweeps_hz: float,
        followed: Sequence[Box],
        examine: Callable[[Detection], Box | None],
    ) -> list[Detection]:
        """Has `examine` find the face in each new head. Returns the heads found, new or not."""
        stamp_s, faces, found = self._stamps_s[-1], list(followed), []
        if not self._tiles and (stamp_s - self._swept_s) * sweeps_hz > 1 - _STAMP_JITTER:
            self._tiles, self._swept_s = deque(self.detector.tiles(frame)), stamp_s
            self._worked_s = stamp_s
        self._refused = [entry for entry in self._refused if stamp_s - entry[0] < _REFUSED_S]
        self._waiting = [entry for entry in self._waiting if stamp_s - entry[0] < _STALE_S]
        pyramid = Pyramid(frame)
        doubtful: list[Detection] = []
        if stamp_s - self._worked_s > _STARVED_S:
            self._costs_s.clear()
            self._deadline_s = max(self._deadline_s, time.monotonic() + _LEAST_WORK_S)
        while self._waiting or self._tiles or doubtful:
            is_look = bool(self._waiting) or not self._tiles
            kind, started_s = "look" if is_look else self._tiles[0], time.monotonic()
            if started_s + self._costs_s.get(kind, 0.0) > self._deadline_s:
                break
            if is_look:
                head = self._waiting.pop(0)[1] if self._waiting else doubtful.pop(0)
                if _is_among(head, faces):
                    continue
                if face := examine(head):
                    faces.append(face)
                else:
                    self._refused.append((stamp_s, head.box))
            else:
                tile = self._tiles.popleft()
                sketch = sketch_of(pyramid.cut(tile))
                if sweeps_hz < math.inf and self._stillness.is_still_empty(tile, stamp_s, sketch):
                    continue
                heads = distinct(self.detector.search(pyramid, tile))
                found += heads
                unknown = [head for head in heads if not _is_among(head, faces)]
                doubtful += self._queue(unknown, stamp_s)
                is_empty = len(unknown) == len(heads) and not self._waiting
                self._stillness.note(tile, stamp_s, sketch, is_empty)
            self._costs_s[kind], self._worked_s = time.monotonic() - started_s, stamp_s
        return found

    def _queue(self, heads: list[Detection], stamp_s: float) -> list[Detection]:
        """Returns those that were refused lately, but are worth a look if time is left."""
        doubtful = []
        for head in heads:
            refusals = sum(_is_same(head.box, box) for _, box in self._refused)
            if not refusals:
                self._waiting.append((stamp_s, head))
            elif refusals < _MOST_REFUSALS:
                doubtful.append(head)
        self._waiting.sort(key=lambda entry: -centre_and_size(entry[1].box)[2])
        return doubtful


def _is_among(head: Detection, boxes: Sequence[Box]) -> bool:
    return bool(covers(boxes, head.box).any())


def _is_same(a: Box, b: Box) -> bool:
    size_ratio = centre_and_size(a)[2] / centre_and_size(b)[2]
    return separation(a, b) < _SAME_PLACE and 0.7 < size_ratio < 1.4
