"""A rigid transform as plain arrays, so that the geometry needs no TF."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Transform(NamedTuple):
    """Takes points from a child frame to its parent."""

    rotation: np.ndarray
    translation_m: np.ndarray

    def apply(self, point_m: np.ndarray) -> np.ndarray:
        return self.rotation @ point_m + self.translation_m

    def undo(self, point_m: np.ndarray) -> np.ndarray:
        return (point_m - self.translation_m) @ self.rotation

    def inverse(self) -> Transform:
        return Transform(self.rotation.T, self.undo(np.zeros(3)))


IDENTITY = Transform(np.eye(3), np.zeros(3))
