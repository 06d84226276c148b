"""Joins the network's answers for a crop and for its mirror image, whose errors partly cancel."""

from __future__ import annotations

import numpy as np

from tokenhpe_ros.geometry.rotations import MIRROR, face_from_benchmark, from_rotvec, to_rotvec

Outputs = dict[str, np.ndarray]


def joined(plain: Outputs, mirrored: Outputs, covariance_scale: float) -> Outputs:
    """Each is one crop's row of the outputs of a model with face outputs."""
    rotation, other = plain["rotation"].astype(float), MIRROR @ mirrored["rotation"] @ MIRROR
    u, v, span, u0, v0, u1, v1 = mirrored["geometry"].tolist()
    # Where the two disagree, the truth may be at either.
    half_apart = to_rotvec(face_from_benchmark(other) @ face_from_benchmark(rotation).T) / 2
    spread = np.outer(half_apart, half_apart) / covariance_scale
    means = {name: (plain[name] + mirrored[name]) / 2 for name in plain if not plain[name].ndim}
    return (
        plain
        | means
        | {
            "rotation": rotation @ from_rotvec(to_rotvec(rotation.T @ other) / 2),
            "geometry": (plain["geometry"] + (1 - u, v, span, 1 - u1, v0, 1 - u0, v1)) / 2,
            "covariance": (plain["covariance"] + MIRROR @ mirrored["covariance"] @ MIRROR) / 2
            + spread,
        }
    )
