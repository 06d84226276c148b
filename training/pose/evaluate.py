"""Scores a checkpoint through the estimator that the node runs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation
from tqdm import tqdm

from tokenhpe_ros import HeadPose, HeadPoseEstimator
from tokenhpe_ros.geometry import rotations
from training.data import MAX_ANGLE_DEG, Dataset, Face, read_image

YAW_RANGES_DEG = ((0, 30), (30, 60), (60, 99), (99, 180))
PITCH_RANGES_DEG = ((0, 15), (15, 30), (30, 99))
VECTORS = ("left", "down", "front")  # the matrix's columns, as the paper's tables name them


def benchmark_rotations(yaw_pitch_roll: np.ndarray) -> Rotation:
    return Rotation.from_euler("xyz", yaw_pitch_roll[:, [1, 0, 2]], degrees=True)


def score(predicted: np.ndarray, true: np.ndarray) -> dict[str, Any]:
    """Mean errors in degrees, from (N, 3) yaw, pitch and roll."""
    if not len(true):
        return {"images": 0}
    if np.abs(true[:, 0]).max() <= MAX_ANGLE_DEG:  # the benchmarks keep yaw within 90
        matrices = benchmark_rotations(predicted).as_matrix()
        predicted = np.array([rotations.degrees_from_benchmark(matrix) for matrix in matrices])
    angles = np.abs((predicted - true + 180) % 360 - 180).mean(0)
    ours, theirs = benchmark_rotations(predicted), benchmark_rotations(true)
    cosines = (ours.as_matrix() * theirs.as_matrix()).sum(1)
    vectors = np.degrees(np.arccos(cosines.clip(-1, 1))).mean(0)
    return {
        **dict(zip(("yaw", "pitch", "roll"), angles.tolist(), strict=True)),
        "mae": float(angles.mean()),
        **dict(zip(VECTORS, vectors.tolist(), strict=True)),
        "maev": float(vectors.mean()),
        "geodesic": float(np.degrees((ours.inv() * theirs).magnitude()).mean()),
        "images": len(true),
    }


def predict(estimator: HeadPoseEstimator, faces: Sequence[Face]) -> list[HeadPose]:
    """With no camera, which is how the benchmarks are scored."""
    poses = []
    for face in tqdm(faces, "Evaluating", disable=None, delay=1):
        [pose] = estimator.estimate(read_image(face.image), [face.box])
        if pose is None:  # leaving it out would flatter the model
            raise ValueError(f"the model gave no pose for {face.image}")
        poses.append(pose)
    return poses


def squared_distances(poses: Sequence[HeadPose], faces: Sequence[Face]) -> np.ndarray:
    """Each error's squared Mahalanobis distance under the rotation's own covariance."""
    distances = []
    for pose, face in zip(poses, faces, strict=True):
        true = rotations.face_from_benchmark(rotations.benchmark_from_degrees(*face.yaw_pitch_roll))
        error = rotations.to_rotvec(true @ pose.matrix.T)
        distances.append(error @ np.linalg.solve(pose.covariance[3:, 3:], error))
    return np.array(distances)


def evaluate(estimator: HeadPoseEstimator, dataset: Dataset) -> dict[str, Any]:
    predicted = np.array([pose.yaw_pitch_roll for pose in predict(estimator, dataset.faces)])
    true = np.array([face.yaw_pitch_roll for face in dataset.faces])

    def by_range(column: int, ranges: Sequence[tuple[int, int]]) -> dict[str, Any]:
        index = np.digitize(np.abs(true[:, column]), [low for low, _ in ranges]) - 1
        return {
            f"{low}-{high}": score(predicted[index == i], true[index == i])
            for i, (low, high) in enumerate(ranges)
        }

    return {
        **score(predicted, true),
        "by_yaw": by_range(0, YAW_RANGES_DEG),
        "by_pitch": by_range(1, PITCH_RANGES_DEG),
        "skipped": len(dataset.skipped),
        "beyond_99_deg": dataset.beyond_range,
        "model": str(estimator.runtime.path),
        "device": estimator.runtime.description,
    }


def as_text(report: dict[str, Any]) -> str:
    columns = ("yaw", "pitch", "roll", "mae", *VECTORS, "maev", "geodesic")
    rows = {"all": report}
    for angle in ("yaw", "pitch"):
        rows |= {f"|{angle}| {name}": row for name, row in report[f"by_{angle}"].items()}
    lines = [f"{'degrees':14}" + "".join(f"{name:>9}" for name in (*columns, "images"))]
    for name, row in rows.items():
        if row["images"]:
            cells = "".join(f"{row[column]:9.2f}" for column in columns)
            lines.append(f"{name:14}{cells}{row['images']:9}")
    lines.append(
        f"{report['model']} on {report['device']}; {report['skipped']} unreadable, "
        f"{report['beyond_99_deg']} beyond 99 degrees"
    )
    return "\n".join(lines)
