"""Puts one camera's images in order, and tells a late image from time that has started again."""

from __future__ import annotations

import math
from typing import Generic, TypeVar

from tokenhpe_ros.problems import Problems

T = TypeVar("T")

# A bag has looped once this many rising stamps in a row are behind: fewer, if they are far behind.
_BEHIND_IN_A_ROW, _FAR_BEHIND_IN_A_ROW, _FAR_S = 4, 2, 0.25
_OTHER_CAMERA_IN_A_ROW = 5


class Timeline(Generic[T]):
    def __init__(self, problems: Problems) -> None:
        self.number = 0
        self.newest_s = -math.inf
        self.frame_id = ""  # of the camera that is followed
        self._problems = problems
        self._behind_s: list[float] = []
        self._held: list[tuple[float, T]] = []  # those of them that are not yet given up
        self._others = 0

    @property
    def is_in_doubt(self) -> bool:
        return bool(self._behind_s)

    def add(self, stamp_s: float, frame_id: str, item: T) -> list[tuple[float, T]]:
        """What can now be used, with rising stamps. `number` says on which timeline."""
        if not self._is_ours(frame_id):
            return []
        if stamp_s > self.newest_s or (self._behind_s and stamp_s <= self._behind_s[-1]):
            self.give_up()
            self._behind_s = []
        if stamp_s == self.newest_s and not self._behind_s:
            self._problems.drop("repeated stamp", f"stamp {stamp_s:.3f} came twice")
            return []
        self._held.append((stamp_s, item))
        if stamp_s <= self.newest_s:
            self._behind_s.append(stamp_s)
            is_far = self.newest_s - stamp_s > _FAR_S
            if len(self._behind_s) < (_FAR_BEHIND_IN_A_ROW if is_far else _BEHIND_IN_A_ROW):
                return []
            self.number += 1
        usable, self._held, self._behind_s, self.newest_s = self._held, [], [], stamp_s
        return usable

    def give_up(self) -> None:
        """On images that are held in case they begin a new timeline."""
        for stamp_s, _ in self._held:
            detail = f"stamp {stamp_s:.3f} is not after {self.newest_s:.3f}"
            self._problems.drop("late image", detail)
        self._held = []

    def _is_ours(self, frame_id: str) -> bool:
        """Another camera takes over only when this one has stopped."""
        is_other = bool(frame_id and self.frame_id) and frame_id != self.frame_id
        self._others = self._others + 1 if is_other else 0
        if 0 < self._others < _OTHER_CAMERA_IN_A_ROW:
            detail = f"{frame_id} shares a topic with {self.frame_id}; give each its own"
            self._problems.drop("image of another camera", detail)
            return False
        if is_other:
            self.give_up()
            self.number, self.newest_s, self._others = self.number + 1, -math.inf, 0
        self.frame_id = frame_id or self.frame_id
        return True
