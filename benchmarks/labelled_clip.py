"""A stretch of BIWI, with a detector's boxes and a Kinect's labels.

The folder holds the frames and labels.csv: image, a detector's box (x0, y0, x1, y1), the head's
centre in metres (x, y, z) and the face frame's quaternion (qx, qy, qz, qw), in the optical frame.
"""

from __future__ import annotations

import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from tokenhpe_ros import Camera, HeadPoseEstimator
from tokenhpe_ros.geometry.boxes import Box
from training.data import read_image

CAMERA = Camera(fx=517.679, fy=517.679, cx=320.0, cy=240.5, width=640, height=480)
_STEEP_DEG = 55  # above the optical axis


class Labelled(NamedTuple):
    image: Path
    box: Box
    centre_m: np.ndarray
    rotation: Rotation

    @property
    def looks_straight_up(self) -> bool:
        return bool(-self.rotation.as_matrix()[1, 0] > np.sin(np.radians(_STEEP_DEG)))

    def compare(self, rotation: Rotation, position_m: ArrayLike) -> tuple[float, float]:
        """The rotation's error in degrees, and the range over the true one."""
        degrees = np.degrees((rotation * self.rotation.inv()).magnitude())
        return degrees, float(np.linalg.norm(position_m) / np.linalg.norm(self.centre_m))


def read_clip(root: Path) -> list[Labelled]:
    _, *rows = csv.reader((root / "labels.csv").read_text().splitlines())
    clip = []
    for name, *cells in rows:
        x0, y0, x1, y1, *truth = map(float, cells)
        rotation = Rotation.from_quat(truth[3:])
        clip.append(Labelled(root / name, (x0, y0, x1, y1), np.array(truth[:3]), rotation))
    return clip


def estimate_each(clip: list[Labelled], estimator: HeadPoseEstimator) -> np.ndarray:
    """`compare` per frame, with no tracking and nothing withheld."""
    results = []
    for frame in clip:
        [pose] = estimator.estimate(read_image(frame.image), [frame.box], CAMERA)
        assert pose is not None and pose.position is not None
        results.append(frame.compare(pose.rotation, pose.position))
    return np.array(results)
