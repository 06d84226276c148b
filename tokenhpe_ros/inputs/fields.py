"""Reads stamps, frames and boxes from messages."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from tokenhpe_ros.geometry.boxes import Detection, check_count, moved

_FACE_WORDS = ("face", "head")


def seconds(stamp: Any) -> float:
    """A builtin_interfaces/Time, to a quarter of a microsecond."""
    return stamp.sec + 1e-9 * stamp.nanosec


def frame_of(message: Any) -> str:
    return message.header.frame_id.lstrip("/")  # tf2 refuses ROS 1's leading slash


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
