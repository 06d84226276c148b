"""People for `tools.stage`: rendered from every side, or cut from photographs."""

from __future__ import annotations

import argparse
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from tokenhpe_ros.geometry import rotations
from tokenhpe_ros.geometry.boxes import centre_and_size
from tools.stage import CAST_FILE, EYES_IN_SPRITE, SPRITE_M, SPRITE_PX, VIEWS_DEG, Actor
from training.data import Face, read_image
from training.render.painter import Light, Painter
from training.render.parts import Parts
from training.render.person import random_person
from training.render.view import view_at

_RANGE_M, _UP = 2.0, np.array([0.0, -1.0, 0.0])
_FACE_M, _EYES_ABOVE_MIDDLE = 0.15, 0.28  # brows to chin; in that size
_CAST = 6, 19, 4


def _turned(yaw_deg: float, pitch_deg: float) -> np.ndarray:
    return rotations.face_from_benchmark(rotations.benchmark_from_degrees(yaw_deg, pitch_deg, 0))


def rendered(parts: Parts, painter: Painter, number: int, light_number: int = 0) -> Actor:
    """The shoulders follow the head once it has turned 30 degrees."""
    person = random_person(parts, np.random.default_rng([2027, number]))
    light = Light.random(_UP, np.random.default_rng([light_number, 1]))

    @cache
    def sprite(index: int) -> np.ndarray:
        yaw_deg, pitch_deg = VIEWS_DEG[index].tolist()
        face = _turned(yaw_deg, pitch_deg)
        neck = (
            _turned(yaw_deg if abs(yaw_deg) > 60 else yaw_deg - np.clip(yaw_deg, -30, 30), 0).T
            @ face
        )
        view = view_at(person, face, neck, _UP, _RANGE_M, SPRITE_M / person.eye_span_m)
        view = view._replace(centre=view.centre + EYES_IN_SPRITE - view.project(person.eyes_m)[:2])
        painter.load(person.meshes)
        return painter.paint(view, light, _RANGE_M)[..., [2, 1, 0, 3]]

    return sprite


def photographed(face: Face) -> Actor:
    """An oval of the picture, which is the same from every side."""
    x, y, size = centre_and_size(face.box)
    scale, (across, down) = (
        SPRITE_PX / SPRITE_M * _FACE_M / size,
        SPRITE_PX * np.array(EYES_IN_SPRITE),
    )
    warp = np.array(
        [[scale, 0, across - scale * x], [0, scale, down - scale * (y - _EYES_ABOVE_MIDDLE * size)]]
    )
    blurred = cv2.GaussianBlur(read_image(face.image), (0, 0), 0.4 / scale)
    picture = cv2.cvtColor(
        cv2.warpAffine(blurred, warp, (SPRITE_PX, SPRITE_PX), borderMode=cv2.BORDER_REPLICATE),
        cv2.COLOR_BGR2BGRA,
    )
    oval = np.zeros_like(picture)
    cv2.ellipse(
        oval,
        ((across, down + 0.1 * SPRITE_PX), (0.45 * SPRITE_PX, 0.65 * SPRITE_PX), 0),
        (1, 1, 1, 1),
        -1,
    )
    return lambda _, sprite=picture * oval: sprite  # type: ignore[misc]


def main() -> None:
    parser = argparse.ArgumentParser(description=f"Draws {CAST_FILE.name}.")
    parser.add_argument("parts", type=Path)
    parts = Parts(parser.parse_args().parts)
    for kind in ("hats", "glasses"):  # some of them are CC BY
        parts.fitted[kind].clear()
    with Painter(SPRITE_PX) as painter:
        actors = [rendered(parts, painter, number, 4) for number in _CAST]
        sheet = np.vstack(
            [np.hstack([actor(i) for i in range(len(VIEWS_DEG))]) for actor in actors]
        )
    sheet[..., :3] = (255.0 * sheet[..., :3] / sheet[..., 3:].clip(min=1)).clip(0, 255)
    cv2.imwrite(str(CAST_FILE), sheet, [cv2.IMWRITE_WEBP_QUALITY, 85])


if __name__ == "__main__":
    main()
