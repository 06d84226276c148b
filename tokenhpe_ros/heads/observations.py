"""What one camera saw in one image."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from tokenhpe_ros.geometry.camera import Camera
from tokenhpe_ros.geometry.transform import Poses
from tokenhpe_ros.heads.head_pose import HeadPose
from tokenhpe_ros.heads.looks import Looks
from tokenhpe_ros.inputs.shot import Surroundings


@dataclass(frozen=True)
class Pixels:
    """What only the camera's own process knows. Each array has a row for each head."""

    camera: Camera
    estimates: tuple[HeadPose, ...]
    faces: np.ndarray  # (N, 3, 3): each rotation as seen along its own ray
    looks: Looks


@dataclass(frozen=True)
class Observations:
    stamp_s: float
    # A number lasts while the camera follows a head, and may slip to another. A name is trusted.
    tracks: tuple[int | str, ...]
    poses: Poses  # unfiltered, in the surroundings' frame
    confidences: np.ndarray
    surroundings: Surroundings = field(default_factory=Surroundings)
    pixels: Pixels | None = None
    source: str = ""
    timeline: Hashable = 0
