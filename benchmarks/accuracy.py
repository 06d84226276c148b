"""Accuracy on AFLW2000, clean and degraded, with the covariance's and confidence's honesty."""

from __future__ import annotations

import argparse
import csv
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from scipy.stats import chi2

from benchmarks.opentrack import Opentrack
from benchmarks.report import show
from tokenhpe_ros.arguments import add_model_arguments, estimator_from
from tokenhpe_ros.geometry import rotations
from tokenhpe_ros.geometry.boxes import Box, centre_and_size, moved, scaled
from tokenhpe_ros.settings import Settings
from training.data import Face, load_dataset, read_image
from training.pose.evaluate import predict, score, squared_distances

Change = Callable[[np.ndarray, Face, np.random.Generator], tuple[np.ndarray, Box]]


def _patch(image: np.ndarray, face: Face, rng: np.random.Generator) -> tuple[np.ndarray, Box]:
    """One colour over a fifth of the box, anywhere inside it."""
    corner, extent = np.array(face.box[:2]), np.subtract(face.box[2:], face.box[:2])
    start = corner + rng.random(2) * extent * (1 - 0.2**0.5)
    points = [point.astype(int).tolist() for point in (start, start + extent * 0.2**0.5)]
    return cv2.rectangle(image, points[0], points[1], rng.uniform(0, 255, 3).tolist(), -1), face.box


def _dark(image: np.ndarray, face: Face, rng: np.random.Generator) -> tuple[np.ndarray, Box]:
    noise = 4 * rng.standard_normal(image.shape, np.float32)
    return (0.15 * image + noise).clip(0, 255).round().astype(np.uint8), face.box


def _small(image: np.ndarray, face: Face, _: np.random.Generator) -> tuple[np.ndarray, Box]:
    scale = 24 / (face.box[2] - face.box[0])
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return small, scaled(face.box, scale, scale)


def _whole_head(image: np.ndarray, face: Face, _: np.random.Generator) -> tuple[np.ndarray, Box]:
    x, y, size = centre_and_size(face.box)
    return image, moved((-0.7 * size, -1.15 * size, 0.7 * size, 0.6 * size), x, y)


def _background_box(image: np.ndarray, face: Face, rng: np.random.Generator) -> Box | None:
    """Clear of the labelled face. Other people's faces are not labelled, so some boxes hold one."""
    for _ in range(20):
        side = rng.uniform(50, 130)
        x, y = rng.random(2) * (np.array(image.shape[1::-1]) - side)
        x0, y0, x1, y1 = face.box
        if x > x1 or y > y1 or x + side < x0 or y + side < y0:
            return x, y, x + side, y + side
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="AFLW2000's folder")
    parser.add_argument("--boxes", type=Path, help="a detector's: image,x0,y0,x1,y1")
    parser.add_argument("--peer", type=Path, help="opentrack's head-pose-0.4-small-int8.onnx")
    add_model_arguments(parser)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    estimator, faces = estimator_from(arguments), load_dataset("aflw2000", arguments.root).faces
    peer = Opentrack(arguments.peer) if arguments.peer else None

    def measure(
        name: str, change: Change, metric: str, most: float | None, of: list[Face]
    ) -> float:
        rng, ours, theirs = np.random.default_rng(0), [], []
        for face in of:
            image, box = change(read_image(face.image), face, rng)
            [pose] = estimator.estimate(image, [box])
            assert pose is not None
            ours.append(pose.yaw_pitch_roll)
            if peer:
                head = Rotation.from_quat(peer.xyzw(image, box)).as_matrix()
                theirs.append(
                    rotations.degrees_from_face(head @ rotations.FRONTAL_FACE_IN_OPTICAL, np.eye(3))
                )
        true = np.array([face.yaw_pitch_roll for face in of])
        beside = f" (opentrack {score(np.array(theirs), true)[metric]:.2f})" if peer else ""
        error = score(np.array(ours), true)[metric]
        show(f"{metric}, {name}{beside}", error, most)
        return error

    measure("boxes around the landmarks", lambda image, f, _: (image, f.box), "mae", 3.25, faces)
    measure("whole-head boxes", _whole_head, "mae", None, faces)
    measure("a fifth covered", _patch, "geodesic", 7, faces)
    measure("15% brightness, noise of 4 levels", _dark, "geodesic", 7, faces)
    measure("face 24 px wide", _small, "geodesic", 7, faces)
    if arguments.boxes:
        _, *rows = csv.reader(arguments.boxes.read_text().splitlines())
        boxes = {name: (float(a), float(b), float(c), float(d)) for name, a, b, c, d in rows}
        found = [face for face in faces if face.image.name in boxes]
        plain = measure(
            "the detected faces", lambda image, f, _: (image, f.box), "mae", None, found
        )
        theirs = measure(
            "detector's boxes", lambda i, f, _: (i, boxes[f.image.name]), "mae", None, found
        )
        show("mae lost to the detector's boxes", theirs - plain, 0.15)

    poses = predict(estimator, faces)
    inside = squared_distances(poses, faces) < chi2.ppf(0.9, 3)
    show("% of errors inside the covariance's 90% region", 100 * inside.mean(), 95, 85)
    sure = np.array([pose.confidence >= 0.5 for pose in poses])
    show("% of faces with confidence >= 0.5", 100 * sure.mean(), least=98)
    unsure = [pose.rotation_error_deg > Settings.max_rotation_error_deg for pose in poses]
    show("% of faces that the node would withhold as unsure", 100 * float(np.mean(unsure)))
    rng, fooled = np.random.default_rng(0), []
    for face in faces:
        image = read_image(face.image)
        if box := _background_box(image, face, rng):
            [pose] = estimator.estimate(image, [box])
            fooled.append(pose is not None and pose.confidence >= 0.5)
    show("% of background boxes with confidence >= 0.5", 100 * float(np.mean(fooled)), 5)


if __name__ == "__main__":
    main()
