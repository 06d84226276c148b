"""A row per head per image, as CSV or JSON Lines."""

from __future__ import annotations

import csv
import json
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from tokenhpe_ros.geometry.rotations import to_xyzw
from tokenhpe_ros.inputs.shot import Shot
from tokenhpe_ros.people.scene import Head, Scene

COLUMNS = (
    *("source", "frame", "time_s", "id", "yaw_deg", "pitch_deg", "roll_deg", "x_m", "y_m", "z_m"),
    *("qx", "qy", "qz", "qw", "x0_px", "y0_px", "x1_px", "y1_px", "confidence"),
    *("rotation_error_deg", "target", "target_probability"),
)
FIXED_COLUMNS = tuple(f"fixed_{name}" for name in COLUMNS[7:14])
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def records(shot: Shot, scene: Scene, with_fixed: bool = False) -> list[dict[str, Any]]:
    in_fixed = scene.surroundings.in_fixed
    rows = [_record(shot, scene, head) for head in scene.heads]
    for row, head in zip(rows, scene.heads if with_fixed else (), strict=False):
        row |= dict.fromkeys(FIXED_COLUMNS)
        if in_fixed:
            rotation, position_m = in_fixed.of(head.pose)
            row |= zip(
                FIXED_COLUMNS, _rounded(position_m, 4) + _rounded(to_xyzw(rotation), 5), strict=True
            )
    return rows


def _rounded(values: Any, digits: int) -> list[float]:
    return [round(float(value), digits) for value in values]


def _record(shot: Shot, scene: Scene, head: Head) -> dict[str, Any]:
    assert head.estimate is not None
    target, probability = (
        (head.focus.name, float(head.probabilities.max())) if head.focus else (None, None)
    )
    values = (
        *(shot.origin.name, shot.origin.number, round(scene.stamp_s, 6), head.id),
        *_rounded(scene.yaw_pitch_roll(head), 2),
        *_rounded(head.pose.translation_m, 4),
        *_rounded(head.xyzw, 5),
        *_rounded(head.estimate.box, 1),
        *_rounded([head.estimate.confidence, head.estimate.rotation_error_deg], 3),
        *(target, probability and round(probability, 3)),
    )
    return dict(zip(COLUMNS, values, strict=True))


class RecordWriter:
    def __init__(self, file: TextIO, json_lines: bool, columns: Sequence[str]) -> None:
        self._file, self._columns = file, columns
        self._csv = None if json_lines else csv.DictWriter(file, columns, extrasaction="ignore")
        if self._csv:
            self._csv.writeheader()

    def write(self, rows: Iterable[dict[str, Any]]) -> None:
        if self._csv is None:
            self._file.writelines(
                json.dumps({name: row[name] for name in self._columns}) + "\n" for row in rows
            )
        else:
            self._csv.writerows({name: _as_text(v) for name, v in row.items()} for row in rows)


def _as_text(value: Any) -> Any:
    """A spreadsheet would run a name that starts like a formula."""
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value
