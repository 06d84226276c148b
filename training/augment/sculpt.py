"""Makes a new photograph of a face by laying it on a rough head: turned, reshaped, lit again."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from tokenhpe_ros.geometry import rotations
from training.config import Augment

# Ellipsoids in the face frame, in eye spans: skull, cheeks and jaw, nose, neck.
_CENTRES = np.array([(-0.8, 0, 0.3), (-0.5, 0, -0.5), (0.18, 0, -0.3), (-0.9, 0, -1.3)])
_RADII = np.array([(1.05, 0.85, 0.95), (0.78, 0.72, 0.92), (0.28, 0.17, 0.3), (0.6, 0.62, 1.0)])
_PIVOT = np.array([-0.3, 0, -0.45])
_REACH = 2.2  # eye spans kept on each side of the pivot: enough for a whole-head box
_CELLS = 40
_FURTHEST_NOD_DEG = 32
# Face data sets are mostly of men, and a model of them takes a short jaw for a nod. A younger face
# is shorter, with a shorter and narrower jaw, flatter, and larger in the eyes.
_CHILD = np.array([0.08, 0.18, 0.06, 0.12, 0.25])
_NEAREST_CAMERA = 6.0  # eye spans, about half a metre


class Portrait(NamedTuple):
    image: np.ndarray
    head: np.ndarray  # the face frame in optical axes
    eyes: np.ndarray  # x, y and span, in pixels


def relief(points: np.ndarray, head: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Depth behind the eyes at (2, N) points, in spans; and how far outside the head each lies."""
    to_sphere = (head.T / _RADII[:, :, None]).astype(np.float32)  # (parts, 3, 3)
    start = to_sphere[..., :2] @ points - (_CENTRES / _RADII).astype(np.float32)[..., None]
    ray = to_sphere[..., 2]
    length = np.linalg.norm(ray, axis=1, keepdims=True)
    along = ((ray / length)[:, None] @ start)[:, 0]  # (parts, N)
    miss = np.einsum("pin,pin->pn", start, start) - along**2  # 1 on a part's outline
    depth = (-along - np.sqrt(np.maximum(1 - miss, 0))) / length
    outside = np.maximum(np.sqrt(np.abs(miss)) - 1, 0) * _RADII.mean(1, np.float32, keepdims=True)
    # A soft choice of the nearest part. Around the head it is the closest, so outlines stay whole.
    rank = depth + 5 * outside
    weights = np.exp(12 * (rank.min(0) - rank))
    return (weights * depth).sum(0) / weights.sum(0), outside.min(0)


def sculpt(portrait: Portrait, augment: Augment, rng: Generator) -> Portrait:
    portrait = _around_the_head(portrait)
    if rng.random() < augment.sculpting:
        head = _turn(portrait.head, augment.turn_deg, rng) @ portrait.head
        nearness = rng.uniform(-0.3, 1) / _NEAREST_CAMERA  # some photographs are close-ups already
        changes = rng.normal(0, augment.reshape, 5) + augment.youth * rng.random() * _CHILD
        portrait = warped(portrait, head, nearness, changes)
    if rng.random() < augment.relighting:
        portrait = portrait._replace(image=_relit(portrait, rng))
    return portrait


def _grid(portrait: Portrait) -> tuple[np.ndarray, np.ndarray]:
    """(2, N) points over the picture: in pixels, and in spans from the eyes."""
    height, width = portrait.image.shape[:2]
    cells = (np.arange(_CELLS, dtype=np.float32) + 0.5) / _CELLS
    pixels = np.array(np.meshgrid(cells * width - 0.5, cells * height - 0.5)).reshape(2, -1)
    return pixels, ((pixels - portrait.eyes[:2, None]) / portrait.eyes[2]).astype(np.float32)


