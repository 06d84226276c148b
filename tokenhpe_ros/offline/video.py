"""Writes annotated frames as a video that keeps their timing, and tells a video that is cut off."""

from __future__ import annotations

import struct
from pathlib import Path

import cv2
import numpy as np

CODECS = {".mp4": "mp4v", ".avi": "MJPG"}
_LONGEST_PAUSE_S = 60.0
_FASTEST_FPS = 600.0  # MPEG-4 counts a second in 16 bits, and the rate is given in hundredths


def is_cut_off(path: Path) -> bool:
    """Whether an AVI, MP4 or Matroska file is shorter than it says. OpenCV would just stop."""
    if not path.is_file():
        return False
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(128)
        if start[:4] == b"RIFF":
            return 8 + int.from_bytes(start[4:8], "little") > size
        if start[:4] == b"\x1a\x45\xdf\xa3":
            before, _, segment = start.partition(b"\x18\x53\x80\x67")
            if not segment:
                return False
            width = 9 - segment[0].bit_length()  # of the length, which is all ones if unknown
            unknown = (1 << 7 * width) - 1
            length = int.from_bytes(segment[:width], "big") & unknown
            return length != unknown and len(before) + 4 + width + length > size
        end = 0
        while start[4:8] == b"ftyp" and end + 16 <= size:
            file.seek(end)
            length, kind, long_length = struct.unpack(">I4sQ", file.read(16))
            if not kind.isalnum() or (length := long_length if length == 1 else length) < 8:
                break
            end += length
        return end > size


class VideoWriter:
    """Frames of another size than the first are fitted into it."""

    def __init__(self, path: Path, fps: float) -> None:
        if path.suffix.lower() not in CODECS:
            raise ValueError(
                f"a video's name must end in {' or '.join(CODECS)}, not {path.suffix!r}"
            )
        self._path, self._fps = path, min(max(round(fps, 2), 0.01), _FASTEST_FPS)
        self._writer: cv2.VideoWriter | None = None
        self._size = 0, 0
        self._last: tuple[float | None, np.ndarray] | None = None
        self._count = 0
        self._behind = 0.0  # frames that the video lags the times by

    def write(self, image_bgr: np.ndarray, time_s: float | None = None) -> None:
        """With times that come unevenly, frames are repeated or left out to match them."""
        height, width = image_bgr.shape[:2]
        if self._writer is None:
            self._size = width + width % 2, height + height % 2  # codecs need even sides
            codec = cv2.VideoWriter_fourcc(*CODECS[self._path.suffix.lower()])  # type: ignore[attr-defined]
            self._writer = cv2.VideoWriter(str(self._path), codec, self._fps, self._size)
            if not self._writer.isOpened():
                raise OSError(f"OpenCV cannot write the video {self._path}")
        if (width, height) != self._size:
            scale = min(self._size[0] / width, self._size[1] / height)
            image_bgr = cv2.warpAffine(image_bgr, scale * np.eye(2, 3), self._size)
        (last_s, last_image), self._last = self._last or (None, image_bgr), (time_s, image_bgr)
        if time_s is not None and last_s is not None and time_s > last_s:
            self._behind += min(time_s - last_s, _LONGEST_PAUSE_S) * self._fps - 1
        repeats = int(self._behind + np.copysign(1e-3, self._behind))  # less than one is jitter
        self._behind -= max(repeats, -1)
        for image in [last_image] * repeats + [image_bgr] * (repeats >= 0):
            self._writer.write(image)
            self._count += 1

    def close(self) -> None:
        """Raises OSError unless the end can be read back: OpenCV reports no failed write."""
        if self._writer is None:
            return
        self._writer.release()
        capture = cv2.VideoCapture(str(self._path))
        is_whole = capture.get(cv2.CAP_PROP_FRAME_COUNT) == self._count and not is_cut_off(
            self._path
        )
        capture.release()
        if not is_whole:
            raise OSError("the video could not be written whole; is the disk full?")
