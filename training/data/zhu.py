"""300W-LP and AFLW2000 (Zhu et al. 2016), as downloaded: each JPEG beside a MATLAB file."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from training.data.face import Entries, Face


def aflw2000_entries(root: Path) -> Entries:
    for image in _images(root):
        # Its `pt2d` has gaps, so the box comes from the 3D landmarks.
        yield str(image), partial(_face, image, "pt3d_68", image.stem)


def w300_lp_entries(root: Path) -> Entries:
    for image in _images(root):
        # The last number counts the poses made from one face; mirrored copies share the name.
        yield str(image), partial(_face, image, "pt2d", image.stem.rpartition("_")[0])


def _images(root: Path) -> list[Path]:
    """Both archives also hold a `Code` folder, with sample pictures that are not data."""
    return sorted(
        path for path in root.rglob("*.jpg") if "Code" not in path.relative_to(root).parts
    )


def _face(image: Path, landmarks: str, person: str) -> Face:
    label = loadmat(str(image.with_suffix(".mat")), variable_names=["Pose_Para", landmarks])
    pitch, yaw, roll = np.degrees(label["Pose_Para"][0, :3].astype(float)).tolist()
    points = label[landmarks][:2]
    (x0, y0), (x1, y1) = points.min(1).tolist(), points.max(1).tolist()
    return Face(image, person, (x0, y0, x1, y1), (yaw, pitch, roll))
