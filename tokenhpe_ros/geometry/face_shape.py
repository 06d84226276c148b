"""An average face's outline, which gives one meaning to "the face box" whoever drew the box."""

from __future__ import annotations

import numpy as np

from tokenhpe_ros.images.crop import Box

# In the face frame, in outer eye-corner spans; fitted to 300W-LP's boxes around 68 landmarks.
_LEFT_HALF = np.array(
    [
        [0.14, 0.38, 0.27],  # top of the brow
        [-0.01, 0.59, 0.22],  # end of the brow
        [-0.78, 0.83, -0.07],  # in front of the ear
        [-0.66, 0.68, -0.87],  # angle of the jaw
        [-0.04, 0.31, -1.2],  # side of the chin
        [-0.1, 0.05, -1.35],  # chin
        [0.46, 0.0, -0.41],  # tip of the nose
    ]
)
OUTLINE = np.vstack([_LEFT_HALF, _LEFT_HALF * (1, -1, 1)])


def landmark_box(face: np.ndarray, eyes_xy: np.ndarray, span: float) -> Box:
    """The box from brows to chin, for a face frame's rotation in optical axes."""
    points = eyes_xy + span * (OUTLINE @ face[:2].T)
    (x0, y0), (x1, y1) = points.min(0).tolist(), points.max(0).tolist()
    return x0, y0, x1, y1
