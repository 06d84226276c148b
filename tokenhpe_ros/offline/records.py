"""A row per head per image, as CSV or JSON Lines."""

from __future__ import annotations

import csv
import json
from collections.abc import Iterable
from typing import Any, TextIO

from tokenhpe_ros.inputs.shot import Shot
from tokenhpe_ros.people.scene import Head, Scene

COLUMNS = (
    *("source", "frame", "time_s", "id", "yaw_deg", "pitch_deg", "roll_deg", "x_m", "y_m", "z_m"),
    *("qx", "qy", "qz", "qw", "x0_px", "y0_px", "x1_px", "y1_px", "confidence"),
    *("rotation_error_deg", "target", "target_probability"),
)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def records(shot: Shot, scene: Scene) -> list[dict[str, Any]]:
    return [_record(shot, scene, head) for head in scene.heads]


def _record(shot: Shot, scene: Scene, head: Head) -> dict[str, Any]:
    def rounded(values: Any, digits: int) -> list[float]:
        return [round(float(value), digits) for value in values]

    target, probability = (head.focus.name, head.attention[0][1]) if head.focus else (None, None)
    values = (
        *(shot.origin.name, shot.origin.number, round(scene.stamp_s, 6), head.id),
        *rounded(scene.yaw_pitch_roll(head), 2),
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

    def write(self, rows: Iterable[dict[str, Any]]) -> None:
        if self._csv is None:
            self._file.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            self._csv.writerows({name: _as_text(v) for name, v in row.items()} for row in rows)


def _as_text(value: Any) -> Any:
    """A spreadsheet would run a name that starts like a formula."""
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value
