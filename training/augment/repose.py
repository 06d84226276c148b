"""Turns near-frontal faces to wide poses in 3D, after 300W-LP's idea.

    python -m training.augment.repose data/faces data/reposed

MediaPipe's face mesh gives each photograph a relief, which is rendered from another side. The new
label is the old one, turned by exactly that much. MediaPipe 0.10.21 needs NumPy 1, so this runs in
an environment of its own: `make weights` sets one up.
"""

from __future__ import annotations

import argparse
import csv
import math
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import ConvexHull
from tqdm import tqdm

from tokenhpe_ros.geometry import rotations
from tokenhpe_ros.geometry.face_shape import landmark_box
from training.data import Face, load_dataset, read_image
from training.data.table import COLUMNS

SIZE_PX = 136
MAX_SOURCE_DEG = 40  # beyond this the far cheek hides part of the mesh
MAX_TURN_DEG = 58  # beyond this the side of the head is mostly smear
EYE_CORNERS = [33, 263]  # in MediaPipe's mesh
_MARCH_STEPS, _BISECTIONS = 40, 3


def relief(mesh: np.ndarray, span_px: float, height: int, width: int) -> np.ndarray:
    """Depth per pixel: the face, the head curving away around it, and a wall behind."""
    rim = mesh[ConvexHull(mesh[:, :2]).vertices]
    outward = (rim - rim.mean(0)) * (1, 1, 0)
    wall = rim[:, 2].max() + 0.45 * span_px
    head = rim + 0.16 * outward + (0, 0, 0.35 * span_px)
    behind = (rim + 0.55 * outward) * (1, 1, 0) + (0, 0, wall)
    points = np.vstack([mesh, head, behind])
    surface = LinearNDInterpolator(points[:, :2], points[:, 2], fill_value=wall)
    depth = surface(*np.meshgrid(np.arange(width), np.arange(height)))
    return cv2.GaussianBlur(depth.astype(np.float32), (0, 0), 0.8)


def render(image: np.ndarray, depth: np.ndarray, turn: np.ndarray, pivot: np.ndarray) -> np.ndarray:
    """An orthographic view of the relief after `turn` about `pivot`, which lands in the middle."""
    right, down, ahead = turn  # the new view's axes, in the photograph's
    slope = (ahead[:2] / ahead[2]).astype(np.float32)
    offsets = np.arange(SIZE_PX) - SIZE_PX / 2
    on_ray = pivot + offsets[None, :, None] * right + offsets[:, None, None] * down
    at_zero_depth = (on_ray[..., :2] - on_ray[..., 2:] * slope).astype(np.float32)
    x, y = cv2.split(at_zero_depth)

    def sample(source: np.ndarray, z: np.ndarray, interpolation: int) -> np.ndarray:
        places = x + z * slope[0], y + z * slope[1]
        return cv2.remap(source, *places, interpolation, borderMode=cv2.BORDER_REPLICATE)

    # March each ray from the wall toward the viewer, keeping the nearest point inside the relief.
    levels, step = np.linspace(depth.max(), depth.min(), _MARCH_STEPS, retstep=True)
    hit = np.full_like(x, levels[0])
    for z in levels.astype(np.float32):
        hit[sample(depth, z, cv2.INTER_NEAREST) <= z] = z
    for halving in range(1, _BISECTIONS + 1):
        nearer = hit + np.float32(step / 2**halving)
        hit = np.where(sample(depth, nearer, cv2.INTER_LINEAR) <= nearer, nearer, hit)
    return sample(image, hit, cv2.INTER_CUBIC)


def _head(yaw_pitch_roll: tuple[float, float, float]) -> np.ndarray:
    return rotations.face_from_benchmark(rotations.benchmark_from_degrees(*yaw_pitch_roll))


