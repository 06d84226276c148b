"""Boxes that hold no head, from which the confidence learns."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.random import Generator

from tokenhpe_ros.geometry.boxes import Box, centre_and_size
from tokenhpe_ros.geometry.face_shape import face_within
from tokenhpe_ros.origin import Origin
from training.augment.backgrounds import random_patch
from training.config import Data
from training.data import Face, Reader
from training.data.face import read_all
from training.data.scenes import Picture, load_pictures, origin_of_pictures

_SHARES = {"decoy": 0.25, "scene": 0.4, "beside": 0.2}  # the rest are patterns
_SIDES_PX = 24, 200
_CLEARANCE = 0.3  # of a box's side
_FURTHEST_YAW_DEG = 45  # beside a face that is turned further is the back of its head
_TRIES = 8


class Negatives:
    def __init__(self, data: Data, faces: list[Face], read: Reader, channels: int) -> None:
        """Each of `faces` is alone in its picture."""
        self._read, self._channels = read, channels
        self._faces = [face for face in faces if abs(face.yaw_pitch_roll[0]) < _FURTHEST_YAW_DEG]
        self.origin = Origin()
        self._scenes, self._decoys = self._load(data.scenes_root), self._load(data.decoys_root)

    def _load(self, root: Path | None) -> list[Picture]:
        if root is None:
            return []
        pictures = load_pictures(root)
        read_all((picture.image for picture in pictures), self._read, self._channels)
        self.origin |= origin_of_pictures(root, pictures)
        return pictures

    def draw(self, rng: Generator) -> tuple[np.ndarray, Box]:
        kind, found = rng.random(), None
        if (kind := kind - _SHARES["decoy"]) < 0 and self._decoys:
            found = self._decoy(rng)
        elif (kind := kind - _SHARES["scene"]) < 0 and self._scenes:
            found = self._in_a_scene(rng)
        elif kind < _SHARES["beside"] and self._faces:
            found = self._beside_a_face(rng)
        return found or (random_patch(rng, 160, 160, self._channels), (40.0, 40.0, 120.0, 120.0))

    def _decoy(self, rng: Generator) -> tuple[np.ndarray, Box]:
        picture = self._decoys[rng.integers(len(self._decoys))]
        box = picture.boxes[rng.integers(len(picture.boxes))].box
        box = face_within(box) if rng.random() < 0.5 else box
        return self._read(picture.image, self._channels), box

    def _in_a_scene(self, rng: Generator) -> tuple[np.ndarray, Box] | None:
        """Half are near someone: on a collar, a shoulder or a hand."""
        picture = self._scenes[rng.integers(len(self._scenes))]
        image = self._read(picture.image, self._channels)
        size, (least_px, most_px) = np.array(image.shape[1::-1]), _SIDES_PX
        sides = least_px * (most_px / least_px) ** rng.random((_TRIES, 1))
        centres = rng.random((_TRIES, 2)) * size
        if picture.boxes and rng.random() < 0.5:
            *middle, side = centre_and_size(picture.boxes[rng.integers(len(picture.boxes))].box)
            sides = np.maximum(side * rng.uniform(0.5, 1.2, (_TRIES, 1)), least_px / 2)
            centres = (middle + side * rng.normal((0, 1), 1.2, (_TRIES, 2))).clip(0, size)
        heads = np.reshape([boxed.box for boxed in picture.boxes], (-1, 1, 4))
        reach = (0.5 + _CLEARANCE) * sides
        touches = (centres + reach > heads[..., :2]) & (centres - reach < heads[..., 2:])
        for index in np.flatnonzero(~touches.all(2).any(0)):
            (x, y), half = centres[index].tolist(), float(sides[index, 0]) / 2
            return image, (x - half, y - half, x + half, y + half)
        return None

    def _beside_a_face(self, rng: Generator) -> tuple[np.ndarray, Box] | None:
        face = self._faces[rng.integers(len(self._faces))]
        image = self._read(face.image, self._channels)
        x0, y0, x1, y1 = np.clip(face.box, 0, image.shape[1::-1] * 2).astype(int).tolist()
        strip = [image[:, :x0], image[:, x1:], image[:y0], image[y1:]][rng.integers(4)]
        if (side := min(strip.shape[:2])) < _SIDES_PX[0]:
            return None
        y, x = (rng.random(2) * np.subtract(strip.shape[:2], side)).tolist()
        return strip, (x + 0.15 * side, y + 0.15 * side, x + 0.85 * side, y + 0.85 * side)
