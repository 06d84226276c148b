"""Follows boxes through one camera's images. Who is who is for `people` to say."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from tokenhpe_ros.geometry.boxes import Box, Detection, centre_and_size, moved, separation
from tokenhpe_ros.heads.ranging import HeadSize

# Distances between boxes are in face sizes.
_MATCH_DISTANCE = 1.5
_SAME_FACE = 0.4
_SIZE_WEIGHT = 0.5  # per e-fold; low, as detectors draw one face at different sizes
_VELOCITY_TIME_S = 0.15
_COAST_S = 0.6  # how far ahead a velocity is believed
_LONGEST_GAP_S = 3.0  # between images; slower than any camera
_LOOK_AGAIN_S = 1.0  # where a head was lost
_HISTORY = 90  # images; late boxes are compared with where the faces were back then


@dataclass(eq=False)
class Track:
    box: Box
    seen_s: float
    detected_s: float
    id: int | str | None = None  # its source's name, or a number once the model finds a head
    velocity_px_s: tuple[float, float] = (0.0, 0.0)
    missed: bool = False
    history: deque[tuple[float, Box]] = field(default_factory=lambda: deque(maxlen=_HISTORY))
    hint: Detection | None = None  # a detector's box, to use for the next look
    quarter_turns: int | None = None  # of the head, when it was last seen
    is_back: bool = False  # then, and too unsure to be published as anything else
    size: HeadSize = field(default_factory=HeadSize)

    @property
    def is_in_view(self) -> bool:
        return bool(self.history) and not self.missed

    def box_at(self, stamp_s: float) -> Box:
        if stamp_s < self.seen_s and self.history:
            return min(self.history, key=lambda entry: abs(entry[0] - stamp_s))[1]
        ahead_s = min(stamp_s - self.seen_s, _COAST_S)
        return moved(self.box, ahead_s * self.velocity_px_s[0], ahead_s * self.velocity_px_s[1])

    def see(self, stamp_s: float, box: Box) -> None:
        elapsed_s = stamp_s - self.seen_s
        if self.history and elapsed_s > 0:
            x, y, _ = centre_and_size(box)
            last_x, last_y, _ = centre_and_size(self.box)
            share, (vx, vy) = -math.expm1(-elapsed_s / _VELOCITY_TIME_S), self.velocity_px_s
            self.velocity_px_s = (
                vx + share * ((x - last_x) / elapsed_s - vx),
                vy + share * ((y - last_y) / elapsed_s - vy),
            )
        self.box, self.seen_s, self.missed = box, stamp_s, False
        self.history.append((stamp_s, box))


def _distances(boxes: Sequence[Box], others: Sequence[Box]) -> tuple[np.ndarray, np.ndarray]:
    """`separation` for every pair, and the log of the ratio of their sizes."""
    a = np.array([centre_and_size(box) for box in boxes])[:, None]
    b = np.array([centre_and_size(box) for box in others])[None]
    apart = np.hypot(a[..., 0] - b[..., 0], a[..., 1] - b[..., 1])
    return apart / np.maximum(a[..., 2], b[..., 2]), np.abs(np.log(a[..., 2] / b[..., 2]))


def _match(
    stamp_s: float, detections: Sequence[Detection], tracks: list[Track]
) -> dict[int, Track]:
    if not (detections and tracks):
        return {}
    if detections[0].name is not None:
        by_id = {track.id: track for track in tracks}
        return {i: by_id[d.name] for i, d in enumerate(detections) if d.name in by_id}
    apart, unlike = _distances([d.box for d in detections], [t.box_at(stamp_s) for t in tracks])
    # Capped, so that a far pair cannot pull a near one apart.
    cost = np.minimum(apart + _SIZE_WEIGHT * unlike, _MATCH_DISTANCE)
    pairs = zip(*linear_sum_assignment(cost), strict=True)
    return {int(i): tracks[j] for i, j in pairs if cost[i, j] < _MATCH_DISTANCE}


class Tracker:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._ids_given = 0

    def expire(self, stamp_s: float) -> None:
        def is_kept(track: Track) -> bool:
            keep_s = _LOOK_AGAIN_S if track.missed else _LONGEST_GAP_S
            return abs(stamp_s - track.seen_s) <= keep_s

        self.tracks = list(filter(is_kept, self.tracks))

    def allow_only(self, ids: Collection[str]) -> None:
        self.tracks = [track for track in self.tracks if track.id in ids]

    def take(
        self,
        stamp_s: float,
        detections: Sequence[Detection],
        most: int,
        settled: Collection[Track] = (),
    ) -> list[Track | None]:
        """The track, old or new, of each usable box, which may be for an earlier image.

        None of the boxes is for a `settled` track. A box gets None if there is no room.
        """
        matches = _match(stamp_s, detections, [t for t in self.tracks if t not in settled])
        tracks = []
        for index, detection in enumerate(detections):
            track = matches.get(index)
            if track is None and self._make_room([*settled, *matches.values()], most):
                track = Track(detection.box, stamp_s, stamp_s, detection.name)
                self.tracks.append(track)
            if track is not None:
                track.detected_s, track.hint = max(track.detected_s, stamp_s), detection
            tracks.append(track)
        return tracks

    def _make_room(self, kept: list[Track], most: int) -> bool:
        if len(self.tracks) >= most:
            lost = [
                track for track in self.tracks if track.missed and not (track.hint or track in kept)
            ]
            if not lost:
                return False
            self.tracks.remove(min(lost, key=lambda track: track.seen_s))
        return True

    def update(self, stamp_s: float, found: dict[Track, Box]) -> list[Track]:
        """Takes the model's box for each face that it found; returns the tracks seen now."""
        seen = set(self._distinct(stamp_s, found))
        self.tracks = [track for track in self.tracks if track in seen or track.history]
        for track in self.tracks:
            track.hint, track.missed = None, True
            if track in seen:
                track.see(stamp_s, found[track])
                if track.id is None:
                    self._ids_given += 1
                    track.id = self._ids_given
        return [track for track in self.tracks if track in seen]

    def _distinct(self, stamp_s: float, found: dict[Track, Box]) -> list[Track]:
        """Where two tracks found one face, it goes to the one that best foresaw it."""
        if len(found) < 2:
            return list(found)

        def surprise(track: Track) -> tuple[bool, bool, float]:
            return not track.history, track.missed, separation(found[track], track.box_at(stamp_s))

        ranked = sorted(found, key=surprise)
        boxes = [found[track] for track in ranked]
        taken = np.tril(_distances(boxes, boxes)[0] < _SAME_FACE, -1).sum(1)
        return [track for track, is_taken in zip(ranked, taken, strict=True) if not is_taken]
