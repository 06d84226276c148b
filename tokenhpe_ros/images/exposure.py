"""Evens out exposure, so that a dim, hazy or backlit picture looks like any other."""

from __future__ import annotations

import cv2
import numpy as np

_SAMPLES_ACROSS = 64
_CLIPPED_SHARE = 0.005  # at each end: a lamp or a glint must not set the range
LEAST_RANGE = 16  # grey levels; a blank wall is not stretched into pure noise
_SHADOW_LIFT = 0.65  # a gamma, for faces against a window


def level_range(samples: np.ndarray) -> tuple[float, float]:
    """The darkest and brightest values but for a few, judged on a grid of pixels."""
    rows, columns = (max(1, side // _SAMPLES_ACROSS) for side in samples.shape[:2])
    values = np.sort(samples[::rows, ::columns], axis=None, kind="stable")  # a radix sort
    clipped = int(_CLIPPED_SHARE * values.size)
    return float(values[clipped]), float(values[-1 - clipped])


def exposed(grey: np.ndarray, black: float, white: float) -> np.ndarray:
    shares = (np.arange(256) - black) / max(white - black, LEAST_RANGE)
    return cv2.LUT(grey, (255 * shares.clip(0, 1) ** _SHADOW_LIFT + 0.5).astype(np.uint8))
