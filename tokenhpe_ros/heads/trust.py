"""Whether someone else's detector can be relied on to find the heads."""

from __future__ import annotations

import math

from tokenhpe_ros.inputs.shot import Boxes, Shot

_PATIENCE_S = 3.0


class Trust:
    """It has a moment to show that it finds heads. From then on, "nobody" is believed too."""

    def __init__(self) -> None:
        self._until_s: float | None = None
        self._is_proven = False

    def relies(self, shot: Shot) -> bool:
        if not shot.expects_boxes:
            self._until_s, self._is_proven = None, False
            return False
        if self._until_s is None:
            self._until_s = shot.stamp_s + _PATIENCE_S
        return shot.stamp_s < self._until_s

    def judge(self, boxes: Boxes, gave_a_head: bool) -> None:
        says_nobody = not (boxes.detections or boxes.has_others)
        if not boxes.is_foreign and (gave_a_head or (says_nobody and self._is_proven)):
            self._until_s, self._is_proven = boxes.stamp_s + _PATIENCE_S, True
        elif not self._is_proven and (boxes.is_foreign or not says_nobody):
            self._until_s = -math.inf
