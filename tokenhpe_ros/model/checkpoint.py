"""Reads and writes self-describing checkpoints."""

from __future__ import annotations

import pickle
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from tokenhpe_ros.files import written_atomically
from tokenhpe_ros.model.detector import DetectorNetwork
from tokenhpe_ros.model.network import TokenHPE
from tokenhpe_ros.model.released import RELEASED_SPEC, convert_released
from tokenhpe_ros.spec import (
    DetectorSpec,
    ModelError,
    ModelSpec,
    Spec,
    from_metadata,
    require_kind,
    to_metadata,
)

Network = TokenHPE | DetectorNetwork


def save_checkpoint(model: Network, path: str | Path, half: bool = False) -> None:
    """`half` stores the weight matrices in float16, which halves the file."""
    tensors = {
        name: (tensor.half() if half and tensor.ndim > 1 else tensor).cpu().contiguous()
        for name, tensor in model.state_dict().items()
    }
    with written_atomically(Path(path)) as partial:
        partial.write_bytes(safetensors.torch.save(tensors, to_metadata(model.spec)))


def load_checkpoint(path: str | Path) -> TokenHPE:
    """As `load_network`, for a pose model."""
    model = load_network(path)
    require_kind(model.spec, ModelSpec, path)
    assert isinstance(model, TokenHPE)
    return model


def load_network(path: str | Path) -> Network:
    """This project's `.safetensors` or the authors' `.tar`, on the CPU and in eval mode."""
    path = Path(path)
    try:
        spec, tensors = _read_own(path) if path.suffix == ".safetensors" else _read_released(path)
        _check(spec, tensors)
        model = DetectorNetwork(spec) if isinstance(spec, DetectorSpec) else TokenHPE(spec)
        model.load_state_dict(tensors)
    except Exception as error:  # each reader has its own ways to fail on a damaged file
        raise ModelError(
            f"Cannot load the checkpoint {path}: {error}. Copy or download the file again."
        ) from error
    return model.eval()


def _check(spec: Spec, tensors: dict[str, Tensor]) -> None:
    # Before the model is built, since a damaged record could ask for any amount of memory.
    if isinstance(spec, ModelSpec):
        sizes = spec.architecture
        inner = sizes.heads * sizes.head_width
        in_blocks = sizes.depth * sizes.width * (4 * inner + 2 * sizes.mlp_width)
        if in_blocks > sum(tensor.numel() for tensor in tensors.values()):
            raise ValueError("its record describes a larger model than its tensors fill")
    for name, tensor in tensors.items():
        if not tensor.isfinite().all():
            raise ValueError(f"its tensor {name} holds NaN or infinity")


def _read_own(path: Path) -> tuple[Spec, dict[str, Tensor]]:
    with safetensors.safe_open(path, framework="pt") as file:
        spec = from_metadata(file.metadata() or {})
    return spec, safetensors.torch.load_file(path)


def _read_released(path: Path) -> tuple[ModelSpec, dict[str, Tensor]]:
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        # torch's own message advises switching the protection off.
        raise ValueError("it is damaged, or holds code as well as tensors") from error
    if "model_state_dict" not in saved:
        raise ValueError("it has no 'model_state_dict', so it is not the authors' TokenHPE file")
    return RELEASED_SPEC, convert_released(saved["model_state_dict"])
