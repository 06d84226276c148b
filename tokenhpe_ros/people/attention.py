"""What each head faces. This is head direction, not eye gaze: the eyes are only allowed for."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tokenhpe_ros.inputs.shot import Target

HEAD_SIZE_M = 0.25
_ELSEWHERE = 0.1  # the likelihood of facing no target; one that is faced squarely has about 1
_STICKINESS = 2.5  # the odds in favour of the target that a head already attends to
_FIRST_STEP_S = 1 / 30
_NEGLIGIBLE = 0.005


def likelihoods(
    positions_m: np.ndarray,
    facings: np.ndarray,
    covariances: np.ndarray,
    targets: Sequence[Target],
    eye_movement_rad: float,
) -> np.ndarray:
    """(heads, targets), from (heads, 3) positions and unit facings and (heads, 6, 6) covariances.

    The gaze scatters around the head's direction by the eyes' movement, the target's apparent
    size and the pose's own uncertainty. The last also lowers the peak: an unsure pose says less.
    """
    offsets = np.array([target.position_m for target in targets]) - positions_m[:, None]
    distances = np.maximum(np.sqrt((offsets**2).sum(2)), 1e-6)
    directions = offsets / distances[..., None]  # (heads, targets, 3)
    angles = np.arccos((directions @ facings[..., None])[..., 0].clip(-1, 1))

    def across(axes: np.ndarray, covariance: np.ndarray) -> np.ndarray:
        """Variance at right angles to each axis; along it, an error turns no gaze."""
        return (covariance.trace(0, 1, 2)[:, None] - (axes @ covariance * axes).sum(2)) / 2

    unsure = across(facings[:, None], covariances[:, 3:, 3:])
    unsure = unsure + across(directions, covariances[:, :3, :3]) / distances**2
    radii = np.arctan(np.array([target.size_m / 2 for target in targets]) / distances)
    natural = eye_movement_rad**2 + (radii / 2) ** 2  # a disc's deviation is half its radius
    result = natural / (natural + unsure) * np.exp(-(angles**2) / (2 * (natural + unsure)))
    return np.where(distances > 1e-3, result, 0.0)  # nobody faces their own head


class Attention:
    """One head's probabilities over time. What they leave of 1 is the chance of facing none."""

    def __init__(self) -> None:
        self.focus: str | None = None
        self.probabilities: dict[str, float] = {}
        self._stamp_s: float | None = None

    def update(
        self, stamp_s: float, evidence: dict[str, float], confidence: float, dwell_s: float
    ) -> None:
        """`evidence` holds each target's likelihood; one that is left out has none."""
        if self.focus is not None and self.focus in evidence:
            evidence = evidence | {self.focus: evidence[self.focus] * _STICKINESS}
        scale = confidence / (sum(evidence.values()) + _ELSEWHERE)
        # With the dwell time as its half-life, the old target is overtaken just after that time.
        elapsed_s = _FIRST_STEP_S if self._stamp_s is None else stamp_s - self._stamp_s
        kept = math.pow(0.5, max(elapsed_s, 0.0) / dwell_s) if dwell_s else 0.0
        old = {name: p for name, p in self.probabilities.items() if p > _NEGLIGIBLE}
        new = {
            name: kept * old.get(name, 0.0) + (1 - kept) * scale * evidence.get(name, 0.0)
            for name in {**evidence, **old}
        }
        self.probabilities = dict(sorted(new.items(), key=lambda item: -item[1]))
        best = next(iter(self.probabilities), None)
        self.focus = best if best is not None and new[best] > 1 - sum(new.values()) else None
        self._stamp_s = stamp_s
