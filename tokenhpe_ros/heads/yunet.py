"""OpenCV's face detector (Wu et al. 2023), for those who prefer it to the built-in one."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from tokenhpe_ros.dependencies import explained_imports
from tokenhpe_ros.geometry.boxes import Detection, scaled
from tokenhpe_ros.geometry.face_shape import head_around
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.spec import ModelError

HUB_FILE = "opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx"
_MAX_SIDE_PX = 640
LEAST_SCORE = 0.7


def download() -> Path:
    with explained_imports():
        from huggingface_hub import hf_hub_download
    try:
        return Path(hf_hub_download(*HUB_FILE))
    except Exception as error:  # the hub client passes on its HTTP library's errors
        raise ModelError(f"Cannot download {'/'.join(HUB_FILE)}: {error}") from error


class YuNet:
    def __init__(self, path: Path) -> None:
        try:
            self._network = cv2.FaceDetectorYN.create(str(path), "", (64, 64), LEAST_SCORE)
            self._network.detect(np.zeros((64, 64, 3), np.uint8))
        except cv2.error as error:
            raise ModelError(
                f"Cannot load the detector {path}: it is damaged, or neither this package's nor "
                f"YuNet, which needs OpenCV 4.8 or later. OpenCV says: {error}"
            ) from error

    def heads(self, frame: Frame) -> list[Detection]:
        shrink = max(1.0, max(frame.width, frame.height) / _MAX_SIDE_PX)
        size = max(1, round(frame.width / shrink)), max(1, round(frame.height / shrink))
        self._network.setInputSize(size)
        _, found = self._network.detect(cv2.resize(frame.bgr(), size, interpolation=cv2.INTER_AREA))
        return [
            Detection(head_around(scaled((x, y, x + w, y + h), shrink, shrink)), score=score)
            for x, y, w, h, *_, score in ([] if found is None else found.tolist())
        ]
