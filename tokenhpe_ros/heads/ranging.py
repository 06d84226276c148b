"""How far away a head is: from its size, or from a depth image that agrees with its size."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tokenhpe_ros.geometry.boxes import centre_and_size
from tokenhpe_ros.geometry.face_shape import EYE_SPAN_M, eyes_behind_hair, hidden_share
from tokenhpe_ros.heads.head_pose import HeadPose, position_covariance
from tokenhpe_ros.images.depth import Depth
from tokenhpe_ros.images.pixels import ImageError
from tokenhpe_ros.inputs.shot import Shot
from tokenhpe_ros.problems import Problems

_LEAST_VALID_SHARE = 0.1
_OFFSETS = np.linspace(-0.25, 0.25, 16)  # in face sizes
# Depth over the range that the head's size gives, if the camera is calibrated and if it is not.
_BELIEVABLE = {True: (0.65, 1.4), False: (0.4, 2.5)}
_LOOKS_AVERAGED = 60


@dataclass
class HeadSize:
    """One head's eye span, which stays the same however each image makes it look."""

    looks: int = 0
    by_look_m: float = 0.0
    measured_m: float = 0.0  # kept, so that a hole in the depth causes no jump


def locate(
    sizes: Sequence[HeadSize],
    poses: Sequence[HeadPose],
    shot: Shot,
    eye_span_m: float,
    problems: Problems,
) -> tuple[np.ndarray, np.ndarray]:
    """Positions and 6x6 covariances in the optical frame. `eye_span_m` may be 0."""
    positions_m = np.array([pose.position for pose in poses])
    covariances, scales, measured = np.array([pose.covariance for pose in poses]), [], {}
    for index, (size, pose) in enumerate(zip(sizes, poses, strict=True)):
        size.looks = min(size.looks + 1, _LOOKS_AVERAGED)
        size.by_look_m += (pose.eye_span_m - size.by_look_m) / size.looks
        assumed_m = eye_span_m or size.by_look_m
        if shot.depth:
            z_in_spans = positions_m[index, 2] / pose.eye_span_m
            if z_m := _believed_z_m(shot.depth, pose, shot, assumed_m * z_in_spans, problems):
                size.measured_m, measured[index] = z_m / z_in_spans, z_m
        scales.append((size.measured_m or assumed_m) / pose.eye_span_m)
    positions_m *= np.array(scales)[:, None]
    covariances[:, :3, :3] *= np.square(scales)[:, None, None]
    for index, z_m in measured.items():
        # The face's own relief, and a stereo camera's error, which grows with range squared.
        covariances[index, :3, :3] = position_covariance(
            positions_m[index], 0.015 / z_m + 0.003 * z_m
        )
    return positions_m, covariances


def _believed_z_m(
    depth: Depth, pose: HeadPose, shot: Shot, by_size_m: float, problems: Problems
) -> float | None:
    face = pose.line_of_sight.T @ pose.matrix
    hidden = hidden_share(face)
    # Toward the box's middle from the eyes, which in profile lie on the silhouette.
    x, y, size = centre_and_size(pose.box)
    pull = (1 - hidden) / 2
    x, y = x + pull * (pose.eyes_px[0] - x), y + pull * (pose.eyes_px[1] - y)
    across, down = x + size * _OFFSETS, y + size * _OFFSETS
    try:
        patch_m = depth.at_m(across / shot.frame.width, down / shot.frame.height)
    except ImageError as error:
        problems.drop("no depth", str(error))
        return None
    valid_m = np.sort(patch_m[(patch_m > 0) & (patch_m < math.inf)])
    if valid_m.size < _LEAST_VALID_SHARE * patch_m.size:
        return None
    behind_m = hidden * EYE_SPAN_M * eyes_behind_hair(face) * pose.line_of_sight[2, 2]
    z_m, (least, most) = (
        float(valid_m[valid_m.size // 2] + behind_m),
        _BELIEVABLE[shot.is_calibrated],
    )
    if least < z_m / by_size_m < most:
        return z_m
    problems.drop(
        "depth that contradicts a head's size",
        f"it says {z_m:.2f} m and the size {by_size_m:.2f} m. It must be aligned with the image, "
        "and 16UC1 in millimetres or 32FC1 in metres.",
    )
    return None
