"""A labelled face becomes a crop and its targets, framed as some detector might have framed it."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from tokenhpe_ros.geometry import rotations
from tokenhpe_ros.geometry.face_shape import landmark_box
from tokenhpe_ros.geometry.regions import region_of
from tokenhpe_ros.images.crop import cut_crop, square_around
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.spec import CropSpec, ModelSpec
from training.augment.backgrounds import random_patch
from training.augment.degrade import degrade, occlude
from training.augment.sculpt import Portrait, sculpt
from training.config import Augment
from training.data import Face, read_image

_WHOLE_HEAD_ZOOM = 2.0
_LARGE_ROLL_DEG = 95.0


class Sample(NamedTuple):
    crop: np.ndarray  # uint8 (size, size, channels)
    rotation: np.ndarray = np.eye(3)  # the benchmarks' matrix, after augmentation
    region: int = 0
    geometry: np.ndarray = np.zeros(7)  # as the model's output
    has_geometry: bool = False
    is_face: bool = False
    is_mirrored: bool = False


def face_sample(face: Face, spec: ModelSpec, augment: Augment | None, rng: Generator) -> Sample:
    image = read_image(face.image, spec.crop.channels)
    rotation = rotations.benchmark_from_degrees(*face.yaw_pitch_roll)
    box, eyes_px = face.box, None
    if face.eyes:
        head, eyes_px = rotations.face_from_benchmark(rotation), np.array(face.eyes)
        if augment and (augment.sculpting or augment.relighting):
            image, head, eyes_px = sculpt(Portrait(image, head, eyes_px), augment, rng)
            rotation = rotations.benchmark_from_face(head)
        # Labelled boxes differ between sources in whether they hold the forehead.
        box = landmark_box(head, eyes_px[:2], eyes_px[2])
    to_image = square_around(box, spec.crop)

    if augment is None:
        crop = cut_crop(Frame.from_array(image), to_image, spec.crop)
    else:
        jitter, rotation = _jitter(rotation, augment, rng)
        to_image = to_image @ jitter
        crop = _cut_with_borders(image, to_image, spec.crop, augment, rng)

    head = rotations.face_from_benchmark(rotation)
    yaw, pitch, _ = rotations.degrees_from_benchmark(rotation)
    region = region_of(yaw, pitch, spec.architecture.tokens)
    sample = Sample(crop, rotation, region, is_face=True, is_mirrored=np.linalg.det(to_image) < 0)
    eyes = None
    if eyes_px is not None:
        eyes = np.linalg.solve(to_image, (*eyes_px[:2], 1.0))
        eyes[2] = eyes_px[2] / math.hypot(*to_image[0, :2])
        geometry = np.array([*eyes, *landmark_box(head, eyes[:2], eyes[2])])
        sample = sample._replace(geometry=geometry, has_geometry=True)
    if augment is None:
        return sample
    if rng.random() < augment.occlusion:
        occlude(crop, rng, head, eyes)
    return sample._replace(crop=degrade(crop, rng, augment.degradation))


def _jitter(rotation: np.ndarray, augment: Augment, rng: Generator) -> tuple[np.ndarray, ...]:
    """The map from the new crop to the plain one, and the label as seen in the new one."""
    low, high = augment.zoom
    zoom = low * (high / low) ** rng.triangular(0, 0.3, 1)
    if rng.random() < augment.outliers:
        zoom = rng.uniform(high, max(high, _WHOLE_HEAD_ZOOM))
    roll_deg = rng.normal(0, augment.roll_deg)
    if rng.random() < augment.outliers:
        roll_deg = rng.uniform(-_LARGE_ROLL_DEG, _LARGE_ROLL_DEG)
    shift = rng.normal(0, augment.shift * zoom, 2)
    shift[1] -= max(0.0, zoom - 1.1) * rng.uniform(0, 0.45)  # looser boxes add forehead and hair

    roll = rotations.benchmark_from_degrees(0, 0, roll_deg)
    jitter, rotation = roll.T.copy(), rotation @ roll
    if augment.mirror and rng.random() < 0.5:
        jitter, rotation = jitter @ rotations.MIRROR, rotations.MIRROR @ rotation @ rotations.MIRROR
    jitter[:2, :2] *= zoom
    jitter[:2, 2] = 0.5 + shift - jitter[:2, :2].sum(1) / 2
    return jitter, rotation


def _cut_with_borders(
    image: np.ndarray, to_image: np.ndarray, spec: CropSpec, augment: Augment, rng: Generator
) -> np.ndarray:
    """Profiles come tightly cropped, so a border alone must not tell the model that it has one."""
    side_px = math.hypot(*to_image[0, :2])
    x, y, _ = (to_image @ (0.5, 0.5, 1)).tolist()
    reach = np.full(4, 0.75)  # left, up, right, down, in crop sides: enough for any roll
    if rng.random() < augment.borders:
        reach = np.minimum(rng.uniform(0.22, 0.8, 4), reach)
    left, up, right, down = (side_px * reach).tolist()
    x0, y0 = max(0, int(x - left)), max(0, int(y - up))
    kept = image[y0 : max(0, int(y + down)), x0 : max(0, int(x + right))]
    if not kept.size:
        kept, x0, y0 = image, 0, 0

    filling = rng.random() if augment.borders else 1.0
    pad = int(0.35 * side_px) if filling < 0.7 else 0  # the rest stay black, as at inference
    if filling < 0.35:
        kept = cv2.copyMakeBorder(kept, pad, pad, pad, pad, cv2.BORDER_REPLICATE)
    elif pad:
        height, width = kept.shape[:2]
        canvas = random_patch(rng, height + 2 * pad, width + 2 * pad, spec.channels)
        canvas[pad:-pad, pad:-pad] = kept
        kept = canvas
    to_kept = np.array([[1, 0, pad - x0], [0, 1, pad - y0], [0, 0, 1]]) @ to_image
    return cut_crop(Frame.from_array(kept), to_kept, spec)


def background_sample(face: Face, spec: CropSpec, augment: Augment, rng: Generator) -> Sample:
    """A crop with no face: scenery, what surrounds this face, or its head with hair for a face."""
    image = read_image(face.image, spec.channels)
    height, width = image.shape[:2]
    x0, y0, x1, y1 = np.clip(face.box, 0, (width, height) * 2).astype(int).tolist()
    hair = image[max(0, y0 - (y1 - y0) // 4) : y0, (3 * x0 + x1) // 4 : (x0 + 3 * x1) // 4]
    strips = [image[:, :x0], image[:, x1:], image[:y0], image[y1:]]
    strip = strips[rng.integers(4)]
    side = min(strip.shape[:2])
    kind = rng.random()
    if kind < 0.15 and min(hair.shape[:2]) >= 8:
        oval: np.ndarray = np.zeros((height, width), np.float32)
        shape = ((x0 + x1) / 2, (y0 + y1) / 2), (1.15 * (x1 - x0), 1.15 * (y1 - y0)), 0.0
        oval = cv2.blur(cv2.ellipse(oval, shape, (1,), -1), (9, 9))
        image = cv2.blendLinear(cv2.resize(hair, (width, height)), image, oval, 1 - oval)
        box = face.box
    elif kind < 0.65 and side >= 24:
        image, (y, x) = strip, (rng.random(2) * np.subtract(strip.shape[:2], side)).tolist()
        box = (x + 0.15 * side, y + 0.15 * side, x + 0.85 * side, y + 0.85 * side)
    else:
        image, box = random_patch(rng, 160, 160, spec.channels), (40.0, 40.0, 120.0, 120.0)
    to_image = square_around(box, spec) @ _jitter(np.eye(3), augment, rng)[0]
    crop = _cut_with_borders(image, to_image, spec, augment, rng)
    return Sample(degrade(crop, rng, augment.degradation))
