"""The demo's camera: publishes `image` and `camera_info` from a scene, files or a device."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.inputs.locator import DEFAULT_FRAME
from tokenhpe_ros.inputs.shot import Shot
from tokenhpe_ros.offline.pictures import file_source, own_or_assumed_lens, video_source
from tokenhpe_ros.offline.scene import CAMERA
from tokenhpe_ros.offline.source import DEFAULT_FPS, Source
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.ros.messages import camera_info_message, image_message
from tokenhpe_ros.settings import Settings
from tools.stage import Standing, cast, film

SCENE_DURATION_S, CAMERA_DURATION_S = 8, 20


def _visitors(time_s: float) -> list[Standing]:
    """One turns to the camera and nods; one turns away, and back to say no; one passes."""

    def course(times_s: list[float], values: list[float]) -> float:
        return float(np.interp(time_s, times_s, values))

    def swings(from_s: float) -> float:
        return 14 * math.sin(math.tau * 1.5 * (time_s - from_s)) * (0 < time_s - from_s < 4 / 3)

    first, second, third = cast()
    return [
        Standing(first, (-0.45, -0.05, 1.3), course([1, 1.5, 6, 6.5], [60, 0, 0, 60]), swings(2.5)),
        Standing(
            second, (0.42, -0.05, 1.3), course([1.5, 2, 4, 4.5], [0, -60, -60, 0]) + swings(5.5)
        ),
        Standing(third, (course([1, 6], [-2, 2]), -0.75, 2.3), -60),
    ]


def _scene_shots(count: int) -> Iterator[Shot]:
    for time_s in np.arange(count) / DEFAULT_FPS:
        yield Shot(time_s, Frame.from_array(film(_visitors(time_s))), CAMERA)


def open_source(name: str) -> Source:
    """The built-in scene for "", a camera for a number, else a video, an image or a folder."""
    if not name:
        count = round(SCENE_DURATION_S * DEFAULT_FPS)
        return Source(_scene_shots(count), count, DEFAULT_FPS)
    problems = Problems()
    lens = own_or_assumed_lens(Settings(), problems)
    if name.isdigit() and not Path(name).exists():
        shots, _, fps, _ = video_source(int(name), None, lens)
        count = round(CAMERA_DURATION_S * (fps or DEFAULT_FPS))
        return Source(islice(shots, count), count, fps)
    source = file_source(Path(name).expanduser(), None, lens, problems)
    if source.fps:
        return source
    # A few pictures are each held for a second, or they would be gone before being detected.
    repeats = round(DEFAULT_FPS) if (source.length or 0) < DEFAULT_FPS else 1
    return Source((shot for shot in source.shots for _ in range(repeats)), None, DEFAULT_FPS)


class SourceNode(Node):
    def __init__(self, source: Source, namespace: str) -> None:
        """Starts once the pose node has subscribed."""
        super().__init__("source", namespace=namespace)
        self.has_started = self.has_finished = False
        self._shots = source.shots
        self._images = self.create_publisher(Image, "image", 2)
        self._infos = self.create_publisher(CameraInfo, "camera_info", 2)
        self.create_timer(1 / (source.fps or DEFAULT_FPS), self._publish)

    def _publish(self) -> None:
        self.has_started |= self._images.get_subscription_count() > 0
        shot = next(self._shots, None) if self.has_started else None
        self.has_finished = self.has_started and shot is None
        if shot is not None:
            header = Header(stamp=self.get_clock().now().to_msg(), frame_id=DEFAULT_FRAME)
            self._infos.publish(camera_info_message(header, shot.camera))
            self._images.publish(image_message(header, shot.frame.bgr()))
