"""The camera and the frame for each image, from camera_info if it is usable."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from sensor_msgs.msg import CameraInfo

from tokenhpe_ros.geometry.camera import Camera, is_rectified
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.ros.health import Inputs
from tokenhpe_ros.ros.matched import MatchedSubscription
from tokenhpe_ros.ros.parameters import NodeSettings

DEFAULT_FRAME = "camera_optical_frame"
_WAIT_S = 1.0


class Calibration:
    def __init__(self, warn: Callable[[str, str], None]) -> None:
        self.info: CameraInfo | None = None
        self._warn = warn
        self._waiting_since_s: float | None = None

    def is_on_its_way(self, subscription: MatchedSubscription) -> bool:
        """The first images often beat the first camera_info, and would get a guessed range."""
        if self.info is not None or not subscription.publishers:
            return False
        self._waiting_since_s = self._waiting_since_s or time.monotonic()
        return time.monotonic() - self._waiting_since_s < _WAIT_S

    def camera(self, frame: Frame, inputs: Inputs, settings: NodeSettings) -> Camera:
        topic, size = inputs.camera_info.topic, (frame.width, frame.height)
        try:
            if self.info is None:
                raise ValueError("nothing has come")
            geometry = settings.image_geometry
            camera = Camera.from_message(
                self.info,
                is_rectified(inputs.images.topic)
                if geometry == "auto"
                else geometry == "rectified",
            )
            resized = camera.resized(*size)
        except ValueError as error:
            self._warn(
                "no calibration",
                f"on {topic}, {error}. Assuming a field of view of {settings.field_of_view_deg:g} "
                "degrees (field_of_view_deg), so positions are rough.",
            )
            return Camera.from_field_of_view(settings.field_of_view_deg, *size)
        if resized is not camera:
            self._warn(
                "calibration of another size",
                f"{topic} is for {camera.width}x{camera.height} and the image is "
                f"{frame.width}x{frame.height}; scaling it.",
            )
        return resized

    def frame_id(self, image: Any, settings: NodeSettings) -> str:
        name = settings.optical_frame or image.header.frame_id
        if not name:
            name = (self.info and self.info.header.frame_id) or DEFAULT_FRAME
            self._warn("no frame_id", f"the image has none; using {name}. Set optical_frame.")
        return name.lstrip("/")  # tf2 refuses ROS 1's leading slash
