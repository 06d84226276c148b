"""One head's pose, and how it follows from the network's outputs for a crop."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from tokenhpe_ros.geometry import rotations
from tokenhpe_ros.geometry.boxes import Box, turned
from tokenhpe_ros.geometry.face_shape import EYE_SPAN_M, head_box, hidden_share, landmark_box
from tokenhpe_ros.geometry.regions import region_names, region_of
from tokenhpe_ros.images.crop import BoxError, View, square_around, to_pixels
from tokenhpe_ros.spec import Architecture, CropSpec, ModelSpec

UNKNOWN_VARIANCE = 1e6
# Deviations. Range is only as good as the assumption that everyone's head is the same size.
RANGE_ERROR_SHARE = 0.07
RANGE_FROM_BOX_ERROR_SHARE = 0.2
SIDEWAYS_ERROR_M = 0.005
FINE_ERROR_DEG = 10.0
PLAIN_ROTATION_ERROR_RAD = math.radians(6)  # for a model that predicts no covariance

_IDENTITY = np.eye(3)
_SIDEWAYS_COVARIANCE = SIDEWAYS_ERROR_M**2 * _IDENTITY
_CLEARLY_SURER = 0.7  # two fair looks at one face differ by less
_MOST_TILT = math.tan(math.radians(60))  # past 45, so that a crop does not flip back and forth
_CROWN_END_ON = 0.6  # the head's up, projected; any shorter has no clear direction
# Log odds. Training shows 19 heads to each other thing, and much that is dark and round could be
# a back, so such a model takes anything doubtful for a head.
_ALL_ROUND_PRIOR = 4.0
_BACKS_ALLOWANCE = 2.5
_SOUND_SPAN_ERROR_RAD = math.radians(8)
_LEAST_SIZE = 0.02  # in crop sides; on a wall the network may predict any size, even below zero


@dataclass(frozen=True)
class HeadPose:
    """docs/python.md describes the fields."""

    matrix: np.ndarray  # the face frame in the camera's optical frame
    position: np.ndarray | None
    covariance: np.ndarray
    confidence: float
    box: Box  # the model's own, from brows to chin
    eyes_px: tuple[float, float]
    eye_span_px: float  # as if the face were frontal
    line_of_sight: np.ndarray  # the shortest rotation from the optical axis to the face
    view: View  # the crop that the model saw
    outputs: dict[str, np.ndarray]  # the network's, for that crop
    architecture: Architecture
    eye_span_m: float  # that the position rests on

    @cached_property
    def rotation(self) -> Rotation:
        return Rotation.from_matrix(self.matrix)

    @property
    def yaw_pitch_roll(self) -> tuple[float, float, float]:
        return rotations.degrees_from_face(self.matrix, self.line_of_sight)

    @property
    def region(self) -> str:
        """The one that holds its rotation. Trained tokens agree too closely to vote on it."""
        index = region_of(self.outputs["rotation"], self.architecture)
        return region_names(self.architecture)[index]

    @cached_property
    def rotation_error_deg(self) -> float:
        """The RMS error that the covariance predicts."""
        return math.degrees(math.sqrt(sum(self.covariance.diagonal().tolist()[3:])))

    @property
    def is_rough(self) -> bool:
        """As most backs are, whose box may hold any part of the head."""
        return self.rotation_error_deg > FINE_ERROR_DEG

    @property
    def extent(self) -> Box:
        """Where no second head can be."""
        if not self.is_rough:
            return self.box
        return head_box(
            self.line_of_sight.T @ self.matrix, np.array(self.eyes_px), self.eye_span_px
        )

    def is_sure_to(self, degrees: float) -> bool:
        """A back is never read as finely as a face, and says much even when it is far off."""
        if self.rotation_error_deg <= degrees:
            return True
        hidden = hidden_share(self.line_of_sight.T @ self.matrix)
        return self.rotation_error_deg <= degrees * _BACKS_ALLOWANCE**hidden

    @property
    def quarter_turns(self) -> int:
        """How the next crop of this head should be turned, for it to be about upright."""
        turns = self.view.quarter_turns
        x, y, _ = (self.matrix[:, 2] @ self.line_of_sight).tolist()
        across, down, _, _ = turned((x, y, x, y), -turns)
        is_upright_enough = abs(across) < -_MOST_TILT * down or math.hypot(x, y) < _CROWN_END_ON
        return turns if is_upright_enough else rotations.nearest_quarter_turns(x, y)

    def is_clearly_surer_than(self, other: HeadPose) -> bool:
        return self.rotation_error_deg < _CLEARLY_SURER * other.rotation_error_deg


def position_covariance(position: np.ndarray, range_error_share: float) -> np.ndarray:
    along_ray = range_error_share * position
    return along_ray[:, None] * along_ray + _SIDEWAYS_COVARIANCE


def decode(
    outputs: dict[str, np.ndarray], box: Box, view: View, spec: ModelSpec, eye_span_m: float | None
) -> HeadPose:
    """`outputs` holds one crop's row of each of the network's outputs, all finite."""
    matrix = rotations.face_from_benchmark(outputs["rotation"])
    if spec.architecture.face_outputs:
        u, v, span, u0, v0, u1, v1 = outputs["geometry"].tolist()
        rotation_covariance = spec.covariance_scale * (
            outputs["covariance"] + math.radians(spec.covariance_floor_deg) ** 2 * _IDENTITY
        )
        logit = outputs["face_logit"] - _ALL_ROUND_PRIOR * spec.architecture.all_round
        confidence = 0.5 + 0.5 * math.tanh(logit / 2)  # a sigmoid, overflow-free
        # Where the rotation is rough, so is the eye span.
        roughness = math.sqrt(rotation_covariance.trace()) / _SOUND_SPAN_ERROR_RAD
        range_error_share = RANGE_ERROR_SHARE * min(max(roughness, 1.0), 2.0)
    else:
        upright_box = turned(box, -view.quarter_turns)
        u, v, span, u0, v0, u1, v1 = _geometry_from_box(upright_box, matrix, spec.crop)
        rotation_covariance = PLAIN_ROTATION_ERROR_RAD**2 * _IDENTITY
        confidence, range_error_share = 1.0, RANGE_FROM_BOX_ERROR_SHARE
    span, u1, v1 = max(span, _LEAST_SIZE), max(u1, u0 + _LEAST_SIZE), max(v1, v0 + _LEAST_SIZE)

    mid_u, mid_v = (u0 + u1) / 2, (v0 + v1) / 2
    points = np.array([[u, v, 1], [u0, mid_v, 1], [mid_u, v0, 1], [u1, mid_v, 1], [mid_u, v1, 1]])
    eyes_px, *sides = to_pixels(view.to_image, points)
    span_px = span / (u1 - u0) * math.dist(sides[0], sides[2])
    if turns := view.quarter_turns:
        turn, sides = rotations.QUARTER_TURNS[turns], sides[-turns:] + sides[:-turns]
        matrix, rotation_covariance = turn @ matrix, turn @ rotation_covariance @ turn.T
    (x0, _), (_, y0), (x1, _), (_, y1) = sides
    if not (x0 < x1 and y0 < y1):
        raise BoxError(f"box {box} reaches beyond what the camera's calibration covers")

    covariance = np.zeros((6, 6))
    eye_span_m = eye_span_m or float(outputs.get("eye_span_m", EYE_SPAN_M))
    if view.aim is None:
        position, line_of_sight = None, _IDENTITY
        covariance[:3, :3] = UNKNOWN_VARIANCE * _IDENTITY
    else:
        side = math.hypot(*view.to_plane[0, :2].tolist())
        position = view.aim @ (view.to_plane @ points[0]) * (eye_span_m / (span * side))
        covariance[:3, :3] = position_covariance(position, range_error_share)
        # The network reads a face as seen along its own ray, wherever in the crop it lies.
        in_view = view.to_plane @ (mid_u, mid_v, 1)
        line_of_sight = view.aim @ rotations.aim_at(*in_view.tolist())
        matrix = line_of_sight @ matrix
        rotation_covariance = line_of_sight @ rotation_covariance @ line_of_sight.T
    covariance[3:, 3:] = rotation_covariance
    face_box = x0, y0, x1, y1
    return HeadPose(
        matrix,
        position,
        covariance,
        confidence,
        face_box,
        eyes_px,
        span_px,
        line_of_sight,
        view,
        outputs,
        spec.architecture,
        eye_span_m,
    )


def _geometry_from_box(box: Box, face: np.ndarray, crop: CropSpec) -> list[float]:
    """An average face, as wide as the box and with its chin on the lower edge.

    Detectors differ most in how much forehead they include.
    """
    x0, y0, x1, y1 = box
    corners = np.linalg.solve(square_around(box, crop), np.array([[x0, x1], [y0, y1], [1, 1]]))
    (u0, u1), (_, v1), _ = corners.tolist()
    left, top, right, bottom = landmark_box(face, np.zeros(2), 1.0)
    span = (u1 - u0) / (right - left)
    u, v = u0 - left * span, v1 - bottom * span
    return [u, v, span, u0, v + top * span, u1, v1]
