"""How far away a head is: from its size, or from a depth image that agrees with its size."""

from __future__ import annotations

import math

import numpy as np

from tokenhpe_ros.geometry.boxes import centre_and_size
from tokenhpe_ros.geometry.face_shape import EYE_SPAN_M, eyes_behind_hair, hidden_share
from tokenhpe_ros.heads.head_pose import HeadPose, position_covariance
from tokenhpe_ros.images.pixels import ImageError
from tokenhpe_ros.inputs.shot import Shot
from tokenhpe_ros.problems import Problems

_LEAST_VALID_SHARE = 0.1
_OFFSETS = np.linspace(-0.25, 0.25, 16)  # in face sizes
# Depth over the range that the head's size gives, if the camera is calibrated and if it is not.
_BELIEVABLE = {True: (0.65, 1.4), False: (0.4, 2.5)}
_LOOKS_AVERAGED = 60


class Ranger:
    """One head's size, which stays the same however each image makes it look."""

    def __init__(self) -> None:
        self._looks, self._by_look_m = 0, 0.0
        self._measured_m: float | None = None  # kept, so that a hole in the depth causes no jump

    def locate(
        self, pose: HeadPose, shot: Shot, eye_span_m: float, problems: Problems
    ) -> tuple[np.ndarray, np.ndarray]:
        """The position and the 6x6 covariance, in the optical frame. `eye_span_m` may be 0."""
        assert pose.position is not None
        self._looks = min(self._looks + 1, _LOOKS_AVERAGED)
        self._by_look_m += (pose.eye_span_m - self._by_look_m) / self._looks
        eye_span_m = eye_span_m or self._by_look_m
        in_spans, covariance = pose.position / pose.eye_span_m, pose.covariance.copy()
        if z_m := _believed_z_m(pose, shot, eye_span_m * in_spans[2], problems):
            self._measured_m = z_m / in_spans[2]
            position_m = self._measured_m * in_spans
            # The face's own relief, and a stereo camera's error, which grows with range squared.
            covariance[:3, :3] = position_covariance(position_m, 0.015 / z_m + 0.003 * z_m)
            return position_m, covariance
        eye_span_m = self._measured_m or eye_span_m
        covariance[:3, :3] *= (eye_span_m / pose.eye_span_m) ** 2
        return eye_span_m * in_spans, covariance


def _believed_z_m(pose: HeadPose, shot: Shot, by_size_m: float, problems: Problems) -> float | None:
    if shot.depth is None:
        return None
    face = pose.line_of_sight.T @ pose.matrix
    hidden = hidden_share(face)
    # Toward the box's middle from the eyes, which in profile lie on the silhouette.
    x, y, size = centre_and_size(pose.box)
    pull = (1 - hidden) / 2
    x, y = x + pull * (pose.eyes_px[0] - x), y + pull * (pose.eyes_px[1] - y)
    across, down = x + size * _OFFSETS, y + size * _OFFSETS
    try:
        patch_m = shot.depth.at_m(across / shot.frame.width, down / shot.frame.height)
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
