"""Scores a detector on whole pictures, through the class that the node runs."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from tokenhpe_ros.geometry.boxes import Box, Detection, centre_and_size
from training.data import read_image
from training.data.scenes import Picture

LEAST_SCORED_PX = 24


def is_found_by(true: Box, box: Box) -> bool:
    """Loose in size, since some sources box the face and others the head."""
    (x, y, size), (found_x, found_y, found_size) = centre_and_size(true), centre_and_size(box)
    return math.hypot(found_x - x, found_y - y) <= size / 2 and 0.6 <= found_size / size <= 2.2


class Scores(NamedTuple):
    """The best score given to each thing, or 0, so that any threshold can be judged afterwards."""

    heads: dict[str, list[float]]  # by their picture's folder
    empty_pictures: list[float]

    def report(self, above: float = 0.0) -> dict[str, Any]:
        def share(scores: list[float]) -> float | None:
            return float(np.mean(np.greater(scores, above))) if scores else None

        return {
            "recall": share([score for scores in self.heads.values() for score in scores]),
            "recall_by_folder": {name: share(scores) for name, scores in self.heads.items()},
            "empty_with_a_box": share(self.empty_pictures),
        }


def score(detect: Callable[[np.ndarray], list[Detection]], pictures: Sequence[Picture]) -> Scores:
    scores = Scores(defaultdict(list), [])
    for picture in tqdm(pictures, "Evaluating", disable=None, delay=1):
        found = detect(read_image(picture.image))
        if not picture.boxes:
            scores.empty_pictures.append(max((head.score for head in found), default=0.0))
        for box, _, is_ignored in picture.boxes:
            if not is_ignored and centre_and_size(box)[2] >= LEAST_SCORED_PX:
                best = max((h.score for h in found if is_found_by(box, h.box)), default=0.0)
                scores.heads[picture.image.parent.name].append(best)
    return scores
