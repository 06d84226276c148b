"""Face boxes: comparing them, and reading a detector's message."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any, NamedTuple

from tokenhpe_ros.images.crop import Box

MAX_BOXES = 1024
_FACE_WORDS = ("face", "head")


class Detection(NamedTuple):
    box: Box
    name: str | None = None  # only from a source whose ids can be trusted


def centre_and_size(box: Box) -> tuple[float, float, float]:
    x0, y0, x1, y1 = box
    return (x0 + x1) / 2, (y0 + y1) / 2, max(x1 - x0, y1 - y0)


def separation(a: Box, b: Box) -> float:
    """The distance between two boxes' centres, in sizes of the larger."""
    (ax, ay, a_size), (bx, by, b_size) = centre_and_size(a), centre_and_size(b)
    return math.hypot(ax - bx, ay - by) / max(a_size, b_size)


def moved(box: Box, dx: float, dy: float) -> Box:
    return box[0] + dx, box[1] + dy, box[2] + dx, box[3] + dy


def scaled(box: Box, x_scale: float, y_scale: float) -> Box:
    return box[0] * x_scale, box[1] * y_scale, box[2] * x_scale, box[3] * y_scale


def check_count(boxes: int) -> None:
    if boxes > MAX_BOXES:
        raise ValueError(f"{boxes} boxes came for one image; the limit is {MAX_BOXES}")


def seconds(stamp: Any) -> float:
    """A builtin_interfaces/Time, to a quarter of a microsecond."""
    return stamp.sec + 1e-9 * stamp.nanosec


def face_detections(message: Any, classes: Collection[str] = ()) -> list[Detection]:
    """The faces in a vision_msgs/Detection2DArray. Its ids are ignored, as few are real ids."""
    check_count(len(message.detections))
    found = []
    for detection in message.detections:
        hypotheses = (result.hypothesis for result in detection.results)
        best = max(hypotheses, key=lambda hypothesis: hypothesis.score, default=None)
        if best is None or _is_face(best.class_id.strip().lower(), classes):
            centre, bbox = detection.bbox.center.position, detection.bbox
            half_x, half_y = bbox.size_x / 2, bbox.size_y / 2
            found.append(Detection(moved((-half_x, -half_y, half_x, half_y), centre.x, centre.y)))
    return found


def _is_face(label: str, classes: Collection[str]) -> bool:
    if classes:
        return label in (name.lower() for name in classes)
    # A bare number says nothing, so the model's confidence decides.
    return not label or label.isdigit() or any(word in label for word in _FACE_WORDS)
