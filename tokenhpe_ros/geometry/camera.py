"""A calibrated camera: between pixels and rays in the optical frame."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np

LENS_COEFFICIENTS = {  # sensor_msgs' names, and how many coefficients OpenCV takes for each
    "plumb_bob": (4, 5, 8, 12, 14),
    "rational_polynomial": (4, 5, 8, 12, 14),
    "equidistant": (4,),
    "fisheye": (4,),
}
_NO_MOTION = np.zeros(3)
# OpenCV's default of five iterations is pixels off in the corners of a wide lens.
_UNTIL_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 0.01)


def is_rectified(topic: str) -> bool:
    """By image_proc's naming, which camera drivers share: image_rect, image_rect_color..."""
    return re.search(r"(^|[/_])rect(ified)?($|[/_])", topic) is not None


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels. `distortion` and `lens` are camera_info's `d` and its model."""

    fx: float
    fy: float
    cx: float
    cy: float
    width: int
    height: int
    distortion: tuple[float, ...] = ()
    lens: str = "plumb_bob"

    def __post_init__(self) -> None:
        for name in ("fx", "fy", "width", "height"):
            if not 1 <= getattr(self, name) <= 1e6:
                raise ValueError(f"{name} is {getattr(self, name)}; it must be 1 to 1e6 pixels")
        if not all(abs(value) <= 1e6 for value in (self.cx, self.cy, *self.distortion)):
            raise ValueError(
                f"cx, cy and distortion must be finite: {self.cx}, {self.cy}, {self.distortion}"
            )
        if not self.is_pinhole and len(self.distortion) not in LENS_COEFFICIENTS.get(self.lens, ()):
            raise ValueError(
                f"lens {self.lens!r} with {len(self.distortion)} coefficients is unknown; "
                f"known: {LENS_COEFFICIENTS}"
            )

    @classmethod
    def from_field_of_view(cls, horizontal_deg: float, width: int, height: int) -> Camera:
        if not 1 <= horizontal_deg < 180:
            raise ValueError(f"the field of view is {horizontal_deg}; it must be 1 to 179 degrees")
        focal_px = max(1.0, width / 2 / math.tan(math.radians(horizontal_deg) / 2))
        return cls(focal_px, focal_px, (width - 1) / 2, (height - 1) / 2, width, height)

    @classmethod
    def from_message(cls, info: Any, rectified: bool = False) -> Camera:
        """From the fields of sensor_msgs/CameraInfo, for the image after its ROI and binning."""
        matrix = np.reshape(info.p, (3, 4)) if rectified else np.reshape(info.k, (3, 3))
        (fx, _, cx), (_, fy, cy) = matrix[:2, :3].tolist()
        roi = info.roi
        width, height = roi.width or info.width, roi.height or info.height
        lens = () if rectified else (tuple(map(float, info.d)), info.distortion_model.lower())
        camera = cls(fx, fy, cx - roi.x_offset, cy - roi.y_offset, width, height, *lens)
        across, down = max(info.binning_x, 1), max(info.binning_y, 1)
        return camera._scaled(1 / across, 1 / down, width // across, height // down)

    def resized(self, width: int, height: int) -> Camera:
        """This camera for images of another size.

        Pixels keep their shape. Where the image's shape differs too, it is taken as a central
        crop of the calibrated view, which is how a sensor gets from 4:3 to 16:9.
        """
        scale = max(width / self.width, height / self.height)
        return self._scaled(scale, scale, width, height)

    def _scaled(self, x_scale: float, y_scale: float, width: int, height: int) -> Camera:
        if (width, height) == (self.width, self.height):
            return self
        return replace(
            self,
            fx=self.fx * x_scale,
            fy=self.fy * y_scale,
            cx=(self.cx - (self.width - 1) / 2) * x_scale + (width - 1) / 2,
            cy=(self.cy - (self.height - 1) / 2) * y_scale + (height - 1) / 2,
            width=width,
            height=height,
        )

    @cached_property
    def is_fisheye(self) -> bool:
        return self.lens in ("equidistant", "fisheye")

    @cached_property
    def is_pinhole(self) -> bool:
        return not (self.is_fisheye or any(self.distortion))

    @cached_property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)

    @cached_property
    def _inverse_transposed(self) -> np.ndarray:
        return np.linalg.inv(self.matrix).T

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """(N, 2) pixels to (N, 3) rays with z = 1."""
        if self.is_pinhole:
            return pixels @ self._inverse_transposed[:2] + self._inverse_transposed[2]
        arguments: Any = pixels[:, None], self.matrix, np.array(self.distortion)
        if self.is_fisheye:
            plane = cv2.fisheye.undistortPoints(*arguments)
        else:
            arguments += np.eye(3), np.eye(3), _UNTIL_CONVERGED
            plane = cv2.undistortPointsIter(*arguments)
        return np.column_stack([plane[:, 0], np.ones(len(pixels))])

    def project(self, points: np.ndarray) -> np.ndarray:
        """(N, 3) points in front of the camera to (N, 2) pixels."""
        if self.is_pinhole:
            return (points @ self.matrix[:2].T) / points[:, 2:]
        lens: Any = cv2.fisheye if self.is_fisheye else cv2
        pixels, _ = lens.projectPoints(
            np.ascontiguousarray(points[:, None]),
            _NO_MOTION,
            _NO_MOTION,
            self.matrix,
            np.array(self.distortion),
        )
        return pixels[:, 0]
