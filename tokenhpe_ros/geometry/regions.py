"""The orientation regions, one for each token: the paper's, or ones that cover every side."""

from __future__ import annotations

import math

import numpy as np

from tokenhpe_ros.geometry.rotations import degrees_from_benchmark
from tokenhpe_ros.spec import Architecture

_OUTER_COLUMNS = {"left": 60.0, "": -60.0, "right": -180.0}  # name: the yaw at which it ends
_FINE_COLUMNS = {"left": 60.0, "half left": 20.0, "": -20.0, "half right": -60.0, "right": -180.0}
# The yaw and pitch at each region's middle, in degrees.
_MIDDLES = {
    "up": (0, 50),
    "left": (85, 0),
    "half left": (40, 0),
    "front": (0, 0),
    "half right": (-40, 0),
    "right": (-85, 0),
    "down": (0, -50),
    "back left": (135, 0),
    "back": (180, 0),
    "back right": (-135, 0),
    "crown": (180, -60),
}


def _cells(middle_columns: dict[str, float]) -> dict[str, tuple[float, float]]:
    """The paper's Fig. 5, row by row from the upper left: each one's least yaw and pitch."""
    rows = [("up", 30.0, _OUTER_COLUMNS), ("", -30.0, middle_columns)]
    return {
        f"{row} {column}".strip() or "front": (least_yaw, least_pitch)
        for row, least_pitch, columns in [*rows, ("down", -180.0, _OUTER_COLUMNS)]
        for column, least_yaw in columns.items()
    }


def _toward_camera(yaw_deg: float, pitch_deg: float) -> tuple[float, float, float]:
    """In the head's own axes: the last column of the benchmarks' matrix."""
    yaw, pitch = math.radians(yaw_deg), math.radians(pitch_deg)
    return math.sin(yaw) * math.cos(pitch), -math.sin(pitch), math.cos(yaw) * math.cos(pitch)


_PAPER = {0: {"any": (-180.0, -180.0)}, 9: _cells(_OUTER_COLUMNS), 11: _cells(_FINE_COLUMNS)}
_ALL_ROUND = {0: ["any"], 9: [name for name in _MIDDLES if "half" not in name], 11: list(_MIDDLES)}
_DIRECTIONS = {
    regions: np.array([_toward_camera(*_MIDDLES.get(name, (0, 0))) for name in names])
    for regions, names in _ALL_ROUND.items()
}


def region_names(architecture: Architecture) -> list[str]:
    return list((_ALL_ROUND if architecture.all_round else _PAPER)[architecture.regions])


def region_of(benchmark: np.ndarray, architecture: Architecture) -> int:
    if architecture.all_round:
        # By the side that the camera sees, which has no seam at 180 and does not change with roll.
        return int((_DIRECTIONS[architecture.regions] @ benchmark[:, 2]).argmax())
    yaw_deg, pitch_deg, _ = degrees_from_benchmark(benchmark)
    return next(
        index
        for index, (least_yaw, least_pitch) in enumerate(_PAPER[architecture.regions].values())
        if yaw_deg >= least_yaw and pitch_deg >= least_pitch
    )
