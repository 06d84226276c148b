"""Ten hairstyles and eighteen skins are soon learnt by heart, so each person's are altered."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_matrix

from training.render.mesh import Mesh
from training.render.person import Person

_WAVES = 6


def vary(person: Person, rng: Generator) -> None:
    """In place. Nothing here moves the face."""
    skin, *worn = person.meshes
    skin.tint = skin.tint * (_shaded_hollows(skin, rng) * _made_up(person, rng))[:, None]
    _mottle(skin, 0.03, 0.1, rng)
    for mesh in worn:
        if mesh.is_head and mesh.texture:
            _restyle(mesh, person, rng)
            _mottle(mesh, 0.03, 0.35, rng)
        elif np.min(mesh.head_weight) < 0.5:  # clothes
            _mottle(mesh, 0.08, 0.4, rng)


def _waves(points_m: np.ndarray, length_m: float, rng: Generator) -> np.ndarray:
    """A smooth random field of unit deviation."""
    directions = rng.normal(0, 3.6 / length_m, (3, _WAVES))
    return np.sin(points_m @ directions + rng.uniform(0, 7, _WAVES)).sum(1) / (_WAVES / 2) ** 0.5


def _mottle(mesh: Mesh, length_m: float, most: float, rng: Generator) -> None:
    field = _waves(mesh.vertices_m, length_m * rng.uniform(0.6, 3), rng)
    mesh.tint = mesh.tint * np.exp(most * rng.random() ** 1.5 * field)[:, None]


def _shaded_hollows(skin: Mesh, rng: Generator) -> np.ndarray:
    """Less light reaches nostrils, folds and ears, which lie below their surroundings."""
    corners = skin.surface.corner_vertices[skin.surface.triangles]
    pairs = corners.ravel(), np.roll(corners, 1, axis=1).ravel()
    neighbours = csr_matrix((np.ones(corners.size), pairs), shape=(len(skin.vertices_m),) * 2)
    counts = np.bincount(pairs[0], minlength=len(skin.vertices_m)).clip(min=1)[:, None]
    smooth_m = skin.vertices_m
    for _ in range(rng.integers(4, 16)):
        smooth_m = neighbours @ smooth_m / counts
    depth_m = ((smooth_m - skin.vertices_m) * skin.normals()).sum(1)
    return 1 - rng.uniform(0, 0.6) * (depth_m / 0.002).clip(0, 1)


def _made_up(person: Person, rng: Generator) -> np.ndarray:
    """Darker eye sockets and lips, as shadow or make-up leaves them."""
    x, y, z = ((person.meshes[0].vertices_m - person.eyes_m) / person.eye_span_m).T
    reach, lift = rng.uniform(0.1, 0.24), rng.uniform(-0.03, 0.08)
    sockets = np.exp(-(((np.abs(y) - 0.33) / 1.4) ** 2 + (z - lift) ** 2) / reach**2)
    mouth_z = 0.63 * (person.chin_m - person.eyes_m)[2] / person.eye_span_m
    lips = np.exp(-(((y / 0.28) ** 2 + ((z - mouth_z) / 0.12) ** 2) ** 2))
    darkness = 0.6 * rng.random() ** 1.5 * sockets + 0.45 * rng.random() ** 3 * lips
    return 1 - darkness * (x > -0.4)


def _restyle(hair: Mesh, person: Person, rng: Generator) -> None:
    """Fuller, lumpier, longer or shorter."""
    outward_m = hair.vertices_m - person.eyes_m + (0.8 * person.eye_span_m, 0, 0)
    bulk = rng.uniform(0, 0.6) + 0.5 * _waves(outward_m, rng.uniform(0.06, 0.25), rng)
    behind_the_brow = (1.1 - outward_m[:, 0] / person.eye_span_m).clip(0.2, 1)
    swell = 0.2 * rng.random() ** 1.5 * bulk.clip(min=0) * behind_the_brow
    hair.vertices_m = hair.vertices_m + swell[:, None] * outward_m
    hair.vertices_m[:, 2] += rng.uniform(-0.4, 0.4) * outward_m[:, 2].clip(max=0)
