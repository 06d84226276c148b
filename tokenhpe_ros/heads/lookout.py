"""Decides where in each image the pose model looks: given boxes, followed heads, then new ones."""

from __future__ import annotations

import logging
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tokenhpe_ros.geometry.boxes import Box, Detection, centre_and_size, covers, separation, turned
from tokenhpe_ros.geometry.face_shape import face_within
from tokenhpe_ros.geometry.transform import Poses
from tokenhpe_ros.heads.detector import HeadDetector
from tokenhpe_ros.heads.estimator import HeadPoseEstimator
from tokenhpe_ros.heads.head_pose import HeadPose
from tokenhpe_ros.heads.looks import Looks, looks_of
from tokenhpe_ros.heads.observations import Observations, Pixels
from tokenhpe_ros.heads.ranging import locate
from tokenhpe_ros.heads.search import Search
from tokenhpe_ros.heads.tracker import Track, Tracker
from tokenhpe_ros.heads.trust import Trust
from tokenhpe_ros.images.crop import BoxError, check_box
from tokenhpe_ros.inputs.shot import Shot
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.runtime.shipped import OPEN, keeps_to_open
from tokenhpe_ros.settings import Settings

log = logging.getLogger(__name__)

_DETECTOR_AGREES = 0.3  # separation
_BEYOND_DOUBT = 0.99, 15.0  # confidence, and degrees of rotation error
_FAR_BEHIND = 0.4  # a head's size over a nearer person's face; even a baby's is over twice that
_HANDOVER_S = 1.0  # when the search stops, given boxes have this long to claim its heads
_TOO_SLOW_TO_WAIT_S = 0.15  # between images: a head would have moved on before the next
_BACK_FOLLOWED_S = 1.5  # with no word from the search, since a shoulder or a chair can pass for one
_WAIT_FOR_BOXES_S = 1.0  # before saying that the last people have gone


class Models(NamedTuple):
    estimator: HeadPoseEstimator
    detector: HeadDetector | None = None


@dataclass
class _Image:
    shot: Shot
    poses: dict[Track, HeadPose]


