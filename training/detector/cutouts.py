"""Single heads to paste into scenes: labelled faces, plain portraits and renders."""

from __future__ import annotations

from functools import reduce
from operator import or_
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tokenhpe_ros.geometry import rotations
from tokenhpe_ros.geometry.boxes import Box
from tokenhpe_ros.geometry.face_shape import head_around, head_box
from tokenhpe_ros.origin import Origin
from tokenhpe_ros.terms import origin_of_data
from training.config import DetectorData
from training.data import Face, load_dataset, read_image
from training.data.rows import read_rows
from training.data.table import ANGLES
from training.pose.batches import pose_weights

UPRIGHT = 0.0, -1.0
_PORTRAIT_HEAD = np.array([0.02, -0.35, 0.99, 0.95])  # in sides of a FairFace crop
_FACES_SHARE, _PORTRAITS_SHARE, _RENDERS_SHARE = 0.55, 0.17, 0.28


class Cutout(NamedTuple):
    image: Path
    head: Box
    crown: tuple[float, float]  # the head's up, in the image; short when it points at the camera
    matte: Path | None = None


def _face_frame(*yaw_pitch_roll: float) -> np.ndarray:
    return rotations.face_from_benchmark(rotations.benchmark_from_degrees(*yaw_pitch_roll))


def _of_face(face: Face) -> Cutout:
    frame = _face_frame(*face.yaw_pitch_roll)
    eyes = face.eyes
    head = head_box(frame, np.array(eyes[:2]), eyes[2]) if eyes else head_around(face.box)
    return Cutout(face.image, head, (frame[0, 2], frame[1, 2]))


def _portraits(root: Path) -> list[Cutout]:
    images = [row.file("image") for row in read_rows(root, ["image"])]
    sides = [len(read_image(image, channels=1)) for image in images]
    return [
        Cutout(image, tuple(side * _PORTRAIT_HEAD), UPRIGHT)
        for image, side in zip(images, sides, strict=True)
    ]


def rendered_cutouts(root: Path) -> list[Cutout]:
    cutouts = []
    for row in read_rows(root, ["image", "matte", *ANGLES]):
        x, y = _face_frame(*map(row.number, ANGLES))[:2, 2].tolist()
        cutouts.append(Cutout(row.file("image"), row.box("head_"), (x, y), row.file("matte")))
    return cutouts


def load_cutouts(data: DetectorData) -> tuple[list[Cutout], np.ndarray, Origin]:
    """With the running sum of their chances."""
    cutouts: list[Cutout] = []
    weights: list[float] = []
    tables = [load_dataset("csv", root) for root in data.faces_roots]
    origin = reduce(or_, (table.origin for table in tables), Origin())
    if faces := [face for table in tables for face in table.faces]:
        cutouts += map(_of_face, faces)
        weights += list(_FACES_SHARE * pose_weights(faces, 0.5, person_cap=20))
    for root, read, share in (
        (data.portraits_root, _portraits, _PORTRAITS_SHARE),
        (data.renders_root, rendered_cutouts, _RENDERS_SHARE),
    ):
        if root:
            more = read(root)
            cutouts += more
            weights += [share / len(more) for _ in more]
            origin |= origin_of_data(root, (cutout.image for cutout in more))
    return cutouts, np.cumsum(weights) / (sum(weights) or 1), origin
