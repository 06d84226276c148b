"""The folder of parts that people are assembled from; docs/rendering.md gives its layout.

In memory, lengths are metres and axes are the face frame's: x forward, y left, z up.
"""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from tokenhpe_ros.images.compressed import decode_image

KINDS = ("hair", "eyebrows", "eyes", "teeth", "hats", "glasses", "clothes")
LANDMARKS = ("head_joint", "neck_joint", "left_eye_corner", "right_eye_corner", "chin")
MORPH_STEPS_PER_DM = 1000


def _metres(makehuman_dm: np.ndarray) -> np.ndarray:
    return (0.1 * makehuman_dm[:, [2, 0, 1]]).astype(np.float32)


@cache
def texture_rgba(path: Path) -> np.ndarray:
    image = decode_image(path.read_bytes(), cv2.IMREAD_UNCHANGED)
    return cv2.cvtColor(image, cv2.COLOR_BGRA2RGBA if image.shape[2] == 4 else cv2.COLOR_BGR2RGBA)


class Surface(NamedTuple):
    """A vertex on a texture's seam has several corners, each with its own place in the texture."""

    corner_vertices: np.ndarray
    corner_uvs: np.ndarray
    triangles: np.ndarray  # of corners

    @classmethod
    def of(cls, arrays: dict[str, np.ndarray]) -> Surface:
        pairs = np.column_stack([arrays["triangles"].ravel(), arrays["triangle_uvs"].ravel()])
        corners, index = np.unique(pairs, axis=0, return_inverse=True)
        return cls(corners[:, 0], arrays["uvs"][corners[:, 1]], index.reshape(-1, 3))


class Fitted:
    """A mesh that follows the body's shape, such as hair or a shirt."""

    def __init__(self, path: Path) -> None:
        arrays = dict(np.load(path))
        self.surface, self.covered = Surface.of(arrays), arrays.get("covered", [])
        self._anchors, self._weights = arrays["anchors"], arrays["weights"]
        self.offsets_m = _metres(arrays["offsets"])
        own = path.with_suffix(".webp")
        self.textures = [own] if own.is_file() else sorted(path.parent.glob("*.webp"))

    def follow(self, body_values: np.ndarray) -> np.ndarray:
        return np.einsum("na,na...->n...", self._weights, body_values[self._anchors])


class Parts:
    def __init__(self, folder: Path) -> None:
        self.skins = sorted(folder.glob("skins/*.webp"))
        for name in ("body.npz", "targets.npz", "skins/*.webp", "eyes/*.npz"):
            if not any(folder.glob(name)):
                raise ValueError(f"{folder} has no {name}; make it with `python -m training parts`")
        body = dict(np.load(folder / "body.npz"))
        self.vertices_m, self.head_weight = _metres(body["vertices"]), body["head_weight"]
        self.skin, self.landmarks = Surface.of(body), {name: body[name] for name in LANDMARKS}
        self.morphs = {
            name: (rows[:, 0].astype(int), _metres(rows[:, 1:] / MORPH_STEPS_PER_DM))
            for name, rows in np.load(folder / "targets.npz").items()
        }
        self.fitted = {
            kind: [Fitted(path) for path in sorted(folder.glob(f"{kind}/*.npz"))] for kind in KINDS
        }
