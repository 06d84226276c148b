"""Heads that have a box but no pose yet: portraits, and the heads in scenes."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np

from tokenhpe_ros.geometry.boxes import centre_and_size
from tokenhpe_ros.geometry.face_shape import EYE_SPAN_M
from training.data.face import Face, Reader
from training.data.rows import read_rows
from training.data.scenes import load_pictures

_PORTRAIT_FACE = np.array([0.10, 0.18, 0.91, 0.95])  # in sides of a FairFace crop
# Rough means for FairFace's age groups. The eyes grow far less than the rest of a child.
_EYE_SPANS_M = {"0-2": 0.072, "3-9": 0.079, "10-19": 0.086}
_PICTURES = ".jpg", ".jpeg", ".png", ".webp"
_LEAST_HEAD_PX = 32
_NO_POSE = 0.0, 0.0, 0.0


def _portraits(root: Path, read: Reader) -> list[Face]:
    faces = []
    for row in read_rows(root, ["image"], ["age"]):
        image, eye_span_m = row.file("image"), _EYE_SPANS_M.get(row.text("age"), EYE_SPAN_M)
        x0, y0, x1, y1 = (len(read(image, 1)) * _PORTRAIT_FACE).tolist()
        faces.append(Face(image, "", (x0, y0, x1, y1), _NO_POSE, eye_span_m=eye_span_m))
    return faces


def _centred(root: Path, read: Reader) -> list[Face]:
    """Any folder of pictures, each with one face in the middle at about half its shorter side."""
    faces = []
    for image in sorted(p for p in root.rglob("*") if p.suffix.lower() in _PICTURES):
        height, width = read(image, 1).shape
        x, y, half = width / 2, height / 2, min(width, height) / 4
        faces.append(Face(image, "", (x - half, y - half, x + half, y + half), _NO_POSE))
    return faces


def _scene_heads(root: Path, _: Reader) -> list[Face]:
    return [
        Face(picture.image, "", boxed.box, _NO_POSE)
        for picture in load_pictures(root)
        for boxed in picture.boxes
        if not boxed.is_ignored and centre_and_size(boxed.box)[2] >= _LEAST_HEAD_PX
    ]


UNPOSED: dict[str, Callable[[Path, Reader], list[Face]]] = {
    "fairface": _portraits,
    "centred": _centred,
    "scenes": _scene_heads,
}
