"""Subscriptions that take their QoS from whoever publishes.

No fixed choice works. A reliable subscriber hears nothing from a best-effort camera, and a
best-effort one loses most large images that a reliable camera could have sent again.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

REFRESH_PERIOD_S = 0.2


class MatchedSubscription:
    """Call `refresh` regularly. It keeps the newest message only, so no backlog can form."""

    def __init__(
        self, node: Node, options: list[tuple[Any, str]], callback: Callable[[Any], None]
    ) -> None:
        """Subscribes to the first of the (type, topic) `options` that has a publisher."""
        self._node, self._callback = node, callback
        self._options = [(kind, node.resolve_topic_name(topic)) for kind, topic in options]
        self._subscription: Any = None
        self._choice: tuple[Any, ...] = ()
        self.topic = self._options[0][1]
        self.publishers = 0
        self.is_best_effort = False
        self.refresh()

    def _offers(self, kind: Any, topic: str) -> list[QoSProfile]:
        infos = self._node.get_publishers_info_by_topic(topic)
        return [info.qos_profile for info in infos if info.topic_type.endswith(f"/{kind.__name__}")]

    def refresh(self) -> None:
        for kind, topic in self._options:
            offers = self._offers(kind, topic)
            self.publishers = len(offers)
            if offers:
                self._subscribe(kind, topic, offers)
                return
        if self._subscription is None:  # some cameras advertise only once there is a subscriber
            self._subscribe(*self._options[0], [QoSProfile(depth=1)])

    def _subscribe(self, kind: Any, topic: str, offers: list[QoSProfile]) -> None:
        is_reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
        is_latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
        if self._choice == (choice := (kind, topic, is_reliable, is_latched)):
            return
        self._unsubscribe()
        qos = QoSProfile(
            depth=1,
            reliability=ReliabilityPolicy["RELIABLE" if is_reliable else "BEST_EFFORT"],
            durability=DurabilityPolicy["TRANSIENT_LOCAL" if is_latched else "VOLATILE"],
        )
        self._subscription = self._node.create_subscription(kind, topic, self._callback, qos)
        self._choice, self.topic, self.is_best_effort = choice, topic, not is_reliable

    def close(self) -> None:
        self._unsubscribe()

    def _unsubscribe(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription, self._choice = None, ()
