"""A small face detector, for robots and recordings that bring none."""

from __future__ import annotations

import importlib.util
from pathlib import Path

import cv2
import numpy as np

from tokenhpe_ros.dependencies import explained_imports
from tokenhpe_ros.geometry.boxes import Detection, scaled
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.spec import ModelError

HUB_FILE = "opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx"
MAX_SIDE_PX = 640
_CASCADE = "haarcascade_frontalface_alt2.xml"
_DEBIAN_CASCADES = "/usr/share/opencv4/haarcascades"


def _yunet_path(model: str) -> str | None:
    if model == "hub":
        with explained_imports():
            from huggingface_hub import hf_hub_download
        try:
            return hf_hub_download(*HUB_FILE)
        except Exception as error:  # the hub client passes on its HTTP library's errors
            raise ModelError(f"Cannot download {'/'.join(HUB_FILE)}: {error}") from error
    if model == "" and importlib.util.find_spec("huggingface_hub"):
        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(*HUB_FILE)
        return cached if isinstance(cached, str) else None
    return None if model in ("", "cascade") else str(Path(model).expanduser())


class FaceDetector:
    def __init__(self, model: str = "") -> None:
        """`model` is a YuNet file, "hub" to download one, "cascade", or "" for what is at hand."""
        path = _yunet_path(model)
        self.name = "YuNet" if path else "OpenCV's frontal cascade"
        self._yunet = None
        if path:
            try:
                self._yunet = cv2.FaceDetectorYN.create(path, "", (64, 64), 0.7)
                self._yunet.detect(np.zeros((64, 64, 3), np.uint8))
            except cv2.error as error:
                raise ModelError(
                    f"Cannot run {path} as YuNet, which needs OpenCV 4.8 or later: {error}"
                ) from error
            return
        wheel_folder = getattr(getattr(cv2, "data", None), "haarcascades", "")
        cascade = Path(wheel_folder or _DEBIAN_CASCADES, _CASCADE)
        if not (hasattr(cv2, "CascadeClassifier") and cascade.is_file()):
            raise ModelError(
                f"OpenCV {cv2.__version__} has no face cascade here. Install opencv-data (apt) or "
                "'opencv-python-headless<5' (pip), or give YuNet's file or 'hub' as the detector."
            )
        self._cascade = cv2.CascadeClassifier(str(cascade))

    @property
    def needs_colour(self) -> bool:
        return self._yunet is not None

    def detect(self, frame: Frame) -> list[Detection]:
        image = frame.bgr() if self._yunet else frame.region(0, 0, frame.width, frame.height, 1)
        shrink = max(1.0, max(frame.width, frame.height) / MAX_SIDE_PX)
        size = max(1, round(frame.width / shrink)), max(1, round(frame.height / shrink))
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        if self._yunet:
            self._yunet.setInputSize(size)
            found = self._yunet.detect(image)[1]
        else:
            # Generous, since the pose model rejects boxes that hold no face.
            found = np.array(self._cascade.detectMultiScale(image, 1.2, 2, minSize=(28, 28)))
        rows = [] if found is None else found.tolist()
        return [Detection(scaled((x, y, x + w, y + h), shrink, shrink)) for x, y, w, h, *_ in rows]
