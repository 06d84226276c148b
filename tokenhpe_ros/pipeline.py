"""The one pipeline that the node and the command both run: estimate, track, filter, attend."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tokenhpe_ros.geometry.boxes import Detection
from tokenhpe_ros.geometry.camera import Camera
from tokenhpe_ros.geometry.rotations import degrees_from_face, to_xyzw
from tokenhpe_ros.geometry.transform import IDENTITY, Transform
from tokenhpe_ros.heads.estimator import HeadPoseEstimator
from tokenhpe_ros.heads.head_pose import HeadPose, position_covariance
from tokenhpe_ros.heads.lookout import Lookout
from tokenhpe_ros.heads.tracker import Track
from tokenhpe_ros.images.depth import Depth, depth_error_m
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.people.attention import HEAD_SIZE_M, ROBOT, Attention, Target, likelihoods
from tokenhpe_ros.people.smoothing import PoseFilter
from tokenhpe_ros.settings import Settings

_CLEARLY_NEARER = 0.85  # range is known to about 7%, so a smaller lead may be noise
_WAIT_FOR_NEAREST_S = 0.3
_UNLIKELY = 0.01  # people less likely than this are not listed, or a crowd would cost its square


@dataclass
class Head:
    """A tracked person in one image; everything is in the camera's optical frame."""

    id: str
    pose: Transform  # the face frame, filtered
    covariance: np.ndarray
    estimate: HeadPose  # from this image alone
    attention: list[tuple[Target, float]] = field(default_factory=list)  # by falling probability
    focus: Target | None = None

    @cached_property
    def xyzw(self) -> tuple[float, float, float, float]:
        return to_xyzw(self.pose.rotation)

    @property
    def yaw_pitch_roll(self) -> tuple[float, float, float]:
        return degrees_from_face(self.pose.rotation, self.estimate.line_of_sight)

    @property
    def frame(self) -> str:
        return f"face_{self.id}"

    @property
    def attends_to_robot(self) -> bool:
        return self.focus is not None and self.focus.name == ROBOT


@dataclass(frozen=True)
class Surroundings:
    """Where things are, at one image's stamp."""

    camera_in_fixed: Transform | None = IDENTITY  # None: the camera has moved, nobody knows how
    robot_m: np.ndarray | None = field(default_factory=lambda: np.zeros(3))
    targets: Sequence[Target] = ()


@dataclass
class _Person:
    filter: PoseFilter = field(default_factory=PoseFilter)
    attention: Attention = field(default_factory=Attention)
    range_scale: float = 1.0  # learnt from depth, so that a hole in it causes no jump


