"""Range from a depth image that is aligned with the colour image."""

from __future__ import annotations

from typing import Any

import numpy as np

from tokenhpe_ros.geometry.boxes import centre_and_size
from tokenhpe_ros.geometry.face_shape import EYE_SPAN_M, eyes_behind_hair, hidden_share
from tokenhpe_ros.heads.head_pose import HeadPose
from tokenhpe_ros.images.pixels import Frame, ImageError, view_samples

_ENCODINGS = {"16uc1": ("u2", 0.001), "mono16": ("u2", 0.001), "32fc1": ("f4", 1.0)}  # REP-118
DEPTH_TOLERANCE_S = 0.1  # between its stamp and the image's
_VALID_M = 0.1, 20.0
_LEAST_VALID_SHARE = 0.1
_SAMPLES_ACROSS = 16


def depth_error_m(z_m: float) -> float:
    """The face's own relief, and a stereo camera's error, which grows with range squared."""
    return 0.015 + 0.003 * z_m**2


class Depth:
    def __init__(self, values: np.ndarray, unit_m: float) -> None:
        self._values, self._unit_m = values, unit_m

    @classmethod
    def from_message(cls, message: Any) -> Depth:
        if message.encoding.lower() not in _ENCODINGS:
            raise ImageError(f"depth encoding {message.encoding!r} is not 16UC1 or 32FC1")
        dtype, unit_m = _ENCODINGS[message.encoding.lower()]
        return cls(view_samples(message, message.height, 1, dtype)[..., 0], unit_m)

    def of_face(self, pose: HeadPose, frame: Frame) -> float | None:
        """The face's z in metres, or None where the depth image has a hole."""
        face = pose.line_of_sight.T @ pose.matrix
        hidden = hidden_share(face)
        # Toward the box's middle from the eyes, which in profile lie on the silhouette.
        x, y, size = centre_and_size(pose.box)
        pull = (1 - hidden) / 2
        x, y = x + pull * (pose.eyes_px[0] - x), y + pull * (pose.eyes_px[1] - y)
        rows, columns = self._values.shape
        offsets = np.linspace(-0.25, 0.25, _SAMPLES_ACROSS) * size
        xs = ((x + offsets) * columns / frame.width).astype(int).clip(0, columns - 1)
        ys = ((y + offsets) * rows / frame.height).astype(int).clip(0, rows - 1)
        patch_m = self._values[ys[:, None], xs] * self._unit_m
        valid_m = np.sort(patch_m[(patch_m > _VALID_M[0]) & (patch_m < _VALID_M[1])])
        if valid_m.size < _LEAST_VALID_SHARE * patch_m.size:
            return None
        behind_m = hidden * EYE_SPAN_M * eyes_behind_hair(face) * pose.line_of_sight[2, 2]
        return float(valid_m[valid_m.size // 2] + behind_m)
