"""A labelled face becomes a crop and its targets, framed as some detector might have framed it."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from tokenhpe_ros.geometry import rotations
from tokenhpe_ros.geometry.boxes import Box, centre_and_size, moved
from tokenhpe_ros.geometry.face_shape import face_within, head_box, landmark_box, own_box
from tokenhpe_ros.geometry.regions import region_of
from tokenhpe_ros.images.crop import cut_crop, square_around
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.spec import CropSpec, ModelSpec
from training.augment.backgrounds import random_patch
from training.augment.degrade import degrade, occlude
from training.augment.sculpt import Portrait, sculpt
from training.config import Augment
from training.data import Face, Reader, read_image

_WHOLE_HEAD_ZOOM = 2.0
_LARGE_ROLL_DEG = 95.0
_MOST_SLIP = (-0.25, -0.25), (0.25, 0.45)  # in crop sides; furthest down, onto the neck


class Sample(NamedTuple):
    crop: np.ndarray  # uint8 (size, size, channels)
    rotation: np.ndarray = np.eye(3)  # the benchmarks' matrix, after augmentation
    region: int = 0
    geometry: np.ndarray = np.zeros(7)  # as the model's output
    has_geometry: bool = False
    is_face: bool = False
    is_mirrored: bool = False
    eye_span_m: float = 0.0  # where it is known


def face_sample(
    face: Face, spec: ModelSpec, augment: Augment | None, rng: Generator, read: Reader = read_image
) -> Sample:
    image = read(face.image, spec.crop.channels)
    rotation = rotations.benchmark_from_degrees(*face.yaw_pitch_roll)
    eyes_px = np.array(face.eyes) if face.eyes else None
    if eyes_px is not None and augment and (augment.sculpting or augment.relighting):
        portrait = Portrait(image, rotations.face_from_benchmark(rotation), eyes_px)
        image, head, eyes_px = sculpt(portrait, augment, rng)
        rotation = rotations.benchmark_from_face(head)

    # The head is framed after it is turned, as a detector would see it.
    turn, is_mirrored = _turn(augment, rng) if augment else (np.eye(3), False)
    rotation = rotation @ rotations.FLIP_YZ @ turn @ rotations.FLIP_YZ
    rotation = rotations.MIRROR @ rotation if is_mirrored else rotation
    head = rotations.face_from_benchmark(rotation)
    if eyes_px is None:
        box = _moved_by(turn, face.box)
    else:
        # Labelled boxes differ between sources in whether they hold the forehead.
        eyes_px = eyes_px @ turn
        box = face_box = own_box(head, eyes_px[:2], eyes_px[2])
        if augment and augment.head_boxes and rng.random() < augment.head_boxes:
            place = head, eyes_px[:2], eyes_px[2]
            whole = head_box(*place)
            box = [whole, face_within(whole), landmark_box(*place)][rng.integers(3)]
    square = square_around(box, spec.crop)

    if augment is None:
        crop = cut_crop(Frame.from_array(image), square, spec.crop)
    else:
        square = square @ _jitter(augment, rng, is_head=True)
        crop = _cut_with_borders(image, turn @ square, spec.crop, augment, rng)

    eyes, geometry = None, np.zeros(7)
    if eyes_px is not None:
        (side_px, _, x0), (_, _, y0), _ = square.tolist()
        geometry = (np.concatenate([eyes_px, face_box]) - (x0, y0, 0, x0, y0, x0, y0)) / side_px
        eyes = geometry[:3]
    if augment:
        if rng.random() < augment.occlusion:
            occlude(crop, rng, head, eyes)
        crop = degrade(crop, rng, augment.degradation)
    region, has_geometry = region_of(rotation, spec.architecture), eyes is not None
    eye_span_m = face.eye_span_m or 0.0
    return Sample(crop, rotation, region, geometry, has_geometry, True, is_mirrored, eye_span_m)


def background_sample(
    image: np.ndarray, box: Box, spec: CropSpec, augment: Augment, rng: Generator
) -> Sample:
    """For a box that holds no head."""
    turn, _ = _turn(augment, rng)
    square = square_around(_moved_by(turn, box), spec) @ _jitter(augment, rng, is_head=False)
    crop = _cut_with_borders(image, turn @ square, spec, augment, rng)
    return Sample(degrade(crop, rng, augment.degradation))


def _turn(augment: Augment, rng: Generator) -> tuple[np.ndarray, bool]:
    """The map from a rolled picture to the original, and whether it mirrors too."""
    roll_deg = rng.normal(0, augment.roll_deg)
    if rng.random() < augment.outliers:
        roll_deg = rng.uniform(-_LARGE_ROLL_DEG, _LARGE_ROLL_DEG)
    if rng.random() < augment.any_roll:
        roll_deg = rng.uniform(-180, 180)
    is_mirrored = augment.mirror and rng.random() < 0.5
    cos, sin = math.cos(math.radians(roll_deg)), math.sin(math.radians(roll_deg))
    sign = -1 if is_mirrored else 1
    return np.array([[sign * cos, sin, 0], [-sign * sin, cos, 0], [0, 0, 1]]), is_mirrored


def _moved_by(turn: np.ndarray, box: Box) -> Box:
    x, y, _ = centre_and_size(box)
    turned_x, turned_y, _ = ((x, y, 0) @ turn).tolist()
    return moved(box, turned_x - x, turned_y - y)


def _jitter(augment: Augment, rng: Generator, is_head: bool) -> np.ndarray:
    """The map from the new crop to the plain one. A far looser one might take in a head."""
    low, high = augment.zoom
    zoom = low * (high / low) ** rng.triangular(0, 0.3, 1)
    if is_head and rng.random() < augment.outliers:
        zoom = rng.uniform(high, max(high, _WHOLE_HEAD_ZOOM))
    shift = rng.normal(0, augment.shift * zoom, 2)
    if is_head and rng.random() < augment.slips:
        shift = rng.uniform(*_MOST_SLIP)
    x, y = shift.tolist()
    y -= max(0.0, zoom - 1.1) * rng.uniform(0, 0.45)  # looser boxes add forehead and hair
    return np.array([[zoom, 0, x + (1 - zoom) / 2], [0, zoom, y + (1 - zoom) / 2], [0, 0, 1]])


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
