"""Runs an ONNX export: on the CPU, or on a GPU where ONNX Runtime was built for one."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from tokenhpe_ros.files import digest
from tokenhpe_ros.runtime.base import Runtime
from tokenhpe_ros.spec import PRECISION_KEY, SOURCE_KEY, ModelError, Spec, from_metadata

PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "tensorrt": "TensorrtExecutionProvider",
}


def has_provider(device: str) -> bool:
    return PROVIDERS[device] in onnxruntime.get_available_providers()


def gpu_providers(device: str, spec: Spec, export_digest: str) -> list[tuple[str, dict[str, Any]]]:
    cuda = PROVIDERS["cuda"], {"cudnn_conv_algo_search": "HEURISTIC"}  # or each new shape stalls
    if device == "cuda":
        return [cuda]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tokenhpe_ros")
    # Engines are named by the graph's shape, so other weights need a folder of their own.
    (engines := cache / f"{export_digest[:16]}-{onnxruntime.__version__}").mkdir(
        parents=True, exist_ok=True
    )
    settings: dict[str, Any] = {
        "trt_fp16_enable": True,
        "trt_layer_norm_fp32_fallback": True,  # a crop's variance overflows 16 bits
        "trt_engine_cache_enable": True,
        "trt_engine_cache_path": str(engines),
    }
    least, most = spec.input_shapes  # one engine for every shape; a rebuild takes minutes
    for name, shape in {"min": least, "opt": (1, *most[1:]), "max": most}.items():
        settings[f"trt_profile_{name}_shapes"] = f"crops:{'x'.join(map(str, shape))}"
    return [(PROVIDERS["tensorrt"], settings), cuda]  # CUDA takes what TensorRT leaves


class OnnxRuntime(Runtime):
    def __init__(self, path: Path, device: str, threads: int) -> None:
        if not has_provider(device):
            raise ModelError(
                f"device is '{device}', but this ONNX Runtime has no {PROVIDERS[device]}. "
                "Install onnxruntime-gpu (on Jetson, JetPack's build), or use device 'cpu'."
            )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Waiting threads would otherwise keep cores busy between frames.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(str(path), options, [PROVIDERS["cpu"]])
            metadata = self._session.get_modelmeta().custom_metadata_map
            self.spec = from_metadata(metadata)
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise ModelError(
                f"Cannot load the model {path}: {error}. Copy it again, or make it with "
                "`tokenhpe export`."
            ) from error
        self.path, self.source_digest = path, metadata.get(SOURCE_KEY)
        precision = metadata.get(PRECISION_KEY, "float32")
        if device != "cpu":
            graph = path.read_bytes()
            if precision == "int8" or device == "tensorrt":
                from tokenhpe_ros.runtime.gpu_graph import for_gpu

                graph, precision = for_gpu(graph), "float32"
            self._move_to(device, graph, options)
            precision = "float16" if device == "tensorrt" else precision
        self.description = f"{device} (ONNX Runtime, {precision})"
        self._names = [output.name for output in self._session.get_outputs()]

    def _move_to(self, device: str, graph: bytes, options: onnxruntime.SessionOptions) -> None:
        if hasattr(onnxruntime, "preload_dlls"):  # from 1.21; it finds pip's CUDA libraries
            onnxruntime.preload_dlls()
        providers = gpu_providers(device, self.spec, digest(self.path))
        self._session = onnxruntime.InferenceSession(graph, options, providers)
        self._session.disable_fallback()  # or an error would move it to the CPU in silence
        if PROVIDERS[device] not in self._session.get_providers():  # it falls back in silence
            raise ModelError(f"device is '{device}', but {PROVIDERS[device]} did not start.")

    def run(self, crops: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(self._names, self._session.run(self._names, {"crops": crops}), strict=True))


def is_export_of(export: Path, checkpoint: Path) -> bool:
    """Its record holds the checkpoint's digest as text."""
    return export.is_file() and digest(checkpoint).encode() in export.read_bytes()
