"""Images, folders, videos and cameras as a stream of shots, one in memory at a time."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2

from tokenhpe_ros.geometry.boxes import Detection
from tokenhpe_ros.geometry.camera import Camera
from tokenhpe_ros.images.compressed import decode_image
from tokenhpe_ros.images.depth import Depth
from tokenhpe_ros.images.pixels import Frame, ImageError

log = logging.getLogger(__name__)

DEFAULT_FPS = 30.0
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")


class Shot(NamedTuple):
    name: str
    number: int
    time_s: float
    frame: Frame
    camera: Camera | None = None
    detections: list[Detection] | None = None  # None leaves it to the built-in detector
    depth: Depth | None = None


class Source(NamedTuple):
    shots: Iterator[Shot]
    length: int | None
    fps: float | None  # None for unrelated pictures


def picture_source(path: Path, fps: float | None) -> Source:
    """One picture, or a folder's in the order of their numbers."""
    paths = [path]
    if path.is_dir():
        paths = [p for p in path.iterdir() if p.suffix.lower() in IMAGE_SUFFIXES]
        paths.sort(key=lambda p: re.sub(r"\d+", lambda digits: digits[0].zfill(20), p.name))
        if not paths:
            raise ValueError(f"{path} holds no image ({', '.join(IMAGE_SUFFIXES)}) and is no bag")

    def shots() -> Iterator[Shot]:
        for number, file in enumerate(paths):
            try:
                image = decode_image(file.read_bytes(), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
                frame = Frame.from_array(image)
            except (ImageError, OSError) as error:
                log.warning("Skipped %s: %s", file, error)
                continue
            yield Shot(file.name, number, number / fps if fps else 0.0, frame)

    return Source(shots(), len(paths), fps)


def video_source(source: Path | int, fps: float | None = None) -> Source:
    """A video file, or a camera by its number."""
    capture = cv2.VideoCapture(source if isinstance(source, int) else str(source.resolve()))
    if not capture.isOpened():
        raise ValueError(f"cannot open {source} as a video, camera, image or bag")
    own_fps, count = capture.get(cv2.CAP_PROP_FPS), int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
    rate = fps or (own_fps if 0 < own_fps < 1000 else DEFAULT_FPS)

    def shots() -> Iterator[Shot]:
        number, time_s = 0, -1 / rate
        try:
            while (read := capture.read())[0]:
                # Phones record at a varying rate, so the file's own times come first.
                own_s = 0.0 if fps else capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                time_s = own_s if own_s > max(time_s, 0) else time_s + 1 / rate
                yield Shot(Path(str(source)).name, number, time_s, Frame.from_array(read[1]))
                number += 1
        finally:
            capture.release()
        if number < 0.98 * count:
            log.warning("%s ends after %d of its %d frames", source, number, count)

    return Source(shots(), count if count > 0 else None, rate)


def file_source(path: Path, fps: float | None) -> Source:
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES:
        return picture_source(path, fps)
    return video_source(path, fps)
