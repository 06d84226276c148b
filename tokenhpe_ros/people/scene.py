"""The people at one instant: all that any output reads."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tokenhpe_ros.geometry.rotations import degrees_from_face, to_xyzw
from tokenhpe_ros.geometry.transform import Transform
from tokenhpe_ros.heads.head_pose import HeadPose
from tokenhpe_ros.inputs.shot import Surroundings, Target
from tokenhpe_ros.settings import ROBOT


def face_frame(person_id: str) -> str:
    return f"face_{person_id}"


@dataclass(frozen=True)
class Head:
    id: str
    pose: Transform  # the face frame, filtered, in the scene's frame
    covariance: np.ndarray
    estimate: HeadPose  # from this image alone, in the optical frame
    attention: tuple[tuple[Target, float], ...]  # by falling probability
    focus: Target | None

    @cached_property
    def xyzw(self) -> tuple[float, float, float, float]:
        return to_xyzw(self.pose.rotation)

    @property
    def attends_to_robot(self) -> bool:
        return self.focus is not None and self.focus.name == ROBOT


@dataclass(frozen=True)
class Scene:
    stamp_s: float
    surroundings: Surroundings
    heads: tuple[Head, ...]
    things: tuple[Target, ...]  # the targets that are not people
    nearest: Head | None
    is_anyone_attending: bool

    def in_optical(self, head: Head) -> Transform:
        return self.surroundings.optical.inverse().of(head.pose)

    def yaw_pitch_roll(self, head: Head) -> tuple[float, float, float]:
        return degrees_from_face(self.in_optical(head).rotation, head.estimate.line_of_sight)
