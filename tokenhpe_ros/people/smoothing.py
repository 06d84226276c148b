"""A pose filter that is steady on a still head and quick on a moving one."""

from __future__ import annotations

import math

import numpy as np

from tokenhpe_ros.geometry.rotations import from_rotvecs, to_rotvecs
from tokenhpe_ros.geometry.transform import Poses
from tokenhpe_ros.people import MAX_PEOPLE

# Most of a pose's error is a bias that stays from frame to frame; this share of it is jitter.
_JITTER_SHARE = 0.35
_TREND_TIME_S = 0.04
_TREND_GAIN = 0.08
# Per root second: metres, then radians. What a head at rest is allowed to wander.
_DRIFT = np.diag(np.repeat([0.002, math.radians(0.3)], 3) ** 2)
_SAME_BLOCK = np.kron(np.eye(2), np.ones((3, 3)))


class PoseFilters:
    """A Kalman filter on position and rotation, whose process noise follows the motion.

    Innovations that keep their direction mean motion, and open the filter along that direction;
    ones that cancel are noise. Rotation innovations are rotation vectors, so no angle wraps.
    """

    def __init__(self) -> None:
        self._stamps_s = np.zeros(MAX_PEOPLE)
        self._rotations = np.tile(np.eye(3), (MAX_PEOPLE, 1, 1))
        self._positions_m, self._trends = np.zeros((MAX_PEOPLE, 3)), np.zeros((MAX_PEOPLE, 6))
        self._variances = np.zeros((MAX_PEOPLE, 6, 6))

    def update(
        self,
        stamp_s: float,
        slots: np.ndarray,
        is_new: np.ndarray,
        measured: Poses,
        strength: float,
    ) -> Poses:
        """`measured` is in a frame that does not move.

        The covariances stay as they are: they are mostly bias, which filtering does not remove.
        """
        noise = (strength * _JITTER_SHARE) ** 2 * measured.covariances
        rotations, positions_m = measured.rotations, measured.positions_m
        variances, trends = noise, np.zeros((len(slots), 6))
        if strength and (old := np.flatnonzero(~is_new)).size:
            rotations, positions_m, variances = rotations.copy(), positions_m.copy(), noise.copy()
            rotations[old], positions_m[old], variances[old], trends[old] = self._step(
                stamp_s, slots[old], rotations[old], positions_m[old], noise[old]
            )
        self._rotations[slots], self._positions_m[slots] = rotations, positions_m
        self._variances[slots], self._trends[slots], self._stamps_s[slots] = (
            variances,
            trends,
            stamp_s,
        )
        return Poses(rotations, positions_m, measured.covariances)

    def _step(
        self,
        stamp_s: float,
        slots: np.ndarray,
        rotations: np.ndarray,
        positions_m: np.ndarray,
        noise: np.ndarray,
    ) -> tuple[np.ndarray, ...]:
        elapsed_s = np.maximum(stamp_s - self._stamps_s[slots], 0)[:, None]
        last_rotations, last_m, trends = (
            self._rotations[slots],
            self._positions_m[slots],
            self._trends[slots],
        )
        turns = to_rotvecs(rotations @ last_rotations.transpose(0, 2, 1))
        innovations = np.concatenate([positions_m - last_m, turns], 1)
        trends -= (innovations - trends) * np.expm1(-elapsed_s / _TREND_TIME_S)
        motion = trends[:, :, None] * trends[:, None] * _SAME_BLOCK * (_TREND_GAIN / _TREND_TIME_S)
        variances = self._variances[slots] + (_DRIFT + motion) * elapsed_s[..., None]

        gains = np.linalg.solve(variances + noise, variances).transpose(0, 2, 1)
        steps = (gains @ innovations[..., None])[..., 0]
        variances -= gains @ variances
        variances = (variances + variances.transpose(0, 2, 1)) / 2
        return from_rotvecs(steps[:, 3:]) @ last_rotations, last_m + steps[:, :3], variances, trends
