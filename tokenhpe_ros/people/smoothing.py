"""A pose filter that is steady on a still head and quick on a moving one."""

from __future__ import annotations

import math

import numpy as np

from tokenhpe_ros.geometry.rotations import from_rotvec, to_rotvec
from tokenhpe_ros.geometry.transform import Transform

# Most of a pose's error is a bias that stays from frame to frame; this share of it is jitter.
_JITTER_SHARE = 0.35
_TREND_TIME_S = 0.04
_TREND_GAIN = 0.08
# Per root second: metres, then radians. What a head at rest is allowed to wander.
_DRIFT = np.diag(np.repeat([0.002, math.radians(0.3)], 3) ** 2)
_SAME_BLOCK = np.kron(np.eye(2), np.ones((3, 3)))


class PoseFilter:
    """A Kalman filter on position and rotation, whose process noise follows the motion.

    Innovations that keep their direction mean motion, and open the filter along that direction;
    ones that cancel are noise. Rotation innovations are rotation vectors, so no angle wraps.
    """

    def __init__(self) -> None:
        self._last: tuple[float, Transform] | None = None
        self._variance = np.zeros((6, 6))
        self._trend = np.zeros(6)

    def update(
        self, stamp_s: float, measured: Transform, covariance: np.ndarray, strength: float
    ) -> Transform:
        """`measured` and its 6x6 `covariance` are in a frame that does not move."""
        noise = (strength * _JITTER_SHARE) ** 2 * covariance
        if self._last is None or not strength:
            self._last, self._variance = (stamp_s, measured), noise
            return measured

        last_s, pose = self._last
        elapsed_s = max(stamp_s - last_s, 0.0)
        turn = to_rotvec(measured.rotation @ pose.rotation.T)
        innovation = np.concatenate([measured.translation_m - pose.translation_m, turn])
        self._trend += (innovation - self._trend) * -math.expm1(-elapsed_s / _TREND_TIME_S)
        motion = self._trend[:, None] * self._trend * _SAME_BLOCK * (_TREND_GAIN / _TREND_TIME_S)
        variance = self._variance + (_DRIFT + motion) * elapsed_s

        gain = np.linalg.solve(variance + noise, variance).T
        step = gain @ innovation
        variance -= gain @ variance
        self._variance = (variance + variance.T) / 2
        pose = Transform(from_rotvec(step[3:]) @ pose.rotation, pose.translation_m + step[:3])
        self._last = stamp_s, pose
        return pose
