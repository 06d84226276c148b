"""A row per head per image, as CSV or JSON Lines."""

from __future__ import annotations

import csv
import json
from typing import Any, TextIO

from tokenhpe_ros.offline.sources import Shot
from tokenhpe_ros.pipeline import Head

COLUMNS = (
    *("source", "frame", "time_s", "id", "yaw_deg", "pitch_deg", "roll_deg", "x_m", "y_m", "z_m"),
    *("qx", "qy", "qz", "qw", "x0_px", "y0_px", "x1_px", "y1_px", "confidence"),
    *("rotation_error_deg", "target", "target_probability"),
)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def record(shot: Shot, head: Head) -> dict[str, Any]:
    def rounded(values: Any, digits: int) -> list[float]:
        return [round(float(value), digits) for value in values]

    target, probability = (head.focus.name, head.attention[0][1]) if head.focus else (None, None)
    values = (
        *(shot.name, shot.number, round(shot.time_s, 6), head.id),
        *rounded(head.yaw_pitch_roll, 2),
        *rounded(head.pose.translation_m, 4),
        *rounded(head.xyzw, 5),
        *rounded(head.estimate.box, 1),
        *rounded([head.estimate.confidence, head.estimate.rotation_error_deg], 3),
        *(target, probability and round(probability, 3)),
    )
    return dict(zip(COLUMNS, values, strict=True))


class RecordWriter:
    def __init__(self, file: TextIO, json_lines: bool) -> None:
        self._file = file
        self._csv = None if json_lines else csv.DictWriter(file, COLUMNS)
        if self._csv:
            self._csv.writeheader()

    def write(self, row: dict[str, Any]) -> None:
        if self._csv is None:
            print(json.dumps(row), file=self._file)
        elif row["source"].lstrip(" ").startswith(_FORMULA_STARTS):  # a spreadsheet would run it
            self._csv.writerow(row | {"source": "'" + row["source"]})
        else:
            self._csv.writerow(row)
