"""The camera for each image: from camera_info if that is its own and possible, else assumed."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from tokenhpe_ros.geometry.camera import Camera, is_rectified
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.inputs.fields import frame_of
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.settings import Settings

_MOST_CAMERAS = 8
_LONGEST_BASELINE_M = 2.0
# A stereo pair shares the left camera's frame, unless the driver gives the other its own.
_SECOND_CAMERAS_FRAME = re.compile("right|infra2|fisheye2", re.IGNORECASE)


def assumed_camera(
    frame: Frame, why: str, settings: Settings, problems: Problems, pixel_aspect: float = 1.0
) -> Camera:
    degrees = settings.field_of_view_deg
    problems.warn(
        "no calibration",
        f"{why}. Assuming a field of view of {degrees:g} degrees (field_of_view_deg), so "
        "positions are rough.",
    )
    return Camera.assumed(degrees, frame.width, frame.height, pixel_aspect)


class Calibration:
    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self._infos: dict[str, Any] = {}  # by frame, the newest last

    @property
    def newest_frame_id(self) -> str | None:
        return next(reversed(self._infos), None)

    def add(self, info: Any) -> None:
        self._infos.pop(frame_of(info), None)
        self._infos[frame_of(info)] = info
        if len(self._infos) > _MOST_CAMERAS:
            del self._infos[next(iter(self._infos))]

    def camera(
        self,
        frame: Frame,
        frame_id: str,
        is_same_camera: Callable[[str], bool],
        topics: tuple[str, str],
        settings: Settings,
    ) -> tuple[Camera, np.ndarray]:
        """With its place in its frame. `topics` are the image's and the calibration's.

        Raises ValueError, with the cause, if there is none to believe.
        """
        if not self._infos:
            raise ValueError("nothing has come")
        info = self._infos.get(frame_id) or next(
            (
                info
                for name, info in reversed(self._infos.items())
                if not name or is_same_camera(name) or (info.p[3] and _is_second(frame_id))
            ),
            None,
        )
        if info is None:
            raise ValueError(
                f"it is for {self.newest_frame_id}, but the image is in {frame_id} (if that is "
                "the same camera, set optical_frame)"
            )
        geometry = settings.image_geometry
        rectified = is_rectified(topics[0]) if geometry == "auto" else geometry == "rectified"
        camera = Camera.from_message(info, rectified)
        if (camera.width, camera.height) != (frame.width, frame.height):
            self._problems.warn(
                "calibration of another size",
                f"{topics[1]} is for {camera.width}x{camera.height} and the image is "
                f"{frame.width}x{frame.height}; scaling it.",
            )
        place_m = np.zeros(3) if _is_second(frame_id) else _stereo_place_m(info)
        return camera.resized(frame.width, frame.height), place_m


def _is_second(frame_id: str) -> bool:
    return _SECOND_CAMERAS_FRAME.search(frame_id) is not None


def _stereo_place_m(info: Any) -> np.ndarray:
    """P's last column is minus the focal length times the baseline."""
    (fx, _, _, tx), (_, fy, _, ty), _ = np.reshape(info.p, (3, 4)).tolist()
    place_m = np.array([-tx / fx, -ty / fy, 0.0]) if fx and fy else np.zeros(3)
    if not np.linalg.norm(place_m) <= _LONGEST_BASELINE_M:
        raise ValueError(f"P has a baseline of {np.linalg.norm(place_m):g}; it must be in metres")
    return place_m
