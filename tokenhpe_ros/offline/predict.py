"""Runs the node's pipeline over a source, and writes what was asked for."""

from __future__ import annotations

import logging
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from tokenhpe_ros.files import written_atomically
from tokenhpe_ros.geometry.camera import Camera
from tokenhpe_ros.heads.detector import HeadDetector
from tokenhpe_ros.images.drawing import annotate
from tokenhpe_ros.offline.records import RecordWriter, record
from tokenhpe_ros.offline.sources import IMAGE_SUFFIXES, Shot, Source
from tokenhpe_ros.offline.video import VideoWriter
from tokenhpe_ros.pipeline import Head, Pipeline

log = logging.getLogger(__name__)


class Destinations(NamedTuple):
    records: Path | None  # None is standard output
    json_lines: bool
    annotated: Path | None
    plot: Path | None


def follow(
    source: Source, pipeline: Pipeline, detector: Callable[[], HeadDetector]
) -> Iterator[tuple[Shot, list[Head]]]:
    """Each shot, with the camera that was used, and its heads."""
    if source.fps is None:
        pipeline.configure(pipeline.estimator, replace(pipeline.settings, dwell_s=0.0))
    last_s = -math.inf
    for shot in tqdm(source.shots, total=source.length, unit="image", disable=None, delay=0.5):
        if source.fps is None or shot.time_s < last_s:
            pipeline.reset()
        last_s, frame, detections = shot.time_s, shot.frame, shot.detections
        pipeline.lookout.detector = detector() if detections is None else None
        camera = shot.camera or Camera.from_field_of_view(
            pipeline.settings.field_of_view_deg, frame.width, frame.height
        )
        heads = pipeline.process(shot.time_s, frame, camera, detections or (), shot.depth)
        yield shot._replace(camera=camera), heads


def write_results(
    results: Iterator[tuple[Shot, list[Head]]], source: Source, to: Destinations
) -> None:
    """Files appear only once whole. After Ctrl-C they hold what was done until then."""
    with ExitStack() as stack:
        file = sys.stdout
        if to.records:
            partial = stack.enter_context(written_atomically(to.records))
            file = stack.enter_context(
                partial.open("w", encoding="utf-8", errors="replace", newline="")
            )
        writer = RecordWriter(file, to.json_lines)
        draw = _picture_writer(stack, to.annotated, source) if to.annotated else None
        plot = None
        if to.plot:
            from tokenhpe_ros.offline.plot import Plot

            plot = Plot(stack.enter_context(written_atomically(to.plot)))
        images = faces = 0
        try:
            for shot, heads in results:
                images, faces = images + 1, faces + len(heads)
                for row in (record(shot, head) for head in heads):
                    writer.write(row)
                    if plot:
                        plot.add(row)
                if draw and shot.camera:
                    draw(shot, annotate(shot.frame, heads, shot.camera))
        except KeyboardInterrupt:
            log.warning("Interrupted; keeping the results so far")
        if not images:
            raise ValueError("the input holds no readable image")
        if plot:
            plot.save()
    log.info("%d heads in %d images", faces, images)


def _picture_writer(
    stack: ExitStack, path: Path, source: Source
) -> Callable[[Shot, np.ndarray], object]:
    def save(target: Path, picture: np.ndarray) -> None:
        with written_atomically(target) as partial:
            partial.write_bytes(cv2.imencode(target.suffix, picture)[1].tobytes())

    if path.suffix.lower() in IMAGE_SUFFIXES:
        if source.length != 1:
            raise ValueError(f"{path} can hold one picture; for several, name a .mp4 or a folder")
        return lambda _, picture: save(path, picture)
    if not path.suffix and source.fps is None:
        return lambda shot, picture: save(path / shot.name, picture)
    video = VideoWriter(stack.enter_context(written_atomically(path)), source.fps or 1.0)
    stack.callback(video.close)
    return lambda _, picture: video.write(picture)
