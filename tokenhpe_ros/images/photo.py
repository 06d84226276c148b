"""A picture file, judged by its content: its pixels, upright, and its lens if it tells."""

from __future__ import annotations

import io
import math
from numbers import Real
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image

from tokenhpe_ros.dependencies import explained_imports
from tokenhpe_ros.files import written_atomically
from tokenhpe_ros.images.compressed import FILE_FORMATS, decode_image, read_header
from tokenhpe_ros.images.pixels import Frame, ImageError

_HEIF_BRANDS = b"heic", b"heix", b"heim", b"heis", b"mif1"  # at bytes 8 to 12
_FILM_DIAGONAL_MM = math.hypot(36, 24)
_MM_BY_UNIT = {2: 25.4, 3: 10.0, 4: 1.0}  # EXIF's FocalPlaneResolutionUnit
_EXIF_BLOCK = 0x8769


class Photo(NamedTuple):
    frame: Frame
    focal_px: float | None


def _enable_heif() -> None:
    with explained_imports():
        from pillow_heif import register_heif_opener
    register_heif_opener()


def is_photo(path: Path) -> bool:
    """By its first bytes, so a damaged one is a photo too."""
    with path.open("rb") as file:
        start = file.read(16)
    Image.init()
    tests = (Image.OPEN[name][1] for name in FILE_FORMATS)
    return start[8:12] in _HEIF_BRANDS or any(accept and accept(start) for accept in tests)


def read_photo(path: Path) -> Photo:
    data = path.read_bytes()
    if data[8:12] not in _HEIF_BRANDS:
        header = read_header(io.BytesIO(data))
        image = decode_image(data, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    else:
        _enable_heif()
        header = read_header(io.BytesIO(data), ["HEIF"])
        try:
            image = cv2.cvtColor(np.asarray(header.convert("RGB")), cv2.COLOR_RGB2BGR)
        except (OSError, ValueError, EOFError, RuntimeError) as error:
            raise ImageError(f"the image is cut off or damaged: {error}") from error
    return Photo(Frame.from_array(image), _focal_px(header))


def _focal_px(header: Image.Image) -> float | None:
    tags = {ExifTags.TAGS.get(k): v for k, v in header.getexif().get_ifd(_EXIF_BLOCK).items()}

    def number(name: str) -> float:
        value = tags.get(name)
        return float(value) if isinstance(value, Real) and 0 < float(value) < math.inf else 0.0

    short_px, long_px = sorted(header.size)
    taken_short_px, taken_long_px = sorted(map(number, ("ExifImageWidth", "ExifImageHeight")))
    if taken_short_px and not math.isclose(
        taken_long_px / taken_short_px, long_px / short_px, rel_tol=0.02
    ):
        return None  # cropped since, by an unknown amount
    on_film_px = number("FocalLengthIn35mmFilm") / _FILM_DIAGONAL_MM * math.hypot(*header.size)
    unit_mm = _MM_BY_UNIT.get(int(number("FocalPlaneResolutionUnit")), 25.4)
    on_sensor_px = number("FocalLength") * number("FocalPlaneXResolution") / unit_mm
    return on_film_px or on_sensor_px * long_px / (taken_long_px or long_px) or None


def is_photo_name(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in (".heic", ".heif") or Image.registered_extensions().get(suffix) in FILE_FORMATS


def write_photo(path: Path, image_bgr: np.ndarray) -> None:
    if (suffix := path.suffix.lower()) in (".heic", ".heif"):
        _enable_heif()
    code = cv2.COLOR_BGR2GRAY if suffix == ".pgm" else cv2.COLOR_BGR2RGB
    with written_atomically(path) as partial:
        kind = Image.registered_extensions()[suffix]
        Image.fromarray(cv2.cvtColor(image_bgr, code)).save(partial, kind, quality=95)
