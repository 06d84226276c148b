"""Decodes sensor_msgs/CompressedImage and image files."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Sequence
from typing import Any, BinaryIO

import cv2
import numpy as np
from PIL import Image

from tokenhpe_ros.images.pixels import MAX_PIXELS, Frame, ImageError, check_size

FILE_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM")
_END_OF_JPEG = b"\xff\xd9"


def read_header(stream: BinaryIO, formats: Sequence[str] = FILE_FORMATS) -> Image.Image:
    """With no pixels yet. Raises ImageError unless they would be of a bearable size."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # ours is lower
            header = Image.open(stream, formats=list(formats))
    except Image.DecompressionBombError as error:
        raise ImageError(f"the image is past the limit of {MAX_PIXELS:,} pixels") from error
    except (OSError, ValueError) as error:
        raise ImageError(f"the data is damaged, or not {', '.join(formats)}") from error
    check_size(*header.size)
    return header


def decode_image(data: bytes, flags: int) -> np.ndarray:
    """`cv2.imdecode`, once the header has passed."""
    header = read_header(stream := io.BytesIO(data))
    # OpenCV 4.5 would make up the missing rows of a JPEG.
    is_cut_off = header.format in ("JPEG", "MPO") and _END_OF_JPEG not in stream.read()
    image = None if is_cut_off else cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if image is None:
        raise ImageError(f"the image is cut off or damaged after its header ({len(data)} bytes)")
    return image


def frame_from_compressed(format_text: str, data: bytes, colour: bool) -> Frame:
    """`format_text` is "jpeg", or image_transport's "ENCODING; jpeg compressed PAYLOAD"."""
    encoding, _, payload = (part.strip() for part in format_text.lower().partition(";"))
    # A payload of another encoding has been demosaiced already, to colour or to grey.
    is_mosaic = encoding.startswith("bayer_") and not re.search("(bgr|rgb|mono)[0-9]+$", payload)
    mode = cv2.IMREAD_COLOR if colour and not is_mosaic else cv2.IMREAD_GRAYSCALE
    # The calibration and the boxes describe the pixels as sent, whatever an EXIF tag says.
    image = decode_image(data, mode | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION)
    if is_mosaic:
        return Frame(image[..., None], f"{encoding.rstrip('0123456789')}{8 * image.itemsize}")
    return Frame.from_array(image)


def frame_from_message(message: Any, colour: bool) -> Frame:
    """An Image or a CompressedImage. Without `colour`, the latter decodes in half the time."""
    if hasattr(message, "format"):
        return frame_from_compressed(message.format, message.data, colour)
    return Frame.from_message(message)