def warped(portrait: Portrait, head: np.ndarray, nearness: float, changes: np.ndarray) -> Portrait:
    """Turned to `head`, from a camera 1 / `nearness` spans closer, with `_reshaped`'s `changes`."""
    image, old_head, old_eyes = portrait
    height, width = image.shape[:2]
    eyes = old_eyes + old_eyes[2] * ((old_head - head) @ _PIVOT) * (1, 1, 0)
    pixels, points = _grid(Portrait(image, head, eyes))
    depth, _ = relief(points, head)
    on_head = head.T @ np.vstack([points * (1 + nearness * depth.clip(-1, 1)), depth])
    source = old_eyes[:2, None] + old_eyes[2] * old_head[:2] @ _reshaped(on_head, changes)
    shift = (source - pixels).astype(np.float32).reshape(2, _CELLS, _CELLS)
    x = cv2.resize(shift[0], (width, height)) + np.arange(width, dtype=np.float32)
    y = cv2.resize(shift[1], (width, height)) + np.arange(height, dtype=np.float32)[:, None]
    image = cv2.remap(image, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return Portrait(image, head, eyes)


def _turn(head: np.ndarray, deviation_deg: float, rng: Generator) -> np.ndarray:
    turn_deg = deviation_deg * rng.normal(0, (1, 0.7, 0)).clip(-2, 2)
    sideways, down, _ = head[:, 0].tolist()
    # Steep nods are rare, and only a head that already nods shows the chin or crown to go further.
    if abs(down) > 0.45 and abs(sideways) < 0.6 and rng.random() < 0.6:
        turn_deg[0] = math.copysign(rng.uniform(0, _FURTHEST_NOD_DEG), down)
    return rotations.from_rotvec(np.radians(turn_deg))


def _around_the_head(portrait: Portrait) -> Portrait:
    image, head, eyes = portrait
    middle = eyes[:2] + eyes[2] * head[:2] @ _PIVOT
    x0, y0 = np.maximum(middle - _REACH * eyes[2], 0).astype(int).tolist()
    x1, y1 = np.maximum(middle + _REACH * eyes[2], 0).astype(int).tolist()
    kept = image[y0:y1, x0:x1]
    return Portrait(kept, head, eyes - (x0, y0, 0)) if kept.size else portrait


def _reshaped(points: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """Where points of a head with other proportions lie on this one. Every change is symmetric."""
    forward, left, up = points
    height, jaw_length, jaw_width, depth, eye_size = changes.tolist()
    beside_pupil = left - np.copysign(0.33, left)
    pull = eye_size * np.exp(-(beside_pupil**2 + up**2) / 0.06)
    left, up = left - pull * beside_pupil * np.minimum(4 * np.abs(left), 1), up - pull * up
    below_the_eyes = (-up).clip(0, 1.4)
    return np.array(
        [
            forward * (1 + depth),
            left * (1 + jaw_width * below_the_eyes),
            up * (1 + height) - 0.4 * jaw_length * below_the_eyes**2,
        ]
    )


def _relit(portrait: Portrait, rng: Generator) -> np.ndarray:
    """One lamp from anywhere, soft or hard, and other light on the room behind."""
    image, head, eyes = portrait
    height, width = image.shape[:2]
    # The lit head sits askew, or its shading would give the label away.
    askew = rotations.from_rotvec(rng.normal(0, 0.12, 3)) @ head
    depth, outside = (part.reshape(_CELLS, -1) for part in relief(_grid(portrait)[1], askew))
    by_y, by_x = np.gradient(float(eyes[2]) * depth, height / _CELLS, width / _CELLS)
    bearing, off_axis = rng.uniform(0, math.tau), rng.uniform(0.5, 1.7)
    across = math.sin(off_axis) * (by_x * math.cos(bearing) + by_y * math.sin(bearing))
    facing = (across + math.cos(off_axis)) / np.sqrt(1 + by_x**2 + by_y**2)
    # The photograph's own detail stands in for bumps, so that a shadow's edge follows the features.
    grey = (image if image.ndim == 2 else image[..., 1]).astype(np.float32)
    bumps = (grey - cv2.blur(grey, (9, 9))) / 150
    lit = (cv2.resize(facing, (width, height)) + bumps) * rng.uniform(1, 5) + rng.uniform(0, 0.5)
    shade = 0.12 + 0.6 * rng.random() ** 1.5
    gain = shade + (rng.uniform(1, 1.6) - shade) * lit.clip(0, 1)
    room = cv2.resize((outside * 6 - 0.4).clip(0, 1), (width, height))
    gain += room * (2 * rng.random() ** 2 - gain)
    return np.minimum(image * (gain if image.ndim == 2 else gain[..., None]), 255).astype(np.uint8)
