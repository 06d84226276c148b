"""Publishes shots as a camera would: `image`, and `camera_info` where it is more than a guess."""

from __future__ import annotations

import time
from collections.abc import Iterator

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from tokenhpe_ros.inputs.locator import DEFAULT_FRAME
from tokenhpe_ros.inputs.shot import Shot
from tokenhpe_ros.ros.messages import camera_info_message, image_message
from tokenhpe_ros.ros.running import steady_timer

_LONGEST_PAUSE_S, _SHORTEST_PAUSE_S = 2.0, 0.001


class Player(Node):
    def __init__(
        self, shots: Iterator[Shot], period_s: float, namespace: str | None = None
    ) -> None:
        """It waits for a subscriber. `period_s` is for shots with no times; 0 for a live device."""
        super().__init__("camera", namespace=namespace)
        self.has_started = self.has_finished = False
        self._shots, self._period_s, self._next = shots, period_s, next(shots, None)
        self._images = self.create_publisher(Image, "image", 2)
        self._infos = self.create_publisher(CameraInfo, "camera_info", 2)
        self._timer, self._due_s = steady_timer(self, 0.1, self._publish), 0.0

    def _publish(self) -> None:
        self.has_started |= self._images.get_subscription_count() > 0
        self.has_finished = (shot := self._next) is None
        if shot is None or not self.has_started:
            return
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id=DEFAULT_FRAME)
        if shot.is_calibrated:
            self._infos.publish(camera_info_message(header, shot.camera))
        self._images.publish(image_message(header, shot.frame.bgr()))
        self._due_s = max(self._due_s, time.monotonic() - self._period_s)
        self._next = next(self._shots, None)
        step_s = self._next.stamp_s - shot.stamp_s if self._next else 0.0
        self._due_s += (
            min(step_s, _LONGEST_PAUSE_S) if step_s > 0 and self._period_s else self._period_s
        )
        self._timer.timer_period_ns = round(
            1e9 * max(self._due_s - time.monotonic(), _SHORTEST_PAUSE_S)
        )
        self._timer.reset()
