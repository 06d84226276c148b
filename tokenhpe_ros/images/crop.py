"""From a face box to the network's input, through a virtual camera aimed at the face.

Points in a crop are (u, v), from 0 to 1 across it.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from tokenhpe_ros.geometry.boxes import Box, turned
from tokenhpe_ros.geometry.camera import Camera
from tokenhpe_ros.geometry.rotations import QUARTER_TURNS, aim_at
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.spec import CropSpec

MIN_BOX_SIDE_PX = 4
MIN_VISIBLE_SHARE = 0.1
_TALLEST_FACE = 1.03  # height over width
CORNERS = np.array([[0.0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]])
# A lens is matched at four points on the face itself, where the fit matters.
_LENS_FIT_POINTS = CORNERS * (0.6, 0.6, 1) + (0.2, 0.2, 0)


class BoxError(ValueError):
    """A box cannot be cropped; the message says why."""


class View(NamedTuple):
    to_image: np.ndarray  # homography from (u, v, 1) to pixels
    to_plane: np.ndarray  # (u, v, 1) to the virtual camera's plane z = 1; pixels without a camera
    aim: np.ndarray | None  # the virtual camera in the real one's optical frame
    quarter_turns: int  # of the crop in the image, clockwise


def check_box(box: Box, width: int, height: int) -> None:
    x0, y0, x1, y1 = box
    if not all(map(math.isfinite, box)):
        raise BoxError(f"box {box} is not finite")
    if min(x1 - x0, y1 - y0) < MIN_BOX_SIDE_PX:
        raise BoxError(f"box {box} is under {MIN_BOX_SIDE_PX} px; it must be x0, y0, x1, y1 in px")
    visible = max(0, min(x1, width) - max(x0, 0)) * max(0, min(y1, height) - max(y0, 0))
    if visible < MIN_VISIBLE_SHARE * (x1 - x0) * (y1 - y0):
        raise BoxError(f"box {box} lies outside the {width}x{height} image")


def without_forehead(box: Box, spec: CropSpec) -> Box:
    """Brows to chin is about square; what detectors add to that is forehead."""
    x0, y0, x1, y1 = box
    excess = max(y1 - y0 - _TALLEST_FACE * (x1 - x0), 0)
    return x0, y0 + min(excess, spec.forehead * (y1 - y0)), x1, y1


def square_around(box: Box, spec: CropSpec, quarter_turns: int = 0) -> np.ndarray:
    """The map from (u, v, 1) to the box's own coordinates."""
    if quarter_turns:
        return QUARTER_TURNS[quarter_turns] @ square_around(turned(box, -quarter_turns), spec)
    x0, y0, x1, y1 = without_forehead(box, spec)
    left, up, right, down = spec.growth
    w, h = x1 - x0, y1 - y0
    x0, y0, x1, y1 = x0 - left * w, y0 - up * h, x1 + right * w, y1 + down * h
    side = spec.scale * (max if spec.side == "longer" else min)(x1 - x0, y1 - y0)
    return np.array([[side, 0, (x0 + x1 - side) / 2], [0, side, (y0 + y1 - side) / 2], [0, 0, 1]])


def view_of(box: Box, spec: CropSpec, camera: Camera | None, quarter_turns: int = 0) -> View:
    if camera is None:
        square = square_around(box, spec, quarter_turns)
        return View(square, square, None, quarter_turns)

    x0, y0, x1, y1 = box
    x, y = (x0 + x1) / 2, (y0 + y1) / 2
    rays = camera.rays(np.array([[x, y], [x0, y], [x, y0], [x1, y], [x, y1]]))
    aim = aim_at(*rays[0].tolist())
    # The middles of the box's sides, as the virtual camera sees them.
    (left, _, lz), (_, top, tz), (right, _, rz), (_, bottom, bz) = (rays[1:] @ aim).tolist()
    if min(lz, tz, rz, bz) > 0 and left < right and top < bottom:
        to_plane = square_around(
            (left / lz, top / tz, right / rz, bottom / bz), spec, quarter_turns
        )
        to_ray = aim @ to_plane
        z_by_u, z_by_v, z_at_origin = to_ray[2].tolist()
        if z_at_origin + min(z_by_u, 0) + min(z_by_v, 0) > 0.02:  # every corner is in front
            return View(_through_lens(to_ray, camera), to_plane, aim, quarter_turns)
    raise BoxError(f"box {box} reaches beyond what the camera's calibration covers")


def _through_lens(to_ray: np.ndarray, camera: Camera) -> np.ndarray:
    if camera.is_pinhole:
        return camera.matrix @ to_ray
    pixels = camera.project(_LENS_FIT_POINTS @ to_ray.T)
    return cv2.getPerspectiveTransform(
        _LENS_FIT_POINTS[:, :2].astype(np.float32), pixels.astype(np.float32)
    )


def to_pixels(to_image: np.ndarray, points: np.ndarray) -> list[tuple[float, float]]:
    """(N, 3) rows of (u, v, 1) to pixels."""
    projected = (points @ to_image.T).tolist()
    if not all(w > 1e-9 and math.isfinite(x + y) for x, y, w in projected):
        raise BoxError("the box reaches beyond what the camera's calibration covers")
    return [(x / w, y / w) for x, y, w in projected]


def cut_crop(frame: Frame, to_image: np.ndarray, spec: CropSpec) -> np.ndarray:
    """The uint8 crop, (size, size, channels), black outside the image."""
    corners = to_pixels(to_image, CORNERS)
    xs, ys = zip(*corners, strict=True)
    x0, x1 = _even_span(min(xs), max(xs), frame.width)
    y0, y1 = _even_span(min(ys), max(ys), frame.height)
    if x1 <= x0 or y1 <= y0:
        return np.zeros(spec.shape, np.uint8)
    region = frame.region(x0, y0, x1, y1, spec.channels)

    # Bilinear sampling of a much larger face would alias, and keep all of the sensor's noise.
    size, step = spec.size_px, 1
    side_px = math.dist(corners[0], corners[2]) / math.sqrt(2)
    while side_px > 1.6 * size * step and min(region.shape[:2]) >= 2:
        region, step = halved(region), 2 * step

    to_region = np.array(
        [[1, 0, (1 - step) / 2 - x0], [0, 1, (1 - step) / 2 - y0], [0, 0, step]], float
    )
    from_crop_px = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, size]])
    homography = to_region @ to_image @ from_crop_px
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(region, homography, (size, size), flags=flags).reshape(spec.shape)


def halved(image: np.ndarray) -> np.ndarray:
    """Exactly, which is OpenCV's fast path; an odd last row or column is dropped."""
    rows, columns = image.shape[0] // 2, image.shape[1] // 2
    even = image[: 2 * rows, : 2 * columns]
    return cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA)


def _even_span(low: float, high: float, limit: int) -> tuple[int, int]:
    """Even bounds keep Bayer and YUV patterns in phase; the margin feeds the interpolation."""
    return max(0, int(low - 2) & ~1), min(limit, int(high + 4) & ~1)
