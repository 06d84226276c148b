"""The demo's camera: publishes `image` and `camera_info` from a scene, files or a device."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.inputs.locator import DEFAULT_FRAME
from tokenhpe_ros.inputs.shot import Shot
from tokenhpe_ros.offline import scene
from tokenhpe_ros.offline.pictures import file_source, own_or_assumed_lens, video_source
from tokenhpe_ros.offline.source import DEFAULT_FPS, Source
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.ros.messages import camera_info_message, image_message
from tokenhpe_ros.settings import Settings

CAMERA_DURATION_S = 20


def _scene_shots(count: int) -> Iterator[Shot]:
    for number in range(count):
        time_s = number / DEFAULT_FPS
        yield Shot(
            time_s, Frame.from_array(scene.compose(scene.placements_at(time_s))), scene.CAMERA
        )


def open_source(name: str) -> Source:
    """The built-in scene for "", a camera for a number, else a video, an image or a folder."""
    if not name:
        count = round(scene.DURATION_S * DEFAULT_FPS)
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
