"""TF's tree over time, with no ROS, so that a bag is read as a robot is."""

from __future__ import annotations

import bisect
import math
from collections.abc import Iterable

import numpy as np

from tokenhpe_ros.geometry.rotations import from_rotvec, to_rotvec
from tokenhpe_ros.geometry.transform import IDENTITY, Transform

MAX_FRAMES = 4096
_KEPT_S, _MOST_KEPT = 10.0, 10_000  # for each frame
_JUMP_S = 1.0  # a frame's stamps fall back this far only when time has started again

Numbers = tuple[float, ...]  # x, y, z in metres, then a quaternion's x, y, z and w


class _Link:
    """One frame in its parent. Few samples are ever looked up, so they stay plain numbers."""

    def __init__(self, parent: str, is_static: bool) -> None:
        self.parent, self.is_static = parent, is_static
        self.stamps_s: list[float] = []
        self._samples: list[Numbers] = []

    def add(self, stamp_s: float, numbers: Numbers) -> None:
        if self.is_static or (self.stamps_s and stamp_s < self.stamps_s[-1] - _JUMP_S):
            self.stamps_s, self._samples = [], []
        place = slice(*(find(self.stamps_s, stamp_s) for find in _BOTH_ENDS))
        self.stamps_s[place], self._samples[place] = [stamp_s], [numbers]
        if len(self.stamps_s) > _MOST_KEPT or self.stamps_s[0] < stamp_s - _KEPT_S:
            older = slice(max(1, len(self.stamps_s) // 4))
            del self.stamps_s[older], self._samples[older]

    def at(self, stamp_s: float, stale_s: float) -> Transform:
        stamps_s, after = self.stamps_s, bisect.bisect_left(self.stamps_s, stamp_s)
        if 0 < after < len(stamps_s):
            share = (stamp_s - stamps_s[after - 1]) / (stamps_s[after] - stamps_s[after - 1])
            a, b = map(_transform, self._samples[after - 1 : after + 1])
            turn = from_rotvec(share * to_rotvec(a.rotation.T @ b.rotation))
            return Transform(
                a.rotation @ turn, a.translation_m + share * (b.translation_m - a.translation_m)
            )
        end = -1 if after else 0
        if not self.is_static and abs(gap_s := stamps_s[end] - stamp_s) > stale_s:
            raise LookupError(f"the nearest transform from {self.parent} is {gap_s:+.2f} s off")
        return _transform(self._samples[end])


_BOTH_ENDS = bisect.bisect_left, bisect.bisect_right


def _transform(numbers: Numbers) -> Transform:
    *axis, w = numbers[3:]
    sine = math.hypot(*axis)
    rotvec = np.multiply(axis, 2 * math.atan2(sine, w) / sine if sine else 0.0)
    return Transform(from_rotvec(rotvec), np.array(numbers[:3]))


class TransformHistory:
    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}  # by child

    def add(self, parent: str, child: str, stamp_s: float | None, numbers: Numbers) -> None:
        """A stamp of None is for all time. Raises ValueError for what is no transform."""
        if not (math.isfinite(sum(numbers)) and 0.9 < math.hypot(*numbers[3:]) < 1.1):
            raise ValueError(f"{child} in {parent} is not finite, or its quaternion is no unit one")
        link, is_static = self._links.pop(child, None), stamp_s is None
        if link is None or (link.parent, link.is_static) != (parent, is_static):
            link = _Link(parent, is_static)
        if len(self._links) >= MAX_FRAMES:  # people's frames come and go for ever
            quietest = min(self._links, key=lambda name: self._links[name].is_static)
            del self._links[quietest]
        link.add(stamp_s or 0.0, numbers)
        self._links[child] = link

    def ancestry(self, frame: str) -> list[str]:
        """The frame, its parent, and so on to the root."""
        frames = [frame]
        while (link := self._links.get(frames[-1])) and link.parent not in frames:
            frames.append(link.parent)
        return frames

    @property
    def children(self) -> Iterable[str]:
        """Every frame that has a parent."""
        return self._links.keys()

    def look_up(self, frame: str, within: str, stamp_s: float, stale_s: float) -> Transform:
        """Past either end of a link's history, that end stands in for up to `stale_s`."""
        down, up = self.ancestry(frame), self.ancestry(within)
        common = next((name for name in down if name in up), None)
        if common is None:
            raise LookupError(f"TF does not join {frame} to {within}")

        def in_common(frames: list[str]) -> Transform:
            total = IDENTITY
            for name in frames[: frames.index(common)]:
                total = self._links[name].at(stamp_s, stale_s).of(total)
            return total

        return in_common(up).inverse().of(in_common(down))
