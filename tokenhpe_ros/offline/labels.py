"""Model-labelled crops from a recording, for fine-tuning. Nothing else here stores a face."""

from __future__ import annotations

from collections import Counter, deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from tokenhpe_ros.geometry.boxes import centre_and_size
from tokenhpe_ros.geometry.rotations import degrees_from_face, from_rotvec, to_rotvecs
from tokenhpe_ros.heads.head_pose import HeadPose
from tokenhpe_ros.images.photo import write_photo
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.inputs.shot import Shot
from tokenhpe_ros.people.scene import Scene

LABEL_COLUMNS = (
    *("image", "person", "x0", "y0", "x1", "y1", "yaw", "pitch", "roll"),
    *("eyes_x", "eyes_y", "eye_span", "pose_label"),
)
MAX_CROPS = 50_000
_WINDOW, _WINDOW_S = 9, 0.2  # images in all, and seconds to each side
_BIN_DEG, _PER_BIN, _APART_S = 10, 6, 0.1  # for each person
_MOST_MISS_RAD = np.radians(10)  # of the image's own reading from its neighbours'
_REACH, _LARGEST_PX = 1.3, 320  # from the face's middle, in its sizes; a crop's side


class _Seen(NamedTuple):
    stamp_s: float
    frame: Frame
    pose: HeadPose


@dataclass
class _Person:
    recent: deque[_Seen] = field(default_factory=lambda: deque(maxlen=_WINDOW))
    counts: Counter[tuple[int, ...]] = field(default_factory=Counter)
    taken_s: float = -np.inf


class Labeller:
    def __init__(self, folder: Path) -> None:
        self._folder, self.count = folder, 0
        self._people: dict[str, _Person] = {}

    def add(self, shot: Shot, scene: Scene) -> list[dict[str, Any]]:
        """Each image is labelled once those after it have come, or its person has gone."""
        here, rows = {head.id: head.estimate for head in scene.heads}, list[dict[str, Any]]()
        for name in self._people.keys() - here.keys():
            person = self._people.pop(name)
            rows += (
                row
                for seen in list(person.recent)[-(_WINDOW // 2) :]
                if (row := self._label(name, person, seen))
            )
        for name, pose in here.items():
            assert pose is not None
            person = self._people.setdefault(name, _Person())
            person.recent.append(_Seen(shot.stamp_s, shot.frame, pose))
            if len(person.recent) > _WINDOW // 2 and (
                row := self._label(name, person, person.recent[-1 - _WINDOW // 2])
            ):
                rows.append(row)
        return rows

    def _label(self, name: str, person: _Person, own: _Seen) -> dict[str, Any] | None:
        near = [seen for seen in person.recent if abs(seen.stamp_s - own.stamp_s) <= _WINDOW_S]
        turns = to_rotvecs(np.array([seen.pose.matrix for seen in near]) @ own.pose.matrix.T)
        times_s = [seen.stamp_s - own.stamp_s for seen in near]
        weights = [1 / seen.pose.rotation_error_deg for seen in near]
        # A line through them, so that a turning head is not dragged toward where it was.
        turn = np.polyfit(times_s, turns, 1, w=weights)[1] if len(near) > 2 else np.zeros(3)
        angles = degrees_from_face(from_rotvec(turn) @ own.pose.matrix, own.pose.line_of_sight)
        pose_bin = tuple(round(angle / _BIN_DEG) for angle in angles[:2])
        is_spare = person.counts[pose_bin] >= _PER_BIN or own.stamp_s - person.taken_s < _APART_S
        if is_spare or np.linalg.norm(turn) > _MOST_MISS_RAD or self.count >= MAX_CROPS:
            return None
        person.counts[pose_bin] += 1
        person.taken_s, self.count = own.stamp_s, self.count + 1

        x, y, size = centre_and_size(own.pose.box)
        x0, y0 = (max(int(middle - _REACH * size), 0) & ~1 for middle in (x, y))
        x1, y1 = (
            min(int(middle + _REACH * size + 2) & ~1, side)
            for middle, side in ((x, own.frame.width), (y, own.frame.height))
        )
        scale = min(1.0, _LARGEST_PX / (2 * _REACH * size))
        crop = cv2.resize(
            own.frame.region(x0, y0, x1, y1, 3)[..., ::-1],
            None,
            fx=scale,
            fy=scale,
            interpolation=cv2.INTER_AREA,
        )
        write_photo(self._folder / (file := f"{self.count:06}.jpg"), crop)
        points = (
            scale * (np.reshape([*own.pose.box, *own.pose.eyes_px], (3, 2)) - (x0, y0) + 0.5) - 0.5
        )
        numbers = *points[:2].ravel(), *angles, *points[2], scale * own.pose.eye_span_px
        values = file, name, *(round(float(number), 2) for number in numbers), "model"
        return dict(zip(LABEL_COLUMNS, values, strict=True))
