"""Renders people into a folder that training reads. Seeded, and resumes where it stopped."""

from __future__ import annotations

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from tokenhpe_ros.files import written_atomically
from training.augment.backgrounds import random_patch
from training.data import read_image
from training.render.painter import Light, Painter
from training.render.parts import Parts
from training.render.person import random_person
from training.render.view import labels, random_view

VIEWS = 3  # of each person; dressing one costs as much as drawing them
MAX_COUNT, SIZES_PX = 10_000_000, (32, 1024)
_SHEET_SIDE = 10  # pictures


def _photographed(rgba: np.ndarray, rng: Generator) -> np.ndarray:
    """BGR: before a background, through an imperfect lens."""
    size_px = len(rgba)
    background = random_patch(rng, size_px, size_px, 3)
    background = cv2.GaussianBlur(background, (0, 0), 0.3 + size_px / 50 * rng.random() ** 2)
    behind = 1 - rgba[..., 3:] / np.float32(255)
    picture = rgba[..., 2::-1] + behind * background * np.float32(rng.uniform(0.4, 1.3))
    middle = picture[size_px // 3 : -size_px // 3, size_px // 3 : -size_px // 3]
    picture *= np.float32((110 / (middle.mean() + 10)) ** rng.uniform(0, 0.8))  # auto exposure
    picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.2, 0.8))
    noise = rng.uniform(0, 3) * rng.standard_normal((size_px, size_px, 1), np.float32)
    return (picture + noise).clip(0, 255).astype(np.uint8)


def _views_of(
    number: int, seed: int, size_px: int, parts: Parts, painter: Painter, out: Path
) -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng([seed, number])
    person = random_person(parts, rng)
    painter.load(person.meshes)
    for index in range(VIEWS):
        view, stem = random_view(person, rng), f"{number // 1000:04}/{number:07}_{index}"
        row = labels(person, view, size_px)
        rgba = painter.paint(view, Light.random(view.up, rng), row["eyes_z_m"])
        files = {"image": f"{stem}.jpg", "matte": f"{stem}.png"}
        for name, pixels in zip(
            files.values(), (_photographed(rgba, rng), rgba[..., 3]), strict=True
        ):
            (out / name).parent.mkdir(exist_ok=True)
            (out / name).write_bytes(cv2.imencode(Path(name).suffix, pixels)[1].tobytes())
        rounded = {name: round(float(value), 4) for name, value in row.items()}
        yield {**files, "person": f"render-{seed}-{number}", **rounded}


def _finished(journal: Path, settings: dict[str, int]) -> list[list[dict[str, Any]]]:
    """The journal has the settings, and then a line for each person whose files are whole."""
    folder = journal.parent
    if not journal.is_file():
        if any(folder.glob("[!.]*")):
            raise ValueError(f"{folder} holds files that are no renders; choose another --out")
        with written_atomically(journal) as partial:
            partial.write_text(json.dumps(settings) + "\n")
    *lines, cut_off = journal.read_text().split("\n")
    saved, *people = map(json.loads, lines)
    if saved != settings:
        raise ValueError(f"{folder} holds renders with {saved}; choose another --out")
    with journal.open("r+") as file:
        file.truncate(journal.stat().st_size - len(cut_off))
    return people


def render(parts_folder: Path, out: Path, count: int, seed: int, size_px: int) -> int:
    """Until `out` holds at least `count` pictures. Returns how many it holds."""
    if not (1 <= count <= MAX_COUNT and SIZES_PX[0] <= size_px <= SIZES_PX[1] and seed >= 0):
        raise ValueError(
            f"--count is {count}, --size {size_px} and --seed {seed}; they must be 1 to "
            f"{MAX_COUNT:,}, {SIZES_PX[0]} to {SIZES_PX[1]}, and 0 or more"
        )
    parts, journal = Parts(parts_folder), out / "progress.jsonl"
    with Painter(size_px) as painter:
        people = _finished(journal, {"seed": seed, "size_px": size_px})
        wanted = -(-count // VIEWS)
        numbers = range(len(people), wanted)
        with journal.open("a") as file:
            for number in tqdm(numbers, "People", wanted, initial=len(people), disable=None):
                people.append(list(_views_of(number, seed, size_px, parts, painter, out)))
                print(json.dumps(people[-1]), file=file, flush=True)
    rows = [row for views in people for row in views]
    with written_atomically(out / "labels.csv") as partial, partial.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    _contact_sheet([views[0] for views in people[: _SHEET_SIDE**2]], out, size_px)
    return len(rows)


def _contact_sheet(rows: list[dict[str, Any]], out: Path, size_px: int) -> None:
    """The head's box in green, the face's in blue, and the point between the eyes in red."""
    sheet = np.zeros((-(-len(rows) // _SHEET_SIDE), _SHEET_SIDE, size_px, size_px, 3), np.uint8)
    for picture, row in zip(sheet.reshape(-1, size_px, size_px, 3), rows, strict=False):
        picture[:] = read_image(out / row["image"])
        for prefix, colour in {"head_": (0, 255, 0), "": (255, 120, 0)}.items():
            x0, y0, x1, y1 = (round(row[prefix + name]) for name in ("x0", "y0", "x1", "y1"))
            cv2.rectangle(picture, (x0, y0), (x1, y1), colour)
        cv2.circle(picture, (round(row["eyes_x"]), round(row["eyes_y"])), 1, (0, 0, 255), -1)
    cv2.imwrite(str(out / "contact_sheet.jpg"), np.vstack([np.hstack(list(r)) for r in sheet]))
