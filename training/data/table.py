"""One's own images: a CSV with a row per face, as a spreadsheet or a person saves it."""

from __future__ import annotations

import csv
import io
import re
from functools import partial
from pathlib import Path

from training.data.face import Entries, Face

BOX, ANGLES = ("x0", "y0", "x1", "y1"), ("yaw", "pitch", "roll")
REQUIRED = ("image", *BOX, *ANGLES)
EYES = ("eyes_x", "eyes_y", "eye_span")
COLUMNS = (*REQUIRED, "person", *EYES)
_MAX_TITLE_ROWS = 20


def table_entries(root: Path) -> Entries:
    """`root` is the CSV, or a folder that holds `labels.csv`."""
    path = root / "labels.csv" if root.is_dir() else root
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from error
    separator, header_line, names = _find_header(path, text)
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for cells in rows:
            if rows.line_num > header_line and any(map(str.strip, cells)):
                yield f"{path}, line {rows.line_num}", partial(_face, path.parent, names, cells)
    except csv.Error as error:
        raise ValueError(f"{path}, line {rows.line_num}: {error}") from error


def _find_header(path: Path, text: str) -> tuple[str, int, list[str]]:
    """The separator, the header's line number and the column names."""
    missing = list(REQUIRED)
    for number, line in enumerate(text.split("\n", _MAX_TITLE_ROWS)[:_MAX_TITLE_ROWS], start=1):
        for separator in ",;\t|":
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
            names = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in cells]
            missing = min(missing, [name for name in REQUIRED if name not in names], key=len)
            if not missing:
                if twice := [name for name in COLUMNS if names.count(name) > 1]:
                    raise ValueError(f"{path} has the column {twice[0]!r} twice")
                return separator, number, names
    raise ValueError(f"{path} lacks the columns {', '.join(missing)}")


def _face(folder: Path, names: list[str], cells: list[str]) -> Face:
    if any(map(str.strip, cells[len(names) :])):
        raise ValueError("it has more cells than the header; is a decimal comma unquoted?")
    row = dict(zip(names, map(str.strip, cells), strict=False))

    def number(name: str) -> float:
        text = row.get(name, "")
        try:  # no value here reaches the thousands with a separator, so a comma is a decimal mark
            return float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-").rstrip("°"))
        except ValueError:
            raise ValueError(f"{name} is {text!r}, not a number") from None

    image = row.get("image", "").replace("\\", "/")
    x0, y0, x1, y1 = map(number, BOX)
    yaw, pitch, roll = map(number, ANGLES)
    eyes = None
    if any(map(row.get, EYES)):
        eyes = number("eyes_x"), number("eyes_y"), number("eye_span")
    person = (row.get("person") or image).lower()
    return Face(folder / image, person, (x0, y0, x1, y1), (yaw, pitch, roll), eyes)
