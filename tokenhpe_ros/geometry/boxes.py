"""Boxes in an image: moving and comparing them."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Box = tuple[float, float, float, float]  # x0, y0, x1, y1

MAX_BOXES = 1024
_SAME_HEAD_OVERLAP = 0.65  # of the smaller box
_LARGEST_HEAD_BY_FACE = 7.0  # in area; a larger box is someone nearer


class Detection(NamedTuple):
    box: Box
    name: str | None = None  # only from a source whose ids can be trusted
    score: float = 1.0
    quarter_turns: int | None = None  # of the head in the image, clockwise from upright, if known


def centre_and_size(box: Box) -> tuple[float, float, float]:
    x0, y0, x1, y1 = box
    return (x0 + x1) / 2, (y0 + y1) / 2, max(x1 - x0, y1 - y0)


def separation(a: Box, b: Box) -> float:
    """The distance between two boxes' centres, in sizes of the larger."""
    (ax, ay, a_size), (bx, by, b_size) = centre_and_size(a), centre_and_size(b)
    return math.hypot(ax - bx, ay - by) / max(a_size, b_size)


def covers(boxes: ArrayLike, others: ArrayLike) -> np.ndarray:
    """For every pair, whether the second box shows nobody but the person in the first."""
    a, b = np.reshape(boxes, (-1, 1, 4)), np.reshape(others, (1, -1, 4))
    common = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    area, other_area = ((side[..., 2:] - side[..., :2]).prod(-1) for side in (a, b))
    is_shared = common.clip(min=0).prod(-1) > _SAME_HEAD_OVERLAP * np.minimum(area, other_area)
    return is_shared & (other_area < _LARGEST_HEAD_BY_FACE * area)


def distinct(detections: list[Detection]) -> list[Detection]:
    """By falling score, without those that mostly share their place with a surer one."""
    ranked = sorted(detections, key=lambda detection: -detection.score)[: 8 * MAX_BOXES]
    boxes = np.array([detection.box for detection in ranked])
    kept, left = list[Detection](), np.arange(len(ranked))
    while left.size and len(kept) < MAX_BOXES:
        kept.append(ranked[left[0]])
        left = left[1:][~covers(boxes[left[0]], boxes[left[1:]])[0]]
    return kept


def moved(box: Box, dx: float, dy: float) -> Box:
    return box[0] + dx, box[1] + dy, box[2] + dx, box[3] + dy


def turned(box: Box, quarter_turns: int) -> Box:
    """Clockwise, about the origin."""
    for _ in range(quarter_turns % 4):
        box = -box[3], box[0], -box[1], box[2]
    return box


def scaled(box: Box, x_scale: float, y_scale: float) -> Box:
    return box[0] * x_scale, box[1] * y_scale, box[2] * x_scale, box[3] * y_scale


def check_count(boxes: int) -> None:
    if boxes > MAX_BOXES:
        raise ValueError(f"{boxes} boxes came for one image; the limit is {MAX_BOXES}")
