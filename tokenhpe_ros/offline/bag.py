"""A rosbag's topics, fed to the same front end as the node's."""

from __future__ import annotations

import heapq
import logging
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from tokenhpe_ros.geometry.camera import Camera
from tokenhpe_ros.images.depth import encoding_of, may_be_depth
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.inputs.fields import face_detections, frame_of, seconds
from tokenhpe_ros.inputs.front_end import LATEST_BOXES_S, FrontEnd, Topics
from tokenhpe_ros.inputs.shot import Shot
from tokenhpe_ros.offline.salvage import Record
from tokenhpe_ros.offline.source import DEFAULT_FPS, CutShortError, Source
from tokenhpe_ros.offline.storage import Storage, typestore
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.settings import Settings, TargetSettings

log = logging.getLogger(__name__)

_READ_AHEAD_S = 0.2  # for depth and TF, which may be recorded after their image
_IMAGES = "/Image", "/CompressedImage"
_KINDS = {
    "image": _IMAGES,
    "camera_info": ("/CameraInfo",),
    "faces": ("/Detection2DArray",),
    "depth": _IMAGES,
}
_TRANSPORTS = "/compressed", "/compressedDepth"


def _folder(topic: str) -> str:
    return _raw(topic).rpartition("/")[0]


def _raw(topic: str) -> str:
    return topic.rpartition("/")[0] if topic.endswith(_TRANSPORTS) else topic


