"""Renders people into a folder that training reads. Seeded, and resumes where it stopped."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from torch.utils.data import DataLoader, IterableDataset, get_worker_info
from tqdm import tqdm

from tokenhpe_ros.files import written_atomically
from tokenhpe_ros.origin import Origin
from tokenhpe_ros.terms import origin_of_data, write_terms
from training.augment.backgrounds import PHOTOGRAPHS_ORIGIN, patch_of, random_patch
from training.data import read_image
from training.data.rows import write_rows
from training.data.scenes import load_pictures, origin_of_pictures
from training.render.painter import Light, Painter
from training.render.parts import Parts
from training.render.person import random_person
from training.render.variety import vary
from training.render.view import labels, random_view

VIEWS = 3  # of each person; dressing one costs as much as drawing them
MAX_COUNT, SIZES_PX = 10_000_000, (32, 1024)
_SHEET_SIDE = 10  # pictures
_PATTERNS = 0.25  # of the backgrounds, where there are scenes

Rows = list[dict[str, Any]]


def _background(scenes: list[Path], size_px: int, rng: Generator) -> np.ndarray:
    if not scenes or rng.random() < _PATTERNS:
        return random_patch(rng, size_px, size_px, 3)
    return patch_of(read_image(scenes[rng.integers(len(scenes))]), rng, size_px, size_px)


def _photographed(rgba: np.ndarray, background: np.ndarray, rng: Generator) -> np.ndarray:
    """BGR: before the background, through an imperfect lens."""
    size_px = len(rgba)
    background = cv2.GaussianBlur(background, (0, 0), 0.3 + size_px / 50 * rng.random() ** 2)
    behind = 1 - rgba[..., 3:] / np.float32(255)
    picture = rgba[..., 2::-1] + behind * background * np.float32(rng.uniform(0.4, 1.3))
    middle = picture[size_px // 3 : -size_px // 3, size_px // 3 : -size_px // 3]
    picture *= np.float32((110 / (middle.mean() + 10)) ** rng.uniform(0, 0.8))  # auto exposure
    picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.2, 0.8))
    noise = rng.uniform(0, 3) * rng.standard_normal((size_px, size_px, 1), np.float32)
    return (picture + noise).clip(0, 255).astype(np.uint8)


@dataclass(frozen=True)
class _Job:
    parts_folder: Path
    out: Path
    seed: int
    size_px: int
    scenes: list[Path]

    def people(self, numbers: Iterable[int]) -> Iterator[Rows]:
        parts = Parts(self.parts_folder)
        with Painter(self.size_px) as painter:
            for number in numbers:
                yield list(self._views_of(number, parts, painter))

    def _views_of(self, number: int, parts: Parts, painter: Painter) -> Iterator[dict[str, Any]]:
        rng = np.random.default_rng([self.seed, number])
        person = random_person(parts, rng)
        vary(person, rng)
        painter.load(person.meshes)
        for index in range(VIEWS):
            view, stem = random_view(person, rng), f"{number // 1000:04}/{number:07}_{index}"
            row = labels(person, view, self.size_px)
            rgba = painter.paint(view, Light.random(view.up, rng), row["eyes_z_m"])
            photograph = _photographed(rgba, _background(self.scenes, self.size_px, rng), rng)
            files = {"image": f"{stem}.jpg", "matte": f"{stem}.png"}
            for name, pixels in zip(files.values(), (photograph, rgba[..., 3]), strict=True):
                (self.out / name).parent.mkdir(exist_ok=True)
                (self.out / name).write_bytes(cv2.imencode(Path(name).suffix, pixels)[1].tobytes())
            rounded = {name: round(float(value), 4) for name, value in row.items()}
            yield {**files, "person": f"render-{self.seed}-{number}", **rounded}


class _Shared(IterableDataset[Rows]):
    """Loader processes take the people in turn, so that they come back in order."""

    def __init__(self, job: _Job, numbers: range) -> None:
        self._job, self._numbers = job, numbers

    def __iter__(self) -> Iterator[Rows]:
        worker = get_worker_info()
        turns = slice(worker.id, None, worker.num_workers) if worker else slice(None)
        return self._job.people(self._numbers[turns])


def _finished(journal: Path, settings: dict[str, int]) -> list[Rows]:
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


def render(
    parts_folder: Path,
    out: Path,
    count: int,
    seed: int,
    size_px: int,
    scenes_root: Path | None = None,
    workers: int = 0,
) -> int:
    """Until `out` holds at least `count` pictures. Returns how many it holds."""
    if not (1 <= count <= MAX_COUNT and SIZES_PX[0] <= size_px <= SIZES_PX[1] and seed >= 0):
        raise ValueError(
            f"--count is {count}, --size {size_px} and --seed {seed}; they must be 1 to "
            f"{MAX_COUNT:,}, {SIZES_PX[0]} to {SIZES_PX[1]}, and 0 or more"
        )
    pictures = load_pictures(scenes_root) if scenes_root else []
    scenes, origin = [picture.image for picture in pictures], origin_of_data(parts_folder)
    if scenes_root:
        origin |= origin_of_pictures(scenes_root, pictures)
    Parts(parts_folder)  # a bad folder is named before anything is written
    settings = {"seed": seed, "size_px": size_px} | ({"scenes": len(scenes)} if scenes else {})
    journal, wanted = out / "progress.jsonl", -(-count // VIEWS)
    people = _finished(journal, settings)
    write_terms(out, origin | PHOTOGRAPHS_ORIGIN | (origin_of_data(out) if people else Origin()))
    left = _Shared(_Job(parts_folder, out, seed, size_px, scenes), range(len(people), wanted))
    loader = DataLoader(left, batch_size=None, num_workers=workers)
    with journal.open("a") as file:
        for views in tqdm(loader, "People", wanted, initial=len(people), disable=None):
            people.append(views)
            print(json.dumps(views), file=file, flush=True)
    rows = [row for views in people for row in views]
    write_rows(out / "labels.csv", rows)
    _contact_sheet([views[0] for views in people[: _SHEET_SIDE**2]], out, size_px)
    return len(rows)


def _contact_sheet(rows: Rows, out: Path, size_px: int) -> None:
    """The head's box in green, the face's in blue, and the point between the eyes in red."""
    sheet = np.zeros((-(-len(rows) // _SHEET_SIDE), _SHEET_SIDE, size_px, size_px, 3), np.uint8)
    for picture, row in zip(sheet.reshape(-1, size_px, size_px, 3), rows, strict=False):
        picture[:] = read_image(out / row["image"])
        for prefix, colour in {"head_": (0, 255, 0), "": (255, 120, 0)}.items():
            x0, y0, x1, y1 = (round(row[prefix + name]) for name in ("x0", "y0", "x1", "y1"))
            cv2.rectangle(picture, (x0, y0), (x1, y1), colour)
        cv2.circle(picture, (round(row["eyes_x"]), round(row["eyes_y"])), 1, (0, 0, 255), -1)
    cv2.imwrite(str(out / "contact_sheet.jpg"), np.vstack([np.hstack(list(r)) for r in sheet]))
