"""The speed of every backend that this machine has, and whether it answers as the CPU does."""

from __future__ import annotations

import importlib.util
import logging
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tokenhpe_ros.geometry.boxes import Box
from tokenhpe_ros.heads.estimator import HeadPoseEstimator
from tokenhpe_ros.offline.scene import CAMERA, compose, crowd
from tokenhpe_ros.runtime import has_gpu
from tokenhpe_ros.runtime.onnx_runtime import has_provider
from tokenhpe_ros.spec import ModelError

log = logging.getLogger(__name__)

FACES = (1, 4, 16)
_MOST_APART_DEG = 2.0  # int8 alone is up to about one


def _backends(model: Path, scratch: Path) -> Iterator[tuple[Path, str]]:
    export, has_torch = model.with_suffix(".onnx"), importlib.util.find_spec("torch") is not None
    if export.is_file():
        yield export, "cpu"
    if model != export and (has_torch or not export.is_file()):
        alone = Path(shutil.copy(model, scratch))  # away from its export, which would be preferred
        yield alone, "cpu"
        if has_gpu():
            yield alone, "cuda"
    if has_gpu() and model != export and has_torch and not export.is_file():
        from tokenhpe_ros.model.export import export_onnx

        export_onnx(model, export := scratch / "float.onnx")
    yield from ((export, d) for d in ("cuda", "tensorrt") if has_gpu() and has_provider(d))


def _rotations(estimator: HeadPoseEstimator, image: np.ndarray, boxes: list[Box]) -> np.ndarray:
    poses = estimator.estimate(image, boxes, CAMERA)
    return np.array([pose.matrix if pose else np.full((3, 3), np.nan) for pose in poses])


def bench(model: Path, threads: int, seconds: float) -> list[dict[str, Any]]:
    """Times `estimate` on a 640x480 image, and compares its answers with the first backend's."""
    people = [p._replace(portrait=1, roll_deg=4 * n - 30) for n, p in enumerate(crowd(max(FACES)))]
    image, camera, rows = compose(people), CAMERA, []
    expected: dict[int, np.ndarray] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for path, device in _backends(model, Path(scratch)):
            try:
                estimator = HeadPoseEstimator(model=path, device=device, threads=threads)
            except Exception as error:  # a missing CUDA library raises nearly anything
                log.warning("Skipped %s: %s", device, error)
                continue
            for faces in FACES:
                boxes = [person.box for person in people[:faces]]
                found = _rotations(estimator, image, boxes)
                cosines = ((found * expected.setdefault(faces, found)).sum((1, 2)) - 1) / 2
                apart_deg = float(np.degrees(np.arccos(cosines.clip(-1, 1))).mean())
                ticks = [time.perf_counter()]
                while len(ticks) < 4 or ticks[-1] - ticks[0] < seconds:
                    estimator.estimate(image, boxes, camera)
                    ticks.append(time.perf_counter())
                times_ms = 1e3 * np.diff(ticks)
                rows.append(
                    {
                        "backend": estimator.runtime.description,
                        "faces": faces,
                        "median_ms": float(np.median(times_ms)),
                        "p99_ms": float(np.percentile(times_ms, 99)),
                        "faces_per_s": float(1e3 * faces / times_ms.mean()),
                        "degrees_from_cpu": apart_deg,
                        "agrees": apart_deg < _MOST_APART_DEG,
                    }
                )
    if not rows:
        raise ModelError(f"No backend can run {model}.")
    return rows


def as_text(rows: list[dict[str, Any]]) -> str:
    line = "{backend:44}{faces:>6}{median_ms:11.2f}{p99_ms:9.2f}{faces_per_s:9.0f}"
    title = f"{'backend':44}{'faces':>6}{'median ms':>11}{'99% ms':>9}{'faces/s':>9}  deg from CPU"
    lines = (line.format(**row) + f"{row['degrees_from_cpu']:14.2f}" for row in rows)
    return "\n".join([title, *lines])
