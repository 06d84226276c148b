"""Something to draw, in a person's rest pose."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull

from training.render.parts import Surface


@dataclass
class Mesh:
    vertices_m: np.ndarray
    surface: Surface
    head_weight: ArrayLike = 1.0  # per vertex: 1 turns with the head, 0 with the shoulders
    texture: Path | None = None
    tint: ArrayLike = (1.0, 1.0, 1.0)  # RGB, for all or per vertex
    recolouring: float = 0.0  # 1 keeps only the texture's light and dark, in the tint's colour
    gloss: float = 0.05
    is_head: bool = False  # counts toward the head's box

    def normals(self) -> np.ndarray:
        corner_vertices, _, triangles = self.surface
        indices = corner_vertices[triangles]
        a, b, c = self.vertices_m[indices.T]
        by_corner = np.cross(b - a, c - a).repeat(3, axis=0)
        sums = [np.bincount(indices.ravel(), axis, len(self.vertices_m)) for axis in by_corner.T]
        normals = np.column_stack(sums)
        return normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(min=1e-12)


def hull(points_m: np.ndarray, tint: ArrayLike, gloss: float = 0.05) -> Mesh:
    """Cloth stretched over the points."""
    shell = ConvexHull(points_m)
    a, b, c = points_m[shell.simplices.T]
    is_outward = (np.cross(b - a, c - a) * shell.equations[:, :3]).sum(1, keepdims=True) > 0
    triangles = np.where(is_outward, shell.simplices, shell.simplices[:, ::-1])
    surface = Surface(np.arange(len(points_m)), np.zeros((len(points_m), 2)), triangles)
    return Mesh(points_m, surface, tint=tint, gloss=gloss)
