"""Joins each camera's latest sight of a person, weighted by its covariance."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from tokenhpe_ros.geometry.rotations import from_rotvecs, to_rotvecs
from tokenhpe_ros.geometry.transform import Poses

_LONGEST_DELAY_S = 0.5  # that is made up for by a person's velocity
_DRIFT = np.diag(np.repeat([0.3, 1.0], 3) ** 2)  # m/s and rad/s: how a late sight ages
_FURTHEST_TURN_RAD = 1.0  # from the surest camera; more is a misread back, and no noise


class Sight(NamedTuple):
    """One camera's latest, in the fixed frame."""

    stamp_s: float
    heard_s: float  # the newest stamp of any camera, when it came
    slots: np.ndarray
    poses: Poses
    confidences: np.ndarray


def fused(
    sights: Collection[Sight], stamp_s: float, velocities_m_s: np.ndarray
) -> tuple[np.ndarray, Poses, np.ndarray]:
    """Slots, poses and confidences. Errors are mostly bias, so a faster camera counts no more."""
    if len(sights) == 1:
        return next(iter(sights))[2:]
    slots = np.concatenate([sight.slots for sight in sights])
    poses = Poses(*map(np.concatenate, zip(*(sight.poses for sight in sights), strict=True)))
    delays_s = np.concatenate(
        [np.full(len(s.slots), min(stamp_s - s.stamp_s, _LONGEST_DELAY_S)) for s in sights]
    )
    positions_m = poses.positions_m + velocities_m_s[slots] * delays_s[:, None]
    # A person who stands still has not moved while a camera was late.
    speeds = np.linalg.norm(velocities_m_s[slots], axis=1).clip(0.1, 1)
    ageing = np.column_stack([speeds] * 3 + [np.ones(len(slots))] * 3) * delays_s[:, None]
    covariances = poses.covariances + _DRIFT * (ageing**2)[:, None]

    by_sureness = np.argsort(covariances[:, 3:, 3:].trace(0, 1, 2))
    people, first = np.unique(slots[by_sureness], return_index=True)
    rows, surest = np.searchsorted(people, slots), by_sureness[first]
    turns = to_rotvecs(poses.rotations @ poses.rotations[surest][rows].transpose(0, 2, 1))
    turns *= np.linalg.norm(turns, axis=1, keepdims=True) < _FURTHEST_TURN_RAD
    offsets = np.hstack([positions_m - positions_m[surest][rows], turns])
    information, belongs = (
        np.linalg.inv(covariances),
        (rows == np.arange(len(people))[:, None]).astype(float),
    )
    joint = np.linalg.inv((belongs @ information.reshape(-1, 36)).reshape(-1, 6, 6))
    steps = (joint @ (belongs @ (information @ offsets[..., None])[..., 0])[..., None])[..., 0]
    rotations = from_rotvecs(steps[:, 3:]) @ poses.rotations[surest]
    confidences = (belongs * np.concatenate([sight.confidences for sight in sights])).max(
        1, initial=0
    )
    return people, Poses(rotations, positions_m[surest] + steps[:, :3], joint), confidences
