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
_EDGE_SHARE, _MOST_PIXEL_ASPECT = 0.02, 3.0
_LEAST_FOCAL_SHARE = 0.1  # of the long side; a 220-degree fisheye has 0.26
_NO_MOTION = np.zeros(3)
# OpenCV's default of five iterations is pixels off in the corners of a wide lens.
_UNTIL_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 0.01)


def is_rectified(topic: str) -> bool:
    """By image_proc's naming, which camera drivers share: image_rect, image_rect_color..."""
    return re.search(r"(^|[/_])rect(ified)?($|[/_])", topic) is not None


def _coefficients(given: Any, lens: str) -> tuple[float, ...]:
    """From any shape. Drivers pad the list with zeros, or leave its last zeros out."""
    values, counts = np.ravel(given).astype(float).tolist(), LENS_COEFFICIENTS.get(lens, ())
    if values and len(values) not in counts:
        used = np.trim_zeros(values, "b")
        values = used + [0.0] * next((n - len(used) for n in counts if n >= len(used)), 0)
    return tuple(values)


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
        object.__setattr__(self, "distortion", _coefficients(self.distortion, self.lens))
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
        return cls.centred(focal_px, width, height)

    @classmethod
    def centred(cls, focal_px: float, width: int, height: int, pixel_aspect: float = 1.0) -> Camera:
        """`focal_px` is the vertical one; `pixel_aspect` is a pixel's width over its height."""
        return cls(
            focal_px / pixel_aspect, focal_px, (width - 1) / 2, (height - 1) / 2, width, height
        )

    @classmethod
    def assumed(
        cls, long_side_deg: float, width: int, height: int, pixel_aspect: float = 1.0
    ) -> Camera:
        """Over the long side, since a camera that is held upright has the same lens."""
        focal_px = max(width * pixel_aspect, height) / 2 / math.tan(math.radians(long_side_deg) / 2)
        return cls.centred(max(focal_px, 1.0, pixel_aspect), width, height, pixel_aspect)

    @classmethod
    def from_message(cls, info: Any, rectified: bool = False) -> Camera:
        """From the fields of sensor_msgs/CameraInfo, for the image after its ROI and binning."""
        has_p = rectified and any(info.p)
        matrix = np.reshape(info.p, (3, 4)) if has_p else np.reshape(info.k, (3, 3))
        (fx, _, cx), (_, fy, cy) = matrix[:2, :3].tolist()
        cls(fx, fy, cx, cy, info.width, info.height).check_possible()  # an ROI may lie anywhere
        roi = info.roi
        width, height = roi.width or info.width, roi.height or info.height
        lens = () if rectified else (info.d, info.distortion_model.lower() or "plumb_bob")
        camera = cls(fx, fy, cx - roi.x_offset, cy - roi.y_offset, width, height, *lens)
        across, down = max(info.binning_x, 1), max(info.binning_y, 1)
        return camera._scaled(1 / across, 1 / down, width // across, height // down)

    def check_possible(self) -> None:
        """Raises ValueError for numbers that no whole image of a real lens has."""
        shares = self.cx / self.width, self.cy / self.height
        if not all(_EDGE_SHARE < share < 1 - _EDGE_SHARE for share in shares):
            raise ValueError(
                f"the principal point {self.cx:g}, {self.cy:g} is at or outside the edge of "
                f"{self.width}x{self.height}"
            )
        least_px = _LEAST_FOCAL_SHARE * max(self.width, self.height)
        if min(self.fx, self.fy) < max(least_px, max(self.fx, self.fy) / _MOST_PIXEL_ASPECT):
            raise ValueError(f"no lens has focal lengths of {self.fx:g} and {self.fy:g} px here")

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
