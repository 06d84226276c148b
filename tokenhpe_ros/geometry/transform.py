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

    def inverse(self) -> Transform:
        return self if self is IDENTITY else Transform(self.rotation.T, self.undo(np.zeros(3)))


IDENTITY = Transform(np.eye(3), np.zeros(3))


class Poses(NamedTuple):
    """Several heads' face frames, side by side."""

    rotations: np.ndarray = np.empty((0, 3, 3))
    positions_m: np.ndarray = np.empty((0, 3))
    covariances: np.ndarray = np.empty((0, 6, 6))

    def take(self, rows: np.ndarray | np.integer) -> Poses:
        return Poses(*(column[rows] for column in self))

    def through(self, transform: Transform) -> Poses:
        if transform is IDENTITY:
            return self
        turn = np.zeros((6, 6))
        turn[:3, :3] = turn[3:, 3:] = transform.rotation
        positions_m = self.positions_m @ transform.rotation.T + transform.translation_m
        return Poses(
            transform.rotation @ self.rotations, positions_m, turn @ self.covariances @ turn.T
        )
