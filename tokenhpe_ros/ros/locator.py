"""Looks up the fixed frame, the robot and the targets in TF, at an image's stamp."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header

from tokenhpe_ros.dependencies import explained_imports
from tokenhpe_ros.geometry.transform import IDENTITY, Transform
from tokenhpe_ros.inputs.fields import seconds
from tokenhpe_ros.people.attention import Target
from tokenhpe_ros.pipeline import Surroundings
from tokenhpe_ros.ros.parameters import NodeSettings, TargetSettings

# Waiting for TF to catch up with an image would delay the pose, so its newest value stands in.
_STALE_FIXED_FRAME_S = 0.2
_STALE_TARGET_S = 2.0


class Locator:
    """Listens to TF only once another frame is named, since that costs CPU on a busy robot."""

    def __init__(
        self, node: Node, targets: dict[str, TargetSettings], warn: Callable[[str, str], None]
    ) -> None:
        self._node, self._targets, self._warn = node, targets, warn
        self._listener: Any = None
        self._import_error: ImportError | None = None

    def listen_if_needed(self, settings: NodeSettings) -> None:
        frames = [settings.fixed_frame, settings.robot_frame]
        if self._listener is None and any(frames + [t.frame for t in self._targets.values()]):
            try:
                with explained_imports():
                    from tf2_ros import Buffer, TransformListener
            except ImportError as error:
                self._import_error = error
            else:
                self._listener = TransformListener(Buffer(), self._node)

    def surroundings(self, header: Header, settings: NodeSettings) -> Surroundings:
        fixed = self._in_camera(settings.fixed_frame, header, _STALE_FIXED_FRAME_S)
        robot = self._in_camera(settings.robot_frame, header, _STALE_TARGET_S)
        targets = [
            Target(name, frame.apply(np.array(target.offset_m)), target.size_m)
            for name, target in self._targets.items()
            if (frame := self._in_camera(target.frame, header, _STALE_TARGET_S))
        ]
        return Surroundings(
            fixed.inverse() if fixed else None, robot.translation_m if robot else None, targets
        )

    def _in_camera(self, frame: str, header: Header, stale_s: float) -> Transform | None:
        frame = frame.lstrip("/")
        if frame in ("", header.frame_id):
            return IDENTITY
        try:
            found = self._look_up(frame, header, stale_s).transform
        except LookupError as error:
            self._warn(f"no transform to {frame}", str(error))
            return None
        q, t = found.rotation, found.translation
        rotation = Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix()
        return Transform(rotation, np.array([t.x, t.y, t.z]))

    def _look_up(self, frame: str, header: Header, stale_s: float) -> Any:
        if self._listener is None:
            raise LookupError(str(self._import_error))
        from tf2_ros import ExtrapolationException, TransformException

        look_up = self._listener.buffer.lookup_transform
        try:
            try:
                return look_up(header.frame_id, frame, Time.from_msg(header.stamp))
            except ExtrapolationException:
                newest = look_up(header.frame_id, frame, Time())
                if abs(seconds(header.stamp) - seconds(newest.header.stamp)) > stale_s:
                    raise
                return newest
        except TransformException as error:
            raise LookupError(str(error)) from error

    def forget(self) -> None:
        """After a jump back in time, TF would refuse the new transforms as old."""
        if self._listener is not None:
            self._listener.buffer.clear()

    def close(self) -> None:
        if self._listener is not None:
            self._listener.unregister()
