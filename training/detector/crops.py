"""The detector's training crops: from scenes, from empty rooms, and with heads pasted in."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from tokenhpe_ros.geometry.boxes import Box, centre_and_size, moved
from tokenhpe_ros.geometry.face_shape import head_around
from tokenhpe_ros.heads.cells import HEAD_SIZES_PX
from tokenhpe_ros.images.exposure import exposed, level_range
from training.augment.backgrounds import random_patch
from training.augment.degrade import SCENE_DEGRADATIONS, degrade, occlude
from training.config import DetectorAugment
from training.data import read_image
from training.data.scenes import Picture
from training.detector.canvas import Canvas, Label, Sample, placing
from training.detector.cutouts import UPRIGHT, Cutout

_FACE_BOX_TRUST = 0.3
# Sources that box faces leave the backs of heads out, so their background is in doubt.
_AMONG_FACES_WEIGHT = 0.4


@lru_cache(maxsize=8192)  # decoding a scene takes longer than everything else here
def scene_pixels(image: Path) -> np.ndarray:
    return read_image(image, channels=1)


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def _labels(picture: Picture) -> list[Label]:
    return [
        Label(head_around(box), UPRIGHT, _FACE_BOX_TRUST * (not is_ignored))
        if is_face
        else Label(box, UPRIGHT, float(not is_ignored))
        for box, is_face, is_ignored in picture.boxes
    ]


class Crop:
    """Draws one sample. The ground comes first, then any `paste`, then `finished`."""

    def __init__(self, augment: DetectorAugment, rng: Generator, turned: float) -> None:
        self._augment, self._rng, self._side_px = augment, rng, augment.crop_px
        self._canvas = Canvas(augment.crop_px)
        self._camera_roll_rad = math.pi / 2 * rng.integers(1, 4) * (rng.random() < turned)

    def _placing(self, source_xy: np.ndarray, canvas_xy: np.ndarray, scale: float) -> np.ndarray:
        rng = self._rng
        roll_rad = self._camera_roll_rad + math.radians(rng.normal(0, rng.choice([4, 10, 10, 28])))
        stretch = math.exp(rng.normal(0, 0.05)) * rng.choice([-1, 1])
        return placing(source_xy, canvas_xy, scale, roll_rad, stretch)

    def _somewhere(self, margin: float) -> np.ndarray:
        return self._side_px * self._rng.uniform(margin, 1 - margin, 2)

    def picture(self, picture: Picture, focus: Box | None) -> None:
        """Around `focus`, at a size that the detector answers for; else anywhere."""
        rng, image = self._rng, scene_pixels(picture.image)
        if focus is None:
            point = rng.uniform(0.2, 0.8, 2) * image.shape[::-1]
            scale = _log_uniform(rng, *((0.6, 1.6) if rng.random() < 0.85 else (0.2, 0.6)))
        else:
            x, y, size_px = centre_and_size(focus)
            most = min(2.0, 0.75 * HEAD_SIZES_PX[1] / size_px)
            least = min(max(0.6 if size_px < 60 else 0, HEAD_SIZES_PX[0] / size_px), most)
            point, scale = np.array([x, y]), _log_uniform(rng, least, most)
        to_canvas = self._placing(point, self._somewhere(0.2), scale)
        self._canvas.pixels = self._canvas.warped(image, to_canvas)
        self._canvas.add(_labels(picture), to_canvas)
        if any(boxed.is_face for boxed in picture.boxes):
            self._canvas.background_weight = _AMONG_FACES_WEIGHT

    def thumbnails(self, sources: Sequence[Picture | Cutout]) -> None:
        """Four whole frames on black, as the coarsest tiles are; a head may overflow its frame."""
        rng, cell_px = self._rng, self._side_px / 2
        for index, source in enumerate(sources):
            if isinstance(source, Picture):
                image, labels = scene_pixels(source.image), _labels(source)
            else:
                image, labels = self._close_up(source)
            scale = _log_uniform(rng, 24, 0.85 * cell_px) / max(image.shape)
            centre = cell_px * np.add(divmod(index, 2), 0.5) + rng.uniform(-4, 4, 2)
            middle = np.divide(image.shape[::-1], 2)
            to_canvas = placing(middle, centre, scale, self._camera_roll_rad, rng.choice([-1, 1]))
            self._canvas.pixels |= self._canvas.warped(image, to_canvas)
            self._canvas.add(labels, to_canvas)

    def _close_up(self, cutout: Cutout) -> tuple[np.ndarray, list[Label]]:
        image, (x0, y0, x1, y1) = read_image(cutout.image, channels=1), cutout.head
        if cutout.matte:  # it may show the back, which without its outline could be anything
            return image, [Label(cutout.head, cutout.crown)]
        inward = self._rng.uniform(-0.3, (0.2, 0.42, 0.2, 0.2)) * (
            x1 - x0,
            y1 - y0,
            x0 - x1,
            y0 - y1,
        )
        left, top, right, bottom = np.add(cutout.head, inward).clip(min=0).astype(int).tolist()
        top, left = min(top, len(image) - 1), min(left, image.shape[1] - 1)
        return image[top : bottom + 1, left : right + 1], [
            Label(moved(cutout.head, -left, -top), cutout.crown)
        ]

    def nobody(self) -> None:
        """A plain wall, or things that no room has."""
        rng, side_px = self._rng, self._side_px
        if rng.random() < 0.5:
            self._canvas.pixels = random_patch(rng, side_px, side_px, 1)
        else:
            self._canvas.pixels[:] = max(0, rng.integers(-60, 230))

    def paste(self, cutout: Cutout, decoy: Picture | None = None) -> None:
        """A `decoy` is pasted in the cutout's place, so that a pasted edge means nothing."""
        rng, canvas = self._rng, self._canvas
        x, y, own_px = centre_and_size(cutout.head)
        size_px = _log_uniform(rng, HEAD_SIZES_PX[0], HEAD_SIZES_PX[1])
        if rng.random() < 0.05:
            size_px = _log_uniform(rng, 220, 600)
        centre = self._somewhere(0.12)
        if not canvas.is_free(centre, size_px):
            return
        image = read_image(cutout.image, channels=1)
        matte = self._matte(cutout, image.shape)
        if decoy:
            image = cv2.resize(scene_pixels(decoy.image), image.shape[::-1])
        elif rng.random() < 0.2:
            image = self._occluded(image, cutout.head)
        if rng.random() < 0.15:  # against a window, or lit by an infrared camera's own lamp
            dimmed = _log_uniform(rng, 0.12, 0.6)
            if rng.random() < 0.6:
                image = cv2.convertScaleAbs(image, alpha=dimmed)
            else:
                canvas.pixels = cv2.convertScaleAbs(canvas.pixels, alpha=dimmed)
        to_canvas = self._placing(np.array([x, y]), centre, size_px / own_px)
        alpha = canvas.warped(matte, to_canvas) * np.float32(1 / 255)
        layer = canvas.warped(image, to_canvas)
        canvas.pixels = cv2.blendLinear(layer, canvas.pixels, alpha, 1 - alpha)
        if not decoy:
            canvas.add([Label(cutout.head, cutout.crown)], to_canvas)

    def _matte(self, cutout: Cutout, shape: tuple[int, ...]) -> np.ndarray:
        rng, (x0, y0, x1, y1) = self._rng, cutout.head
        kind, matte = rng.random(), np.zeros(shape, np.uint8)
        if cutout.matte:
            return read_image(cutout.matte, channels=1)
        if kind < 0.12:  # what a frame leaves of a head that overflows it
            left, top, right, bottom = rng.uniform(-0.05, (0.22, 0.42, 0.22, 0.22)).tolist()
            width, height = x1 - x0, y1 - y0
            corner = round(x0 + left * width), round(y0 + top * height)
            opposite = round(x1 - right * width), round(y1 - bottom * height)
            return cv2.rectangle(matte, corner, opposite, (255,), -1)
        if kind < 0.45:
            return matte + 255
        growth = rng.uniform(1.0, 1.6)
        oval = ((x0 + x1) / 2, (y0 + y1) / 2), (growth * (x1 - x0), 1.1 * growth * (y1 - y0)), 0.0
        cv2.ellipse(matte, oval, (255,), -1)
        return cv2.blur(matte, (int(rng.integers(1, 16)),) * 2)

    def _occluded(self, image: np.ndarray, head: Box) -> np.ndarray:
        x, y, size_px = centre_and_size(head)
        side = int(min(size_px, *image.shape))
        left, top = (
            int(np.clip(middle - side / 2, 0, length - side))
            for middle, length in zip((x, y), image.shape[::-1], strict=True)
        )
        square = image[top : top + side, left : left + side, None].copy()
        occlude(square, self._rng, np.eye(3), None)
        image[top : top + side, left : left + side] = square[..., 0]
        return image

    def finished(self) -> Sample:
        rng = self._rng
        pixels = self._canvas.pixels[..., None]
        grey = degrade(pixels, rng, self._augment.degradation, SCENE_DEGRADATIONS)[..., 0]
        # A crop is part of a tile, whose range may be wider than its own.
        black, white = level_range(grey)
        widening = max(0.0, rng.uniform(-0.6, 1))
        grey = exposed(grey, black * (1 - widening), white * (255 / max(white, 1)) ** widening)
        return self._canvas.sample(grey[..., None])


def plain_samples(pictures: list[Picture]) -> list[Sample]:
    """One of each picture, upright and undegraded; always the same."""
    rng, samples = np.random.default_rng(0), []
    for picture in pictures:
        crop, boxes = Crop(DetectorAugment(degradation=0), rng, turned=0.0), picture.boxes
        crop.picture(picture, boxes[rng.integers(len(boxes))].box if boxes else None)
        samples.append(crop.finished())
    return samples
