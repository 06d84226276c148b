"""The people at one instant: all that any output reads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tokenhpe_ros.geometry.rotations import degrees_from_face, to_xyzw
from tokenhpe_ros.geometry.transform import Transform
from tokenhpe_ros.heads.head_pose import HeadPose
from tokenhpe_ros.inputs.shot import Surroundings, Target
from tokenhpe_ros.settings import ROBOT

_UNLIKELY = 0.01


def face_frame(person_id: str) -> str:
    return f"face_{person_id}"


@dataclass(frozen=True)
class Head:
    id: str
    pose: Transform  # the face frame, filtered, in the scene's frame
    covariance: np.ndarray
    confidence: float
    focus: Target | None
    targets: Sequence[Target]  # the last is none
    probabilities: np.ndarray  # of each
    estimate: HeadPose | None = None  # from this image alone, in the optical frame

    @cached_property
    def xyzw(self) -> tuple[float, float, float, float]:
        return to_xyzw(self.pose.rotation)

    @property
    def attention(self) -> list[tuple[Target, float]]:
        """By falling probability. Unlikely people are left out, or a crowd costs its square."""
        pairs = zip(self.targets, self.probabilities.tolist(), strict=True)
        listed = (pair for pair in pairs if pair[1] > _UNLIKELY or not pair[0].is_person)
        return sorted(listed, key=lambda pair: -pair[1])

    @property
    def attends_to_robot(self) -> bool:
        return self.focus is not None and self.focus.name == ROBOT


class Event(NamedTuple):
    stamp_s: float  # when it began
    head: Head  # as it was then; for a gesture, as it is
    kind: str
    target: str = ""

    @property
    def name(self) -> str:
        return f"{self.kind}:{self.target}" if self.target else self.kind


@dataclass(frozen=True)
class Scene:
    stamp_s: float
    surroundings: Surroundings
    heads: tuple[Head, ...] = ()
    things: tuple[Target, ...] = ()  # the targets that are not people
    nearest: Head | None = None
    attender: Head | None = None  # the nearest who faces the robot
    is_anyone_attending: bool = False
    events: tuple[Event, ...] = ()

    def in_optical(self, head: Head) -> Transform:
        return self.surroundings.optical.inverse().of(head.pose)

    def yaw_pitch_roll(self, head: Head) -> tuple[float, float, float]:
        assert head.estimate is not None
        return degrees_from_face(self.in_optical(head).rotation, head.estimate.line_of_sight)
