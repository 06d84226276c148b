"""What one camera saw in one image."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tokenhpe_ros.geometry.transform import Transform
from tokenhpe_ros.heads.head_pose import HeadPose
from tokenhpe_ros.inputs.shot import Surroundings


@dataclass(frozen=True)
class Observation:
    track: str  # stays the same while this camera follows the head
    pose: Transform  # the face frame, unfiltered, in the surroundings' frame
    covariance: np.ndarray
    estimate: HeadPose


@dataclass(frozen=True)
class Observations:
    stamp_s: float
    heads: tuple[Observation, ...]
    surroundings: Surroundings
    kept_tracks: frozenset[str]  # those above, and those that may yet come back
