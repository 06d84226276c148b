"""Turns a run's checkpoint into the pair of files that `models/` ships."""

from __future__ import annotations

import tempfile
from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tokenhpe_ros.files import check_outputs, written_atomically
from tokenhpe_ros.model import load_network, save_checkpoint
from tokenhpe_ros.model.export import export_onnx
from tokenhpe_ros.origin import OPEN_LICENCE, Origin
from tokenhpe_ros.runtime.shipped import OPEN
from tokenhpe_ros.spec import with_origin
from tokenhpe_ros.terms import TERMS_FILE, origin_of_model

CALIBRATION_CROPS = 256


class Judge(ABC):
    """What a release needs to know about its network."""

    error_name: str
    fitted_name: str  # the one number in the spec that is fitted after training
    most_int8_cost: float
    origin: Origin  # of the data that calibrates and fits

    @abstractmethod
    def fitted(self, checkpoint: Path) -> float: ...

    @abstractmethod
    def error(self, model: Path) -> float: ...

    @abstractmethod
    def calibration_crops(self, spec: Any) -> np.ndarray:
        """Typical inputs, from training data, which set int8's ranges."""


def check_out(out: Path, inputs: list[Path]) -> None:
    if out.suffix != ".safetensors":
        raise ValueError(f"--out is {out}; it must end in .safetensors")
    check_outputs([out, out.with_suffix(".onnx")], inputs, may_replace=True)


def _check_open(origin: Origin, checkpoint: Path) -> None:
    if not origin.is_open:
        closed = "; ".join(f"{s.name}: {s.licence}" for s in origin.sources if not s.is_open)
        raise ValueError(
            f"{checkpoint} cannot be released under {OPEN_LICENCE}, as these are restricted or "
            f"unknown. {closed}. A folder states its terms in {TERMS_FILE}, before it is trained on"
        )


def release(checkpoint: Path, out: Path, judge: Judge, is_open: bool = False) -> dict[str, Any]:
    """A file named as the shipped open ones are has to be open too."""
    check_out(out, [checkpoint])
    model: Any = load_network(checkpoint)
    model.spec = with_origin(model.spec, origin_of_model(model.spec) | judge.origin)
    if is_open or out.stem.lower().endswith(f"_{OPEN}"):
        _check_open(model.spec.origin, checkpoint)
    fitted = {judge.fitted_name: judge.fitted(checkpoint)}
    model.spec = replace(model.spec, **fitted)
    with tempfile.TemporaryDirectory() as folder:
        stored, trial = Path(folder, "stored.safetensors"), Path(folder, "trial.onnx")
        save_checkpoint(model, stored, half=True)
        export_onnx(stored, trial, judge.calibration_crops(model.spec))
        float_error, int8_error = judge.error(stored), judge.error(trial)
        is_int8 = int8_error - float_error < judge.most_int8_cost
        if not is_int8:
            export_onnx(stored, trial)
        for source in (stored, trial):
            with written_atomically(out.with_suffix(source.suffix)) as partial:
                partial.write_bytes(source.read_bytes())
    return {
        **fitted,
        f"float_{judge.error_name}": float_error,
        f"int8_{judge.error_name}": int8_error,
        "export": "int8" if is_int8 else "float32",
        "licence": model.spec.licence,
        "credits": [f"{s.name}: {s.credit}" for s in model.spec.origin.sources if s.credit],
    }
