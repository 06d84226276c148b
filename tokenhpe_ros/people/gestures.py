"""Nods and shakes: three quick swings or more, to and fro about one axis of the head."""

from __future__ import annotations

import math

import numpy as np

from tokenhpe_ros.geometry.rotations import to_rotvecs
from tokenhpe_ros.people import MAX_PEOPLE

GESTURES = "nod", "shake"  # about the face frame's y, and its z
_SWINGS = 3  # a glance has two
# A swing must stand clear of the pose's own noise, and of a walker's sway.
_LEAST_RAD, _LEAST_WALKING_RAD, _WALKING_M_S = math.radians(6.5), math.radians(10), 0.5
_LEAST_IN_ERRORS = 0.7
_LEAST_SHARE = 0.25  # of the widest swing so far; less is a head that settles
_WIDEST_RAD = math.radians(80)  # more is looking around
_SWING_TIMES_S = 0.1, 0.72
_DOMINANCE = 1.5  # over the other axis
_LEAD_S = 0.1  # a swing began about this long before it was noticed

# Everything has a value for each axis.
_STATE = np.dtype(
    [
        (name, float, 2)
        for name in ("angle", "low", "high", "direction", "swings", "began_s", "swung_s")
    ]
    + [("least", float, (2, 2)), ("most", float, (2, 2)), ("rotation", float, (3, 3))]
)


class Gestures:
    def __init__(self) -> None:
        self._states = np.zeros(MAX_PEOPLE, _STATE)

    def update(
        self,
        stamp_s: float,
        slots: np.ndarray,
        is_new: np.ndarray,
        rotations: np.ndarray,
        errors_rad: np.ndarray,
        speeds_m_s: np.ndarray,
    ) -> list[tuple[int, str, float]]:
        """For each gesture that has just become clear: its row, its name and when it began."""
        state = self._states[slots]
        if is_new.any():
            state[is_new] = 0
            state["rotation"][is_new] = rotations[is_new]
        last = state["angle"].copy()
        state["angle"] += to_rotvecs(state["rotation"].transpose(0, 2, 1) @ rotations)[:, 1:]
        state["rotation"], angle = rotations, state["angle"]
        is_over = stamp_s - state["swung_s"] > _SWING_TIMES_S[1]
        state["swings"][is_over] = state["direction"][is_over] = 0
        low, high = np.minimum(state["low"], angle), np.maximum(state["high"], angle)
        least_rad = np.where(speeds_m_s > _WALKING_M_S, _LEAST_WALKING_RAD, _LEAST_RAD)
        least_rad = np.maximum(least_rad, _LEAST_IN_ERRORS * errors_rad)[:, None]
        spans_rad = (state["most"] - state["least"]).diagonal(0, 1, 2) * (state["swings"] > 0)
        least_rad = np.maximum(least_rad, _LEAST_SHARE * spans_rad)
        rises = (angle - low > least_rad) & (state["direction"] <= 0)
        falls = (high - angle > least_rad) & (state["direction"] >= 0)
        swings = rises | falls
        # Going on the same way moves the point from which a swing back is measured.
        state["low"] = np.where(swings | (state["direction"] > 0), angle, low)
        state["high"] = np.where(swings | (state["direction"] < 0), angle, high)
        state["least"], state["most"] = (
            np.minimum(state["least"], angle[:, None]),
            np.maximum(state["most"], angle[:, None]),
        )
        found = []
        for row, axis in zip(*np.nonzero(swings), strict=True):
            own = state[row]
            if not own["swings"][axis]:
                own["began_s"][axis] = stamp_s
                own["least"][axis], own["most"][axis] = (
                    np.minimum(last[row], angle[row]),
                    np.maximum(last[row], angle[row]),
                )
            own["swings"][axis] += 1
            own["direction"][axis], own["swung_s"][axis] = 1 if rises[row, axis] else -1, stamp_s
            if own["swings"][axis] == _SWINGS:
                spans_rad, began_s = (
                    own["most"][axis] - own["least"][axis],
                    float(own["began_s"][axis]),
                )
                is_paced = stamp_s - began_s > (_SWINGS - 1) * _SWING_TIMES_S[0]
                if is_paced and _DOMINANCE * spans_rad[1 - axis] < spans_rad[axis] < _WIDEST_RAD:
                    found.append((int(row), GESTURES[axis], began_s - _LEAD_S))
                else:  # it may yet begin with this swing
                    own["swings"][axis], own["began_s"][axis] = 1, stamp_s
                    own["least"][axis] = own["most"][axis] = angle[row]
        self._states[slots] = state
        return found
