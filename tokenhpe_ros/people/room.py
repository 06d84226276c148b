"""Observations in, a Scene out: each person's filter and attention, and who is nearest."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tokenhpe_ros.geometry.transform import Transform
from tokenhpe_ros.heads.observations import Observation, Observations
from tokenhpe_ros.inputs.shot import Target
from tokenhpe_ros.people.attention import HEAD_SIZE_M, Attention, likelihoods
from tokenhpe_ros.people.scene import Head, Scene, face_frame
from tokenhpe_ros.people.smoothing import PoseFilter
from tokenhpe_ros.settings import ROBOT, Settings

_CLEARLY_NEARER = 0.85  # range is known to about 7%, so a smaller lead may be noise
_WAIT_FOR_NEAREST_S = 0.3
_UNLIKELY = 0.01  # people less likely than this are not listed, or a crowd would cost its square


@dataclass
class _Person:
    filter: PoseFilter = field(default_factory=PoseFilter)
    attention: Attention = field(default_factory=Attention)
    seen_s: float = -math.inf


class Room:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._people: dict[str, _Person] = {}
        self._nearest_id = ""

    def configure(self, settings: Settings) -> None:
        self._settings = settings

    def update(self, seen: Observations) -> Scene:
        stamp_s, around, settings = seen.stamp_s, seen.surroundings, self._settings
        self._people = {name: self._people.get(name) or _Person() for name in seen.kept_tracks}
        poses = [self._filtered(stamp_s, head, around.in_fixed) for head in seen.heads]
        things = around.targets
        if around.robot_m is not None:
            things = Target(ROBOT, around.robot_m, settings.robot_size_m), *things
        heads = self._attending(seen, poses, things) if poses else ()
        is_anyone_attending = any(  # a face that is lost for a moment has not looked away
            person.attention.focus == ROBOT and stamp_s - person.seen_s <= settings.dwell_s
            for person in self._people.values()
        )
        return Scene(
            stamp_s, around, heads, things, self._nearest(stamp_s, heads), is_anyone_attending
        )

    def _filtered(self, stamp_s: float, head: Observation, in_fixed: Transform | None) -> Transform:
        person = self._people[head.track]
        person.seen_s = stamp_s
        if in_fixed is None:  # filtering now would smear the camera's motion over the head's
            person.filter = PoseFilter()
            return head.pose
        measured = in_fixed.of(head.pose), in_fixed.turn_covariance(head.covariance)
        return in_fixed.inverse().of(
            person.filter.update(stamp_s, *measured, self._settings.smoothing)
        )

    def _attending(
        self, seen: Observations, poses: list[Transform], things: tuple[Target, ...]
    ) -> tuple[Head, ...]:
        pairs = list(zip(seen.heads, poses, strict=True))
        targets = [
            *things,
            *(Target(face_frame(h.track), p.translation_m, HEAD_SIZE_M) for h, p in pairs),
        ]
        table = likelihoods(
            np.array([pose.translation_m for pose in poses]),
            np.array([pose.rotation[:, 0] for pose in poses]),
            np.array([head.covariance for head in seen.heads]),
            targets,
            math.radians(self._settings.eye_movement_deg),
        )
        by_name, heads = {target.name: target for target in targets}, []
        for (head, pose), row in zip(pairs, table.tolist(), strict=True):
            evidence = {
                targets[index].name: likelihood
                for index, likelihood in enumerate(row)
                if index < len(things) or likelihood > _UNLIKELY
            }
            attention = self._people[head.track].attention
            attention.update(
                seen.stamp_s, evidence, head.estimate.confidence, self._settings.dwell_s
            )
            ranked = tuple(
                (by_name[n], p) for n, p in attention.probabilities.items() if n in by_name
            )
            focus = by_name.get(attention.focus or "")
            # The covariance stays the model's: it is mostly bias, which filtering does not remove.
            heads.append(Head(head.track, pose, head.covariance, head.estimate, ranked, focus))
        return tuple(heads)

    def _nearest(self, stamp_s: float, heads: Sequence[Head]) -> Head | None:
        last = self._people.get(self._nearest_id)
        if not heads or (last and 0 < stamp_s - last.seen_s < _WAIT_FOR_NEAREST_S):
            return None

        def range_m(head: Head) -> float:
            lead = _CLEARLY_NEARER if head.id == self._nearest_id else 1.0
            return lead * math.hypot(*head.pose.translation_m)

        nearest = min(heads, key=range_m)
        self._nearest_id = nearest.id
        return nearest