class Lookout:
    def __init__(self, models: Models, settings: Settings, problems: Problems) -> None:
        self._problems, self._tracker, self._trust = problems, Tracker(), Trust()
        self._search: Search | None = None
        self._unsearched: _Image | None = None
        self._view: tuple[object, int, int] | None = None  # timeline, width and height
        self._heard_s = -math.inf  # of the last image that had heads or boxes
        self._had_heads = self._is_standing_by = False
        self.configure(models, settings)

    def configure(self, models: Models, settings: Settings) -> None:
        (self._estimator, self._detector), self._settings = models, settings
        self._stand_in: HeadPoseEstimator | None = None
        self._follow = self._estimator.spec.architecture.face_outputs and settings.follow_s > 0
        if settings.detector == "none":
            self._detector = None
        if self._search and self._search.detector is not self._detector:
            self._stop_searching()

    @property
    def detector_in_use(self) -> HeadDetector | None:
        gives_way = self._is_standing_by and self._settings.detector == "auto"
        return None if gives_way else self._detector

    def observe(self, shot: Shot) -> Observations | None:
        """None if nobody is found, and the image should wait for its boxes.

        In a hurry, the search may be left for `use_spare_time`, so that no pose waits.
        """
        tracker, stamp_s = self._tracker, shot.stamp_s
        if (view := (shot.timeline, shot.frame.width, shot.frame.height)) != self._view:
            self._view, self._trust = view, Trust()
            self._search = self._search and Search(self._search.detector)
            tracker.allow_only(())
        tracker.expire(stamp_s)
        if shot.only_ids is not None:
            tracker.allow_only(shot.only_ids)
        self._unsearched, image = None, _Image(shot, {})
        try:
            given = self._take_boxes(shot)
            self._look_at_known_places(image)
            if shot.boxes:
                self._trust.judge(shot.boxes, any(track in image.poses for track in given))
            self._choose_to_search(shot)
            if self._search:
                self._search.begin(stamp_s, shot.arrived_s if self._follow else None)
                can_wait = self._follow and self._search.period_s < _TOO_SLOW_TO_WAIT_S
                if image.poses and can_wait and shot.arrived_s is not None:
                    self._unsearched = image
                else:
                    image.poses |= self._look_for_newcomers(image)
        finally:  # or the boxes that caused an error would be tried again
            boxes = {track: pose.box for track, pose in _one_for_each_head(image.poses).items()}
            seen = tracker.update(stamp_s, boxes)
        if seen or shot.boxes:
            self._heard_s = stamp_s
        is_overdue = self._had_heads and stamp_s - self._heard_s > _WAIT_FOR_BOXES_S
        if shot.may_wait and not (seen or self._search or is_overdue):
            return None
        self._had_heads = bool(seen)
        return self._observations({track: image.poses[track] for track in seen}, shot)

    def use_spare_time(self) -> None:
        """Searches the last image. Whoever is found there is answered from the next one on."""
        image, self._unsearched = self._unsearched, None
        if image:
            self._look_for_newcomers(image)

    def _observations(self, found: dict[Track, HeadPose], shot: Shot) -> Observations:
        estimates, poses = tuple(found.values()), Poses()
        faces, looks = poses.rotations, Looks()
        if found:
            rotations = np.array([pose.matrix for pose in estimates])
            faces = np.array([pose.line_of_sight.T for pose in estimates]) @ rotations
            located = locate(
                [track.size for track in found],
                estimates,
                shot,
                self._settings.eye_span_m,
                self._problems,
            )
            poses = Poses(rotations, *located).through(shot.surroundings.optical)
            looks = looks_of(estimates, faces, shot.frame)
        for track, pose in found.items():
            track.quarter_turns = pose.quarter_turns
            track.is_back = pose.rotation_error_deg > self._settings.max_rotation_error_deg
        tracks = tuple(track.id or 0 for track in found)
        confidences = np.array([pose.confidence for pose in estimates])
        pixels = Pixels(shot.camera, estimates, faces, looks)
        return Observations(
            shot.stamp_s,
            tracks,
            poses,
            confidences,
            shot.surroundings,
            pixels,
            timeline=shot.timeline,
        )

    def _choose_to_search(self, shot: Shot) -> None:
        stood_by, self._is_standing_by = self._is_standing_by, self._trust.relies(shot)
        if (detector := self.detector_in_use) is None:
            if self._detector and not stood_by:
                log.info("Another detector gives boxes; standing by.")
            if self._search:
                self._stop_searching()
            return
        if self._search is None:
            self._search = Search(detector)
            log.info("Finding heads with %s.", detector.description)
        if shot.expects_boxes and self._settings.detector == "auto":
            detail = "the boxes give no head, so the built-in detector searches as well"
            self._problems.warn("no heads in the boxes", detail)

    def _stop_searching(self) -> None:
        self._search = self._unsearched = None
        for track in self._tracker.tracks:
            latest_s = track.seen_s + _HANDOVER_S - self._settings.follow_s
            track.detected_s = min(track.detected_s, latest_s)

    def _take_boxes(self, shot: Shot) -> list[Track | None]:
        boxes, can_judge = shot.boxes, self._estimator.spec.architecture.face_outputs
        if boxes is None or (boxes.is_foreign and not can_judge):
            return []
        if boxes.stamp_s < shot.stamp_s and not self._follow:
            return []
        usable = []
        for detection in boxes.detections:
            try:
                check_box(detection.box, shot.frame.width, shot.frame.height)
                usable.append(detection)
            except BoxError as error:
                self._problems.drop("unusable box", str(error))
        limit = self._settings.max_faces
        if len(usable) > limit:
            self._problems.drop("too many faces", f"{len(usable)} came; max_faces is {limit}")
            usable.sort(key=lambda detection: -centre_and_size(detection.box)[2])
        tracks = self._tracker.take(boxes.stamp_s, usable[:limit], limit)
        for track in tracks:
            # The model's own box is steadier than a detector's, so it is kept while they agree.
            if self._follow and track and track.hint and track.is_in_view:
                agrees = separation(track.hint.box, track.box_at(boxes.stamp_s)) < _DETECTOR_AGREES
                track.hint = None if agrees else track.hint
        return tracks

    def _look_at_known_places(self, image: _Image) -> None:
        looks: list[tuple[Track, Detection]] = []
        for track in self._tracker.tracks:
            if track.hint:
                looks.append((track, track.hint))
            # A hint may have strayed to a neck or a hand, so a face in view is looked at too.
            is_wanted = self._follow and (track.hint is None or track.is_in_view)
            follow_s = self._settings.follow_s
            if self._search and track.is_back:
                follow_s = min(follow_s, _BACK_FOLLOWED_S)
            if is_wanted and image.shot.stamp_s - track.detected_s <= follow_s:
                looks.append((track, Detection(track.box_at(image.shot.stamp_s))))
        turns = [t.quarter_turns if d.quarter_turns is None else d.quarter_turns for t, d in looks]
        boxes = [detection.box for _, detection in looks]
        results = self._estimator.estimate_frame(image.shot.frame, boxes, image.shot.camera, turns)
        for (track, detection), result in zip(looks, results, strict=True):
            if fault := self._fault(result):
                # A followed face that has gone is no fault.
                if detection is track.hint or fault[0] == "unsure rotation":
                    self._problems.drop(*fault)
            elif isinstance(result, HeadPose) and (
                track not in image.poses or result.is_clearly_surer_than(image.poses[track])
            ):
                image.poses[track] = result

    def _fault(self, result: HeadPose | BoxError) -> tuple[str, str] | None:
        """Why this is not to be published: the cause, and the detail."""
        if isinstance(result, BoxError):
            return "unusable box", str(result)
        if result.confidence < self._settings.min_confidence:
            return "box without a face", f"its confidence is {result.confidence:.2f}"
        # A pose and a TF frame have no covariance to warn with.
        if not result.is_sure_to(self._settings.max_rotation_error_deg):
            return "unsure rotation", f"it may be {result.rotation_error_deg:.0f} degrees off"
        return None

    def _look_for_newcomers(self, image: _Image) -> dict[Track, HeadPose]:
        assert self._search is not None
        settings, new = self._settings, list[HeadPose]()
        faces = [pose.extent for pose in image.poses.values()]

        def examine(head: Detection) -> Box | None:
            taken = [*faces, *(pose.extent for pose in new)]
            if len(taken) >= settings.max_faces:
                self._problems.drop("too many faces", f"max_faces is {settings.max_faces}")
                return None
            if any(_is_worn(head.box, pose) for pose in (*image.poses.values(), *new)):
                return None
            pose = self._pose_in(head, image)
            if pose is None or covers(taken, pose.extent).any():  # it may stray to a neighbour
                return None
            if (
                pose.is_rough
                and pose.confidence < _BEYOND_DOUBT[0]
                and _is_on_a_chest(pose.box, taken)
            ):
                return None
            new.append(pose)
            return pose.extent

        sweeps_hz = settings.search_hz if self._follow else math.inf
        heads = self._search.run(image.shot.frame, sweeps_hz, faces, examine)
        covered = covers(faces, [head.box for head in heads])
        for track, its_heads in zip(image.poses, covered, strict=True):
            if its_heads.any():
                track.detected_s = image.shot.stamp_s
        found = [Detection(pose.box, quarter_turns=pose.quarter_turns) for pose in new]
        tracks = self._tracker.take(
            image.shot.stamp_s, found, settings.max_faces, settled=image.poses
        )
        return {track: pose for track, pose in zip(tracks, new, strict=True) if track}

    def _pose_in(self, head: Detection, image: _Image) -> HeadPose | None:
        """The pose model has the last word on what the detector found."""
        box, turns = face_within(head.box, head.quarter_turns or 0), head.quarter_turns
        is_faint = self._detector is not None and self._detector.is_faint(head)
        judges = [self._estimator]
        if not self._estimator.spec.architecture.face_outputs:  # it would take anything for a face
            name = OPEN if keeps_to_open(self._estimator.spec) else "fast"
            self._stand_in = self._stand_in or HeadPoseEstimator(model=name, device="cpu")
            judges.insert(0, self._stand_in)
        for judge in judges:
            [pose] = judge.estimate_frame(image.shot.frame, [box], image.shot.camera, [turns])
            if isinstance(pose, BoxError) or self._fault(pose):
                return None
            if is_faint and judge is judges[0] and not _is_beyond_doubt(pose):
                return None
            box, turns = pose.box, pose.quarter_turns
        assert isinstance(pose, HeadPose)
        return pose


