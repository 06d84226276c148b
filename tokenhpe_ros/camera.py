"""`camera_node SOURCE`: a webcam, or a video, a bag or pictures played in a loop."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tokenhpe_ros.inputs.front_end import Topics
from tokenhpe_ros.inputs.shot import Shot
from tokenhpe_ros.offline.bag import Bag
from tokenhpe_ros.offline.pictures import file_source, own_or_assumed_lens, video_source
from tokenhpe_ros.offline.source import DEFAULT_FPS, CutShortError, Source
from tokenhpe_ros.offline.storage import is_bag
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.ros.player import Player
from tokenhpe_ros.ros.running import run
from tokenhpe_ros.settings import Settings


def is_device(name: str) -> bool:
    return Path(name).is_char_device() or (name.isdigit() and not Path(name).exists())


def open_source(name: str, problems: Problems) -> Source:
    """A few pictures are each held for a second."""
    path, lens = Path(name).expanduser(), own_or_assumed_lens(Settings(), Problems(lambda _: None))
    if is_device(name):
        return video_source(
            int(str(path.resolve()).rpartition("video")[2] if path.exists() else name), None, lens
        )
    if is_bag(path):
        return Bag(path, problems).source(Topics(), Settings(), {}, wants_boxes=False)
    source = file_source(path, None, lens, problems)
    if source.fps:
        return source
    repeats = round(DEFAULT_FPS) if (source.length or 0) < DEFAULT_FPS else 1
    shots = (replace(shot, stamp_s=0.0) for shot in source.shots for _ in range(repeats))
    return source._replace(shots=shots, fps=DEFAULT_FPS)


def _looped(name: str, source: Source, problems: Problems) -> Iterator[Shot]:
    while True:
        shot = None
        try:
            for shot in source.shots:
                yield shot
        except CutShortError as error:
            problems.warn("cut short", str(error))
        if shot is None or is_device(name):
            raise ValueError(f"{name} gives no images")
        source = open_source(name, problems)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a webcam's number or device, a video, a bag or pictures")
    name, problems = parser.parse_known_args()[0].source, Problems()

    def player() -> Player:
        source = open_source(name, problems)
        period_s = 0.0 if is_device(name) else 1 / (source.fps or DEFAULT_FPS)
        return Player(_looped(name, source, problems), period_s)

    return run("camera", player)


if __name__ == "__main__":
    sys.exit(main())
