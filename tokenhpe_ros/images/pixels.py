"""Images in a camera's own pixel format. Only the regions that are asked for get converted."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import cv2
import numpy as np

from tokenhpe_ros.images.exposure import level_range

MAX_PIXELS = 128_000_000  # 8K video has 33 million, and a phone's photo up to 108
MAX_SIDE_PX = 16384
_LEAST_WHITE = {"u2": 255, "f4": 1e-6}  # floats may end at 1, or anywhere


class ImageError(ValueError):
    """An image cannot be used; the message says why."""


class _Format(NamedTuple):
    samples: int  # per pixel, in the first plane
    to_grey: int | None  # OpenCV's conversion; None where there is nothing to do
    to_rgb: int | None
    dtype: str = "u1"
    chroma_rows: float = 0.0  # in a second plane, for each row of the first
    multiple: tuple[int, int] = (1, 1)  # of width and height, where pixels share their colour


_EIGHT_OR_SIXTEEN_BITS = {
    "mono": _Format(1, None, cv2.COLOR_GRAY2RGB),
    "rgb": _Format(3, cv2.COLOR_RGB2GRAY, None),
    "bgr": _Format(3, cv2.COLOR_BGR2GRAY, cv2.COLOR_BGR2RGB),
    "rgba": _Format(4, cv2.COLOR_RGBA2GRAY, cv2.COLOR_RGBA2RGB),
    "bgra": _Format(4, cv2.COLOR_BGRA2GRAY, cv2.COLOR_BGRA2RGB),
    # OpenCV names a Bayer pattern from its second row and column, ROS from its first.
    "bayer_rggb": _Format(1, cv2.COLOR_BayerBG2GRAY, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": _Format(1, cv2.COLOR_BayerRG2GRAY, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": _Format(1, cv2.COLOR_BayerGR2GRAY, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": _Format(1, cv2.COLOR_BayerGB2GRAY, cv2.COLOR_BayerGB2RGB),
}
_UYVY = _Format(2, cv2.COLOR_YUV2GRAY_UYVY, cv2.COLOR_YUV2RGB_UYVY, multiple=(2, 1))
_YUY2 = _Format(2, cv2.COLOR_YUV2GRAY_YUY2, cv2.COLOR_YUV2RGB_YUY2, multiple=(2, 1))
_ENCODING_BY_CHANNELS = {1: "mono", 3: "bgr", 4: "bgra"}
FORMATS = {
    **{f"{name}8": form for name, form in _EIGHT_OR_SIXTEEN_BITS.items()},
    **{f"{name}16": form._replace(dtype="u2") for name, form in _EIGHT_OR_SIXTEEN_BITS.items()},
    **dict.fromkeys(["uyvy", "yuv422"], _UYVY),
    **dict.fromkeys(["yuyv", "yuy2", "yuv422_yuy2"], _YUY2),
    "nv12": _Format(1, None, cv2.COLOR_YUV2RGB_NV12, chroma_rows=0.5, multiple=(2, 2)),
    "nv21": _Format(1, None, cv2.COLOR_YUV2RGB_NV21, chroma_rows=0.5, multiple=(2, 2)),
    "nv24": _Format(1, None, cv2.COLOR_YCrCb2RGB, chroma_rows=2),
    # What cv_bridge writes for an OpenCV image that was given no encoding.
    **{
        f"{depth}c{channels}": _EIGHT_OR_SIXTEEN_BITS[name]._replace(dtype=dtype)
        for depth, dtype in {"8u": "u1", "16u": "u2", "32f": "f4"}.items()
        for channels, name in _ENCODING_BY_CHANNELS.items()
    },
}


def check_size(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise ImageError(f"the image is empty ({width}x{height})")
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE_PX:
        raise ImageError(
            f"the image is {width}x{height}; the limit is {MAX_PIXELS:,} pixels "
            f"and {MAX_SIDE_PX} a side"
        )


def view_samples(message: Any, rows: int, samples: int, dtype: str) -> np.ndarray:
    """The data of a sensor_msgs/Image as (rows, width, samples), with no copy and no padding."""
    check_size(message.width, message.height)
    sample = np.dtype(dtype).newbyteorder(">" if message.is_bigendian else "<")
    row_bytes = message.width * samples * sample.itemsize
    if message.step < row_bytes:
        raise ImageError(
            f"step is {message.step} bytes, but {message.width} pixels of {message.encoding} "
            f"need {row_bytes}"
        )
    if len(message.data) < message.step * rows:
        raise ImageError(
            f"data holds {len(message.data)} bytes, but {rows} rows of step {message.step} "
            f"need {message.step * rows}"
        )
    strides = message.step, samples * sample.itemsize, sample.itemsize
    return np.ndarray((rows, message.width, samples), sample, message.data, strides=strides)


def _format(encoding: str) -> _Format:
    if encoding.lower() not in FORMATS:
        raise ImageError(f"unknown encoding {encoding!r}; known: {', '.join(FORMATS)}")
    return FORMATS[encoding.lower()]


class Frame:
    def __init__(self, samples: np.ndarray, encoding: str) -> None:
        """`samples` is (rows, width, samples per pixel), with any chroma plane's rows last."""
        self._samples, self._format = samples, _format(encoding)
        rows, self.width = samples.shape[:2]
        self.height = int(rows / (1 + self._format.chroma_rows))
        check_size(self.width, self.height)
        if self.width % self._format.multiple[0] or self.height % self._format.multiple[1]:
            raise ImageError(f"{encoding} needs an even size, not {self.width}x{self.height}")

    @classmethod
    def from_array(cls, image: np.ndarray) -> Frame:
        """An image as OpenCV holds it: grey, BGR or BGRA; 8 or 16 bits."""
        if not isinstance(image, np.ndarray):
            raise ImageError(f"the image is {type(image).__name__}, not a NumPy array")
        samples = image[..., None] if image.ndim == 2 else image
        name = _ENCODING_BY_CHANNELS.get(samples.shape[2]) if samples.ndim == 3 else None
        if name is None or image.dtype.kind != "u" or image.itemsize > 2:
            raise ImageError(
                f"the image is {image.dtype} of shape {image.shape}; it must be uint8 or uint16, "
                "and (height, width) or (height, width, 3 or 4)"
            )
        return cls(samples, f"{name}{8 * image.itemsize}")

    @classmethod
    def from_message(cls, message: Any) -> Frame:
        """Anything with the fields of sensor_msgs/Image."""
        form = _format(message.encoding)
        rows = math.ceil(message.height * (1 + form.chroma_rows))
        samples = view_samples(message, rows, form.samples, form.dtype)
        if form.chroma_rows == 2 and message.step > message.width:  # padded once for two rows
            shape, strides = (
                (message.height, 2, message.width),
                (2 * message.step, message.width, 1),
            )
            chroma = np.ndarray(
                shape, np.uint8, message.data, message.height * message.step, strides
            )
            samples = np.concatenate(
                [samples[: message.height], chroma.reshape(-1, message.width, 1)]
            )
        return cls(samples, message.encoding)

    def region(self, x0: int, y0: int, x1: int, y1: int, channels: int) -> np.ndarray:
        """uint8 grey (H, W) or RGB (H, W, 3). Bounds must be even, or the image's edge."""
        form = self._format
        samples = self._samples[y0:y1, x0:x1]
        if form.chroma_rows and channels == 3:
            samples = self._with_chroma(samples, x0, y0, x1, y1)
        if form.dtype != "u1":
            # 10- and 12-bit sensors fill only the low bits, so a fixed shift would give black.
            samples = np.nan_to_num(samples, posinf=0, neginf=0)
            gain = np.float32(255 / max(level_range(samples)[1], _LEAST_WHITE[form.dtype]))
            samples = (samples * gain + 0.5).clip(0, 255).astype(np.uint8)
        code = form.to_grey if channels == 1 else form.to_rgb
        if code is None:
            return samples[..., 0] if channels == 1 else samples
        return cv2.cvtColor(samples, code)

    def _with_chroma(self, luma: np.ndarray, x0: int, y0: int, x1: int, y1: int) -> np.ndarray:
        plane = self._samples[self.height :]
        if self._format.chroma_rows < 1:
            return np.concatenate([luma, plane[y0 // 2 : y1 // 2, x0:x1]])
        u_and_v = plane[2 * y0 : 2 * y1].reshape(-1, self.width, 2)[:, x0:x1]
        return np.dstack([luma, u_and_v[..., ::-1]])

    def bgr(self) -> np.ndarray:
        """A copy of the whole image, for drawing on."""
        return cv2.cvtColor(self.region(0, 0, self.width, self.height, 3), cv2.COLOR_RGB2BGR)
