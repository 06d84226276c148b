"""One image, with all that is known about it."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tokenhpe_ros.geometry.boxes import Detection
from tokenhpe_ros.geometry.camera import Camera
from tokenhpe_ros.geometry.transform import IDENTITY, Transform
from tokenhpe_ros.images.depth import Depth
from tokenhpe_ros.images.pixels import Frame


class Target(NamedTuple):
    name: str
    position_m: np.ndarray
    size_m: float  # diameter
    half_sides_m: np.ndarray | None = None  # (2, 3): from a rectangle's middle to its edges
    is_person: bool = False


@dataclass(frozen=True)
class Surroundings:
    """Where things are at one image's stamp, in the frame that its poses are published in."""

    frame_id: str = ""
    optical: Transform = IDENTITY  # the camera's optical frame
    in_fixed: Transform | None = IDENTITY  # this frame in the fixed one; None if nobody knows
    robot_m: np.ndarray | None = field(default_factory=lambda: np.zeros(3))
    targets: tuple[Target, ...] = ()


class Boxes(NamedTuple):
    """One message of someone else's detector."""

    stamp_s: float  # of their image, which may be earlier than the shot's
    detections: tuple[Detection, ...]
    has_others: bool = False  # than faces
    is_foreign: bool = False  # its frame is not the image's


class Origin(NamedTuple):
    number: int = 0  # among all the images that came
    name: str = ""  # of its file
    stamp: Any = None  # its message's, unless the camera's clock is stuck


@dataclass(frozen=True)
class Shot:
    stamp_s: float
    frame: Frame
    camera: Camera
    is_calibrated: bool = True  # else the camera is a guess
    boxes: Boxes | None = None
    expects_boxes: bool = False  # someone else's detector is at work, on this image or not
    may_wait: bool = False  # for its own boxes, which have not come yet
    only_ids: frozenset[str] | None = None  # whom a source with ids of its own still sees
    depth: Depth | None = None
    surroundings: Surroundings = field(default_factory=Surroundings)
    timeline: Hashable = 0  # nobody is remembered from another
    arrived_s: float | None = None  # on `time.monotonic`'s clock, if the answer is in a hurry
    origin: Origin = field(default_factory=Origin)
