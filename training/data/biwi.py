"""BIWI (Fanelli et al. 2013), as downloaded: numbered folders of frames, poses and calibration."""

from __future__ import annotations

from collections.abc import Container
from functools import partial
from pathlib import Path

import numpy as np

from tokenhpe_ros.geometry.face_shape import landmark_box
from tokenhpe_ros.geometry.rotations import FLIP_YZ, degrees_from_benchmark, face_from_benchmark
from training.data.face import Entries, Face

# Protocol 2 tests on 30% of the 24 sequences. The paper does not say which.
TEST_SEQUENCES = {2, 5, 8, 12, 15, 18, 22}
TRAINING_SEQUENCES = set(range(1, 25)) - TEST_SEQUENCES

# BIWI has no boxes, so an average face is placed at the head's labelled centre.
_EYES_FROM_CENTRE_MM = np.array([65.0, 0.0, 20.0])  # in the face frame
_EYE_SPAN_MM = 90.0


def biwi_entries(root: Path, sequences: Container[int] | None = None) -> Entries:
    for image in sorted(root.rglob("frame_*_rgb.png")):
        folder = image.parent.name
        if sequences is None or (folder.isdigit() and int(folder) in sequences):
            yield str(image), partial(_face, image)


def _numbers(path: Path) -> np.ndarray:
    return np.array(path.read_text().split(), float)


def _face(image: Path) -> Face:
    pose = _numbers(image.with_name(image.name.replace("rgb.png", "pose.txt"))).reshape(4, 3)
    calibration = _numbers(image.with_name("rgb.cal"))
    intrinsics, depth_to_colour = calibration[:9].reshape(3, 3), calibration[13:25].reshape(4, 3)

    benchmark = FLIP_YZ @ pose[:3].T @ FLIP_YZ
    face = face_from_benchmark(benchmark)
    eyes_mm = depth_to_colour[:3] @ (pose[3] + face @ _EYES_FROM_CENTRE_MM) + depth_to_colour[3]
    eyes_px = intrinsics[:2] @ eyes_mm / eyes_mm[2]
    box = landmark_box(face, eyes_px, intrinsics[0, 0] * _EYE_SPAN_MM / eyes_mm[2])
    return Face(image, image.parent.name, box, degrees_from_benchmark(benchmark))
