"""What MakeHuman's parts lack: masks, caps, scarves and hands, built to fit each head."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from training.render.mesh import Mesh, hull

_BALL = Rotation.random(40, 0).apply([1, 0, 0])


class Face(NamedTuple):
    """The bare skin, and where each of its vertices lies on the head."""

    skin: Mesh
    normals: np.ndarray
    eyes_m: np.ndarray
    span_m: float
    is_drawn: np.ndarray  # the body also has helper vertices

    @property
    def places(self) -> np.ndarray:
        """Forward, to either side, and up from between the eyes, in eye spans."""
        x, y, z = ((self.skin.vertices_m - self.eyes_m) / self.span_m).T
        return np.array([x, np.abs(y), z])

    def lifted(self, where: np.ndarray, height_m: float) -> np.ndarray:
        return (self.skin.vertices_m + height_m * self.normals)[where & self.is_drawn]


def cloth_colour(rng: Generator) -> np.ndarray:
    return (rng.random() ** 1.5 + rng.normal(0, 0.1, 3)).clip(0.03, 1)


def mask(face: Face, rng: Generator) -> list[Mesh]:
    x, y, z = face.places
    top = rng.uniform(-0.32, -0.1) - 0.22 * y
    covered = (z < top) & (z > -1.5) & (x > rng.uniform(-0.65, -0.4))
    colour = cloth_colour(rng) if rng.random() < 0.5 else rng.uniform((0.6, 0.8, 0.85), 1)
    return [hull(face.lifted(covered, 0.004), colour)]


def cap(face: Face, rng: Generator) -> list[Mesh]:
    """A woollen hat or a helmet; with a peak, a baseball cap."""
    x, _, z = face.places
    brim, colour = rng.uniform(0.3, 0.6), cloth_colour(rng)
    crown_m = face.lifted(z > brim + rng.uniform(0.1, 0.3) * x, rng.uniform(0.012, 0.03))
    meshes = [replace(hull(crown_m, colour, rng.uniform(0, 0.4)), is_head=True)]
    if rng.random() < 0.55:
        peak = _BALL * (0.9, 0.85, 0.05) + (0.2, 0, brim + 0.05)
        meshes.append(hull(face.eyes_m + face.span_m * peak, colour))
    return meshes


def scarf(face: Face, rng: Generator) -> list[Mesh]:
    """A headscarf or a hood: everything but the face."""
    x, y, z = face.places
    is_bare = (x > -0.55) & (np.hypot(y / 0.85, (z + 0.35) / 1.05) < 1)
    is_ear = (y > 0.75) & (np.abs(z + 0.2) < 0.5) & (np.abs(x + 0.95) < 0.4)
    surface, height_m = face.skin.surface, rng.uniform(0.006, 0.02)
    is_kept = (~is_bare & (z > -2.6))[surface.corner_vertices[surface.triangles]].all(1)
    colour = cloth_colour(rng)
    cloth = Mesh(
        face.skin.vertices_m + height_m * face.normals * ~is_ear[:, None],
        surface._replace(triangles=surface.triangles[is_kept]),
        face.skin.head_weight,
        tint=colour,
    )
    return [cloth, hull(face.lifted((x < -0.6) & (z > -0.9), height_m), colour)]


def hand(face: Face, colour: np.ndarray, rng: Generator) -> list[Mesh]:
    """Raised to the mouth, the chin or a cheek."""
    spread, curl = rng.uniform(0, 0.35), rng.uniform(0, 0.5)
    bones = [((0, 0, -0.5), (0.7, 0, -3), 0.3), ((0, 0.3, -0.3), (-0.15, 0.75, 0.3), 0.12)]
    for across in (-0.33, -0.11, 0.11, 0.33):  # each bone is two ends and a radius, in eye spans
        tip = -curl, across * (1 + 3 * spread), 1.35 - abs(across) / 2 - curl / 2
        bones.append(((0, across, 0.4), tip, 0.11))  # type: ignore[arg-type]
    shapes = [np.vstack([radius * _BALL + a, radius * _BALL + b]) for a, b, radius in bones]
    shapes.append(_BALL * (0.2, 0.52, 0.65))

    around = Rotation.from_euler("z", rng.uniform(-100, 100), degrees=True)
    tilt = Rotation.from_euler("x", rng.normal(0, 35), degrees=True)
    palm = 1.25, 0, rng.uniform(-1.7, -0.8)
    mirror = 1, rng.choice([-1, 1]), 1
    placed = [around.apply(tilt.apply(shape * mirror) + palm) - (0.65, 0, 0) for shape in shapes]
    return [hull(face.eyes_m + face.span_m * shape, colour, 0.1) for shape in placed]