class Pipeline:
    def __init__(
        self,
        estimator: HeadPoseEstimator,
        settings: Settings,
        on_drop: Callable[[str, str], None] = lambda cause, detail: None,
    ) -> None:
        self.lookout = Lookout(estimator, settings, on_drop)
        self.tracker = self.lookout.tracker
        self.stage_times_s: dict[str, float] = {}
        self.nearest: Head | None = None
        self.things: list[Target] = []  # the targets that are not people
        self.is_anyone_attending = False
        self._people: dict[Track, _Person] = {}
        self._nearest_seen: tuple[str | None, float] = None, -math.inf
        self.configure(estimator, settings)

    def configure(self, estimator: HeadPoseEstimator, settings: Settings) -> None:
        self.estimator, self.settings = estimator, settings
        estimator.eye_span_m = settings.eye_span_m or None
        self.lookout.configure(estimator, settings)

    def reset(self) -> None:
        """Forgets everyone. Their ids are not used again."""
        self.lookout.reset()
        self._nearest_seen = None, -math.inf

    def process(
        self,
        stamp_s: float,
        frame: Frame,
        camera: Camera | None = None,
        detections: Sequence[Detection] = (),
        depth: Depth | None = None,
        surroundings: Surroundings | None = None,
        arrived_s: float | None = None,
    ) -> list[Head]:
        """A live caller gives `arrived_s`, and then calls `lookout.use_spare_time`."""
        started = time.perf_counter()
        size, surroundings = (frame.width, frame.height), surroundings or Surroundings()
        camera = camera or Camera.from_field_of_view(self.settings.field_of_view_deg, *size)
        poses = self.lookout.observe(stamp_s, frame, camera, detections, arrived_s)
        estimated = time.perf_counter()

        self._people = {t: self._people.get(t) or _Person() for t in self.tracker.tracks}
        heads = [
            self._head(stamp_s, track, pose, frame, depth, surroundings)
            for track, pose in poses.items()
        ]
        self._attend(stamp_s, heads, [self._people[track] for track in poses], surroundings)
        self.nearest = self._choose_nearest(stamp_s, heads)
        self.is_anyone_attending = any(  # a face that is lost for a moment has not looked away
            person.attention.focus == ROBOT and stamp_s - track.seen_s <= self.settings.dwell_s
            for track, person in self._people.items()
        )
        self.stage_times_s = {
            "estimate": estimated - started,
            "track": time.perf_counter() - estimated,
        }
        return heads

    def _head(
        self,
        stamp_s: float,
        track: Track,
        pose: HeadPose,
        frame: Frame,
        depth: Depth | None,
        surroundings: Surroundings,
    ) -> Head:
        assert pose.position is not None and track.id is not None
        person, covariance = self._people[track], pose.covariance.copy()
        z_m = depth.of_face(pose, frame) if depth else None
        if z_m is None:
            position_m = person.range_scale * pose.position
            covariance[:3, :3] *= person.range_scale**2
        else:
            person.range_scale = z_m / pose.position[2]
            position_m = person.range_scale * pose.position
            covariance[:3, :3] = position_covariance(position_m, depth_error_m(z_m) / z_m)

        camera = surroundings.camera_in_fixed
        if camera is None:  # filtering now would smear the camera's motion over the head's
            person.filter = PoseFilter()
            return Head(track.id, Transform(pose.matrix, position_m), covariance, pose)
        turn = np.zeros((6, 6))
        turn[:3, :3] = turn[3:, 3:] = camera.rotation
        in_fixed = person.filter.update(
            stamp_s,
            Transform(camera.rotation @ pose.matrix, camera.apply(position_m)),
            turn @ covariance @ turn.T,
            self.settings.smoothing,
        )
        rotation = camera.rotation.T @ in_fixed.rotation
        # The covariance stays the model's: it is mostly bias, which filtering does not remove.
        return Head(
            track.id, Transform(rotation, camera.undo(in_fixed.translation_m)), covariance, pose
        )

    def _attend(
        self, stamp_s: float, heads: list[Head], people: list[_Person], surroundings: Surroundings
    ) -> None:
        self.things = things = list(surroundings.targets)
        if surroundings.robot_m is not None:
            things.insert(0, Target(ROBOT, surroundings.robot_m, self.settings.robot_size_m))
        if not heads:
            return
        targets = things + [Target(h.frame, h.pose.translation_m, HEAD_SIZE_M) for h in heads]
        table = likelihoods(
            np.array([head.pose.translation_m for head in heads]),
            np.array([head.pose.rotation[:, 0] for head in heads]),
            np.array([head.covariance for head in heads]),
            targets,
            math.radians(self.settings.eye_movement_deg),
        )
        by_name = {target.name: target for target in targets}
        for head, person, row in zip(heads, people, table.tolist(), strict=True):
            evidence = {
                targets[index].name: likelihood
                for index, likelihood in enumerate(row)
                if index < len(things) or likelihood > _UNLIKELY
            }
            attention = person.attention
            attention.update(stamp_s, evidence, head.estimate.confidence, self.settings.dwell_s)
            head.attention = [
                (by_name[name], probability)
                for name, probability in attention.probabilities.items()
                if name in by_name
            ]
            head.focus = by_name.get(attention.focus or "")

    def _choose_nearest(self, stamp_s: float, heads: list[Head]) -> Head | None:
        last_id, last_seen_s = self._nearest_seen
        is_briefly_gone = stamp_s - last_seen_s < _WAIT_FOR_NEAREST_S and any(
            track.id == last_id and track.missed for track in self.tracker.tracks
        )
        if not heads or is_briefly_gone:
            return None

        def range_m(head: Head) -> float:
            lead = _CLEARLY_NEARER if head.id == last_id else 1.0
            return lead * math.hypot(*head.pose.translation_m)

        nearest = min(heads, key=range_m)
        self._nearest_seen = nearest.id, stamp_s
        return nearest
