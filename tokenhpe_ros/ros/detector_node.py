"""The `face_detector` node: `image` in, `faces` out."""

from __future__ import annotations

import math
import sys
import time
from dataclasses import dataclass
from typing import Any

import cv2
from rclpy.node import Node
from vision_msgs.msg import Detection2DArray

from tokenhpe_ros.geometry.face_shape import face_within
from tokenhpe_ros.heads.detector import HeadDetector
from tokenhpe_ros.heads.estimator import HeadPoseEstimator
from tokenhpe_ros.images.compressed import frame_from_message
from tokenhpe_ros.ros.images import ImageSubscription
from tokenhpe_ros.ros.matched import REFRESH_PERIOD_S, MatchedSubscription
from tokenhpe_ros.ros.messages import faces_message
from tokenhpe_ros.ros.parameters import OPTIONS, Parameters
from tokenhpe_ros.ros.running import run, steady_timer
from tokenhpe_ros.runtime.shipped import detector_for
from tokenhpe_ros.settings import DETECTOR_MODEL, Checked, setting

NAME = "face_detector"


@dataclass(frozen=True)
class DetectorSettings(Checked):
    detector_model: str = setting("", DETECTOR_MODEL, read_only=True)
    model: str = setting("", "The pose model, if its own detector is wanted.", read_only=True)
    max_rate_hz: float = setting(
        5.0, "Detections per second, at most.", range=(0.1, 1000.0), read_only=True
    )
    give_way: bool = setting(False, "Run only while nobody else publishes faces.", read_only=True)


class DetectorNode(Node):
    def __init__(self, **options: Any) -> None:
        super().__init__(NAME, **OPTIONS, **options)
        self._settings = Parameters(self, DetectorSettings, lambda *_: None).settings
        cv2.setNumThreads(1)
        name, pose_model = self._settings.detector_model, self._settings.model
        if pose_model:
            name = detector_for(HeadPoseEstimator(model=pose_model, device="cpu").spec, name)
        self._detector = HeadDetector(name)
        self._faces = self.create_publisher(Detection2DArray, "faces", 10)
        self._images: MatchedSubscription | None = None
        self._detected_s = -math.inf
        steady_timer(self, REFRESH_PERIOD_S, self._refresh)

    def _refresh(self) -> None:
        topic = self._faces.topic_name
        if self._settings.give_way and self.count_publishers(topic) > 1:
            if self._images is not None:
                self.get_logger().info(f"Another node publishes {topic}; standing by.")
                self._images.close()
                self._images = None
        elif self._images is None:
            self.get_logger().info(f"Finding faces with {self._detector.description}.")
            self._images = ImageSubscription(self, self._on_image)
        else:
            self._images.refresh()

    def _on_image(self, image: Any) -> None:
        if time.monotonic() - self._detected_s < 1 / self._settings.max_rate_hz:
            return
        self._detected_s = time.monotonic()
        try:
            found = self._detector.detect_frame(
                frame_from_message(image, self._detector.needs_colour)
            )
        except (ValueError, cv2.error) as error:
            self.get_logger().warning(f"unusable image: {error}", throttle_duration_sec=10.0)
            return
        boxes = [face_within(head.box, head.quarter_turns or 0) for head in found]
        self._faces.publish(faces_message(image.header, boxes))


def main() -> int:
    return run(NAME, DetectorNode)


if __name__ == "__main__":
    sys.exit(main())