def _one_for_each_head(poses: dict[Track, HeadPose]) -> dict[Track, HeadPose]:
    """Two tracks can settle on two parts of a head that is roughly read; the older one stays."""
    if not any(pose.is_rough for pose in poses.values()):
        return poses
    ranked = sorted(poses, key=lambda track: (poses[track].is_rough, -len(track.history)))
    extents = [poses[track].extent for track in ranked]
    is_repeat = np.triu(covers(extents, extents), 1).sum(0)
    repeats = {
        t for t, repeat in zip(ranked, is_repeat, strict=True) if repeat and poses[t].is_rough
    }
    return {track: pose for track, pose in poses.items() if track not in repeats}


def _is_on_a_chest(box: Box, heads: list[Box]) -> bool:
    """Where a shoulder passes for the back of a head."""
    x, y, _ = centre_and_size(box)
    return any(
        abs(x - head_x) < 1.5 * size and 0.5 * size < y - head_y < 3 * size
        for head_x, head_y, size in map(centre_and_size, heads)
    )


def _is_worn(box: Box, wearer: HeadPose) -> bool:
    """A badge or a print: a real head so small would be far behind them, and hidden."""
    x, y, size = centre_and_size(turned(box, -wearer.quarter_turns))
    face_x, face_y, face_size = centre_and_size(turned(wearer.box, -wearer.quarter_turns))
    across, down = abs(x - face_x) / face_size, (y - face_y) / face_size
    half_width = 0.5 if down < 1 else 1.0  # of the head, and then of the chest
    return size < _FAR_BEHIND * face_size and across < half_width and -1.2 < down < 3


def _is_beyond_doubt(pose: HeadPose) -> bool:
    return pose.confidence >= _BEYOND_DOUBT[0] and pose.rotation_error_deg <= _BEYOND_DOUBT[1]
