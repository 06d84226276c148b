"""Latency and throughput of every backend that this machine has."""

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

from tokenhpe_ros.geometry.camera import Camera
from tokenhpe_ros.heads.estimator import HeadPoseEstimator
from tokenhpe_ros.runtime import has_gpu
from tokenhpe_ros.runtime.onnx_runtime import has_provider
from tokenhpe_ros.spec import ModelError

log = logging.getLogger(__name__)

FACES = (1, 4, 16)


def _backends(model: Path, scratch: Path) -> Iterator[tuple[Path, str]]:
    export, has_torch = model.with_suffix(".onnx"), importlib.util.find_spec("torch") is not None
    if export.is_file():
        yield export, "cpu"
    if model != export and (has_torch or not export.is_file()):
        alone = Path(shutil.copy(model, scratch))  # away from its export, which would be preferred
        yield alone, "cpu"
        if has_gpu():
            yield alone, "cuda"
    devices = [device for device in ("cuda", "tensorrt") if has_gpu() and has_provider(device)]
    if devices and model != export and has_torch:
        from tokenhpe_ros.model.export import export_onnx

        export_onnx(model, export := scratch / "float.onnx")
    yield from ((export, device) for device in devices)


def bench(model: Path, threads: int, seconds: float) -> list[dict[str, Any]]:
    """Times `estimate`, crop and geometry included, on a 640x480 image."""
    image = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    camera, rows = Camera.from_field_of_view(60, 640, 480), []
    with tempfile.TemporaryDirectory() as scratch:
        for path, device in _backends(model, Path(scratch)):
            try:
                estimator = HeadPoseEstimator(model=path, device=device, threads=threads)
            except (ModelError, ImportError) as error:
                log.warning("Skipped %s: %s", device, error)
                continue
            for faces in FACES:
                boxes = [(30 * i + 20, 150, 30 * i + 120, 250) for i in range(faces)]
                estimator.estimate(image, boxes, camera)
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
                    }
                )
    if not rows:
        raise ModelError(f"No backend can run {model}.")
    return rows


def as_text(rows: list[dict[str, Any]]) -> str:
    line = "{backend:44}{faces:>6}{median_ms:11.2f}{p99_ms:9.2f}{faces_per_s:9.0f}"
    title = f"{'backend':44}{'faces':>6}{'median ms':>11}{'99% ms':>9}{'faces/s':>9}"
    return "\n".join([title, *(line.format(**row) for row in rows)])