def wider_pose(face: Face, rng: np.random.Generator) -> tuple[float, float, float]:
    """Further to the side that the face already turns to, since the photograph shows that cheek."""
    yaw, pitch, roll = face.yaw_pitch_roll
    while True:
        more_yaw = math.copysign(MAX_TURN_DEG * rng.random() ** 0.6, yaw)
        pose = yaw + more_yaw, pitch + rng.normal(4, 24), roll
        ahead = _head(pose)[2] @ _head(face.yaw_pitch_roll)[2]  # cosine between the two views
        if 15 < math.degrees(math.acos(min(ahead, 1))) < MAX_TURN_DEG and abs(pose[0]) < 88:
            return pose


def repose(
    face: Face, image: np.ndarray, depth: np.ndarray, eyes: np.ndarray, pose: tuple[float, ...]
) -> tuple[np.ndarray, Face]:
    """The picture and label of `face` in a new pose. `eyes` is their midpoint on the relief."""
    assert face.eyes is not None
    yaw, pitch, roll = pose
    span_px = face.eyes[2]
    before, after = _head(face.yaw_pitch_roll), _head((yaw, pitch, roll))
    turn = after @ before.T
    pivot = eyes + span_px * before @ (-0.25, 0, -0.4)  # the middle of the face's volume
    x, y, _ = (turn @ (eyes - pivot) + SIZE_PX / 2).tolist()
    box = landmark_box(after, np.array([x, y]), span_px)
    label = replace(face, box=box, yaw_pitch_roll=(yaw, pitch, roll), eyes=(x, y, span_px))
    return render(image, depth, turn, pivot), label


def main() -> None:
    from mediapipe.python.solutions.face_mesh import FaceMesh

    parser = argparse.ArgumentParser(description="Turn near-frontal faces to wide poses.")
    parser.add_argument("root", type=Path, help="a CSV data set with eye labels")
    parser.add_argument("out", type=Path, help="a new folder")
    arguments = parser.parse_args()
    if (arguments.out / "labels.csv").exists():
        parser.error(f"{arguments.out} already holds a data set")
    arguments.out.mkdir(parents=True, exist_ok=True)

    cv2.setNumThreads(0)  # on pictures this small, threads cost more than they save
    find_mesh, rng = FaceMesh(static_image_mode=True), np.random.default_rng(0)
    rows: list[list[object]] = []
    for face in tqdm(load_dataset("csv", arguments.root).faces, disable=None):
        yaw, pitch, _ = face.yaw_pitch_roll
        if face.eyes is None or math.hypot(yaw, pitch) > MAX_SOURCE_DEG:
            continue
        image = read_image(face.image)
        height, width = image.shape[:2]
        if min(height, width) < 2.8 * face.eyes[2]:  # too tight to show the head around the face
            continue
        found = find_mesh.process(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)).multi_face_landmarks
        if not found:
            continue
        mesh = np.array([(p.x * width, p.y * height, p.z * width) for p in found[0].landmark])
        mesh_eyes = mesh[EYE_CORNERS].mean(0)
        if math.dist(mesh_eyes[:2], face.eyes[:2]) > 0.15 * face.eyes[2]:  # someone else's face
            continue
        depth = relief(mesh, face.eyes[2], height, width)
        eyes = np.array([*face.eyes[:2], mesh_eyes[2]])
        for _ in range(1 + int(abs(yaw) / 8)):  # only faces that are already turned reach profile
            picture, label = repose(face, image, depth, eyes, wider_pose(face, rng))
            name = f"{len(rows):06d}.jpg"
            cv2.imwrite(str(arguments.out / name), picture, [cv2.IMWRITE_JPEG_QUALITY, 92])
            numbers = np.round([*label.box, *label.yaw_pitch_roll, *(label.eyes or ())], 2)
            rows.append([name, *numbers[:7], label.person, *numbers[7:]])
    with (arguments.out / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([COLUMNS, *rows])
    print(f"Wrote {len(rows)} faces to {arguments.out}")


if __name__ == "__main__":
    main()