class Bag:
    def __init__(self, path: Path, problems: Problems) -> None:
        self._path, self._problems, self._storage = path, problems, Storage(path)
        self._first = cache(lambda topic: next(self._messages(topic), None))

    def _decoded(self, record: Record) -> Any:
        try:
            return typestore().deserialize_cdr(record.data, record.kind)
        except Exception as error:  # damaged data fails in many ways
            self._problems.drop("damaged message", f"on {record.topic}: {error}")
            return None

    def _messages(self, topic: str) -> Iterator[Any]:
        return filter(None, map(self._decoded, self._storage.records([topic])))

    def _topics(self, *kinds: str) -> list[str]:
        return [topic for topic, kind in self._storage.counts if kind.endswith(kinds)]

    def _is_depth(self, topic: str) -> bool:
        """Infrared cameras send 16 bits too, so there the name decides."""
        first = self._first(topic)
        is_named_so = "depth" in topic.lower() or encoding_of(first) == "32fc1"
        return may_be_depth(first) and is_named_so

    def _choose(self, given: Topics, settings: Settings, wants_boxes: bool) -> Topics:
        def choose(role: str, likely: list[str]) -> str:
            flag, options = f"--{role.replace('_', '-')}-topic", self._topics(*_KINDS[role])
            if name := getattr(given, role):
                name = "/" + name.lstrip("/")
                likely = [t for t in options if t == name] or [
                    t for t in options if _raw(t) == name
                ][:1]
                if not likely:
                    raise ValueError(f"{flag} {name} is not among the bag's: {', '.join(options)}")
            likely = [
                topic for topic in likely if topic == _raw(topic) or _raw(topic) not in likely
            ]
            if len(likely) > 1:
                raise ValueError(f"choose one of {', '.join(likely)} with {flag}")
            return "".join(likely)

        pictures = [t for t in self._topics(*_IMAGES) if "debug_image" not in t and self._first(t)]
        depths = list(filter(self._is_depth, pictures))
        if not (image := choose("image", [topic for topic in pictures if topic not in depths])):
            topics = ", ".join(self._topics(""))
            raise ValueError(f"the bag has no camera images; its topics: {topics}")
        frame_id = frame_of(self._first(image)) if self._first(image) else ""

        def in_frame(topics: list[str]) -> list[str]:
            return [
                t
                for t in topics
                if frame_id and self._first(t) and frame_of(self._first(t)) == frame_id
            ]

        infos = self._topics(*_KINDS["camera_info"])
        others = {_folder(topic) for topic in pictures}
        unclaimed = [
            t for t in infos if _folder(t) not in others and "depth" not in _folder(t).lower()
        ]
        beside = [topic for topic in infos if topic == f"{_folder(image)}/camera_info"]
        info = choose("camera_info", beside or in_frame(unclaimed) or unclaimed)
        boxes = self._topics(*_KINDS["faces"]) if wants_boxes else []
        boxes = boxes if given.faces else [t for t in boxes if self._has_faces(t, settings)]
        faces = choose("faces", in_frame(boxes) or boxes) if wants_boxes else ""
        if faces and self._is_on_another_clock(faces, image):
            detail = f"{faces} is on another clock than {image}, so it is ignored"
            self._problems.warn("stamps never match", detail)
            faces = ""
        aligned = in_frame(depths)  # REP-118's registered depth is in the colour camera's frame
        depth = choose("depth", aligned if len(set(map(_raw, aligned))) == 1 else [])
        for role, chosen, unused in (("camera-info", info, infos), ("depth", depth, depths)):
            if unused and not chosen:
                detail = f"{', '.join(unused)} may be another camera's; if not, give --{role}-topic"
                self._problems.warn(f"unused {role}", detail)
        return Topics(image, info, faces, depth)

    def source(
        self,
        given: Topics,
        settings: Settings,
        targets: Mapping[str, TargetSettings],
        wants_boxes: bool,
        lens: Callable[[Frame], tuple[Camera, bool]] | None = None,
    ) -> Source:
        topics = self._choose(given, settings, wants_boxes)
        log.info("Reading %s", ", ".join(filter(None, topics)))
        count = sum(n for (topic, _), n in self._storage.counts.items() if topic == topics.image)
        duration_s = self._storage.duration_s
        fps = min(max((count - 1) / duration_s, 1.0), 240.0) if duration_s > 1e-3 else DEFAULT_FPS
        front_end = FrontEnd(settings, targets, self._problems, is_live=False, lens=lens)
        return Source(self._shots(topics, front_end), count, fps, self._storage.files)

    def _has_faces(self, topic: str, settings: Settings) -> bool:
        for message in self._messages(topic):
            try:
                if face_detections(message, settings.face_classes):
                    return True
            except ValueError:
                continue
        self._problems.warn("no heads in the boxes", f"{topic} has no face in it, so it is ignored")
        return False

    def _is_on_another_clock(self, faces: str, image: str) -> bool:
        if not ((first := self._first(image)) and self._first(faces)):
            return False
        first_s = seconds(first.header.stamp)
        reach_s = self._storage.duration_s + LATEST_BOXES_S
        return all(abs(seconds(m.header.stamp) - first_s) > reach_s for m in self._messages(faces))

    def _in_order(self, topics: Topics) -> Iterator[Record]:
        """Each image after all that it needs, even what was recorded a little later."""

        def ahead(lead_s: float, *names: str) -> Iterator[tuple[float, Record]]:
            if names := tuple(filter(None, names)):
                yield from ((r.received_s - lead_s, r) for r in self._storage.records(names))

        tf = self._topics("/TFMessage")
        streams = (
            ahead(math.inf, *(topic for topic in tf if topic.endswith("/tf_static"))),
            ahead(LATEST_BOXES_S, topics.faces),
            ahead(_READ_AHEAD_S, topics.depth, *(topic for topic in tf if topic.endswith("/tf"))),
            ahead(0.0, topics.camera_info),
            ahead(0.0, topics.image),
        )
        return (record for _, record in heapq.merge(*streams, key=lambda entry: entry[0]))

    def _shots(self, topics: Topics, front_end: FrontEnd) -> Iterator[Shot]:
        if topics.camera_info and (info := self._first(topics.camera_info)):
            front_end.add_camera_info(info)
        for record in self._in_order(topics):
            if (message := self._decoded(record)) is None:
                continue
            if record.topic == topics.image:
                front_end.add_image(message, record.received_s)
                for shot in front_end.shots(topics):
                    yield replace(shot, origin=shot.origin._replace(name=self._path.name))
            elif record.topic == topics.camera_info:
                front_end.add_camera_info(message)
            elif record.topic == topics.faces:
                front_end.add_faces(message, record.received_s)
            elif record.topic == topics.depth:
                front_end.add_depth(message, record.received_s)
            else:
                front_end.add_transforms(message, record.topic.endswith("_static"))
        front_end.pause()
        if self._storage.damage and self._storage.was_finished:
            raise CutShortError(f"{self._path} is cut off or damaged: {self._storage.damage}")
        if self._storage.damage or (self._path.is_dir() and not self._storage.was_finished):
            detail = f"{self._path} was never closed by its recorder; all that it holds was read"
            self._problems.warn("unfinished bag", detail)
