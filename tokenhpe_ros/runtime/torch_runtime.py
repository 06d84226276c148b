"""Runs a checkpoint in torch: on a GPU, or on the CPU when it has no ONNX export."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from tokenhpe_ros.model import Network, TokenHPE, load_network
from tokenhpe_ros.runtime.base import Runtime
from tokenhpe_ros.spec import MAX_BATCH, ModelError


def torch_runtime(path: Path, device: str, threads: int) -> Runtime:
    if device == "cuda" and not torch.cuda.is_available():
        raise ModelError(f"torch {torch.__version__} cannot use the GPU; install a CUDA build.")
    torch.set_num_threads(threads)
    model = load_network(path)
    if device == "cuda" and isinstance(model, TokenHPE):  # a detector's tiles have no one shape
        return CudaGraphRuntime(path, model)
    return EagerRuntime(path, model, device)


class EagerRuntime(Runtime):
    def __init__(self, path: Path, model: Network, device: str) -> None:
        self._model, self._device = model.to(device), device
        self.path, self.spec, self.description = path, model.spec, f"{device} (torch, float32)"

    @torch.inference_mode()
    def run(self, crops: np.ndarray) -> dict[str, np.ndarray]:
        outputs = self._model.predict(torch.from_numpy(crops).to(self._device))
        return {name: value.cpu().numpy() for name, value in outputs.items()}


class HalfPrecision:
    """A model in float16, with its outputs side by side so that one copy fetches them all."""

    def __init__(self, model: TokenHPE, device: torch.device) -> None:
        example = model.predict(torch.zeros(1, *model.spec.crop.shape, dtype=torch.uint8))
        self._shapes = {name: tuple(value.shape[1:]) for name, value in example.items()}
        self._model = model.to(device)
        for module in (*model.visual.modules(), *model.blocks.modules()):
            if isinstance(module, torch.nn.Conv2d | torch.nn.Linear):
                module.half()  # once, or autocast would convert the weights on every frame

    @torch.no_grad()
    def __call__(self, crops: Tensor) -> Tensor:
        # A CUDA graph cannot hold autocast's cache.
        with torch.autocast(crops.device.type, torch.float16, cache_enabled=False):
            outputs = self._model.predict(crops)
        return torch.cat([value.reshape(len(crops), -1) for value in outputs.values()], dim=1)

    def unpack(self, packed: np.ndarray) -> dict[str, np.ndarray]:
        ends = np.cumsum([np.prod(shape, dtype=int) for shape in self._shapes.values()])
        columns = np.split(packed, ends[:-1], axis=1)
        return {
            name: column.reshape(len(packed), *shape)
            for (name, shape), column in zip(self._shapes.items(), columns, strict=True)
        }


class CudaGraphRuntime(Runtime):
    """A model this small is bound by kernel launches, so each batch size is one CUDA graph."""

    def __init__(self, path: Path, model: TokenHPE) -> None:
        device = torch.device("cuda")
        self.path, self.spec = path, model.spec
        self.description = f"cuda (torch, float16, {torch.cuda.get_device_name()})"
        self._model = HalfPrecision(model, device)
        self._crops = torch.zeros(MAX_BATCH, *model.spec.crop.shape, dtype=torch.uint8).to(device)
        pool = torch.cuda.graph_pool_handle()  # shared, as a result is fetched before the next run
        sizes = [MAX_BATCH >> halvings for halvings in range(MAX_BATCH.bit_length())]
        self._graphs = {size: self._capture(self._crops[:size], pool) for size in sizes}

    def _capture(
        self, crops: Tensor, pool: torch.cuda._POOL_HANDLE
    ) -> tuple[torch.cuda.CUDAGraph, Tensor]:
        warm_up = torch.cuda.Stream()
        warm_up.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(warm_up):
            for _ in range(3):
                self._model(crops)
        torch.cuda.current_stream().wait_stream(warm_up)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=pool):
            packed = self._model(crops)
        graph.replay()
        return graph, packed

    def run(self, crops: np.ndarray) -> dict[str, np.ndarray]:
        faces = len(crops)
        graph, packed = self._graphs[1 << (faces - 1).bit_length()]
        self._crops[:faces].copy_(torch.from_numpy(crops))
        graph.replay()
        return self._model.unpack(packed[:faces].cpu().numpy())
