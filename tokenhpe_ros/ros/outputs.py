"""A node's publishers. A message is built only while someone listens."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, Protocol

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Bool, Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from tokenhpe_ros.inputs.fields import seconds
from tokenhpe_ros.inputs.shot import Shot
from tokenhpe_ros.overlay import annotate
from tokenhpe_ros.people.room import STOPPED_S
from tokenhpe_ros.people.scene import Scene
from tokenhpe_ros.ros import messages
from tokenhpe_ros.ros.markers import markers_message

PICTURES = {"~/debug_image": (Image, 1), "~/debug_image/compressed": (CompressedImage, 1)}
TOPICS = {  # name: type, and queue depth
    "~/pose": (PoseStamped, 10),
    "~/attender": (PoseStamped, 10),
    "/tf": (TFMessage, 100),
    "~/heads": (Detection3DArray, 10),
    "~/attention": (Detection3DArray, 10),
    "~/attending": (Bool, 10),
    "~/events": (Detection3DArray, 1000),
    "~/markers": (MarkerArray, 1),
    "/diagnostics": (DiagnosticArray, 10),
    **PICTURES,
}
_NOT_ATTENDING_S = 1.0  # of silence


class Watcher(Protocol):
    def stop(self) -> Scene: ...

    def forget(self) -> None: ...


class Outputs:
    def __init__(self, node: Node, topics: Iterable[str] = TOPICS) -> None:
        self._node = node
        self._publishers = {
            name: node.create_publisher(TOPICS[name][0], name, TOPICS[name][1]) for name in topics
        }
        self._published_s = time.monotonic()
        self._frame_id, self._lead_s = "", 0.0  # the lead is for a camera with no stamps

    def publish(self, topic: str, build: Callable[[], Any]) -> None:
        if self._publishers[topic].get_subscription_count():
            self._publishers[topic].publish(build())

    def publish_scene(self, header: Header, scene: Scene, cone_deg: float) -> None:
        """The most urgent first."""
        heads = scene.heads
        self._published_s, self._frame_id = time.monotonic(), header.frame_id
        self._lead_s = seconds(header.stamp) - scene.stamp_s
        if nearest := scene.nearest:
            self.publish("~/pose", lambda: messages.pose_message(header, nearest))
        self.publish("~/heads", lambda: messages.heads_message(header, heads))
        if attender := scene.attender:
            self.publish("~/attender", lambda: messages.pose_message(header, attender))
        if heads:
            self.publish("/tf", lambda: messages.tf_message(header, heads))
        self.publish("~/attention", lambda: messages.attention_message(header, heads))
        self._publish_state(scene)
        self.publish("~/markers", lambda: markers_message(header, scene, cone_deg))

    def publish_pictures(self, header: Header, scene: Scene, shot: Shot) -> None:
        picture = cache(lambda: annotate(shot, scene))
        self.publish("~/debug_image", lambda: messages.image_message(header, picture()))
        self.publish("~/debug_image/compressed", lambda: messages.jpeg_message(header, picture()))

    def _publish_state(self, scene: Scene) -> None:
        self.publish("~/attending", lambda: Bool(data=scene.is_anyone_attending))
        for event in scene.events:
            header = messages.header_at(event.stamp_s + self._lead_s, self._frame_id)
            self.publish("~/events", partial(messages.event_message, header, event))

    def mind_silence(self, watcher: Watcher, keep_id_s: float) -> None:
        """Call it regularly. With no input, nobody attends; then all leave, and are forgotten."""
        quiet_s = time.monotonic() - self._published_s
        if quiet_s > STOPPED_S:
            self._publish_state(watcher.stop())
        elif quiet_s > _NOT_ATTENDING_S:
            self.publish("~/attending", lambda: Bool(data=False))
        if quiet_s > max(keep_id_s, STOPPED_S):
            watcher.forget()

    def publish_ending(self, watcher: Watcher) -> None:
        self._publish_state(watcher.stop())
        watcher.forget()

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)
