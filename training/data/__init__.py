"""Data sets, read from the folders that people download."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tokenhpe_ros.images.crop import check_box
from tokenhpe_ros.origin import Origin
from tokenhpe_ros.terms import origin_of_data
from training.data.biwi import TEST_SEQUENCES, TRAINING_SEQUENCES, biwi_entries
from training.data.face import Entries, Face, Reader, image_sizes, read_image
from training.data.table import table_entries
from training.data.zhu import aflw2000_entries, w300_lp_entries

__all__ = ["DATASETS", "Dataset", "Face", "Reader", "kind_of", "load_dataset", "read_image"]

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
_FEWEST_TO_DOUBT = 5  # faces


@dataclass
class Dataset:
    faces: list[Face] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # each unreadable face, with the cause
    beyond_range: int = 0
    origin: Origin = field(default_factory=Origin)


def load_dataset(
    name: str, root: Path, all_round: bool = False, read: Reader = read_image, channels: int = 1
) -> Dataset:
    """With `all_round`, a CSV keeps its heads at any angle; a benchmark never does."""
    if name not in DATASETS:
        raise ValueError(f"unknown data set {name!r}; known: {', '.join(DATASETS)}")
    if not root.exists():
        raise ValueError(f"{root} does not exist; give the data set's folder with --root")
    dataset, labelled = Dataset(), {}

    def skip(where: str, error: Exception) -> None:
        dataset.skipped.append(f"{where}: {error}")
        log.warning("Skipped %s", dataset.skipped[-1])

    for where, read_label in DATASETS[name](root):
        try:
            labelled[where] = read_label()
        except Exception as error:  # SciPy has many ways to report a bad file
            skip(where, error)
    sizes = image_sizes((face.image for face in labelled.values()), read, channels)
    most_deg = math.inf if all_round and name == "csv" else MAX_ANGLE_DEG
    for where, face in labelled.items():
        try:
            _check(face, sizes[face.image])
        except (OSError, ValueError) as error:
            skip(where, error)
            continue
        if max(map(abs, face.yaw_pitch_roll)) > most_deg:
            dataset.beyond_range += 1
        else:
            dataset.faces.append(face)
    counts = f"{len(dataset.skipped)} skipped, {dataset.beyond_range} beyond {MAX_ANGLE_DEG:g} deg"
    if not dataset.faces:
        raise ValueError(f"{root} holds no usable {name} face ({counts})")
    if name == "csv":
        _check_degrees(dataset.faces, root)
    dataset.origin = origin_of_data(root, (face.image for face in dataset.faces))
    log.info("%s: %d faces, %s", root, len(dataset.faces), counts)
    return dataset


def _check(face: Face, size: tuple[int, int] | Exception) -> None:
    if not all(map(math.isfinite, (*face.yaw_pitch_roll, *(face.eyes or ())))):
        raise ValueError("its label is not finite")
    if face.eyes and face.eyes[2] <= 0:
        raise ValueError(f"eye_span is {face.eyes[2]}; it must be positive")
    if face.eye_span_m is not None and not 0 < face.eye_span_m < 1:
        raise ValueError(f"eye_span_m is {face.eye_span_m}; it must be in metres")
    if isinstance(size, Exception):
        raise size
    check_box(face.box, *size)


def _check_degrees(faces: list[Face], root: Path) -> None:
    widest = max(abs(angle) for face in faces for angle in face.yaw_pitch_roll)
    if len(faces) >= _FEWEST_TO_DOUBT and 0 < widest <= 1.01 * math.pi:
        raise ValueError(
            f"no angle in {root} is beyond {widest:.2f}, so they look like radians; "
            "yaw, pitch and roll must be in degrees"
        )


def kind_of(root: Path) -> str:
    """For a folder that was given no `--dataset`."""
    return "csv" if root.is_file() or (root / "labels.csv").is_file() else "aflw2000"
