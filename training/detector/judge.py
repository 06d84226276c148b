"""Releasing a detector: its least score is fitted, and int8 is judged by the heads missed."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from tokenhpe_ros import HeadDetector
from tokenhpe_ros.spec import DetectorSpec
from training.data.scenes import load_pictures, origin_of_pictures
from training.detector.crops import plain_samples
from training.detector.evaluate import Scores, score
from training.fit.release import CALIBRATION_CROPS, Judge

_EMPTY_WITH_A_BOX = 0.08  # a box costs one look by the pose model, which refuses most
_LEAST_SCORES = 0.15, 0.9


class DetectorJudge(Judge):
    error_name, fitted_name, most_int8_cost = "missed", "least_score", 0.01

    def __init__(self, training_root: Path, tuning_root: Path, least_score: float | None) -> None:
        """A `least_score` that is given is not fitted."""
        if least_score is not None and not _LEAST_SCORES[0] <= least_score <= _LEAST_SCORES[1]:
            raise ValueError(f"--least-score is {least_score}; it must be within {_LEAST_SCORES}")
        self._least_score = least_score
        training, tuning = load_pictures(training_root), load_pictures(tuning_root)
        if all(p.boxes for p in tuning) or not any(p.boxes for p in tuning):
            raise ValueError("--root needs both pictures with heads and pictures of nobody")
        self._training, self._tuning = training, tuning
        self.origin = origin_of_pictures(training_root, training)
        self.origin |= origin_of_pictures(tuning_root, tuning)

    def _scores(self, model: Path) -> tuple[Scores, float]:
        """With the least score that keeps most empty pictures free of boxes."""
        detector = HeadDetector(model, device="cpu")
        detector.least_score = _LEAST_SCORES[0]
        scores = score(detector.detect, self._tuning)
        least = self._least_score or np.quantile(scores.empty_pictures, 1 - _EMPTY_WITH_A_BOX)
        return scores, round(float(np.clip(least, *_LEAST_SCORES)), 3)

    def fitted(self, checkpoint: Path) -> float:
        return self._scores(checkpoint)[1]

    def error(self, model: Path) -> float:
        scores, least_score = self._scores(model)
        return 1 - (scores.report(least_score)["recall"] or 0.0)

    def calibration_crops(self, spec: DetectorSpec) -> np.ndarray:
        chosen = np.random.default_rng(0).choice(len(self._training), CALIBRATION_CROPS)
        return np.array([s.crop for s in plain_samples([self._training[i] for i in chosen])])
