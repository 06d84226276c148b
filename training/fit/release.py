"""Turns a run's checkpoint into the pair of files that `models/` ships."""

from __future__ import annotations

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import chi2

from tokenhpe_ros import HeadPoseEstimator
from tokenhpe_ros.files import written_atomically
from tokenhpe_ros.model import load_checkpoint, save_checkpoint
from tokenhpe_ros.model.export import export_onnx
from training.augment.samples import face_sample
from training.config import Augment
from training.data import Dataset
from training.fit.batches import pose_weights
from training.fit.evaluate import evaluate, predict, squared_distances

MAX_INT8_COST_MAE = 0.05
_CALIBRATION_CROPS = 256


def release(checkpoint: Path, out: Path, training: Dataset, tuning: Dataset) -> dict[str, Any]:
    """`training` sets int8's ranges. `tuning` fits the covariance's scale, and judges int8."""
    if out.suffix != ".safetensors":
        raise ValueError(f"--out is {out}; it must end in .safetensors")
    model = load_checkpoint(checkpoint)
    estimator = HeadPoseEstimator(model=checkpoint, device="cpu")
    float_mae = evaluate(estimator, tuning)["mae"]
    if model.spec.architecture.face_outputs:
        distances = squared_distances(predict(estimator, tuning.faces), tuning.faces)
        factor = float(np.quantile(distances, 0.9) / chi2.ppf(0.9, 3))
        model.spec = replace(model.spec, covariance_scale=model.spec.covariance_scale * factor)
    save_checkpoint(model, out, half=True)

    rng, faces = np.random.default_rng(0), training.faces
    chosen = rng.choice(len(faces), _CALIBRATION_CROPS, p=pose_weights(faces, 0.5))
    gentle = Augment(outliers=0, borders=0, occlusion=0, degradation=0.05)
    crops = np.array([face_sample(faces[i], model.spec, gentle, rng).crop for i in chosen])
    with tempfile.TemporaryDirectory() as folder:
        export_onnx(out, trial := Path(folder, "trial.onnx"), crops)
        int8_mae = evaluate(HeadPoseEstimator(model=trial, device="cpu"), tuning)["mae"]
        is_int8 = int8_mae - float_mae < MAX_INT8_COST_MAE
        if not is_int8:
            export_onnx(out, trial)
        with written_atomically(out.with_suffix(".onnx")) as partial:
            partial.write_bytes(trial.read_bytes())
    return {
        "covariance_scale": model.spec.covariance_scale,
        "float_mae": float_mae,
        "int8_mae": int8_mae,
        "export": "int8" if is_int8 else "float32",
    }
