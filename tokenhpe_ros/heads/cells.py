"""What the detector's numbers for a cell mean: written for training, read for inference."""

from __future__ import annotations

import numpy as np

from tokenhpe_ros.spec import CELL_PX

# A network answers for heads of these sizes. Larger ones are found in a shrunken image.
HEAD_SIZES_PX = 20.0, 160.0
_TYPICAL_HEAD_PX = 48.0
_OFFSET_UNIT_PX = 16.0


def cell_centres(indices: np.ndarray) -> np.ndarray:
    return (indices + 0.5) * CELL_PX


def encode(cells_xy: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """`heads` has a row for each cell: centre x and y, width, height, and the crown's direction."""
    offset = (heads[:, :2] - cell_centres(cells_xy)) / _OFFSET_UNIT_PX
    return np.hstack([offset, np.log(heads[:, 2:4] / _TYPICAL_HEAD_PX), heads[:, 4:]])


def decode(cells_xy: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    centre = cell_centres(cells_xy) + _OFFSET_UNIT_PX * shapes[:, :2]
    return np.hstack([centre, _TYPICAL_HEAD_PX * np.exp(shapes[:, 2:4]), shapes[:, 4:]])
