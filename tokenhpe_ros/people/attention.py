"""What each head faces. This is head direction, not eye gaze: the eyes are only allowed for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tokenhpe_ros.geometry.rotations import crosses
from tokenhpe_ros.geometry.transform import Poses
from tokenhpe_ros.inputs.shot import Target
from tokenhpe_ros.people import MAX_PEOPLE
from tokenhpe_ros.settings import MAX_TARGETS

HEAD_SIZE_M = 0.25
_ELSEWHERE = 0.1  # the likelihood of facing no target; one that is faced squarely has about 1
# The odds in favour of the target that a head already attends to: against another, against none.
_STICKINESS, _STICKINESS_AT_THE_EDGE = 2.5, 5.0
_FIRST_STEP_S = 1 / 30
_RANGE_IN_SIZES, _RANGE_STEEPNESS = 5.0, 6  # a large target draws the eye from further away
_RECTANGLE_CORE = 0.6  # of its sides; the eyes' movement reaches the rest
_NO_TARGET = MAX_PEOPLE + MAX_TARGETS + 1  # its column; people's come first, and then things'


def likelihoods(
    poses: Poses, targets: Sequence[Target], eye_movement_rad: float, range_m: float
) -> np.ndarray:
    """(heads, targets).

    The gaze scatters around the head's direction by the eyes' movement, the target's apparent
    size and the pose's own uncertainty. The last also lowers the peak: an unsure pose says less.
    """
    facings, covariances = poses.rotations[:, :, 0], poses.covariances
    offsets = np.array([target.position_m for target in targets]) - poses.positions_m[:, None]
    sizes_m = np.array([target.size_m for target in targets])
    reaches_m = np.maximum(range_m, _RANGE_IN_SIZES * sizes_m)
    if flat := [index for index, target in enumerate(targets) if target.half_sides_m is not None]:
        sides_m = np.array([targets[index].half_sides_m for index in flat])
        offsets[:, flat] = _nearest_on_rectangles(
            offsets[:, flat], facings, _RECTANGLE_CORE * sides_m
        )
        reaches_m[flat] = np.maximum(
            range_m, _RANGE_IN_SIZES * 2 * np.linalg.norm(sides_m, axis=2).max(1)
        )
        sizes_m[flat] = 0
    distances = np.maximum(np.sqrt((offsets**2).sum(2)), 1e-6)
    directions = offsets / distances[..., None]  # (heads, targets, 3)
    angles = np.arccos((directions @ facings[..., None])[..., 0].clip(-1, 1))

    def across(axes: np.ndarray, covariance: np.ndarray) -> np.ndarray:
        """Variance at right angles to each axis; along it, an error turns no gaze."""
        return (covariance.trace(0, 1, 2)[:, None] - (axes @ covariance * axes).sum(2)) / 2

    unsure = across(facings[:, None], covariances[:, 3:, 3:])
    unsure = unsure + across(directions, covariances[:, :3, :3]) / distances**2
    natural = eye_movement_rad**2 + (np.arctan(sizes_m / 2 / distances) / 2) ** 2  # a disc's
    result = natural / (natural + unsure) * np.exp(-(angles**2) / (2 * (natural + unsure)))
    result /= 1 + (distances / reaches_m) ** _RANGE_STEEPNESS
    return np.where(distances > 1e-3, result, 0.0)  # nobody faces their own head


def _nearest_on_rectangles(
    middles_m: np.ndarray, facings: np.ndarray, sides_m: np.ndarray
) -> np.ndarray:
    """From each head to the point of each that is nearest to where it faces."""
    squares = (sides_m**2).sum(2)
    normals = crosses(sides_m[:, 0], sides_m[:, 1]) / np.sqrt(squares.prod(1, keepdims=True))
    ahead_m = (middles_m * normals).sum(2)
    approach = (facings @ normals.T * np.sign(ahead_m)).clip(0.01)
    misses_m = facings[:, None] * (np.abs(ahead_m) / approach)[..., None] - middles_m
    shares = np.einsum("hri,rsi->hrs", misses_m, sides_m) / squares
    return middles_m + np.einsum("hrs,rsi->hri", shares.clip(-1, 1), sides_m)


class Attending(NamedTuple):
    """Each has a row for each head. The last target is none."""

    probabilities: np.ndarray
    focuses: np.ndarray
    instant_focuses: np.ndarray  # by this image alone


class Attention:
    """Everyone's probabilities over time."""

    def __init__(self) -> None:
        self._probabilities = np.zeros((MAX_PEOPLE, _NO_TARGET + 1), np.float32)
        self._focuses, self._stamps_s = np.zeros(MAX_PEOPLE, int), np.zeros(MAX_PEOPLE)
        self._things: dict[str, int] = {}  # their columns

    def columns(self, things: Sequence[Target], people: Sequence[int]) -> np.ndarray:
        names = [thing.name for thing in things]
        if names != list(self._things):
            kept = {name: column for name, column in self._things.items() if name in names}
            free = (c for c in range(MAX_PEOPLE, _NO_TARGET) if c not in kept.values())
            self._things = {name: kept.get(name) or next(free) for name in names}
        return np.array([*self._things.values(), *people, _NO_TARGET])

    def update(
        self,
        stamp_s: float,
        slots: np.ndarray,
        is_new: np.ndarray,
        columns: np.ndarray,
        evidence: np.ndarray,
        confidences: np.ndarray,
        dwell_s: float,
    ) -> Attending:
        """`evidence` is the likelihoods, for all of `columns` but the last."""
        focuses = np.where(is_new, _NO_TARGET, self._focuses[slots])
        is_focus = columns[:-1] == focuses[:, None]
        evidence = np.where(is_focus, _STICKINESS * evidence, evidence)
        elsewhere = np.where(
            is_focus.any(1), _ELSEWHERE * _STICKINESS / _STICKINESS_AT_THE_EDGE, _ELSEWHERE
        )
        instant = evidence * (confidences / (evidence.sum(1) + elsewhere))[:, None]
        # With the dwell time as its half-life, the old target is overtaken just after that time.
        elapsed_s = np.where(is_new, _FIRST_STEP_S, np.maximum(stamp_s - self._stamps_s[slots], 0))
        kept = 0.5 ** (elapsed_s / dwell_s)[:, None] if dwell_s else 0.0
        old = self._probabilities[slots[:, None], columns[:-1]] * ~is_new[:, None]
        instant, lasting = (
            np.column_stack([table, (1 - table.sum(1)).clip(0)])
            for table in (instant, kept * old + (1 - kept) * instant)
        )
        best = lasting.argmax(1)
        self._probabilities[slots] = 0
        self._probabilities[slots[:, None], columns] = lasting
        self._focuses[slots], self._stamps_s[slots] = columns[best], stamp_s
        return Attending(lasting, best, instant.argmax(1))
