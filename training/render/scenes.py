"""Writes a table of scenes with no photograph of a room or a person in it."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from tokenhpe_ros.geometry.boxes import centre_and_size
from tokenhpe_ros.terms import origin_of_data, write_terms
from training.augment.backgrounds import PHOTOGRAPHS_ORIGIN
from training.data import read_image
from training.data.rows import BOX, write_rows
from training.detector.cutouts import UPRIGHT, Cutout, rendered_cutouts
from training.render.rooms import furnished_room, lay, photographed, place_thing

MAX_COUNT = 100_000
_SIZE_PX = 384, 512
_PEOPLED = 0.5  # of the scenes, where there are renders
_MOST_LEAN = 0.6  # of a crown from upright, which every head in a scene is taken to be
_LEAST_SEEN = 0.55  # of a head, for it to count


def _figure(cutout: Cutout, head_px: float, rng: Generator) -> tuple[np.ndarray, ...]:
    """Shades, opacity and the head's box. The chest goes on downward, with rounded sides."""
    image, matte = (read_image(p, 1) for p in (cutout.image, cutout.matte or cutout.image))
    side = len(image)
    layers = np.dstack([image, matte]) / np.float32(255)
    chest = cv2.resize(layers[: -side // 8 : -1], (side, int(side * rng.uniform(0.2, 1))))
    layers = np.vstack([layers, chest])
    outline = np.zeros(layers.shape[:2], np.float32)
    oval = (side / 2, 0.45 * len(layers)), (side, 1.1 * len(layers)), 0.0
    layers[..., 1] *= cv2.ellipse(outline, oval, (1,), -1)
    scale = head_px / centre_and_size(cutout.head)[2]
    layers = cv2.resize(layers, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return layers[..., 0] * rng.uniform(0.6, 1.3), layers[..., 1], scale * np.array(cutout.head)


def _add_people(room: np.ndarray, people: list[Cutout], rng: Generator) -> list[dict[str, Any]]:
    """From the back of the room to the front, with things between them."""
    height, width = room.shape
    usual_px, boxes, uncovered = 22 * 5 ** rng.random(), [], []
    for down in np.sort(rng.uniform(0.12, 0.85, rng.integers(1, 2 + int(700 / usual_px)))):
        head_px, across = usual_px * (0.6 + down) * rng.uniform(0.85, 1.15), rng.random()
        shades, alpha, head = _figure(people[rng.integers(len(people))], head_px, rng)
        corner = np.round((across * width, down * height) - (head[:2] + head[2:]) / 2)
        lay(room, shades, alpha, corner)
        boxes.append(head + np.tile(corner, 2))
        uncovered.append(_inside(room, boxes[-1]).copy())
        for _ in range(rng.integers(3)):
            place = (across, down) + head_px * rng.normal((0, 2.2), (0.8, 0.4)) / (width, height)
            place_thing(room, place, head_px * rng.uniform(0.5, 2), rng)
    rows = []
    for box, before in zip(boxes, uncovered, strict=True):
        seen = np.sum(np.abs(_inside(room, box) - before) < 0.02) / np.prod(box[2:] - box[:2])
        rows.append(dict(zip(BOX, box.tolist(), strict=True), ignore=int(seen < _LEAST_SEEN)))
    return rows


def _inside(room: np.ndarray, box: np.ndarray) -> np.ndarray:
    x0, y0, x1, y1 = box.clip(min=0).astype(int).tolist()
    return room[y0:y1, x0:x1]


def write_scenes(out: Path, count: int, seed: int, renders_root: Path | None = None) -> int:
    """Returns the number of heads. `labels.csv` comes last, so a killed run is begun again."""
    if not (1 <= count <= MAX_COUNT and seed >= 0):
        raise ValueError(
            f"--count is {count} and --seed {seed}; they must be 1 to {MAX_COUNT:,}, and 0 or more"
        )
    if any(not path.match("drawn_*.jpg") for path in out.glob("[!.]*")):
        raise ValueError(f"{out} holds other files, or finished scenes; choose another --out")
    people, origin = [], PHOTOGRAPHS_ORIGIN
    if renders_root:
        cutouts = rendered_cutouts(renders_root)
        people = [c for c in cutouts if math.dist(c.crown, UPRIGHT) < _MOST_LEAN]
        origin |= origin_of_data(renders_root, (cutout.image for cutout in people))
    out.mkdir(parents=True, exist_ok=True)
    rows, heads = [], 0
    for number in tqdm(range(count), "Scenes", disable=None):
        rng, image = np.random.default_rng([seed, number]), out / f"drawn_{number:06}.jpg"
        room = furnished_room(*_SIZE_PX, rng)
        boxes = _add_people(room, people, rng) if people and rng.random() < _PEOPLED else []
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))]
        image.write_bytes(cv2.imencode(".jpg", photographed(room, rng), quality)[1].tobytes())
        rows += [{"image": image, **box} for box in boxes or [dict.fromkeys((*BOX, "ignore"), "")]]
        heads += len(boxes)
    write_terms(out, origin)
    write_rows(out / "labels.csv", rows)
    return heads
