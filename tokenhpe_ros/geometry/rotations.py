"""Rotation conventions, shared by training and inference; docs/frames.md explains them.

These run for every face of every frame, where SciPy's per-call cost would rival the network's.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

# Between optical axes (y down, z away) and the benchmarks' (y up, z toward the viewer).
FLIP_YZ = np.diag([1.0, -1.0, -1.0])
MIRROR = np.diag([-1.0, 1.0, 1.0])  # left for right
# The face frame of a head on the optical axis that looks into the lens.
FRONTAL_FACE_IN_OPTICAL = np.array([[0.0, 1.0, 0.0], [0.0, 0.0, -1.0], [-1.0, 0.0, 0.0]])
GAZE_IN_FACE_XYZW = (-0.5, 0.5, -0.5, 0.5)
# About the optical axis, clockwise in the image; by their number.
_QUARTER_TURN = np.array([[0.0, -1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 1.0]])
QUARTER_TURNS = [np.linalg.matrix_power(_QUARTER_TURN, number) for number in range(4)]
_FRONTAL_FACE_IN_BENCHMARK = FLIP_YZ @ FRONTAL_FACE_IN_OPTICAL


def benchmark_from_degrees(yaw: float, pitch: float, roll: float) -> np.ndarray:
    """The benchmarks' matrix: pitch about x, then yaw about y, then roll about z, on fixed axes."""
    about_x, about_y, about_z = np.diag(np.radians([pitch, yaw, roll]))
    return from_rotvec(about_z) @ from_rotvec(about_y) @ from_rotvec(about_x)


def degrees_from_benchmark(benchmark: np.ndarray) -> tuple[float, float, float]:
    """Yaw, pitch and roll, with yaw within 90 degrees."""
    (xx, _, _), (yx, _, _), (zx, zy, zz) = benchmark.tolist()
    yaw, pitch, roll = math.atan2(-zx, math.hypot(xx, yx)), math.atan2(zy, zz), math.atan2(yx, xx)
    return math.degrees(yaw), math.degrees(pitch), math.degrees(roll)


def degrees_all_round(benchmark: np.ndarray) -> tuple[float, float, float]:
    """Of the two solutions, the one with pitch within 90 degrees; a back has a yaw near 180."""
    yaw, pitch, roll = degrees_from_benchmark(benchmark)
    if abs(pitch) <= 90:
        return yaw, pitch, roll
    return math.copysign(180, yaw) - yaw, pitch % 360 - 180, roll % 360 - 180


def face_from_benchmark(benchmark: np.ndarray) -> np.ndarray:
    """The face frame in the optical frame of a camera aimed at the face."""
    return FLIP_YZ @ benchmark.T @ _FRONTAL_FACE_IN_BENCHMARK


def benchmark_from_face(face: np.ndarray) -> np.ndarray:
    return _FRONTAL_FACE_IN_BENCHMARK @ face.T @ FLIP_YZ


def degrees_from_face(face: np.ndarray, line_of_sight: np.ndarray) -> tuple[float, float, float]:
    """Yaw, pitch and roll of a face frame, as seen along `line_of_sight`, which `aim_at` gives."""
    return degrees_all_round(benchmark_from_face(line_of_sight.T @ face))


def aim_at(x: float, y: float, z: float) -> np.ndarray:
    """The shortest rotation that takes the optical axis to the ray (x, y, z)."""
    length = math.sqrt(x * x + y * y + z * z)
    x, y, z = x / length, y / length, z / length
    k = 1 / (1 + z)
    return np.array([[1 - k * x * x, -k * x * y, x], [-k * x * y, 1 - k * y * y, y], [-x, -y, z]])


def nearest_quarter_turns(x: float, y: float) -> int:
    """From the image's up to the direction (x, y)."""
    return round(math.atan2(x, -y) / (math.pi / 2)) % 4


def from_rotvec(rotvec_rad: np.ndarray) -> np.ndarray:
    return cv2.Rodrigues(rotvec_rad)[0]


def to_rotvec(matrix: np.ndarray) -> np.ndarray:
    return cv2.Rodrigues(matrix)[0][:, 0]


def to_xyzw(matrix: np.ndarray) -> tuple[float, float, float, float]:
    x, y, z = to_rotvec(matrix).tolist()
    angle = math.sqrt(x * x + y * y + z * z)
    scale = math.sin(angle / 2) / angle if angle else 0.0
    return x * scale, y * scale, z * scale, math.cos(angle / 2)


# The same for arrays of them, as (N, 3) and (N, 3, 3).
_TO_CROSS_MATRIX = -np.cross(np.eye(3)[:, None], np.eye(3)).reshape(3, 9)
_IDENTITY = np.eye(3)


def crosses(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`np.cross`, in a tenth of its time."""
    return ((a @ _TO_CROSS_MATRIX).reshape(-1, 3, 3) @ b[..., None])[..., 0]


def from_rotvecs(rotvecs_rad: np.ndarray) -> np.ndarray:
    angles = np.sqrt((rotvecs_rad**2).sum(1) + 1e-30)[:, None]
    cross = (rotvecs_rad / angles @ _TO_CROSS_MATRIX).reshape(-1, 3, 3)
    return (
        _IDENTITY
        + np.sin(angles)[..., None] * cross
        + (1 - np.cos(angles))[..., None] * (cross @ cross)
    )


def to_rotvecs(matrices: np.ndarray) -> np.ndarray:
    sines = matrices.reshape(-1, 9) @ _TO_CROSS_MATRIX.T / 2
    lengths = np.sqrt((sines**2).sum(1) + 1e-30)
    angles = np.arctan2(lengths, (matrices.trace(0, 1, 2) - 1) / 2)
    rotvecs = sines * (angles / lengths)[:, None]
    for index in np.flatnonzero(angles > 3.1):  # the sines no longer tell the axis
        rotvecs[index] = to_rotvec(matrices[index])
    return rotvecs
