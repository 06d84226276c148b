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

CALIBRATION_CROPS = 256


class Judge(ABC):
    """What a release needs to know about its network."""

    error_name: str
    fitted_name: str  # the one number in the spec that is fitted after training
    most_int8_cost: float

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


def release(checkpoint: Path, out: Path, judge: Judge) -> dict[str, Any]:
    check_out(out, [checkpoint])
    model: Any = load_network(checkpoint)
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
    }
