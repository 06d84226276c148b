"""Data sets, read from the folders that people download."""

from __future__ import annotations

import logging
import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tqdm import tqdm

from tokenhpe_ros.images.crop import check_box
from training.data.biwi import TEST_SEQUENCES, TRAINING_SEQUENCES, biwi_entries
from training.data.face import Entries, Face, read_image
from training.data.table import table_entries
from training.data.zhu import aflw2000_entries, w300_lp_entries

__all__ = ["DATASETS", "Dataset", "Face", "held_out_people", "load_dataset", "read_image"]

log = logging.getLogger(__name__)

DATASETS: dict[str, Callable[[Path], Entries]] = {
    "csv": table_entries,
    "300w_lp": w300_lp_entries,
    "aflw2000": aflw2000_entries,
    "biwi": biwi_entries,
    "biwi_train": partial(biwi_entries, sequences=TRAINING_SEQUENCES),
    "biwi_test": partial(biwi_entries, sequences=TEST_SEQUENCES),
}
MAX_ANGLE_DEG = 99.0  # the benchmarks' custom


@dataclass
class Dataset:
    faces: list[Face] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # each unreadable face, with the cause
    beyond_range: int = 0


def load_dataset(name: str, root: Path) -> Dataset:
    if name not in DATASETS:
        raise ValueError(f"unknown data set {name!r}; known: {', '.join(DATASETS)}")
    if not root.exists():
        raise ValueError(f"{root} does not exist; give the data set's folder with --root")
    dataset = Dataset()
    for where, read in tqdm(list(DATASETS[name](root)), f"Reading {root}", disable=None, delay=1):
        try:
            face = read()
            _check(face)
        except Exception as error:  # SciPy and OpenCV each have many ways to report a bad file
            dataset.skipped.append(f"{where}: {error}")
            log.warning("Skipped %s", dataset.skipped[-1])
            continue
        if max(map(abs, face.yaw_pitch_roll)) > MAX_ANGLE_DEG:
            dataset.beyond_range += 1
        else:
            dataset.faces.append(face)
    counts = f"{len(dataset.skipped)} skipped, {dataset.beyond_range} beyond {MAX_ANGLE_DEG:g} deg"
    if not dataset.faces:
        raise ValueError(f"{root} holds no usable {name} face ({counts})")
    log.info("%s: %d faces, %s", root, len(dataset.faces), counts)
    return dataset


def _check(face: Face) -> None:
    if not all(map(math.isfinite, (*face.yaw_pitch_roll, *(face.eyes or ())))):
        raise ValueError("its label is not finite")
    if face.eyes and face.eyes[2] <= 0:
        raise ValueError(f"eye_span is {face.eyes[2]}; it must be positive")
    height, width = read_image(face.image, channels=1).shape
    check_box(face.box, width, height)


def held_out_people(faces: list[Face], share: float) -> set[str]:
    """The same people whatever the seed or the rows' order. Someone is always left to train on."""
    people = sorted({face.person for face in faces}, key=lambda p: (zlib.crc32(p.encode()), p))
    return set(people[: min(math.ceil(share * len(people)), len(people) - 1)])
