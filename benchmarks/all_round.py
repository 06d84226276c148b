"""Heads from every side: real ones by their heading, and renders by rotation and range."""

from __future__ import annotations

import argparse
import math
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import chi2

from benchmarks.report import show
from tokenhpe_ros import Camera, HeadPose, HeadPoseEstimator
from tokenhpe_ros.arguments import add_model_arguments, estimator_from
from tokenhpe_ros.geometry import rotations
from tokenhpe_ros.geometry.boxes import centre_and_size
from tokenhpe_ros.settings import Settings
from training.data import load_dataset, read_image
from training.data.rows import BOX, read_rows
from training.pose.evaluate import predict, squared_distances

_BACK_DEG, _RIGHT_WITHIN_DEG = 135, 45


def heading_deg(pose: HeadPose) -> float:
    """0 faces the camera, and 90 has the nose to the image's left."""
    right, _, away = pose.matrix[:, 0].tolist()
    return math.degrees(math.atan2(-right, -away))


def is_published(pose: HeadPose) -> bool:
    is_sure = pose.is_sure_to(Settings.max_rotation_error_deg)
    return is_sure and pose.confidence >= Settings.min_confidence


def real_heads(estimator: HeadPoseEstimator, root: Path) -> dict[str, float]:
    """Percentages, from a table of image, a whole head's box, and heading."""
    rows, poses = list(read_rows(root, ["image", *BOX, "heading"])), []
    for row in rows:
        [pose] = estimator.estimate(read_image(row.file("image")), [row.box()])
        assert pose is not None
        poses.append(pose)
    true, ours = np.array(
        [(r.number("heading"), heading_deg(p)) for r, p in zip(rows, poses, strict=True)]
    ).T
    is_right = np.abs((ours - true + 180) % 360 - 180) <= _RIGHT_WITHIN_DEG
    is_back = np.abs(true) >= _BACK_DEG
    is_head = np.array([pose.confidence >= Settings.min_confidence for pose in poses])
    published = np.array(list(map(is_published, poses)))
    shares = {
        "right": is_right,
        "backs right": is_right[is_back],
        "confident": is_head,
        "published": published,
        "backs published": published[is_back],
        "backs facing": (is_head & (np.abs(ours) < _RIGHT_WITHIN_DEG))[is_back],
    }
    return {name: 100 * float(share.mean()) for name, share in shares.items()}


def renders(estimator: HeadPoseEstimator, root: Path) -> None:
    faces = load_dataset("csv", root, all_round=True).faces
    poses, angles = predict(estimator, faces), np.array([face.yaw_pitch_roll for face in faces])
    true = [rotations.face_from_benchmark(rotations.benchmark_from_degrees(*a)) for a in angles]
    turns = [rotations.to_rotvec(pose.matrix @ t.T) for pose, t in zip(poses, true, strict=True)]
    errors_deg, (yaw, pitch, _) = np.degrees(np.linalg.norm(turns, axis=1)), np.abs(angles).T
    for name, angle, edges in (("yaw", yaw, range(0, 181, 30)), ("pitch", pitch, (0, 30, 60, 80))):
        for low, high in pairwise(edges):
            chosen = errors_deg[(low <= angle) & (angle < high) & (pitch <= 80)]
            show(f"{len(chosen)} renders, |{name}| {low} to {high}: degrees", chosen.mean(), 8)

    is_inside = squared_distances(poses, faces) < chi2.ppf(0.9, 3)
    for name, chosen in {"fronts": yaw < 90, "backs": yaw >= _BACK_DEG}.items():
        show(
            f"% of {name} inside the covariance's 90% region",
            100 * is_inside[chosen].mean(),
            least=85,
        )

    ratios, ages = [], []
    for face, row in zip(faces, read_rows(root, ["eyes_z_m", "age_years"]), strict=True):
        image, z_m = read_image(face.image), row.number("eyes_z_m")
        focal_px = row.number("eye_span") * z_m / row.number("eye_span_m")
        camera = Camera(focal_px, focal_px, *centre_and_size(face.box)[:2], *image.shape[1::-1])
        [pose] = estimator.estimate(image, [face.box], camera)
        assert pose is not None and pose.position is not None
        ratios.append(pose.position[2] / z_m)
        ages.append(row.number("age_years"))
    misses, years = 100 * (np.array(ratios) - 1), np.array(ages)
    for name, chosen in {"children of 5 to 10": years <= 10, "adults": years >= 20}.items():
        bias = f"bias {misses[chosen].mean():+.1f}"
        show(f"% of range error, {name} ({bias})", np.abs(misses[chosen]).mean(), 10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("turned", type=Path, help="a table of image, x0, y0, x1, y1 and heading")
    parser.add_argument("--renders", type=Path, help="of a seed that was not trained on")
    add_model_arguments(parser)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    estimator = estimator_from(arguments)
    shares = real_heads(estimator, arguments.turned)
    show("% of real heads with a heading within 45 degrees", shares["right"], least=88)
    show("% of the backs with it", shares["backs right"], least=85)
    show("% of real heads with a confidence of 0.5 or more", shares["confident"], least=90)
    show("% that the node would publish", shares["published"])
    show("% of the backs that it would publish", shares["backs published"])
    show("% of the backs that are confident and face the camera", shares["backs facing"], 1)
    if arguments.renders:
        renders(estimator, arguments.renders)


if __name__ == "__main__":
    main()
