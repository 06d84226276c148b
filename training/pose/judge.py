"""Releasing a pose model: its covariance's scale is fitted, and int8 is judged by the MAE."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from scipy.stats import chi2

from tokenhpe_ros import HeadPoseEstimator
from tokenhpe_ros.spec import ModelSpec
from training.augment.samples import face_sample
from training.config import Augment
from training.data import Dataset
from training.fit.release import CALIBRATION_CROPS, Judge
from training.pose.batches import pose_weights
from training.pose.evaluate import evaluate, predict, squared_distances

_FEWEST_TO_FIT = 10  # faces


class PoseJudge(Judge):
    error_name, fitted_name, most_int8_cost = "mae", "covariance_scale", 0.05

    def __init__(self, training: Dataset, tuning: Dataset, may_narrow: bool = True) -> None:
        self._training, self._tuning, self._may_narrow = training, tuning, may_narrow
        self.origin = training.origin | tuning.origin

    def fitted(self, checkpoint: Path) -> float:
        estimator, faces = HeadPoseEstimator(model=checkpoint, device="cpu"), self._tuning.faces
        scale = estimator.spec.covariance_scale
        if not estimator.spec.architecture.face_outputs or len(faces) < _FEWEST_TO_FIT:
            return scale
        distances = squared_distances(predict(estimator, faces), faces)
        factor = float(np.quantile(distances, 0.9) / chi2.ppf(0.9, 3))
        return scale * (factor if self._may_narrow else max(factor, 1.0))

    def error(self, model: Path) -> float:
        return evaluate(HeadPoseEstimator(model=model, device="cpu"), self._tuning)["mae"]

    def calibration_crops(self, spec: ModelSpec) -> np.ndarray:
        rng, faces = np.random.default_rng(0), self._training.faces
        chosen = rng.choice(len(faces), CALIBRATION_CROPS, p=pose_weights(faces, 0.5))
        gentle = Augment(outliers=0, borders=0, occlusion=0, degradation=0.05)
        return np.array([face_sample(faces[i], spec, gentle, rng).crop for i in chosen])
