"""Decides where in each image the pose model looks: given boxes, followed heads, then new ones."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tokenhpe_ros.geometry.boxes import Box, Detection, centre_and_size, covers, separation
from tokenhpe_ros.geometry.camera import Camera
from tokenhpe_ros.geometry.face_shape import face_within
from tokenhpe_ros.heads.detector import HeadDetector
from tokenhpe_ros.heads.estimator import HeadPoseEstimator
from tokenhpe_ros.heads.head_pose import HeadPose
from tokenhpe_ros.heads.search import Search
from tokenhpe_ros.heads.tracker import Track, Tracker
from tokenhpe_ros.images.crop import BoxError, check_box
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.settings import Settings

_DETECTOR_AGREES = 0.3  # separation
_BEYOND_DOUBT = 0.99, 15.0  # confidence, and degrees of rotation error
_HANDOVER_S = 1.0  # when the search stops, given boxes have this long to claim its heads
_TOO_SLOW_TO_WAIT_S = 0.15  # between images: a head would have moved on before the next


@dataclass
class _Image:
    stamp_s: float
    frame: Frame
    camera: Camera
    poses: dict[Track, HeadPose]


class Lookout:
    def __init__(
        self, estimator: HeadPoseEstimator, settings: Settings, on_drop: Callable[[str, str], None]
    ) -> None:
        self.tracker, self.on_drop = Tracker(settings), on_drop
        self._search: Search | None = None
        self._unsearched: _Image | None = None
        self._size: tuple[int, int] | None = None
        self._stand_in: HeadPoseEstimator | None = None
        self.configure(estimator, settings)

    def configure(self, estimator: HeadPoseEstimator, settings: Settings) -> None:
        self._estimator, self._settings, self.tracker.settings = estimator, settings, settings
        self._follow = estimator.spec.architecture.face_outputs and settings.follow_s > 0

    @property
    def detector(self) -> HeadDetector | None:
        """Without one, heads come from given boxes only."""
        return self._search.detector if self._search else None

    @detector.setter
    def detector(self, detector: HeadDetector | None) -> None:
        if detector is self.detector:
            return
        self._search, self._unsearched = Search(detector) if detector else None, None
        if detector is None:
            for track in self.tracker.tracks:
                latest_s = track.seen_s + _HANDOVER_S - self._settings.follow_s
                track.detected_s = min(track.detected_s, latest_s)

    @property
    def is_following(self) -> bool:
        return self._follow and bool(self.tracker.tracks)

    def reset(self) -> None:
        self.tracker.tracks, self._unsearched = [], None
        self._search = self._search and Search(self._search.detector)

    def take_late(self, stamp_s: float, detections: Sequence[Detection]) -> None:
        """Boxes for an image that is already answered, or gone."""
        if self._follow and self._size:
            self._take(stamp_s, detections, *self._size)

    def observe(
        self,
        stamp_s: float,
        frame: Frame,
        camera: Camera,
        detections: Sequence[Detection],
        arrived_s: float | None = None,
    ) -> dict[Track, HeadPose]:
        """With `arrived_s`, the search may be left for `use_spare_time`, so that no pose waits."""
        if (size := (frame.width, frame.height)) != self._size:
            self.reset()
            self._size = size
        self.tracker.expire(stamp_s)
        self._take(stamp_s, detections, *size)
        self._unsearched, image = None, _Image(stamp_s, frame, camera, {})
        try:
            self._look_at_known_places(image)
            if self._search:
                self._search.begin(stamp_s, arrived_s if self._follow else None)
                can_wait = self._follow and self._search.period_s < _TOO_SLOW_TO_WAIT_S
                if image.poses and can_wait and arrived_s is not None:
                    self._unsearched = image
                else:
                    image.poses |= self._look_for_newcomers(image)
        finally:  # or the boxes that caused an error would be tried again
            seen = self.tracker.update(stamp_s, {t: pose.box for t, pose in image.poses.items()})
        for track in seen:
            track.quarter_turns = image.poses[track].quarter_turns
        return {track: image.poses[track] for track in seen}

    def use_spare_time(self) -> None:
        """Searches the last image. Whoever is found there is answered from the next one on."""
        image, self._unsearched = self._unsearched, None
        if image:
            self._look_for_newcomers(image)

    def _take(
        self, stamp_s: float, detections: Sequence[Detection], width: int, height: int
    ) -> None:
        usable = []
        for detection in detections:
            try:
                check_box(detection.box, width, height)
                usable.append(detection)
            except BoxError as error:
                self.on_drop("unusable box", str(error))
        limit = self._settings.max_faces
        if len(usable) > limit:
            self.on_drop("too many faces", f"{len(usable)} came; max_faces is {limit}")
            usable.sort(key=lambda detection: -centre_and_size(detection.box)[2])
        for track in self.tracker.take(stamp_s, usable[:limit]):
            # The model's own box is steadier than a detector's, so it is kept while they agree.
            if self._follow and track and track.hint and track.is_in_view:
                agrees = separation(track.hint.box, track.box_at(stamp_s)) < _DETECTOR_AGREES
                track.hint = None if agrees else track.hint

    def _look_at_known_places(self, image: _Image) -> None:
        looks: list[tuple[Track, Detection]] = []
        for track in self.tracker.tracks:
            if track.hint:
                looks.append((track, track.hint))
            # A hint may have strayed to a neck or a hand, so a face in view is looked at too.
            is_wanted = self._follow and (track.hint is None or track.is_in_view)
            if is_wanted and image.stamp_s - track.detected_s <= self._settings.follow_s:
                looks.append((track, Detection(track.box_at(image.stamp_s))))
        turns = [t.quarter_turns if d.quarter_turns is None else d.quarter_turns for t, d in looks]
        boxes = [detection.box for _, detection in looks]
        results = self._estimator.estimate_frame(image.frame, boxes, image.camera, turns)
        for (track, detection), result in zip(looks, results, strict=True):
            if fault := self._fault(result):
                # A followed face that has gone is no fault.
                if detection is track.hint or fault[0] == "unsure rotation":
                    self.on_drop(*fault)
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
        if (error_deg := result.rotation_error_deg) > self._settings.max_rotation_error_deg:
            return "unsure rotation", f"it may be {error_deg:.0f} degrees off"
        return None

    def _look_for_newcomers(self, image: _Image) -> dict[Track, HeadPose]:
        assert self._search is not None
        settings, new = self._settings, list[HeadPose]()
        faces = [pose.box for pose in image.poses.values()]

        def examine(head: Detection) -> Box | None:
            taken = [*faces, *(pose.box for pose in new)]
            if len(taken) >= settings.max_faces:
                self.on_drop("too many faces", f"max_faces is {settings.max_faces}")
                return None
            pose = self._pose_in(head, image)
            if pose is None or covers(taken, pose.box).any():  # it may stray to a neighbour
                return None
            new.append(pose)
            return pose.box

        sweeps_hz = settings.search_hz if self._follow else math.inf
        heads = self._search.run(image.frame, sweeps_hz, faces, examine)
        covered = covers(faces, [head.box for head in heads])
        for track, its_heads in zip(image.poses, covered, strict=True):
            if its_heads.any():
                track.detected_s = image.stamp_s
        found = [Detection(pose.box, quarter_turns=pose.quarter_turns) for pose in new]
        tracks = self.tracker.take(image.stamp_s, found, settled=image.poses)
        return {track: pose for track, pose in zip(tracks, new, strict=True) if track}

    def _pose_in(self, head: Detection, image: _Image) -> HeadPose | None:
        """The pose model has the last word on what the detector found."""
        box, turns = face_within(head.box, head.quarter_turns or 0), head.quarter_turns
        is_faint = self.detector is not None and self.detector.is_faint(head)
        judges = [self._estimator]
        if not self._estimator.spec.architecture.face_outputs:  # it would take anything for a face
            self._stand_in = self._stand_in or HeadPoseEstimator(model="fast", device="cpu")
            judges.insert(0, self._stand_in)
        for judge in judges:
            [pose] = judge.estimate_frame(image.frame, [box], image.camera, [turns])
            if isinstance(pose, BoxError) or self._fault(pose):
                return None
            if is_faint and judge is judges[0] and not _is_beyond_doubt(pose):
                return None
            box, turns = pose.box, pose.quarter_turns
        assert isinstance(pose, HeadPose)
        return pose


def _is_beyond_doubt(pose: HeadPose) -> bool:
    return pose.confidence >= _BEYOND_DOUBT[0] and pose.rotation_error_deg <= _BEYOND_DOUBT[1]
