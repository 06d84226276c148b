"""The peer: opentrack's network, with the least work around it that gives a rotation."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from tokenhpe_ros.geometry.boxes import Box, centre_and_size

_SIZE_PX, _SCALE = 129, 1.25


class Opentrack:
    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(str(path), options)

    def xyzw(self, image_bgr: np.ndarray, box: Box) -> np.ndarray:
        """The head in optical axes; the identity when it is frontal."""
        x, y, size = centre_and_size(box)
        side = round(_SCALE * size)
        x0, y0 = round(x - side / 2), round(y - side / 2)
        crop = image_bgr[max(y0, 0) : y0 + side, max(x0, 0) : x0 + side]
        if crop.shape[:2] != (side, side):
            top, left = max(-y0, 0), max(-x0, 0)
            bottom, right = side - top - crop.shape[0], side - left - crop.shape[1]
            crop = cv2.copyMakeBorder(crop, top, bottom, left, right, cv2.BORDER_CONSTANT)
        grey = cv2.cvtColor(cv2.resize(crop, (_SIZE_PX, _SIZE_PX)), cv2.COLOR_BGR2GRAY)
        scaled = grey[None, None] * np.float32(1 / 255) - np.float32(0.5)
        return self._session.run(["quat"], {"x": scaled})[0][0]
