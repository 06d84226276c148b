"""Observations from any number of cameras in, a Scene out."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence

import numpy as np

from tokenhpe_ros.geometry.transform import IDENTITY, Poses, Transform
from tokenhpe_ros.heads.head_pose import HeadPose
from tokenhpe_ros.heads.observations import Observations
from tokenhpe_ros.inputs.shot import Surroundings, Target
from tokenhpe_ros.people.attention import HEAD_SIZE_M, Attention, likelihoods
from tokenhpe_ros.people.events import Visits
from tokenhpe_ros.people.fusion import Sight, fused
from tokenhpe_ros.people.gestures import Gestures
from tokenhpe_ros.people.identity import NOBODY, Identities
from tokenhpe_ros.people.scene import Event, Head, Scene, face_frame
from tokenhpe_ros.people.smoothing import PoseFilters
from tokenhpe_ros.settings import NONE, ROBOT, PeopleSettings

STOPPED_S = 2.5  # with no image for this long, the camera has stopped
_DEAD_S = 1.0  # one camera's silence, while others go on
_CLEARLY_NEARER = 0.85  # range is known to about 7%, so a smaller lead may be noise
_BLINK_S = 0.3  # someone who is lost for no longer keeps their roles
_NO_TARGET = Target(NONE, np.zeros(3), 0.0)


class _Nearest:
    """Picks one of several people, and does not flicker between two."""

    def __init__(self) -> None:
        self._id, self._seen_s = "", -math.inf

    def among(
        self, stamp_s: float, heads: Sequence[Head], everyone: Sequence[Head], to_m: np.ndarray
    ) -> Head | None:
        is_blinking = 0 < stamp_s - self._seen_s < _BLINK_S and all(
            h.id != self._id for h in everyone
        )
        if not heads or is_blinking:
            return None
        ranges_m = np.linalg.norm(
            np.array([head.pose.translation_m for head in heads]) - to_m, axis=1
        )
        nearest = heads[
            int((ranges_m * [_CLEARLY_NEARER if h.id == self._id else 1 for h in heads]).argmin())
        ]
        self._id, self._seen_s = nearest.id, stamp_s
        return nearest


class Room:
    def __init__(self, settings: PeopleSettings) -> None:
        self._settings = settings
        self._identities, self._filters = Identities(), PoseFilters()
        self._attention, self._gestures, self._visits = Attention(), Gestures(), Visits()
        self._nearest, self._attender = _Nearest(), _Nearest()
        self._sights: dict[str, Sight] = {}
        self._newest_s = -math.inf
        self._timeline: Hashable = None
        self._in_fixed = IDENTITY  # the last that was known
        self._own: tuple[Sequence[HeadPose], np.ndarray] | None = (
            None  # of a camera in this process
        )
        self._around = Surroundings()
        self._slots: dict[str, int] = {}
        self._events: list[Event] = []

    def configure(self, settings: PeopleSettings) -> None:
        self._settings = settings

    def observe(self, seen: Observations) -> None:
        settings, identities = self._settings, self._identities
        if seen.timeline != self._timeline or seen.stamp_s - self._newest_s > STOPPED_S:
            self._events += self._everyone_leaves()
        if seen.timeline != self._timeline:
            self.forget()
        self._timeline, self._newest_s = seen.timeline, max(self._newest_s, seen.stamp_s)
        identities.forget(self._newest_s - settings.keep_id_s, even_unmissed=False)
        self._sights = {
            source: sight
            for source, sight in self._sights.items()
            if source != seen.source and self._newest_s - sight.heard_s < _DEAD_S
        }
        self._in_fixed = seen.surroundings.in_fixed or self._in_fixed
        poses, lens = (
            seen.poses.through(self._in_fixed),
            self._in_fixed.of(seen.surroundings.optical),
        )
        others = {slot for sight in self._sights.values() for slot in sight.slots.tolist()}
        slots = identities.assign(seen, poses, lens, settings.id_prefix, others)
        known = np.flatnonzero(slots != NOBODY)
        self._sights[seen.source] = Sight(
            seen.stamp_s, self._newest_s, slots[known], poses.take(known), seen.confidences[known]
        )
        if pixels := seen.pixels:
            self._own = [pixels.estimates[index] for index in known], pixels.faces[known]

    def scene(self, around: Surroundings) -> Scene:
        """As of the newest observation, in the frame of `around`."""
        settings, stamp_s, self._around = self._settings, self._newest_s, around
        self._in_fixed = around.in_fixed or self._in_fixed
        slots, measured, confidences = fused(
            self._sights.values(), stamp_s, self._identities.velocities_m_s
        )
        self._identities.move(stamp_s, slots, measured)
        events = [
            *self._events,
            *self._visits.end(stamp_s - settings.absent_s, even_unmissed=False),
        ]
        self._events, things = [], around.targets
        if around.robot_m is not None:
            things = Target(ROBOT, around.robot_m, settings.robot_size_m), *things
        heads: tuple[Head, ...] = ()
        instants, gestures = list[str](), list[Event]()
        if slots.size:
            ids = [self._identities.ids[slot] for slot in slots.tolist()]
            is_new = np.array([name not in self._visits for name in ids])
            # With no fixed frame to be had, filtering would smear the camera's motion.
            strength = settings.smoothing * (around.in_fixed is not None)
            poses = self._filters.update(stamp_s, slots, is_new, measured, strength).through(
                self._in_fixed.inverse()
            )
            heads, instants = self._attending(ids, slots, is_new, poses, confidences, things)
            errors_rad = np.sqrt(measured.covariances[:, 3:, 3:].trace(0, 1, 2))
            speeds_m_s = np.linalg.norm(self._identities.velocities_m_s[slots], axis=1)
            # Along its own ray, a head's rotation does not change when the camera pans.
            rotations = self._own[1] if self._own else measured.rotations
            found = self._gestures.update(stamp_s, slots, is_new, rotations, errors_rad, speeds_m_s)
            gestures = [Event(began_s, heads[row], name) for row, name, began_s in found]
        events += *self._visits.update(stamp_s, heads, instants, settings.dwell_s), *gestures

        to_m = around.optical.translation_m
        robot_m = to_m if around.robot_m is None else around.robot_m
        attending = [head for head in heads if head.attends_to_robot]
        return Scene(
            stamp_s,
            around,
            heads,
            things,
            self._nearest.among(stamp_s, heads, heads, to_m),
            self._attender.among(stamp_s, attending, heads, robot_m),
            # A face that is lost for a moment has not looked away.
            any(
                head.attends_to_robot for head in self._visits.last_seen(stamp_s - settings.dwell_s)
            ),
            tuple(events),
        )

    def _attending(
        self,
        ids: list[str],
        slots: np.ndarray,
        is_new: np.ndarray,
        poses: Poses,
        confidences: np.ndarray,
        things: tuple[Target, ...],
    ) -> tuple[tuple[Head, ...], list[str]]:
        settings, stamp_s = self._settings, self._newest_s
        places_m = {
            head.id: head.pose.translation_m for head in self._visits.last_seen(stamp_s - _BLINK_S)
        }
        places_m |= zip(ids, poses.positions_m, strict=True)
        self._slots |= zip(ids, slots.tolist(), strict=True)
        self._slots = {name: self._slots[name] for name in places_m if name in self._slots}
        people = (
            Target(face_frame(name), places_m[name], HEAD_SIZE_M, None, True)
            for name in self._slots
        )
        targets = *things, *people, _NO_TARGET
        evidence = likelihoods(
            poses, targets[:-1], math.radians(settings.eye_movement_deg), settings.attention_range_m
        )
        columns = self._attention.columns(things, list(self._slots.values()))
        table, focuses, instants = self._attention.update(
            stamp_s, slots, is_new, columns, evidence, confidences, settings.dwell_s
        )
        estimates = self._own[0] if self._own else [None] * len(ids)
        choices = *targets[:-1], None
        heads = tuple(
            Head(
                name,
                Transform(rotation, position_m),
                covariance,
                confidence,
                choices[focus],
                targets,
                row,
                estimate,
            )
            for name, rotation, position_m, covariance, confidence, focus, row, estimate in zip(
                ids, *poses, confidences.tolist(), focuses.tolist(), table, estimates, strict=True
            )
        )
        return heads, [targets[index].name for index in instants.tolist()]

    def stop(self) -> Scene:
        """For when the images have stopped. Those who come back in time keep their ids."""
        events, self._events = (*self._events, *self._everyone_leaves()), []
        return Scene(self._newest_s, self._around, events=events)

    def forget(self) -> None:
        """Everyone's place and appearance. Their ids are not used again."""
        self._identities.forget()
        self._sights, self._newest_s = {}, -math.inf

    def _everyone_leaves(self) -> list[Event]:
        self._sights = {}
        self._identities.move(self._newest_s, np.empty(0, int), Poses())
        return list(self._visits.end(math.inf, even_unmissed=True))
