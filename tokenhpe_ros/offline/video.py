"""Writes annotated frames as a video."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

CODECS = {".mp4": "mp4v", ".avi": "MJPG"}


class VideoWriter:
    """Frames of another size than the first are fitted into it."""

    def __init__(self, path: Path, fps: float) -> None:
        if path.suffix.lower() not in CODECS:
            raise ValueError(
                f"a video's name must end in {' or '.join(CODECS)}, not {path.suffix!r}"
            )
        self._path, self._fps = path, fps
        self._writer: cv2.VideoWriter | None = None
        self._size = 0, 0

    def write(self, image_bgr: np.ndarray) -> None:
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
        self._writer.write(image_bgr)

    def close(self) -> None:
        if self._writer is not None:
            self._writer.release()
