"""Grey pictures of nobody, drawn from scratch: walls, and the kinds of things that rooms hold.

They need not look right. They need a room's edges, textures and round things, so that none of
those passes for a head.
"""

from __future__ import annotations

import math
import string
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from training.augment.backgrounds import random_patch

_SOLID = (255,)
_FONTS = 8  # OpenCV's


def _noise(shape: tuple[int, ...], cell_px: tuple[float, float], rng: Generator) -> np.ndarray:
    cells = [int(side / cell) + 2 for side, cell in zip(shape, cell_px, strict=True)]
    coarse = rng.standard_normal(cells, np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _material(shape: tuple[int, ...], rng: Generator) -> np.ndarray:
    """Paint, a photograph, stone, wood, cloth or tiles; about 0 to 1."""
    kind, shade = rng.random(), np.float32(rng.uniform(0.03, 1))
    surface = shade * (1 + rng.uniform(0, 0.2) * _noise(shape, (max(shape),) * 2, rng))
    grain_px = 1.5 * 12 ** rng.random()
    if kind < 0.4:
        return surface
    if kind < 0.55:
        return surface * random_patch(rng, shape[0], shape[1], 1) / np.float32(128)
    if kind < 0.85:
        down, across = grain_px * np.exp(rng.normal(0, 1.2, 2).clip(min=0))
        pattern = _noise(shape, (down, across), rng) + _noise(shape, (3 * down, 3 * across), rng)
        if rng.random() < 0.3:
            pattern = 1.5 * np.tanh(4 * pattern)
    else:
        y, x = np.indices(shape, np.float32) / grain_px
        if rng.random() < 0.5:  # draped
            x += rng.uniform(0.5, 3) * _noise(shape, (12 * grain_px,) * 2, rng)
        slant = rng.choice([0, math.pi / 2, rng.uniform(0, math.pi)])
        cos, sin, sharpness = math.cos(slant), math.sin(slant), rng.uniform(1, 6)
        pattern = np.tanh(sharpness * (np.sin(cos * x + sin * y) + rng.uniform(-0.9, 0.9)))
        if rng.random() < 0.5:
            pattern *= np.tanh(sharpness * (np.sin(cos * y - sin * x) + 0.8))
    return surface * np.exp(0.45 * rng.random() * pattern)


def _points(mask: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return (shares * mask.shape[::-1]).astype(np.int32)


def _panel(mask: np.ndarray, rng: Generator) -> None:
    corners = np.array([(0.05, 0.1), (0.95, 0.1), (0.95, 0.9), (0.05, 0.9)])
    corners[:, 1] += rng.normal(0, 0.04, 4) * (rng.random() < 0.7)
    cv2.fillPoly(mask, [_points(mask, corners)], _SOLID, cv2.LINE_AA)


def _grille(mask: np.ndarray, rng: Generator) -> None:
    """A frame, a window, shelves or a chair's back."""
    thickness = max(1, int(min(mask.shape) * rng.uniform(0.02, 0.14)))
    for axis in (0, 1):
        for place in np.linspace(0, mask.shape[axis] - thickness, rng.integers(2, 6)).astype(int):
            mask.swapaxes(0, axis)[place : place + thickness] = 255


def _disc(mask: np.ndarray, rng: Generator) -> None:
    height, width = mask.shape
    oval = (width / 2, height / 2), (0.85 * width, 0.85 * height), rng.normal(0, 8)
    rim_px = max(1, int(min(mask.shape) * rng.uniform(0.02, 0.15)))
    cv2.ellipse(mask, oval, _SOLID, rim_px if rng.random() < 0.25 else -1, cv2.LINE_AA)


def _cushion(mask: np.ndarray, rng: Generator) -> None:
    angles, power = np.linspace(0, math.tau, 48), rng.uniform(0.3, 1)
    unit = np.column_stack([np.cos(angles), np.sin(angles)])
    lumps = sum(rng.normal(0, 0.12 / n) * np.sin(n * angles + rng.uniform(0, 7)) for n in (2, 3, 5))
    outline = np.sign(unit) * np.abs(unit) ** power * (0.42 * (1 + np.array(lumps)))[:, None]
    cv2.fillPoly(mask, [_points(mask, outline + 0.5)], _SOLID, cv2.LINE_AA)


def _turned_on_a_lathe(mask: np.ndarray, rng: Generator) -> None:
    """A vase, a lamp, a bottle or a stool."""
    knots = 0.04 + 0.44 * rng.random((rng.integers(3, 9), 1), np.float32)
    smoothness = cv2.INTER_CUBIC if rng.random() < 0.6 else cv2.INTER_LINEAR
    radii = cv2.resize(knots, (1, 32), interpolation=smoothness)[:, 0].clip(0.01, 0.49)
    side = np.column_stack([radii, np.linspace(0.02, 0.98, 32)])
    outline = np.vstack([side, side[::-1] * (-1, 1)]) + np.array([0.5, 0])
    cv2.fillPoly(mask, [_points(mask, outline)], _SOLID, cv2.LINE_AA)


def _wires(mask: np.ndarray, rng: Generator) -> None:
    along = np.linspace(-1, 1, 12)[:, None] ** np.arange(3)
    for _ in range(rng.integers(1, 7)):
        curve = 0.5 + along @ (rng.normal(0, 1, (3, 2)) * [[0.12], [0.25], [0.2 * rng.random()]])
        thickness = max(1, int(min(mask.shape) * 0.08 * rng.random() ** 2))
        cv2.polylines(mask, [_points(mask, curve)], False, _SOLID, thickness, cv2.LINE_AA)


def _leaves(mask: np.ndarray, rng: Generator) -> None:
    leaf_px = min(mask.shape) * rng.uniform(0.05, 0.25)
    for centre in _points(mask, rng.normal(0.5, 0.16, (rng.integers(10, 70), 2))).tolist():
        leaf = centre, (leaf_px, leaf_px * rng.uniform(0.2, 1)), rng.uniform(0, 180)
        cv2.ellipse(mask, leaf, _SOLID, -1, cv2.LINE_AA)


def _lettering(mask: np.ndarray, rng: Generator) -> None:
    line_px, font = max(6, len(mask) // int(rng.integers(1, 6))), int(rng.integers(_FONTS))
    for y in range(line_px, len(mask) + 1, line_px):
        text = "".join(rng.choice(list(string.ascii_letters + string.digits), 12))
        cv2.putText(mask, text, (0, y - 2), font, line_px / 32, _SOLID, 1 + line_px // 14)


_Outline = Callable[[np.ndarray, Generator], None]
_THINGS: dict[_Outline, tuple[float, float]] = {  # each one's share, and its chance of bulging
    _panel: (0.27, 0.1),
    _grille: (0.1, 0.1),
    _disc: (0.15, 0.7),
    _cushion: (0.18, 0.85),
    _turned_on_a_lathe: (0.12, 0.85),
    _wires: (0.08, 0.3),
    _leaves: (0.07, 0.7),
    _lettering: (0.03, 0.0),
}


def _bulge(alpha: np.ndarray, rng: Generator) -> np.ndarray:
    """The light on a rounded thing of this outline."""
    depth = cv2.distanceTransform((alpha > 0.5).view(np.uint8), cv2.DIST_L2, 5)
    radius_px = max(1.0, min(float(depth.max()), *alpha.shape) * rng.uniform(0.3, 1))
    height = radius_px * np.sqrt(1 - (1 - np.minimum(depth / radius_px, 1)) ** 2)
    if rng.random() < 0.4:  # creased
        height += 0.12 * radius_px * _noise(alpha.shape, (0.3 * radius_px + 2,) * 2, rng)
    by_y, by_x = np.gradient(cv2.blur(height, (int(radius_px / 3) + 2,) * 2))
    x, y, z = (lamp := rng.normal((0, 0.6, 0.8), (0.7, 0.5, 0.2))) / np.linalg.norm(lamp)
    facing = ((x * by_x + y * by_y + z) / np.sqrt(1 + by_x**2 + by_y**2)).clip(0, 1)
    ambient = rng.uniform(0.2, 0.7)
    return ambient + (1.2 - ambient) * facing + 3 * rng.random() ** 4 * facing**16


def _thing(shape: tuple[int, int], rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Its shades and its opacity."""
    outline = list(_THINGS)[rng.choice(len(_THINGS), p=[share for share, _ in _THINGS.values()])]
    mask = np.zeros(shape, np.uint8)
    outline(mask, rng)
    shades, alpha = _material(shape, rng), mask / np.float32(255)
    if min(shape) > 20 and rng.random() < 0.35:  # knobs, dials and prints
        for _ in range(rng.integers(1, 5)):
            place_thing(shades, rng.uniform(0.2, 0.8, 2), min(shape) * rng.uniform(0.1, 0.5), rng)
    return shades * _bulge(alpha, rng) if rng.random() < _THINGS[outline][1] else shades, alpha


def lay(
    room: np.ndarray, shades: np.ndarray | float, alpha: np.ndarray, corner: np.ndarray
) -> None:
    """Over the room, in place, with its top left `corner` (x, y) anywhere."""
    left, top = corner.astype(int).tolist()
    under = room[max(top, 0) : max(top + len(alpha), 0), max(left, 0) :]
    under = under[:, : max(alpha.shape[1] + min(left, 0), 0)]
    y, x = max(-top, 0), max(-left, 0)
    seen = np.s_[y : y + under.shape[0], x : x + under.shape[1]]
    under += alpha[seen] * (np.broadcast_to(shades, alpha.shape)[seen] - under)


def place_thing(room: np.ndarray, place: np.ndarray, size_px: float, rng: Generator) -> None:
    """With its shadow, and at times its twins. `place` is x and y in the room's sides."""
    stretch = math.exp(rng.normal(0, 0.35))
    width, height = max(4, int(size_px * stretch)), max(4, int(size_px / stretch))
    shades, alpha = _thing((height, width), rng)
    shadow = rng.uniform(0, 0.7) * cv2.blur(alpha, (int(size_px * rng.uniform(0, 0.2)) + 1,) * 2)
    fall = size_px * rng.normal((0, 0.06), 0.05)
    corner = place * room.shape[::-1] - (width / 2, height / 2)
    step = width * rng.uniform(0.8, 2), height * rng.normal(0, 0.15)
    for _ in range(rng.integers(2, 5) if rng.random() < 0.15 else 1):
        lay(room, 0.0, shadow, corner + fall)
        lay(room, shades, alpha, corner)
        corner = corner + step


def furnished_room(height: int, width: int, rng: Generator) -> np.ndarray:
    """Shades of about 0 to 1."""
    room = _material((height, width), rng)
    left, right, top, bottom = rng.uniform((-0.2, 0.55, -0.2, 0.5), (0.45, 1.2, 0.3, 0.85))
    far = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    near = far + 8 * (far - far.mean(0))
    for wall in range(4):
        mask = np.zeros(room.shape, np.uint8)
        corners = np.array([far[wall], far[wall - 1], near[wall - 1], near[wall]])
        cv2.fillPoly(mask, [_points(mask, corners)], _SOLID, cv2.LINE_AA)
        lay(room, _material(room.shape, rng), mask / np.float32(255), np.zeros(2))
    sizes_px = 8 * (height / 12) ** rng.random(rng.integers(25, 110)) ** 1.3
    for size_px in sorted(sizes_px.tolist(), key=lambda size: -size * rng.uniform(0.4, 1)):
        place_thing(room, rng.random(2), size_px, rng)
    return room


def photographed(room: np.ndarray, rng: Generator) -> np.ndarray:
    """uint8, under uneven light and through a lens."""
    lit = room * np.exp(rng.uniform(0, 0.35) * _noise(room.shape, (len(room) / 3,) * 2, rng))
    lit = cv2.GaussianBlur(lit.astype(np.float32), (0, 0), rng.uniform(0.4, 1.0))
    lit += rng.uniform(0, 1.2) * rng.integers(2) * (lit - cv2.blur(lit, (3, 3)))
    grey = 255 * (lit.clip(min=0) * rng.uniform(0.8, 1.3)) ** rng.uniform(0.6, 1.2)
    noise = rng.uniform(0, 3) * rng.standard_normal(room.shape, np.float32)
    return (grey + noise).clip(0, 255).astype(np.uint8)
