"""Whole pictures with a box for each head or face: a CSV with a row per box."""

from __future__ import annotations

import logging
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tokenhpe_ros.geometry.boxes import Box
from tokenhpe_ros.origin import Origin
from tokenhpe_ros.terms import origin_of_data
from training.data.rows import BOX, Row, read_rows

log = logging.getLogger(__name__)

_IS_FACE = {"": False, "head": False, "face": True}
_IS_IGNORED = dict.fromkeys(["", "0", "false", "no"], False) | dict.fromkeys(
    ["1", "true", "yes"], True
)


class Boxed(NamedTuple):
    box: Box
    is_face: bool  # forehead to chin, not the whole head
    is_ignored: bool  # too small or too doubtful to count either way


@dataclass
class Picture:
    image: Path
    boxes: list[Boxed] = field(default_factory=list)


def load_pictures(root: Path) -> list[Picture]:
    """A bad row costs its whole picture, where the head would otherwise count as background."""
    if not root.exists():
        raise ValueError(f"{root} does not exist; give the data set's folder with --root")
    pictures: dict[Path, Picture] = {}
    spoilt = set()
    for row in read_rows(root, ("image", *BOX), ("kind", "ignore")):
        image = row.file("image")
        try:
            if not image.is_file():
                raise ValueError(f"{image} is not a file")
            picture = pictures.setdefault(image, Picture(image))
            if any(map(row.text, BOX)):
                picture.boxes.append(_boxed(row))
        except ValueError as error:
            log.warning("Skipped the picture of %s: %s", row.where, error)
            spoilt.add(image)
    if usable := [pictures[image] for image in sorted(pictures.keys() - spoilt)]:
        return usable
    raise ValueError(f"{root} holds no usable picture ({len(spoilt)} skipped)")


def origin_of_pictures(root: Path, pictures: list[Picture]) -> Origin:
    return origin_of_data(root, (picture.image for picture in pictures))


def _boxed(row: Row) -> Boxed:
    def choice(name: str, meanings: dict[str, bool]) -> bool:
        if (text := row.text(name).lower().removesuffix(".0")) not in meanings:
            raise ValueError(f"{name} is {text!r}; it must be one of {list(meanings)}")
        return meanings[text]

    x0, y0, x1, y1 = box = row.box()
    if not (0 < x1 - x0 < math.inf and 0 < y1 - y0 < math.inf):
        raise ValueError(f"box {box} is empty or not finite; it must be x0, y0, x1, y1 in px")
    return Boxed(box, choice("kind", _IS_FACE), choice("ignore", _IS_IGNORED))
