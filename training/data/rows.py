"""A CSV of labels, as a spreadsheet or a person saves it."""

from __future__ import annotations

import csv
import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tokenhpe_ros.files import written_atomically
from tokenhpe_ros.geometry.boxes import Box

BOX = ("x0", "y0", "x1", "y1")
_MAX_TITLE_ROWS = 20


class Row:
    """Cells are judged when they are read, so that a bad one costs its own row only."""

    def __init__(self, path: Path, line: int, names: list[str], cells: list[str]) -> None:
        self.where, self._folder = f"{path}, line {line}", path.parent
        self._cells = dict(zip(names, map(str.strip, cells), strict=False))
        self._is_too_long = any(map(str.strip, cells[len(names) :]))

    def text(self, name: str) -> str:
        if self._is_too_long:
            raise ValueError("it has more cells than the header; is a decimal comma unquoted?")
        return self._cells.get(name, "")

    def number(self, name: str) -> float:
        text = self.text(name)
        try:  # no value here reaches the thousands with a separator, so a comma is a decimal mark
            return float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-").rstrip("°"))
        except ValueError:
            raise ValueError(f"{name} is {text!r}, not a number") from None

    def box(self, prefix: str = "") -> Box:
        x0, y0, x1, y1 = (self.number(prefix + name) for name in BOX)
        return x0, y0, x1, y1

    def file(self, name: str) -> Path:
        return self._folder / self._cells.get(name, "").replace("\\", "/")


def read_rows(root: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Iterator[Row]:
    """`root` is the CSV, or a folder that holds `labels.csv`."""
    path = root / "labels.csv" if root.is_dir() else root
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from error
    separator, header_line, names = _find_header(path, text, required)
    if twice := [name for name in (*required, *optional) if names.count(name) > 1]:
        raise ValueError(f"{path} has the column {twice[0]!r} twice")
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for cells in rows:
            if rows.line_num > header_line and any(map(str.strip, cells)):
                yield Row(path, rows.line_num, names, cells)
    except csv.Error as error:
        raise ValueError(f"{path}, line {rows.line_num}: {error}") from error


def _find_header(path: Path, text: str, required: Sequence[str]) -> tuple[str, int, list[str]]:
    """The separator, the header's line number and the column names."""
    missing = list(required)
    for number, line in enumerate(text.split("\n", _MAX_TITLE_ROWS)[:_MAX_TITLE_ROWS], start=1):
        for separator in ",;\t|":
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
            names = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in cells]
            missing = min(missing, [name for name in required if name not in names], key=len)
            if not missing:
                return separator, number, names
    raise ValueError(f"{path} lacks the columns {', '.join(missing)}")


def write_rows(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """Paths are written from the CSV's folder, as `Row.file` reads them."""

    def cell(value: object) -> object:
        if isinstance(value, Path):
            return _as_text(os.path.relpath(value.parent.resolve() / value.name, folder))
        return round(value, 4) if isinstance(value, float) else value

    folder = path.parent.resolve()
    with written_atomically(path) as partial, partial.open("w", encoding="utf-8", newline="") as f:
        writer = csv.DictWriter(f, list(rows[0]))
        writer.writeheader()
        writer.writerows({name: cell(value) for name, value in row.items()} for row in rows)


def _as_text(relative_path: str) -> str:
    """A spreadsheet would run a name such as `=1+1.jpg` as a formula."""
    return relative_path if re.match(r"[\w.]", relative_path) else f"./{relative_path}"
