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

    def of(self, child: Transform) -> Transform:
        """From the child's own child to this parent."""
        return Transform(self.rotation @ child.rotation, self.apply(child.translation_m))

    def turn_covariance(self, covariance: np.ndarray) -> np.ndarray:
        """A pose's 6x6, about the parent's axes."""
        turn = np.zeros((6, 6))
        turn[:3, :3] = turn[3:, 3:] = self.rotation
        return turn @ covariance @ turn.T

    def inverse(self) -> Transform:
        return Transform(self.rotation.T, self.undo(np.zeros(3)))


IDENTITY = Transform(np.eye(3), np.zeros(3))
