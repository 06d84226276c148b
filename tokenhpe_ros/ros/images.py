"""A camera's images: raw, since decoding costs more than the model, unless raw ones get lost."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from tokenhpe_ros.inputs.fields import seconds
from tokenhpe_ros.ros.matched import MatchedSubscription

_TRIAL_IMAGES, _LEAST_SHARE = 20, 0.9
_TRIAL_AGAIN_S, _SILENT_S = 30.0, 1.0


class ImageSubscription(MatchedSubscription):
    """A doubtful raw topic is tried beside the compressed one, and no image is lost meanwhile."""

    def __init__(
        self,
        node: Node,
        callback: Callable[[Any], None],
        name: str = "image",
        transport: str = "compressed",
    ) -> None:
        self._deliver = callback
        self._trial: MatchedSubscription | None = None
        self._stamps_s: deque[float] = deque(maxlen=2 * _TRIAL_IMAGES)  # delivered in a trial
        self._raw_count = self._compressed_count = 0
        self._heard_s, self._tried_s = time.monotonic(), -math.inf
        topic = node.resolve_topic_name(name)
        compressed = topic, f"{topic}/{transport}", node.resolve_topic_name(f"{name}/{transport}")
        super().__init__(
            node,
            [(Image, topic), *((CompressedImage, each) for each in compressed)],
            self._on_image,
        )

    def _on_image(self, image: Any) -> None:
        if self._trial:
            is_raw, stamp_s = isinstance(image, Image), seconds(image.header.stamp)
            self._compressed_count += not is_raw
            self._raw_count += is_raw and self._compressed_count > 0
            if stamp_s and stamp_s in self._stamps_s:
                return
            self._stamps_s.append(stamp_s)
        self._heard_s = time.monotonic()
        self._deliver(image)

    def refresh(self) -> None:
        super().refresh()
        now_s, is_raw = time.monotonic(), self._choice[0] is Image
        if self._trial and not is_raw:
            self._end_trial()
        elif self._trial and self._compressed_count >= _TRIAL_IMAGES:
            if self._raw_count < _LEAST_SHARE * self._compressed_count:
                self._node.get_logger().warning(
                    f"{self._raw_count} images came on {self.topic} beside "
                    f"{self._compressed_count} compressed; changing over to {self._trial.topic}."
                )
                # The trial's subscription goes on, as a new one would miss the first images.
                self._unsubscribe()
                self._options = [*self._options[1:], self._options[0]]
                self._subscription, self._choice = self._trial._subscription, self._trial._choice
                self.topic, self._trial = self._trial.topic, None
            self._end_trial()
        elif is_raw and not self._trial and now_s - self._tried_s > _TRIAL_AGAIN_S:
            is_doubtful = self.is_best_effort or now_s - self._heard_s > _SILENT_S
            others = [option for option in self._options if option[0] is not Image]
            if is_doubtful and any(self._offers(*option) for option in others):
                self._trial = MatchedSubscription(self._node, others, self._on_image)

    def _end_trial(self) -> None:
        if self._trial:
            self._trial.close()
        self._trial, self._tried_s = None, time.monotonic()
        self._raw_count = self._compressed_count = 0
        self._stamps_s.clear()

    def close(self) -> None:
        self._end_trial()
        super().close()
