"""One's own images: a CSV with a row per face."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from training.data.face import Entries, Face
from training.data.rows import BOX, Row, read_rows

ANGLES = ("yaw", "pitch", "roll")
REQUIRED = ("image", *BOX, *ANGLES)
EYES = ("eyes_x", "eyes_y", "eye_span")
COLUMNS = (*REQUIRED, "person", *EYES, "eye_span_m")


def table_entries(root: Path) -> Entries:
    for row in read_rows(root, REQUIRED, COLUMNS):
        yield row.where, partial(_face, row)


def _face(row: Row) -> Face:
    box = row.box()
    yaw, pitch, roll = map(row.number, ANGLES)
    eyes = None
    if any(map(row.text, EYES)):
        eyes = row.number("eyes_x"), row.number("eyes_y"), row.number("eye_span")
    eye_span_m = row.number("eye_span_m") if row.text("eye_span_m") else None
    person = (row.text("person") or row.text("image").replace("\\", "/")).lower()
    return Face(row.file("image"), person, box, (yaw, pitch, roll), eyes, eye_span_m)
