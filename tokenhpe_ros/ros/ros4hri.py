"""Faces from REP-155's topics: a list of ids, and one region of interest per id."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from tokenhpe_ros.dependencies import explained_imports
from tokenhpe_ros.geometry.boxes import Detection
from tokenhpe_ros.inputs.fields import seconds
from tokenhpe_ros.ros.matched import MatchedSubscription
from tokenhpe_ros.ros.running import steady_timer

with explained_imports():
    from hri_msgs.msg import IdsList, NormalizedRegionOfInterest2D

MAX_IDS = 256
_LEGAL_ID = re.compile(r"[A-Za-z]\w{0,63}", re.ASCII)
_GATHER_S = 0.005  # an id may be tracked and have no region, so nobody can wait for all
_ANY_PUBLISHER = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class Ros4hriFaces(MatchedSubscription):
    """Reports each image's boxes together, as shares of the image's width and height."""

    def __init__(
        self,
        node: Node,
        on_boxes: Callable[[float, list[Detection]], None],
        on_ids: Callable[[set[str]], None],
        on_drop: Callable[[str, str], None],
    ) -> None:
        self._on_boxes, self._on_ids, self._on_drop = on_boxes, on_ids, on_drop
        self._regions: dict[str, Any] = {}
        self._gathered: dict[str, Detection] = {}
        self._stamp_s = 0.0
        self._timer = steady_timer(node, _GATHER_S, self._flush)
        self._timer.cancel()
        super().__init__(node, [(IdsList, "/humans/faces/tracked")], self._on_tracked)

    def _on_tracked(self, message: IdsList) -> None:
        ids = set(filter(_LEGAL_ID.fullmatch, message.ids[:MAX_IDS]))
        if refused := [name for name in message.ids if name not in ids]:
            detail = f"{refused[0][:80]!r} is no legal topic name, or is past the first {MAX_IDS}"
            self._on_drop("unusable id", detail)
        self._follow(ids)
        self._on_ids(ids)
        if not ids:
            self._on_boxes(seconds(message.header.stamp), [])

    def _follow(self, ids: set[str]) -> None:
        for name in self._regions.keys() - ids:
            self._node.destroy_subscription(self._regions.pop(name))
            self._gathered.pop(name, None)
        for name in ids - self._regions.keys():
            self._regions[name] = self._node.create_subscription(
                NormalizedRegionOfInterest2D,
                f"/humans/faces/{name}/roi",
                partial(self._on_region, name),
                _ANY_PUBLISHER,
            )

    def _on_region(self, name: str, region: NormalizedRegionOfInterest2D) -> None:
        if name not in self._regions:  # taken just before its id left
            return
        if (stamp_s := seconds(region.header.stamp)) != self._stamp_s:
            self._flush()
        self._stamp_s = stamp_s
        self._gathered[name] = Detection((region.xmin, region.ymin, region.xmax, region.ymax), name)
        if len(self._gathered) == len(self._regions):
            self._flush()
        else:
            self._timer.reset()

    def _flush(self) -> None:
        self._timer.cancel()
        gathered, self._gathered = list(self._gathered.values()), {}
        if gathered:
            self._on_boxes(self._stamp_s, gathered)

    def close(self) -> None:
        self._follow(set())
        self._node.destroy_timer(self._timer)
        super().close()
