"""Hands on /tf and /tf_static, and never falls behind them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from tf2_msgs.msg import TFMessage

_DEPTH = 200
_STATIC = QoSProfile(depth=_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_MOVING = QoSProfile(depth=_DEPTH, reliability=ReliabilityPolicy.BEST_EFFORT)


class TfListener:
    def __init__(self, node: Node, on_transforms: Callable[[Any, bool], None]) -> None:
        """`on_transforms` is also told whether they are static."""
        self._node, self._on_transforms = node, on_transforms
        self._subscriptions = {True: self._subscribe("/tf_static", _STATIC, True)}

    def _subscribe(self, topic: str, qos: QoSProfile, is_static: bool) -> Any:
        def on_message(message: TFMessage) -> None:
            self._on_transforms(message, is_static)
            self.catch_up()

        return self._node.create_subscription(TFMessage, topic, on_message, qos)

    def follow_moving_frames(self, is_needed: bool) -> None:
        if is_needed and False not in self._subscriptions:
            self._subscriptions[False] = self._subscribe("/tf", _MOVING, False)
        elif not is_needed and False in self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop(False))

    def catch_up(self) -> None:
        """rclpy gives each topic one message a turn, and /tf sends several for each image."""
        for is_static, subscription in self._subscriptions.items():
            with subscription.handle:
                for _ in range(_DEPTH):
                    if (taken := subscription.handle.take_message(TFMessage, False)) is None:
                        break
                    self._on_transforms(taken[0], is_static)

    def close(self) -> None:
        for subscription in self._subscriptions.values():
            self._node.destroy_subscription(subscription)
