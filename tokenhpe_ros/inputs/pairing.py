"""Pairs images with their boxes by stamp, whichever comes first and however late."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Generic, TypeVar

from tokenhpe_ros.geometry.boxes import Detection

Image = TypeVar("Image")

STAMP_TOLERANCE_S = 0.02
MAX_WAITING = 90  # images, and sets of boxes: 3 s at 30 Hz
MAX_WAITING_BYTES = 128 * 2**20
# Stamps that fall further behind than this, twice running, are a new timeline: a bag has looped.
_JUMP_S = 0.25
_LATEST_BOXES_S = 3.0


class Pairing(Generic[Image]):
    """Images wait here until `answered` is called for them or for a later one."""

    def __init__(
        self, tolerance_s: float, on_drop: Callable[[str, str], None], on_jump: Callable[[], None]
    ) -> None:
        self.tolerance_s = tolerance_s
        self.newest_s = self.answered_s = -math.inf
        self._on_drop, self._on_jump = on_drop, on_jump
        self._images: dict[float, tuple[Image, int]] = {}  # by rising stamp, with their bytes
        self._boxes: dict[float, list[Detection]] = {}
        self._far_behind_s: float | None = None

    def add_image(self, stamp_s: float, image: Image, size_bytes: int) -> None:
        behind_s = self.newest_s - stamp_s
        earlier_s, self._far_behind_s = self._far_behind_s, stamp_s if behind_s > _JUMP_S else None
        if behind_s > _JUMP_S and earlier_s is not None and stamp_s > earlier_s:
            self._images.clear()
            self._boxes = {s: b for s, b in self._boxes.items() if s < stamp_s + _JUMP_S}
            self.answered_s, self._far_behind_s = -math.inf, None
            self._on_jump()
        elif behind_s >= 0:
            cause = "late image" if behind_s else "repeated stamp"
            self._on_drop(cause, f"stamp {stamp_s:.3f} is not after {self.newest_s:.3f}")
            return
        self.newest_s = stamp_s
        self._images[stamp_s] = image, size_bytes
        while len(self._images) > MAX_WAITING or (
            len(self._images) > 1 and sum(n for _, n in self._images.values()) > MAX_WAITING_BYTES
        ):
            del self._images[next(iter(self._images))]

    def add_boxes(self, stamp_s: float, boxes: list[Detection]) -> None:
        self._boxes[stamp_s] = boxes
        if len(self._boxes) > MAX_WAITING:
            del self._boxes[next(iter(self._boxes))]

    def newest_image(self) -> tuple[float, Image] | None:
        waiting = self._images.get(self.newest_s)
        return None if waiting is None else (self.newest_s, waiting[0])

    def take_pair(self) -> tuple[float, Image, list[Detection]] | None:
        """The newest boxes that have a waiting image, with that image and its stamp."""
        if self._images:
            oldest_s = next(iter(self._images))
            for boxes_s in sorted(self._boxes, reverse=True):
                if oldest_s - self.tolerance_s <= boxes_s <= self.newest_s + self.tolerance_s:
                    _, stamp_s = min((abs(s - boxes_s), s) for s in self._images)
                    if abs(stamp_s - boxes_s) <= self.tolerance_s:
                        return stamp_s, self._images[stamp_s][0], self._boxes.pop(boxes_s)
        return None

    def take_late(self) -> tuple[float, list[Detection]] | None:
        """The newest boxes whose image has been answered or has gone, with their stamp."""
        oldest_waiting_s = next(iter(self._images), -math.inf)
        until_s = max(self.answered_s + self.tolerance_s, oldest_waiting_s - self.tolerance_s)
        late = [s for s in self._boxes if self.newest_s - _LATEST_BOXES_S < s <= until_s]
        if not late or self._far_behind_s is not None:  # then they may be the new timeline's
            return None
        taken = {stamp_s: self._boxes.pop(stamp_s) for stamp_s in late}
        return max(late), taken[max(late)]

    def answered(self, stamp_s: float) -> None:
        self.answered_s = stamp_s
        self._images = {s: image for s, image in self._images.items() if s > stamp_s}
