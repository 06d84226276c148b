"""A depth image that is aligned with the camera's, raw or as image_transport compresses it."""

from __future__ import annotations

import struct
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from tokenhpe_ros.images.compressed import decode_image
from tokenhpe_ros.images.pixels import ImageError, view_samples

_ENCODINGS = {"16uc1": ("u2", 0.001), "mono16": ("u2", 0.001), "32fc1": ("f4", 1.0)}  # REP-118
# compressed_depth_image_transport's ConfigHeader: a format, and the inverse depth's two constants.
_HEADER = struct.Struct("<iff")


def encoding_of(message: Any) -> str:
    """Of an Image, or of what a CompressedImage was made from."""
    text = message.format.partition(";")[0] if hasattr(message, "format") else message.encoding
    return text.strip().lower()


def may_be_depth(message: Any) -> bool:
    return encoding_of(message) in _ENCODINGS


class Depth:
    def __init__(self, message: Any) -> None:
        """Nothing is decoded until a head needs it."""
        self._message, self._encoding = message, encoding_of(message)
        if not may_be_depth(message):
            raise ImageError(f"depth encoding {self._encoding!r} is not 16UC1 or 32FC1")

    @cached_property
    def _values(self) -> np.ndarray:
        message, dtype = self._message, _ENCODINGS[self._encoding][0]
        if not hasattr(message, "format"):
            return view_samples(message, message.height, 1, dtype)[..., 0]
        if "rvl" in message.format.lower():
            raise ImageError("depth in RVL is not read; set the camera's compressedDepth to png")
        data, has_header = bytes(message.data), "compresseddepth" in message.format.lower()
        mode = cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH
        values = decode_image(data[_HEADER.size * has_header :], mode)
        if dtype == "u2" or not has_header:
            return values
        _, numerator, offset = _HEADER.unpack_from(data)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(values, numerator / (values.astype(np.float32) - offset), np.nan)

    def at_m(self, across: np.ndarray, down: np.ndarray) -> np.ndarray:
        """On a grid, given in shares of the image's sides. A hole is 0 or not finite."""
        rows, columns = self._values.shape
        xs = (across * columns).astype(int).clip(0, columns - 1)
        ys = (down * rows).astype(int).clip(0, rows - 1)
        return self._values[ys[:, None], xs] * _ENCODINGS[self._encoding][1]
