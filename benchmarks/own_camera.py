"""Whether fine-tuning on `predict --labels` helps on spoiled footage, judged by its true poses."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.labelled_clip import read_clip
from benchmarks.report import show
from tokenhpe_ros import HeadPoseEstimator, cli
from tokenhpe_ros.geometry import rotations
from tokenhpe_ros.geometry.boxes import Box
from training import __main__ as training
from training.data import Dataset, Face, read_image
from training.data.rows import BOX
from training.pose.evaluate import evaluate
from training.render.painter import Light, Painter
from training.render.parts import Parts
from training.render.person import random_person
from training.render.view import labels, view_at

Footage = Iterator[tuple[np.ndarray, Box, tuple[float, float, float]]]  # with yaw, pitch and roll
_SIZE_PX, _FRAMES_EACH = 192, 50


def infrared_like(data: Path) -> Footage:
    """Pale skin, washed out, under a projector's dots."""
    rng = np.random.default_rng(0)
    dots = cv2.GaussianBlur(np.float32(1) * (rng.random((480, 640)) < 0.04), (0, 0), 0.8)
    for frame in read_clip(data / "biwi_clip"):
        grey = 190 * (read_image(frame.image)[..., 2] / 255) ** 0.45 * (1 + 2.5 * dots)
        angles = rotations.degrees_from_face(
            frame.rotation.as_matrix(), rotations.aim_at(*frame.centre_m)
        )
        yield (grey + rng.normal(0, 6, grey.shape)).clip(0, 255).astype(np.uint8), frame.box, angles


def from_below(data: Path) -> Footage:
    """Eight rendered people who look about, seen from 40 degrees below."""
    parts, rng = Parts(data / "makehuman"), np.random.default_rng(4242)
    room = rotations.from_rotvec(np.radians([-40.0, 0, 0])) @ rotations.FRONTAL_FACE_IN_OPTICAL
    with Painter(_SIZE_PX) as painter:
        for _ in range(8):
            person, light = random_person(parts, rng), Light.random(room[:, 2], rng)
            painter.load(person.meshes)
            for phase in np.linspace(0, 2 * np.pi, _FRAMES_EACH):
                neck = rotations.from_rotvec(
                    np.radians([0, 12 * np.sin(2 * phase), 45 * np.sin(phase)])
                )
                view = view_at(person, room @ neck, neck, room[:, 2], 1.0, 6.0)
                row, rgba = labels(person, view, _SIZE_PX), painter.paint(view, light, 1.0)
                x0, y0, x1, y1 = (row[name] for name in BOX)
                picture = rgba[..., 2::-1] + (200 * (1 - rgba[..., 3:] / 255)).astype(np.uint8)
                yield picture, (x0, y0, x1, y1), (row["yaw"], row["pitch"], row["roll"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds biwi_clip and makehuman")
    parser.add_argument("--model", default="11")
    arguments = parser.parse_args()
    for footage in (infrared_like, from_below):
        with tempfile.TemporaryDirectory() as name:
            folder, frames, faces = Path(name), list(footage(arguments.data)), []
            for number, (picture, box, angles) in enumerate(frames):
                half = folder / ("first" if number < len(frames) // 2 else "second")
                half.mkdir(exist_ok=True)
                cv2.imwrite(str(half / f"{number}.png"), picture)
                faces.append(Face(half / f"{number}.png", "", box, angles))
            model, crops = ["--model", arguments.model], str(folder / "crops")
            cli.main(
                [
                    "predict",
                    str(folder / "first"),
                    "--fps",
                    "15",
                    *model,
                    "-o",
                    f"{name}/rows.csv",
                    "--labels",
                    crops,
                ]
            )
            training.main(
                ["train", "--init", arguments.model, "--root", crops, "--out", f"{name}/run"]
            )
            for when, path in {
                "before": arguments.model,
                "after": f"{name}/run/best.safetensors",
            }.items():
                report = evaluate(HeadPoseEstimator(model=path), Dataset(faces[len(frames) // 2 :]))
                show(f"{footage.__name__}, degrees on the second half, {when}", report["geodesic"])


if __name__ == "__main__":
    main()
