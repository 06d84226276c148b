"""Rendered people, placed in a room and filmed, so that who is where and facing what is known."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from tokenhpe_ros.geometry.camera import Camera
from tokenhpe_ros.geometry.rotations import aim_at, from_rotvec
from tokenhpe_ros.offline.scene import CAMERA

CAST_FILE = Path(__file__).with_name("cast.webp")
SPRITE_PX, SPRITE_M = 192, 0.72
EYES_IN_SPRITE = 0.5, 0.32  # in sides
_TURNS_DEG = 5, 10, 15, 22, 30, 45, 60, 90, 120, 150
VIEWS_DEG = np.array(  # yaw and pitch
    [(0, 0), (180, 0)]
    + [(sign * yaw, 0) for yaw in _TURNS_DEG for sign in (1, -1)]
    + [(0, sign * pitch) for pitch in (5, 10, 15) for sign in (1, -1)]
)

Actor = Callable[[int], np.ndarray]  # a view's number to BGRA, with colours multiplied by alpha


class Standing(NamedTuple):
    actor: Actor
    position_m: tuple[float, float, float]  # of the eyes, in the optical frame before any pan
    yaw_deg: float = 0.0  # as seen from the camera
    pitch_deg: float = 0.0
    light: tuple[float, float, float] = (1.0, 1.0, 1.0)  # gains for blue, green and red


@cache
def cast() -> list[Actor]:
    """Three people from MakeHuman's CC0 parts. `python -m benchmarks.actors` draws them."""
    sheet = np.asarray(cv2.imread(str(CAST_FILE), cv2.IMREAD_UNCHANGED))
    sheet[..., :3] = sheet[..., :3] * (sheet[..., 3:] / 255)
    rows = np.vsplit(sheet, len(sheet) // SPRITE_PX)
    return [np.hsplit(row, len(VIEWS_DEG)).__getitem__ for row in rows]


def panned_by(degrees: float) -> np.ndarray:
    """A camera that has turned to the right, in the frame that it had before."""
    return from_rotvec(np.radians([0.0, degrees, 0.0]))


def film(
    people: Iterable[Standing],
    pan_deg: float = 0.0,
    camera: Camera = CAMERA,
    wall: np.ndarray | None = None,
) -> np.ndarray:
    """BGR. Each person is the nearest of their views, on a card that faces the lens."""
    picture = (
        np.full((camera.height, camera.width, 3), (135, 130, 120), np.uint8)
        if wall is None
        else wall.copy()
    )
    for person in sorted(people, key=lambda person: -float(np.linalg.norm(person.position_m))):
        apart = (VIEWS_DEG - (person.yaw_deg, person.pitch_deg) + 180) % 360 - 180
        sprite = person.actor(int((apart**2).sum(1).argmin()))
        _paste(picture, sprite, person, camera.matrix @ panned_by(pan_deg).T)
    return picture


def _paste(
    picture: np.ndarray, sprite: np.ndarray, person: Standing, projection: np.ndarray
) -> None:
    place_m = np.array(person.position_m)
    x, y, z = person.position_m
    across, down, _ = (
        panned_by(np.degrees(np.arctan2(x, z))) @ aim_at(0, y, np.hypot(x, z))
    ).T * SPRITE_M
    corner_m = place_m - EYES_IN_SPRITE[0] * across - EYES_IN_SPRITE[1] * down
    to_image = projection @ np.column_stack([across, down, corner_m])
    corners = to_image @ [[0, 1, 1, 0], [0, 0, 1, 1], [1, 1, 1, 1]]
    if corners[2].min() < 0.1:
        return
    pixels, size = corners[:2] / corners[2], picture.shape[1::-1]
    (x0, y0), (x1, y1) = (
        edge.clip(0, size).astype(int) for edge in (pixels.min(1), pixels.max(1) + 1)
    )
    if x1 <= x0 or y1 <= y0:
        return
    side_px = min(len(sprite), round(1.3 * np.ptp(pixels[1])))
    sprite = cv2.resize(sprite, (side_px, side_px), interpolation=cv2.INTER_AREA)
    to_region = (
        np.array([[1, 0, -x0], [0, 1, -y0], [0, 0, 1]])
        @ to_image
        @ [[1, 0, 0.5], [0, 1, 0.5], [0, 0, side_px]]
    )
    layer = cv2.warpPerspective(sprite, to_region, (int(x1 - x0), int(y1 - y0))).astype(np.float32)
    region = picture[y0:y1, x0:x1]
    region[:] = (
        layer[..., :3] * np.array(person.light, np.float32) + region * (1 - layer[..., 3:] / 255)
    ).clip(0, 255)
