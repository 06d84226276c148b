"""What each person looks like, as a few dozen patches of colour on their head and clothes."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from tokenhpe_ros.geometry.rotations import QUARTER_TURNS
from tokenhpe_ros.heads.head_pose import HeadPose
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.inputs.shot import Shot

HEAD_ROWS, CLOTHES_ROWS, COLUMNS = 9, 2, 6
LOOK_SHAPE = HEAD_ROWS + CLOTHES_ROWS, COLUMNS, 3
_SAMPLES = 3  # along each side of a patch
# In eye spans. The first two are in the face frame; the others are across and down the image.
_HEAD_MIDDLE, _NECK = np.array([-0.45, 0, -0.1]), np.array([-0.95, 0, -0.6])
_HEAD_REACH, _CLOTHES_REACH, _CLOTHES_BELOW = (0.68, 1.2), (1.5, 0.45), 2.0
_BORDER_MARGIN = 0.1  # of a face's box, which the model draws short where it cannot see
_BLACK_LEVEL = 12  # noise would swamp the ratios of darker pixels
_LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + _BLACK_LEVEL)
_DOWNS = np.array([turn[:2, 1] for turn in QUARTER_TURNS])


def _grid(rows: int, reach: tuple[float, float]) -> np.ndarray:
    """(3, points): across, down and 1."""
    down, across = (
        (np.arange(_SAMPLES * n) + 0.5) / (_SAMPLES * n) * 2 - 1 for n in (rows, COLUMNS)
    )
    x, y = np.meshgrid(reach[0] * across, reach[1] * down)
    return np.array([x.ravel(), y.ravel(), np.ones(x.size)], np.float32)


_HEAD_GRID, _CLOTHES_GRID = _grid(HEAD_ROWS, _HEAD_REACH), _grid(CLOTHES_ROWS, _CLOTHES_REACH)


def looks_of(poses: Sequence[HeadPose], faces: np.ndarray, shot: Shot) -> np.ndarray:
    """(N, *LOOK_SHAPE): the log of red, green and blue, and NaN outside the image.

    `faces` are the heads' rotations as seen along their own rays.
    """
    eyes_px = np.array([pose.eyes_px for pose in poses])
    spans_px = np.array([pose.eye_span_px for pose in poses])[:, None]
    body_down = _DOWNS[[pose.view.quarter_turns for pose in poses]]
    head_down = 0.05 * body_down - faces[:, :2, 2]  # the crown may point at the lens
    head_down /= np.hypot(*head_down.T)[:, None].clip(min=1e-6)

    def placed(grid: np.ndarray, middle: np.ndarray, down: np.ndarray) -> np.ndarray:
        axes = np.stack([down[:, ::-1] * (1, -1), down, middle], 2) * spans_px[..., None]
        axes[..., 2] += eyes_px
        return axes.astype(np.float32) @ grid  # (N, 2, points)

    head = placed(_HEAD_GRID, faces[:, :2] @ _HEAD_MIDDLE, head_down)
    clothes = placed(_CLOTHES_GRID, faces[:, :2] @ _NECK + _CLOTHES_BELOW * body_down, body_down)
    xs, ys = (
        np.concatenate([head[:, i], clothes[:, i]], 1).reshape(-1, _SAMPLES * COLUMNS)
        for i in (0, 1)
    )

    frame = shot.frame
    x0, y0 = (
        min(max(int(values.min()), 0), side - 2) & ~1
        for values, side in ((xs, frame.width), (ys, frame.height))
    )
    x1, y1 = (
        min(max(int(values.max()) + 3, 4) & ~1, side)
        for values, side in ((xs, frame.width), (ys, frame.height))
    )
    samples = cv2.remap(
        frame.region(x0, y0, x1, y1, 3),
        xs - x0,
        ys - y0,
        cv2.INTER_NEAREST,
        borderMode=cv2.BORDER_REPLICATE,
    )
    patches = cv2.resize(samples, (COLUMNS, len(samples) // _SAMPLES), interpolation=cv2.INTER_AREA)
    looks = _LOG_LEVELS[np.asarray(patches, np.uint8)]
    x, y = (values[_SAMPLES // 2 :: _SAMPLES, _SAMPLES // 2 :: _SAMPLES] for values in (xs, ys))
    looks[(x < 0) | (x > frame.width) | (y < 0) | (y > frame.height)] = np.nan
    return looks.reshape(len(poses), *LOOK_SHAPE)


def cut_by_border(poses: Sequence[HeadPose], frame: Frame) -> np.ndarray:
    boxes = np.array([pose.box for pose in poses]).reshape(-1, 2, 2)
    margins = _BORDER_MARGIN * (boxes[:, 1] - boxes[:, 0])
    return ((boxes[:, 0] < margins) | (boxes[:, 1] + margins > (frame.width, frame.height))).any(1)
