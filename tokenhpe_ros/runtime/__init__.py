"""Finds a checkpoint and picks the backend that runs it."""

from __future__ import annotations

import ctypes
import logging
from pathlib import Path

import numpy as np

from tokenhpe_ros.dependencies import explained_imports
from tokenhpe_ros.files import digest
from tokenhpe_ros.runtime.base import Runtime
from tokenhpe_ros.runtime.shipped import (
    SHIPPED_DETECTORS,
    named_checkpoint,
    shipped_checkpoint,
    shipped_detector,
)
from tokenhpe_ros.spec import ModelError

__all__ = ["DEVICES", "Runtime", "detector_path", "has_gpu", "load_runtime", "model_path"]

log = logging.getLogger(__name__)

DEVICES = ("auto", "cpu", "cuda", "tensorrt")


def has_gpu() -> bool:
    """Asks NVIDIA's driver, since importing torch to ask would cost seconds and 500 MB."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int(0)
    return (
        not (driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))) and count.value > 0
    )


def model_path(regions: int, model: str | Path | None) -> Path:
    path = named_checkpoint(model) if model else shipped_checkpoint(regions)
    if not path.is_file():
        raise ModelError(
            f"The model {path} is not a file. Give a .safetensors, .onnx or .tar checkpoint, "
            "'fast', 'open', or no model for the shipped one that `regions` picks."
        )
    return path


def detector_path(model: str | Path | None) -> Path:
    name = str(model or "builtin").lower()
    path = shipped_detector(name) if name in SHIPPED_DETECTORS else named_checkpoint(str(model))
    if not path.is_file():
        raise ModelError(
            f"The detector {path} is not a file. Give a detector's .safetensors or .onnx file, "
            "'open', or none for the shipped default."
        )
    return path


def load_runtime(path: Path, device: str, threads: int) -> Runtime:
    """A warmed-up backend for a checkpoint or an export."""
    if device not in DEVICES:
        raise ValueError(f"device is {device!r}; it must be one of {', '.join(DEVICES)}")
    if threads < 1:
        raise ValueError(f"threads is {threads}; it must be at least 1")
    if device in ("cuda", "tensorrt") and not has_gpu():
        raise ModelError(f"device is '{device}', but there is no CUDA GPU. Use 'auto' or 'cpu'.")
    faults = []
    for uses_torch in (True, False) if device in ("auto", "cuda") and has_gpu() else ():
        try:
            return _warmed_up(path, "cuda", threads, uses_torch)
        except Exception as error:  # a missing CUDA library raises nearly anything
            faults.append(f"{'torch' if uses_torch else 'ONNX Runtime'}: {error}")
    if faults and device == "cuda":
        raise ModelError(f"device is 'cuda', but nothing can use the GPU. {' '.join(faults)}")
    if faults:
        log.warning("There is a GPU, but the CPU will be used. %s", " ".join(faults))
    return _warmed_up(path, "cpu" if device == "auto" else device, threads, uses_torch=False)


def _warmed_up(path: Path, device: str, threads: int, uses_torch: bool) -> Runtime:
    with explained_imports():
        runtime = _backend(path, device, threads, uses_torch)
    runtime.run(np.zeros(runtime.spec.input_shapes[0], np.uint8))
    log.info("Running %s on %s", runtime.path.name, runtime.description)
    return runtime


def _backend(path: Path, device: str, threads: int, uses_torch: bool) -> Runtime:
    export = path.with_suffix(".onnx")
    if not uses_torch and export.is_file():
        from tokenhpe_ros.runtime.onnx_runtime import OnnxRuntime

        runtime = OnnxRuntime(export, device, threads)
        if path == export or runtime.source_digest == digest(path):
            return runtime
        log.warning("%s was exported from other weights than %s, so it is not used", export, path)
    if path == export:
        raise ModelError(f"{path.name} is not for it.")
    if device != "cpu" and not uses_torch:
        raise ModelError(f"device '{device}' needs an ONNX model: run `tokenhpe export {path}`.")

    from tokenhpe_ros.runtime.torch_runtime import torch_runtime

    return torch_runtime(path, device, threads)
