"""A rosbag (sqlite3 or MCAP) as a stream of shots, read by `rosbags` with no ROS installed."""

from __future__ import annotations

import json
import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from tokenhpe_ros.geometry.camera import Camera, is_rectified
from tokenhpe_ros.images.compressed import frame_from_message
from tokenhpe_ros.images.depth import DEPTH_TOLERANCE_S, Depth
from tokenhpe_ros.inputs.fields import face_detections, seconds
from tokenhpe_ros.inputs.pairing import STAMP_TOLERANCE_S
from tokenhpe_ros.offline.sources import DEFAULT_FPS, Shot, Source

log = logging.getLogger(__name__)

_LOOK_AHEAD = 5  # messages, so that a few out of order do not hold up all that follow


class Topics(NamedTuple):
    image: str | None = None
    camera_info: str | None = None
    faces: str | None = None
    depth: str | None = None


_TYPES = {
    "image": ("/Image", "/CompressedImage"),
    "camera_info": ("/CameraInfo",),
    "faces": ("/Detection2DArray",),
    "depth": ("/Image",),
}


@cache
def typestore() -> Typestore:
    """For bags that hold no type definitions, as Humble's sqlite3 ones."""
    store = get_typestore(Stores.ROS2_HUMBLE)
    interfaces = json.loads((files("tokenhpe_ros") / "interfaces.json").read_text())
    for name, lines in interfaces["vision_msgs"].items():
        store.register(get_types_from_msg("\n".join(lines), f"vision_msgs/msg/{name}"))
    return store


@contextmanager
def _opened(path: Path) -> Iterator[AnyReader]:
    try:
        with AnyReader([path], default_typestore=typestore()) as reader:
            yield reader
    except Exception as error:  # its own errors share no base class with sqlite's and zstd's
        raise ValueError(f"cannot read the bag {path}: {error}") from error


def _messages(path: Path, topic: str | None) -> Iterator[Any]:
    """Each topic has a reader of its own, so that one can run ahead of another."""
    if topic is not None:
        with _opened(path) as reader:
            for connection, _, data in reader.messages(reader.topics[topic].connections):
                yield reader.deserialize(data, connection.msgtype)


class _Nearest:
    """A topic's message with the stamp nearest to each time, in a series that mostly rises."""

    def __init__(self, messages: Iterator[Any]) -> None:
        self._messages = messages
        self._window = list(islice(messages, _LOOK_AHEAD))

    def at(self, time_s: float, tolerance_s: float) -> Any:
        def gap_s(message: Any) -> float:
            return abs(seconds(message.header.stamp) - time_s)

        while self._window:
            passed = min(reversed(range(len(self._window))), key=lambda i: gap_s(self._window[i]))
            if not passed:
                return self._window[0] if gap_s(self._window[0]) <= tolerance_s else None
            self._window = [*self._window[passed:], *islice(self._messages, passed)]
        return None


def _choose(types: dict[str, str], given: Topics) -> Topics:
    chosen: dict[str, str | None] = {}
    for role, name in given._asdict().items():
        options = [topic for topic, kind in types.items() if kind.endswith(_TYPES[role])]
        flag = f"--{role.replace('_', '-')}-topic"
        if name is not None:
            name = "/" + name.lstrip("/")
            if name not in options:
                raise ValueError(f"{flag} {name} is not among the bag's: {', '.join(options)}")
            options = [name]
        elif role == "image":
            options = [t for t in options if "depth" not in t.lower() and "debug_image" not in t]
            copies = {f"{topic}/compressed" for topic in options}
            options = [topic for topic in options if topic not in copies]
            if not options:
                raise ValueError(f"the bag has no camera images; its topics: {', '.join(types)}")
        elif role == "camera_info":
            beside = str(chosen["image"]).removesuffix("/compressed").rpartition("/")[0]
            options = [t for t in options if t == f"{beside}/camera_info"] or options
        elif role == "depth":  # only the user knows that it is aligned
            options = []
        if len(options) > 1:
            raise ValueError(f"choose one of {', '.join(options)} with {flag}")
        chosen[role] = options[0] if options else None
    return Topics(**chosen)


def bag_source(path: Path, given: Topics) -> Source:
    with _opened(path) as reader:
        counts = {topic: info.msgcount for topic, info in reader.topics.items() if info.msgcount}
        types = {topic: reader.topics[topic].msgtype or "" for topic in counts}
        duration_s = reader.duration / 1e9
    topics = _choose(types, given)
    log.info("Reading %s", ", ".join(filter(None, topics)))
    count = counts[str(topics.image)]
    fps = min(max((count - 1) / duration_s, 1.0), 240.0) if duration_s > 1e-3 else DEFAULT_FPS
    return Source(_shots(path, topics), count, fps)


def _shots(path: Path, topics: Topics) -> Iterator[Shot]:
    infos, faces, depths = (_Nearest(_messages(path, topic)) for topic in topics[1:])
    last_s, has_paired, bad_calibration = -math.inf, False, None
    for number, image in enumerate(_messages(path, topics.image)):
        time_s = seconds(image.header.stamp)
        try:
            if time_s == last_s:
                raise ValueError("it repeats the last stamp")
            last_s = time_s
            frame = frame_from_message(image, colour=True)
            boxes, depth = faces.at(time_s, STAMP_TOLERANCE_S), depths.at(time_s, DEPTH_TOLERANCE_S)
            found = face_detections(boxes) if boxes else [] if topics.faces else None
            depth = depth and Depth.from_message(depth)
        except ValueError as error:
            log.warning("Skipped image %d: %s", number, error)
            continue
        has_paired |= boxes is not None
        camera, info = None, infos.at(time_s, math.inf)
        try:
            camera = info and Camera.from_message(info, is_rectified(str(topics.image)))
        except ValueError as error:
            if str(error) != bad_calibration:
                bad_calibration = str(error)
                log.warning("On %s, %s. Assuming a field of view.", topics.camera_info, error)
        yield Shot(path.name, number, time_s, frame, camera, found, depth)
    if topics.faces and not has_paired:
        raise ValueError(f"no stamp on {topics.faces} matches an image's; use --detector builtin")
