"""An average head's outline, which gives face and head boxes one meaning, whoever drew them."""

from __future__ import annotations

import numpy as np

from tokenhpe_ros.geometry.boxes import Box, turned

EYE_SPAN_M = 0.09  # an average adult's, between the outer corners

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
_EARS, _HAIR = 0.21, 0.26  # beside and above a face, in its widths and heights
_SKULL_CENTRE, _SKULL_RADII = np.array([-0.85, 0.0, 0.35]), np.array([1.15, 0.97, 1.07])


def landmark_box(face: np.ndarray, eyes_xy: np.ndarray, span: float) -> Box:
    """The box from brows to chin, for a face frame's rotation in optical axes."""
    points = eyes_xy + span * (OUTLINE @ face[:2].T)
    (x0, y0), (x1, y1) = points.min(0).tolist(), points.max(0).tolist()
    return x0, y0, x1, y1


def head_box(face: np.ndarray, eyes_xy: np.ndarray, span: float) -> Box:
    """The same for the whole head, with short hair."""
    centre = eyes_xy + span * (face[:2] @ _SKULL_CENTRE)
    reach = span * np.linalg.norm(face[:2] * _SKULL_RADII, axis=1)
    corners = np.reshape(landmark_box(face, eyes_xy, span), (2, 2))
    x0, y0 = np.minimum(corners[0], centre - reach).tolist()
    x1, y1 = np.maximum(corners[1], centre + reach).tolist()
    return x0, y0, x1, y1


def hidden_share(face: np.ndarray) -> float:
    """From 0 to 1 between 96 and 123 degrees of yaw, or 49 and 72 of looking down."""
    away, _, crown_away = face[2].tolist()
    return min(max((away - 0.1) / 0.45, (-crown_away - 0.75) / 0.2, 0.0), 1.0)


def eyes_behind_hair(face: np.ndarray) -> float:
    """In eye spans, along the optical axis, from the nearest of the skull."""
    return float(np.linalg.norm(face[2] * _SKULL_RADII) - face[2] @ _SKULL_CENTRE)


def own_box(face: np.ndarray, eyes_xy: np.ndarray, span: float) -> Box:
    """What a model frames: the face, and more of the head as the face goes out of sight."""
    box, hidden = landmark_box(face, eyes_xy, span), hidden_share(face)
    if not hidden:
        return box
    x0, y0, x1, y1 = (box + hidden * np.subtract(head_box(face, eyes_xy, span), box)).tolist()
    return x0, y0, x1, y1


def head_around(face: Box) -> Box:
    """For an upright box from forehead to chin, as face detectors draw it."""
    x0, y0, x1, y1 = face
    side, top = _EARS * (x1 - x0), _HAIR * (y1 - y0)
    return x0 - side, y0 - top, x1 + side, y1


def face_within(head: Box, quarter_turns: int = 0) -> Box:
    """The reverse, for a head that is turned clockwise in the image."""
    x0, y0, x1, y1 = turned(head, -quarter_turns)
    side, top = _EARS / (1 + 2 * _EARS) * (x1 - x0), _HAIR / (1 + _HAIR) * (y1 - y0)
    return turned((x0 + side, y0 + top, x1 - side, y1), quarter_turns)
