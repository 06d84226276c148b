"""What each person looks like, as a few dozen patches of colour on their head and clothes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from tokenhpe_ros.geometry.boxes import centre_and_size
from tokenhpe_ros.geometry.rotations import QUARTER_TURNS
from tokenhpe_ros.heads.head_pose import FINE_ERROR_DEG, HeadPose
from tokenhpe_ros.images.pixels import Frame

HEAD_ROWS, CLOTHES_ROWS, COLUMNS = 9, 2, 6
LOOK_SHAPE = HEAD_ROWS + CLOTHES_ROWS, COLUMNS, 3
_SAMPLES = 3  # along each side of a patch
# In eye spans: the head's middle, the neck and up, in the face frame; then sizes in the image.
_LANDMARKS = np.array([[-0.45, 0, -0.1], [-0.95, 0, -0.6], [0, 0, 1]]).T
_HEAD_REACH, _CLOTHES_REACH, _CLOTHES_BELOW = (0.68, 1.2), (1.5, 0.45), 2.0
_BORDER_MARGIN = 0.1  # of a face's box, which the model draws short where it cannot see
_HEAD_RADIUS = 0.7  # in face sizes, with the hair
_BLACK_LEVEL = 12  # noise would swamp the ratios of darker pixels
_LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + _BLACK_LEVEL)
_DOWNS = [turn[:2, 1].tolist() for turn in QUARTER_TURNS]


def _points() -> np.ndarray:
    """(6, samples): across, down and 1, for those on the head and then for those on the clothes."""
    grids = []
    for rows, (wide, high) in ((HEAD_ROWS, _HEAD_REACH), (CLOTHES_ROWS, _CLOTHES_REACH)):
        down, across = (
            (np.arange(_SAMPLES * n) + 0.5) / (_SAMPLES * n) * 2 - 1 for n in (rows, COLUMNS)
        )
        x, y = np.meshgrid(wide * across, high * down)
        grids.append(np.array([x.ravel(), y.ravel(), np.ones(x.size)]))
    head, clothes = grids
    return np.block([[head, 0 * clothes], [0 * head, clothes]]).astype(np.float32)


_POINTS = _points()


class Looks(NamedTuple):
    """Each has a row for each head."""

    patches: np.ndarray = np.empty((0, *LOOK_SHAPE))  # the log of red, green and blue
    show_clothes: np.ndarray = np.empty(0, bool)
    are_cut: np.ndarray = np.empty(0, bool)  # by the image's border, or by a nearer head
    doubts_deg: np.ndarray = np.empty(0)  # beyond a fine pose's; they misplace the patches


def looks_of(poses: Sequence[HeadPose], faces: np.ndarray, frame: Frame) -> Looks:
    """`faces` are the heads' rotations as seen along their own rays."""
    placed, flags, (width, height) = list[float](), [], (frame.width, frame.height)
    for pose, (xs, ys) in zip(poses, (faces[:, :2] @ _LANDMARKS).tolist(), strict=True):
        (x, y), span, (x0, y0, x1, y1) = pose.eyes_px, pose.eye_span_px, pose.box
        body_x, body_y = _DOWNS[pose.view.quarter_turns]
        down_x, down_y = 0.05 * body_x - xs[2], 0.05 * body_y - ys[2]  # the crown may face the lens
        scale = span / (math.hypot(down_x, down_y) + 1e-6)
        down_x, down_y, body_x, body_y = (
            scale * down_x,
            scale * down_y,
            span * body_x,
            span * body_y,
        )
        chest_x, chest_y = (
            x + span * xs[1] + _CLOTHES_BELOW * body_x,
            y + span * ys[1] + _CLOTHES_BELOW * body_y,
        )
        placed += (
            *(down_y, down_x, x + span * xs[0], body_y, body_x, chest_x),
            *(-down_x, down_y, y + span * ys[0], -body_x, body_y, chest_y),
        )
        margin, inset = _BORDER_MARGIN * (x1 - x0), _CLOTHES_REACH[1] * span / 2
        is_cut = min(x0, y0, width - x1, height - y1) < margin
        flags.append((min(chest_x, chest_y, width - chest_x, height - chest_y) > inset, is_cut))
    pixels = np.array(placed, np.float32).reshape(-1, 2, 6).transpose(1, 0, 2) @ _POINTS
    pixels = pixels.reshape(2, -1, _SAMPLES * COLUMNS)

    bounds = zip(
        pixels.min((1, 2)).tolist(), pixels.max((1, 2)).tolist(), (width, height), strict=True
    )
    (left, right), (top, bottom) = (
        (min(max(int(low), 0), max(side - 2, 0)) & ~1, min(max(int(high) + 3, 4) & ~1, side))
        for low, high, side in bounds
    )
    region = frame.region(left, top, right, bottom, 3)
    samples = cv2.remap(
        region,
        pixels[0] - left,
        pixels[1] - top,
        cv2.INTER_NEAREST,
        borderMode=cv2.BORDER_REPLICATE,
    )
    patches = cv2.resize(samples, (COLUMNS, len(samples) // _SAMPLES), interpolation=cv2.INTER_AREA)
    doubts_deg = np.array([max(pose.rotation_error_deg - FINE_ERROR_DEG, 0) for pose in poses])
    show_clothes, are_cut = np.array(flags).T
    if len(poses) > 1:
        are_cut |= _are_behind_another(np.array([centre_and_size(pose.box) for pose in poses]))
    return Looks(
        cv2.LUT(patches, _LOG_LEVELS).reshape(-1, *LOOK_SHAPE), show_clothes, are_cut, doubts_deg
    )


def _are_behind_another(boxes: np.ndarray) -> np.ndarray:
    """From rows of x, y and size."""
    x, y, size = boxes.T
    touch = np.hypot(x[:, None] - x, y[:, None] - y) < _HEAD_RADIUS * (size[:, None] + size)
    return (touch & (size[:, None] < size)).any(1)
