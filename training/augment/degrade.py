"""What rooms and cheap cameras do to a crop. Nothing here changes a label."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from training.augment.backgrounds import random_patch

# A surgical mask and sunglasses, in the face frame, in eye spans.
_MASK = [(0.3, 0, -0.15), (-0.4, 0.78, -0.35), (-0.4, 0.65, -0.95), (0.45, 0, -0.5), (0, 0, -1.38)]
_GLASSES = [(0.15, 0.68, 0.16), (0.15, 0.62, -0.25), (0.25, 0, 0.16)]
_WORN = [np.vstack([half, np.multiply(half, (1, -1, 1))]) for half in (_MASK, _GLASSES)]
_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)


def occlude(crop: np.ndarray, rng: Generator, face: np.ndarray, eyes: np.ndarray | None) -> None:
    """Covers part of the face, in place. `eyes` is x, y and span in crop sides."""
    size, _, channels = crop.shape
    if rng.random() < 0.15:
        _hair(crop, rng)
        return
    if eyes is not None and rng.random() < 0.2:
        outline = size * (eyes[:2] + eyes[2] * _WORN[rng.integers(2)] @ face[:2].T)
    else:
        centre, extent = size * rng.uniform(0.15, 0.85, 2), size * rng.uniform(0.12, 0.5, 2)
        tilt_deg = rng.uniform(0, 90) * rng.integers(2)
        outline = cv2.boxPoints((centre.tolist(), extent.tolist(), float(tilt_deg)))
    covered = np.zeros((size, size), np.uint8)
    cv2.fillConvexPoly(covered, cv2.convexHull(outline.astype(np.int32)), (1,))
    kind = rng.random()
    if kind < 0.2:  # skin and hair in the face's own light, like a hand
        filling = np.roll(crop[::-1].swapaxes(0, 1), rng.integers(size, size=2), (0, 1))
    elif kind < 0.55:
        filling = random_patch(rng, size, size, channels)
    elif kind < 0.93:
        filling = np.full_like(crop, np.clip(rng.uniform(-40, 270), 0, 255))
    else:
        filling = rng.integers(0, 256, crop.shape, np.uint8)
    np.copyto(crop, filling.reshape(crop.shape), where=covered[..., None].view(bool))


def _hair(crop: np.ndarray, rng: Generator) -> None:
    """A lock that falls from above, in place."""
    along, strands = np.linspace(0, 1, 6)[:, None], rng.integers(8, 45)
    root = rng.uniform((0.2, 0), (0.8, 0.15)) + rng.normal(0, (0.07, 0.02), (strands, 1, 2))
    fall = rng.uniform((-0.4, 0.3), (0.4, 0.9)) + rng.normal(0, 0.06, (strands, 1, 2))
    curl = rng.normal(0, (0.2, 0.05))
    paths = len(crop) * (root + along * fall + along**2 * curl)
    shades = 220 * rng.random() ** 2 * rng.uniform(0.6, 1.15, strands)
    for path, shade in zip((16 * paths).astype(np.int32), shades.tolist(), strict=True):
        cv2.polylines(crop, [path], False, (shade,) * 3, 1, cv2.LINE_AA, shift=4)


def _harsh(crop: np.ndarray, rng: Generator) -> np.ndarray:
    """Sharpened, with shadows and highlights cut off, as cameras and editors do."""
    mean, deviation = float(crop.mean()), float(crop.std()) + 1
    black, white = (
        mean - deviation * rng.uniform(0.6, 2.5),
        mean + deviation * rng.uniform(0.5, 2.5),
    )
    gain, edges = 255 / (white - black), rng.uniform(0, 1.2)
    soft = cv2.blur(crop, (3, 3))
    return cv2.addWeighted(crop, gain * (1 + edges), soft, -gain * edges, -gain * black)


def _tone(crop: np.ndarray, rng: Generator) -> np.ndarray:
    gamma, gain = np.exp(rng.normal(0, (0.35, 0.25))).tolist()
    return cv2.LUT(crop, np.minimum(255 * gain * _LEVELS**gamma, 255).astype(np.uint8))


def _uneven_light(crop: np.ndarray, rng: Generator) -> np.ndarray:
    light = np.repeat(rng.integers(40, 200, (3, 3, 1), np.uint8), crop.shape[2], axis=2)
    return cv2.multiply(crop, cv2.resize(light, crop.shape[:2]), scale=1 / 128)


def _blur(crop: np.ndarray, rng: Generator) -> np.ndarray:
    width, height = (1 + len(crop) / 48 * rng.random(2) ** 2).astype(int).tolist()
    return cv2.blur(crop, (2 * width - 1, 2 * height - 1))


def _soft_focus(crop: np.ndarray, rng: Generator) -> np.ndarray:
    across, down = rng.uniform(0.3, 1.6, 2).tolist()
    return cv2.GaussianBlur(crop, (0, 0), across, sigmaY=down)


def _low_resolution(crop: np.ndarray, rng: Generator) -> np.ndarray:
    side = int(rng.uniform(22, 64))
    small = cv2.resize(cv2.blur(crop, (3, 3)), (side, side))
    return cv2.resize(small, crop.shape[:2])


@cache
def _normal_noise() -> np.ndarray:
    """Slices of this are several times cheaper than fresh draws."""
    return np.random.default_rng(0).standard_normal(1 << 22, np.float32)


def _dark_and_noisy(crop: np.ndarray, rng: Generator) -> np.ndarray:
    gain = 0.1 ** rng.random()
    deviation = min(rng.uniform(1, 8), 0.9 * gain * float(crop.std()))  # the face stays visible
    start = rng.integers(_normal_noise().size - crop.size)
    noise = _normal_noise()[start : start + crop.size].reshape(crop.shape)
    return np.clip(crop * np.float32(gain) + np.float32(deviation) * noise, 0, 255).astype(np.uint8)


def _jpeg(crop: np.ndarray, rng: Generator) -> np.ndarray:
    _, data = cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(15, 70))])
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_UNCHANGED))


def _grey(crop: np.ndarray, rng: Generator) -> np.ndarray:
    return np.repeat(crop[..., crop.shape[2] // 2, None], crop.shape[2], axis=2)


_DEGRADATIONS = {  # in the order of a camera's own stages; each with its relative chance
    _uneven_light: 1.5,
    _tone: 2.5,
    _harsh: 1.3,
    _blur: 1.0,
    _low_resolution: 0.75,
    _dark_and_noisy: 1.0,
    _jpeg: 0.5,
    _grey: 0.5,
}


# In a whole scene a head may span only 20 pixels, which a face crop's blur would wipe out.
SCENE_DEGRADATIONS = {
    _uneven_light: 2.0,
    _tone: 3.0,
    _harsh: 0.7,
    _soft_focus: 1.0,
    _dark_and_noisy: 1.0,
    _jpeg: 0.7,
}


def degrade(
    crop: np.ndarray, rng: Generator, chance: float, kinds: Mapping[Any, float] = _DEGRADATIONS
) -> np.ndarray:
    for apply, relative_chance in kinds.items():
        if rng.random() < chance * relative_chance:
            crop = apply(crop, rng).reshape(crop.shape)
    return crop
