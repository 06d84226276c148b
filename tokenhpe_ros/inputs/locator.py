"""What TF says at an image's stamp: its frame's axes, the fixed frame, the robot, the targets."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from tokenhpe_ros.geometry.transform import IDENTITY, Transform
from tokenhpe_ros.geometry.transform_history import TransformHistory
from tokenhpe_ros.inputs.fields import frame_of, seconds
from tokenhpe_ros.inputs.shot import Surroundings, Target
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.settings import MAX_TARGETS, Settings, TargetSettings

DEFAULT_FRAME = "camera_optical_frame"
# Waiting for TF to catch up with an image would delay the pose, so its newest value stands in.
_STALE_FIXED_FRAME_S, _STALE_TARGET_S = 0.2, 2.0
_OPTICAL_IN_BODY = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])  # REP-103
_ABOUT_PARALLEL = math.cos(math.radians(44))
_SAME_LENS_M = 0.005


def is_named_optical(frame_id: str) -> bool:
    return "optical" in frame_id.lower()


@lru_cache(MAX_TARGETS)
def _half_sides(target: TargetSettings) -> np.ndarray:
    """A rectangle stands upright in its frame: along z, or against y in the camera's."""
    ahead, _, up = (
        np.eye(3) if target.frame and not is_named_optical(target.frame) else _OPTICAL_IN_BODY
    )
    normal = np.array(target.normal_xyz or ahead)
    across = np.cross(up, normal)
    across = (
        across
        if np.linalg.norm(across) > 1e-6 * np.linalg.norm(normal)
        else np.cross(ahead, normal)
    )  # a table top
    sides = np.array([across, np.cross(normal, across)])
    sides *= (
        np.array([[target.width_m], [target.height_m]])
        / 2
        / np.linalg.norm(sides, axis=1, keepdims=True)
    )
    return sides


class Locator:
    def __init__(self, targets: Mapping[str, TargetSettings], problems: Problems) -> None:
        self._targets, self._problems = targets, problems
        self._history = TransformHistory()
        self._judged: tuple[str, bool] | None = None  # a frame, and whether its z is up

    def configure(self, targets: Mapping[str, TargetSettings]) -> None:
        self._targets = targets

    def add(self, message: Any, is_static: bool) -> None:
        """A tf2_msgs/TFMessage."""
        for stamped in message.transforms:
            t, q = stamped.transform.translation, stamped.transform.rotation
            frames = frame_of(stamped), stamped.child_frame_id.lstrip("/")
            stamp_s = None if is_static else seconds(stamped.header.stamp)
            try:
                self._history.add(*frames, stamp_s, (t.x, t.y, t.z, q.x, q.y, q.z, q.w))
            except ValueError as error:
                self._problems.drop("unusable transform", str(error))

    def needs_moving_frames(self, frame_id: str, settings: Settings) -> bool:
        """Listening to them costs CPU on a busy robot."""
        named = (
            settings.fixed_frame,
            settings.robot_frame,
            *(t.frame for t in self._targets.values()),
        )
        return any(named) or bool(frame_id and self._has_z_up(frame_id, settings) is None)

    def joins(self, frame: str, within: str) -> bool:
        return self._at_any_time(frame, within) is not None

    def is_at_the_lens(self, other: str, frame_id: str) -> bool | None:
        """None if TF does not say."""
        found = self._at_any_time(other, frame_id)
        return found and math.hypot(*found.translation_m) < _SAME_LENS_M

    def surroundings(
        self, frame_id: str, lens_m: np.ndarray, stamp_s: float | None, settings: Settings
    ) -> Surroundings:
        """`lens_m` is in optical axes. Without a stamp, the newest transforms are used."""

        def find(frame: str, stale_s: float) -> Transform | None:
            return self.find(frame, frame_id, stamp_s, stale_s)

        axes = _OPTICAL_IN_BODY if self._has_z_up(frame_id, settings) else IDENTITY.rotation
        is_plain = axes is IDENTITY.rotation and not lens_m.any()
        optical = IDENTITY if is_plain else Transform(axes, axes @ lens_m)
        fixed = find(settings.fixed_frame, _STALE_FIXED_FRAME_S)
        robot = find(settings.robot_frame, _STALE_TARGET_S) if settings.robot_frame else optical
        targets = tuple(
            Target(
                name,
                frame.apply(np.array(target.offset_m)),
                target.size_m,
                _half_sides(target) @ frame.rotation.T if target.width_m else None,
            )
            for name, target in self._targets.items()
            if (frame := find(target.frame, _STALE_TARGET_S) if target.frame else optical)
        )
        robot_m = robot.translation_m if robot else None
        return Surroundings(frame_id, optical, fixed and fixed.inverse(), robot_m, targets)

    def find(
        self, frame: str, within: str, stamp_s: float | None, stale_s: float = _STALE_FIXED_FRAME_S
    ) -> Transform | None:
        if (frame := frame.lstrip("/")) in ("", within):
            return IDENTITY
        when = (math.inf, math.inf) if stamp_s is None else (stamp_s, stale_s)
        try:
            return self._history.look_up(frame, within, *when)
        except LookupError as error:
            self._problems.warn(f"no transform to {frame}", str(error))
            return None

    def without_tf(self, settings: Settings) -> Surroundings:
        """For pictures and videos, whose camera is taken to stand still."""
        if settings.fixed_frame or settings.robot_frame:
            self._problems.warn(
                "no TF", "only a bag has fixed_frame and robot_frame; using the camera's"
            )
            settings = replace(settings, fixed_frame="", robot_frame="")
        return self.surroundings(
            settings.optical_frame or DEFAULT_FRAME, np.zeros(3), None, settings
        )

    def _has_z_up(self, frame_id: str, settings: Settings) -> bool | None:
        """None until TF shows it. The first answer stays, as the camera may tilt afterwards."""
        if settings.optical_frame or is_named_optical(frame_id):
            return False
        if self._judged is None or self._judged[0] != frame_id:
            if (is_body := self._judge(frame_id)) is None:
                return None
            self._judged = frame_id, is_body
        return self._judged[1]

    def _judge(self, frame_id: str) -> bool | None:
        for child in filter(is_named_optical, self._history.children):
            if frame_id not in self._history.ancestry(child):
                continue
            optical = self._at_any_time(child, frame_id)
            if optical and np.allclose(optical.rotation, _OPTICAL_IN_BODY, atol=0.1):
                return True
        root = self._history.ancestry(frame_id)[-1]  # map, odom or a base: upright by REP-105
        upright = self._at_any_time(root, frame_id)
        if upright is None or root == frame_id or is_named_optical(root):
            return None
        _, y_is_up, z_is_up = upright.rotation[:, 2].tolist()
        return z_is_up > _ABOUT_PARALLEL if max(z_is_up, -y_is_up) > _ABOUT_PARALLEL else None

    def _at_any_time(self, frame: str, within: str) -> Transform | None:
        try:
            return self._history.look_up(frame, within, math.inf, math.inf)
        except LookupError:
            return None
