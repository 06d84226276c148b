"""Other nodes' `~/heads` messages, as Observations."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from tokenhpe_ros.geometry.transform import Poses
from tokenhpe_ros.heads.head_pose import PLAIN_ROTATION_ERROR_RAD, RANGE_ERROR_SHARE
from tokenhpe_ros.heads.observations import Observations
from tokenhpe_ros.inputs.fields import seconds
from tokenhpe_ros.inputs.shot import Surroundings
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.settings import MOST_FACES

# No camera is mounted and calibrated better than this.
_LEAST_COVARIANCE = np.diag(np.repeat([0.005, 0.005], 3) ** 2)


def observations_from(
    message: Any, source: str, around: Surroundings, timeline: Hashable, problems: Problems
) -> Observations:
    """From a vision_msgs/Detection3DArray. A head with no id or no sound pose is left out."""
    heads = {
        head.id: head.results[0]
        for head in message.detections[:MOST_FACES]
        if head.id and head.results
    }
    poses = [result.pose.pose for result in heads.values()]
    numbers = np.array(
        [(*_xyz(p.position), *_xyz(p.orientation), p.orientation.w) for p in poses]
    ).reshape(-1, 7)
    covariances = np.array([result.pose.covariance for result in heads.values()]).reshape(-1, 6, 6)
    scores = np.array([result.hypothesis.score for result in heads.values()])
    is_sound = (
        (np.abs(numbers) < 1e6).all(1)
        & (np.abs(covariances) < 1e9).all((1, 2))
        & (np.abs(numbers[:, 3:]).sum(1) > 0.5)
    )
    if left_out := len(message.detections) - int(is_sound.sum()):
        problems.drop(
            "unusable head", f"{left_out} on {source} lack an id of their own or a finite pose"
        )
    numbers, covariances = numbers[is_sound], covariances[is_sound]
    covariances = (covariances + covariances.transpose(0, 2, 1)) / 2
    for index in np.flatnonzero(
        np.linalg.eigvalsh(covariances)[:, 0] <= 0
    ):  # as when none is given
        along_m = RANGE_ERROR_SHARE * numbers[index, :3]
        covariances[index] = np.diag([0, 0, 0, *[PLAIN_ROTATION_ERROR_RAD**2] * 3])
        covariances[index, :3, :3] = along_m[:, None] * along_m
    rotations = (
        Rotation.from_quat(numbers[:, 3:]).as_matrix() if len(numbers) else Poses().rotations
    )
    return Observations(
        seconds(message.header.stamp),
        tuple(name for name, is_kept in zip(heads, is_sound.tolist(), strict=True) if is_kept),
        Poses(rotations, numbers[:, :3], covariances + _LEAST_COVARIANCE),
        np.where((scores > 0) & (scores < 1), scores, 1.0)[is_sound],
        around,
        source=source,
        timeline=timeline,
    )


def _xyz(field: Any) -> tuple[float, float, float]:
    return field.x, field.y, field.z
