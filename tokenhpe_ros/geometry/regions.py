"""The paper's orientation regions (Fig. 5), numbered row by row from the image's upper left."""

from __future__ import annotations

_OUTER_COLUMNS = {"left": 60.0, "": -60.0, "right": -180.0}  # name: the yaw at which it ends
_FINE_COLUMNS = {"left": 60.0, "half left": 20.0, "": -20.0, "half right": -60.0, "right": -180.0}


def _table(middle_columns: dict[str, float]) -> dict[str, tuple[float, float]]:
    rows = [("up", 30.0, _OUTER_COLUMNS), ("", -30.0, middle_columns)]
    return {
        f"{row} {column}".strip() or "front": (least_yaw, least_pitch)
        for row, least_pitch, columns in [*rows, ("down", -180.0, _OUTER_COLUMNS)]
        for column, least_yaw in columns.items()
    }


# For each number of tokens, each region's name and its least yaw and pitch in degrees.
REGIONS = {1: {"any": (-180.0, -180.0)}, 9: _table(_OUTER_COLUMNS), 11: _table(_FINE_COLUMNS)}


def region_of(yaw_deg: float, pitch_deg: float, tokens: int) -> int:
    return next(
        index
        for index, (least_yaw, least_pitch) in enumerate(REGIONS[tokens].values())
        if yaw_deg >= least_yaw and pitch_deg >= least_pitch
    )
