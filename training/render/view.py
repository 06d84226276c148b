"""One look at a person: how they stand, where the camera is, and the labels that follow."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from tokenhpe_ros.geometry import rotations
from tokenhpe_ros.geometry.face_shape import landmark_box
from training.data.rows import BOX
from training.data.table import ANGLES, EYES
from training.render.person import Person

# In the frame of the benchmarks' labels MakeHuman's rest pose is nose-down, so it is tipped up.
_REST_IN_FACE = Rotation.from_euler("y", -3.1, degrees=True).as_matrix()
_MOST_TURN_DEG = 65, 55, 25  # of the head on the shoulders: yaw, nod and tilt


class View(NamedTuple):
    """The optical axis passes through the face, so its rotation is the one along its own ray."""

    face: np.ndarray  # the face frame's rotation, in the optical frame
    head: np.ndarray  # (3, 4): from the rest pose to the optical frame
    shoulders: np.ndarray
    up: np.ndarray  # the room's, in the optical frame
    focal: float  # in sides of the picture
    centre: np.ndarray  # the principal point, likewise

    def project(self, rest_m: np.ndarray) -> np.ndarray:
        """Points of the head to (x, y) in sides of the picture, and z in metres."""
        x, y, z = (rest_m @ self.head[:, :3].T + self.head[:, 3]).T
        return np.array(
            [self.focal * x / z + self.centre[0], self.focal * y / z + self.centre[1], z]
        )


def _zyx(degrees: np.ndarray) -> np.ndarray:
    return Rotation.from_euler("ZYX", degrees, degrees=True).as_matrix()


def random_view(person: Person, rng: Generator) -> View:
    """From any side but below the shoulders, which would hide the head."""
    while True:
        view = _any_view(person, rng)
        forward, _, up = -view.shoulders[2, :3]  # toward the camera
        if up > -0.45 - 0.3 * forward:
            return view


def _any_view(person: Person, rng: Generator) -> View:
    yaw_deg = rng.uniform(-180, 180) if rng.random() < 0.7 else rng.normal(0, 45)
    nod_deg = rng.uniform(-85, 85) if rng.random() < 0.25 else rng.normal(0, 16)
    head_in_room = _zyx(np.array([yaw_deg, nod_deg, rng.normal(0, 10)]))
    elevation_deg = rng.uniform(-45, 60) if rng.random() < 0.25 else rng.normal(3, 12)
    room = Rotation.from_euler("xz", [elevation_deg, rng.normal(0, 4)], degrees=True).as_matrix()
    room = room @ rotations.FRONTAL_FACE_IN_OPTICAL
    face = room @ head_in_room
    neck_deg = np.add(rng.normal(0, (25, 8, 7)), (0, 0.6 * nod_deg, 0))
    neck = _zyx(neck_deg.clip(np.negative(_MOST_TURN_DEG), _MOST_TURN_DEG))
    return view_at(person, face, neck, room[:, 2], 0.45 * 10 ** rng.random(), rng.uniform(4.6, 5.6))


def view_at(
    person: Person, face: np.ndarray, neck: np.ndarray, up: np.ndarray, range_m: float, spans: float
) -> View:
    """`neck` is the head's rotation on the shoulders. The picture is `spans` eye spans wide."""
    head = face @ _REST_IN_FACE
    face_middle_m = person.eyes_m + person.eye_span_m * np.array([-0.2, 0, -0.5])
    pivot_m = head @ (person.pivot_m - face_middle_m) + (0, 0, range_m)
    placed = [np.column_stack([r, pivot_m - r @ person.pivot_m]) for r in (head, head @ neck.T)]
    view = View(face, placed[0], placed[1], up, range_m / (person.eye_span_m * spans), np.zeros(2))
    skull_m = person.eyes_m - (0.7 * person.eye_span_m, 0, 0)
    return view._replace(centre=(0.5, 0.45) - view.project(skull_m)[:2])


def labels(person: Person, view: View, size_px: int) -> dict[str, float]:
    """Pixels are counted from the middle of the first, as everywhere in this package."""
    x, y, z_m = view.project(person.eyes_m).tolist()
    eyes_px = size_px * np.array([x, y]) - 0.5
    span_px = size_px * view.focal * person.eye_span_m / z_m
    points_m = np.vstack(
        [mesh.vertices_m[mesh.surface.corner_vertices] for mesh in person.meshes if mesh.is_head]
    )
    # Below a line from the chin to the nape are the neck and long hair.
    forward_m, _, above_m = (points_m - person.chin_m).T
    is_head = above_m > -0.25 * forward_m - 0.1 * person.eye_span_m
    head_px = size_px * view.project(points_m[is_head])[:2] - 0.5
    angles = rotations.degrees_all_round(rotations.benchmark_from_face(view.face))
    return {
        **dict(zip(BOX, landmark_box(view.face, eyes_px, span_px), strict=True)),
        **dict(zip(ANGLES, angles, strict=True)),
        **dict(zip(EYES, (*eyes_px, span_px), strict=True)),
        **{f"head_{n}": v for n, v in zip(BOX, (*head_px.min(1), *head_px.max(1)), strict=True)},
        "eye_span_m": person.eye_span_m,
        "eyes_z_m": z_m,
        "age_years": person.traits.age_years,
    }
