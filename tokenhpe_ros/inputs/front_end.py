"""One camera's messages in, Shots out: for the node and for a bag alike."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tokenhpe_ros.geometry.boxes import Detection, scaled
from tokenhpe_ros.geometry.camera import Camera
from tokenhpe_ros.images.compressed import frame_from_message
from tokenhpe_ros.images.depth import Depth
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.inputs.calibration import Calibration, assumed_camera
from tokenhpe_ros.inputs.fields import face_detections, frame_of, seconds
from tokenhpe_ros.inputs.locator import DEFAULT_FRAME, Locator
from tokenhpe_ros.inputs.pairing import Stamped, When
from tokenhpe_ros.inputs.shot import Boxes, Origin, Shot
from tokenhpe_ros.inputs.timeline import Timeline
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.settings import Settings, TargetSettings

MAX_WAITING, MAX_WAITING_BYTES = 90, 128 * 2**20  # images: 3 s at 30 Hz
LATEST_BOXES_S = 3.0
DEPTH_TOLERANCE_S = 0.1
_MOST_BOXES, _MOST_DEPTHS = 1000, 32  # messages
_STUCK_AFTER = 3  # repeats of one stamp; a stamp of zero is stuck at once


class Topics(NamedTuple):
    """Their names, for messages. Empty where nobody publishes."""

    image: str = ""
    camera_info: str = ""
    faces: str = ""
    depth: str = ""


@dataclass(eq=False)
class _Image:
    message: Any
    when: When
    origin: Origin
    arrived_s: float
    stamp_s: float = 0.0  # rising, even if the message's is not
    timeline: int = 0
    is_tried: bool = False


class _Given(NamedTuple):
    detections: Sequence[Detection]
    frame_id: str = ""
    has_others: bool = False
    is_in_shares: bool = False  # of the image's sides


class FrontEnd:
    def __init__(
        self,
        settings: Settings,
        targets: Mapping[str, TargetSettings],
        problems: Problems,
        is_live: bool,
        lens: Callable[[Frame], tuple[Camera, bool]] | None = None,
    ) -> None:
        """A recording gives each image's boxes, depth and transforms before the image.

        A `lens` gives each image's camera, in place of camera_info.
        """
        self._lens = lens
        self._settings, self._problems, self._is_live = settings, problems, is_live
        self._timeline: Timeline[_Image] = Timeline(problems)
        self._calibration, self._locator = Calibration(problems), Locator(targets, problems)
        self._waiting: list[_Image] = []
        self._boxes: Stamped[_Given] = Stamped(_MOST_BOXES if not is_live else MAX_WAITING)
        self._depths: Stamped[Any] = Stamped(_MOST_DEPTHS)
        self._ids: frozenset[str] | None = None
        self._count = self._repeats = 0
        self._first_of_stamp = When(math.nan, 0.0)
        self._decoded: tuple[_Image, Frame] | None = None

    def configure(self, settings: Settings, targets: Mapping[str, TargetSettings]) -> None:
        self._settings = settings
        self._locator.configure(targets)

    @property
    def has_calibration(self) -> bool:
        return self._calibration.newest_frame_id is not None

    @property
    def needs_moving_frames(self) -> bool:
        return self._locator.needs_moving_frames(self._timeline.frame_id, self._settings)

    def add_image(self, message: Any, received_s: float) -> None:
        when = When(seconds(message.header.stamp), received_s)
        self._repeats = self._repeats + 1 if when.stamp_s == self._first_of_stamp.stamp_s else 0
        if not self._repeats:
            self._first_of_stamp = when
        stamp_s, stamp = when.stamp_s, message.header.stamp
        if self._repeats >= (_STUCK_AFTER if stamp_s else 1):
            detail = f"every image is stamped {stamp_s:.3f}; going by when each one came"
            self._problems.warn("no stamps", detail)
            stamp_s += max(received_s - self._first_of_stamp.received_s, 1e-6 * self._repeats)
            stamp = None
        image = _Image(message, when, Origin(self._count, stamp=stamp), time.monotonic())
        self._count += 1
        for usable_s, usable in self._timeline.add(stamp_s, frame_of(message), image):
            usable.stamp_s, usable.timeline = usable_s, self._timeline.number
            self._waiting.append(usable)
        waiting = [w for w in self._waiting if w.timeline == self._timeline.number][-MAX_WAITING:]
        while len(waiting) > 1 and sum(len(w.message.data) for w in waiting) > MAX_WAITING_BYTES:
            del waiting[0]
        self._waiting = waiting

    def add_camera_info(self, message: Any) -> None:
        self._calibration.add(message)

    def add_transforms(self, message: Any, is_static: bool) -> None:
        self._locator.add(message, is_static)

    def add_depth(self, message: Any, received_s: float) -> None:
        self._depths.add(When(seconds(message.header.stamp), received_s), message)

    def add_faces(self, message: Any, received_s: float) -> None:
        try:
            faces = face_detections(message, self._settings.face_classes)
        except ValueError as error:
            self._problems.drop("unusable boxes", str(error))
            return
        given = _Given(faces, frame_of(message), len(faces) < len(message.detections))
        self._boxes.add(When(seconds(message.header.stamp), received_s), given)

    def add_regions(self, when: When, regions: Sequence[Detection]) -> None:
        """REP-155's named boxes."""
        self._boxes.add(when, _Given(regions, is_in_shares=True))

    def allow_only(self, ids: Collection[str]) -> None:
        self._ids = frozenset(ids)

    def pause(self) -> None:
        """No more images are expected for now."""
        self._timeline.give_up()

    def shots(self, topics: Topics) -> Iterator[Shot]:
        """What can be answered now. One that `may_wait` comes again unless it is `answered`."""
        while chosen := self._choose():
            image, boxes = chosen
            image.is_tried = True
            try:
                shot = self._shot(image, boxes, topics)
            except ValueError as error:
                self._problems.drop("unusable image", str(error))
                self._waiting.remove(image)
                continue
            if not shot.may_wait:
                self.answered(shot)
            yield shot

    def answered(self, shot: Shot) -> None:
        self._waiting = [image for image in self._waiting if image.stamp_s > shot.stamp_s]
        for image in self._waiting[-1:]:  # whoever was found can now be followed into it
            image.is_tried = False

    def _choose(self) -> tuple[_Image, tuple[When, _Given] | None] | None:
        """Live, that is the newest image with boxes, or else the newest of all."""
        if not self._waiting:
            return None
        first, last = self._waiting[0], self._waiting[-1 if self._is_live else 0]
        tolerance_s = self._settings.stamp_tolerance_s
        for image in reversed(self._waiting if self._is_live else [first]):
            if not self._boxes.has_between(
                first.when.stamp_s - tolerance_s, last.when.stamp_s + tolerance_s
            ):
                break
            own = self._boxes.nearest(image.when)
            apart_s = abs(own[0].stamp_s - image.when.stamp_s)
            if apart_s <= min(
                tolerance_s, *(abs(own[0].stamp_s - w.when.stamp_s) for w in self._waiting)
            ):
                return image, self._taken(own)
        # While time may have started again, boxes that seem late may be the new timeline's.
        late = [
            entry
            for entry in self._boxes
            if last.when.stamp_s - LATEST_BOXES_S < entry[0].stamp_s < first.when.stamp_s
            and (self._is_live or entry[0].received_s <= first.when.received_s)
            and not self._timeline.is_in_doubt
        ]
        if late:
            return last, self._taken(max(late, key=lambda entry: entry[0]))
        return None if last.is_tried else (last, None)

    def _taken(self, entry: tuple[When, _Given]) -> tuple[When, _Given]:
        """Those that came before it, and are not for later, are now out of date."""
        taken = entry[0]
        self._boxes.keep(lambda w: w.received_s > taken.received_s or w.stamp_s > taken.stamp_s)
        return entry

    def _shot(self, image: _Image, given: tuple[When, _Given] | None, topics: Topics) -> Shot:
        if self._decoded is None or self._decoded[0] is not image:
            self._decoded = image, frame_from_message(image.message, colour=True)
        frame, settings, own_frame_id = self._decoded[1], self._settings, frame_of(image.message)
        frame_id = settings.optical_frame.lstrip("/") or own_frame_id
        if not frame_id:
            frame_id = self._calibration.newest_frame_id or DEFAULT_FRAME
            self._problems.warn(
                "no frame_id", f"the image has none; using {frame_id}. Set optical_frame."
            )

        def is_ours(other: str) -> bool:
            is_named_so = not (other and own_frame_id) or other in (frame_id, own_frame_id)
            return is_named_so or bool(self._locator.is_at_the_lens(other, frame_id))

        lens_m, is_calibrated = np.zeros(3), True
        if self._lens:
            camera, is_calibrated = self._lens(frame)
        else:
            try:
                camera, lens_m = self._calibration.camera(
                    frame, frame_id, is_ours, topics[:2], settings
                )
            except ValueError as error:
                why = f"on {topics.camera_info or 'camera_info'}, {error}"
                camera, is_calibrated = assumed_camera(frame, why, settings, self._problems), False
        boxes, is_paired = None, False
        if given:
            behind_s = image.when.stamp_s - given[0].stamp_s
            is_paired = behind_s <= settings.stamp_tolerance_s
            stamp_s = image.stamp_s - (0.0 if is_paired else behind_s)
            boxes = self._in_pixels(given[1], stamp_s, frame, is_ours(given[1].frame_id))
        lookup_s = image.stamp_s if image.origin.stamp else None
        return Shot(
            image.stamp_s,
            frame,
            camera,
            is_calibrated,
            boxes,
            expects_boxes=bool(topics.faces or boxes),
            may_wait=self._is_live and not is_paired,
            only_ids=self._ids,
            depth=self._depth(image, frame_id, topics),
            surroundings=self._locator.surroundings(frame_id, lens_m, lookup_s, settings),
            timeline=image.timeline,
            arrived_s=image.arrived_s if self._is_live else None,
            origin=image.origin,
        )

    def _in_pixels(self, given: _Given, stamp_s: float, frame: Frame, is_ours: bool) -> Boxes:
        settings = self._settings
        x_scale = frame.width / settings.boxes_width if settings.boxes_width else None
        y_scale = frame.height / settings.boxes_height if settings.boxes_height else None
        if given.is_in_shares:
            x_scale, y_scale = frame.width, frame.height
        scales = x_scale or y_scale or 1.0, y_scale or x_scale or 1.0
        if not is_ours:
            detail = f"they are in {given.frame_id}, and the image in {self._timeline.frame_id}"
            self._problems.warn("boxes of another camera", detail)
        found = tuple(face._replace(box=scaled(face.box, *scales)) for face in given.detections)
        return Boxes(stamp_s, found, given.has_others, not is_ours)

    def _depth(self, image: _Image, frame_id: str, topics: Topics) -> Depth | None:
        if not self._depths:
            return None
        when, message = self._depths.nearest(image.when)
        self._depths.keep(lambda other: other.received_s >= when.received_s)
        try:
            if abs(apart_s := when.stamp_s - image.when.stamp_s) > DEPTH_TOLERANCE_S:
                raise ValueError(
                    f"the nearest on {topics.depth} is {apart_s:+.2f} s from the image"
                )
            if self._locator.is_at_the_lens(frame_of(message), frame_id) is False:
                raise ValueError(f"it is from {frame_of(message)}, so not aligned with {frame_id}")
            return Depth(message)
        except ValueError as error:
            self._problems.drop("no depth", str(error))
            return None
