"""The node's publishers. A message is built only while someone listens."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Bool, Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from tokenhpe_ros.inputs.shot import Shot
from tokenhpe_ros.overlay import annotate
from tokenhpe_ros.people.scene import Scene
from tokenhpe_ros.ros import messages
from tokenhpe_ros.ros.markers import markers_message

TOPICS = {  # name: type, and queue depth
    "~/pose": (PoseStamped, 10),
    "/tf": (TFMessage, 100),
    "~/heads": (Detection3DArray, 10),
    "~/attention": (Detection3DArray, 10),
    "~/attending": (Bool, 10),
    "~/markers": (MarkerArray, 1),
    "~/debug_image": (Image, 1),
    "/diagnostics": (DiagnosticArray, 10),
}


class Outputs:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publishers = {
            topic: node.create_publisher(kind, topic, depth)
            for topic, (kind, depth) in TOPICS.items()
        }

    def is_wanted(self, topic: str) -> bool:
        return self._publishers[topic].get_subscription_count() > 0

    def publish(self, topic: str, build: Callable[[], Any]) -> None:
        if self.is_wanted(topic):
            self._publishers[topic].publish(build())

    def publish_attending(self, is_attending: bool) -> None:
        self.publish("~/attending", lambda: Bool(data=is_attending))

    def publish_scene(self, header: Header, scene: Scene, shot: Shot, cone_deg: float) -> None:
        """The most urgent first."""
        heads = scene.heads
        if nearest := scene.nearest:
            self.publish("~/pose", lambda: messages.pose_message(header, nearest))
        if heads:
            self.publish("/tf", lambda: messages.tf_message(header, heads))
        self.publish("~/heads", lambda: messages.heads_message(header, heads))
        self.publish("~/attention", lambda: messages.attention_message(header, heads))
        self.publish_attending(scene.is_anyone_attending)
        self.publish("~/markers", lambda: markers_message(header, scene, cone_deg))
        self.publish("~/debug_image", lambda: messages.image_message(header, annotate(shot, scene)))

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)
