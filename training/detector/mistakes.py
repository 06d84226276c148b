"""Whatever a detector takes, even faintly, for a head in pictures of nobody."""

from __future__ import annotations

import logging
from pathlib import Path

import cv2
from torch import get_num_threads
from tqdm import tqdm

from tokenhpe_ros.geometry.boxes import Box, scaled
from tokenhpe_ros.heads.detector import HeadDetector
from tokenhpe_ros.terms import as_teacher, write_terms
from training.data.rows import BOX, write_rows
from training.data.scenes import Picture, load_pictures, origin_of_pictures
from training.detector.crops import scene_pixels

log = logging.getLogger(__name__)

_SCALES = 0.55, 1.0, 1.5
_DECOY_SCORE = 0.15


def mistakes(
    checkpoint: Path, empty: list[Picture], least_score: float
) -> list[tuple[Picture, Box]]:
    detector = HeadDetector(checkpoint, threads=get_num_threads())
    detector.least_score, found = least_score, []
    for picture in tqdm(empty, "Mining", disable=None, delay=1):
        for scale in _SCALES:
            image = cv2.resize(scene_pixels(picture.image), None, fx=scale, fy=scale)
            found += [
                (picture, scaled(h.box, 1 / scale, 1 / scale)) for h in detector.detect(image)
            ]
    log.info("%s sees %d heads in %d pictures of nobody", checkpoint, len(found), len(empty))
    return found


def write_decoys(checkpoint: Path, root: Path, out: Path) -> int:
    """As a table of scenes, from which the pose model learns to refuse them."""
    empty = [picture for picture in load_pictures(root) if not picture.boxes]
    if not (found := mistakes(checkpoint, empty, _DECOY_SCORE)):
        raise ValueError(f"{checkpoint} sees no head in the {len(empty)} empty pictures of {root}")
    miner = as_teacher(checkpoint, HeadDetector(checkpoint).runtime.spec)
    write_terms(out, origin_of_pictures(root, empty) | miner)
    write_rows(out, [{"image": p.image, **dict(zip(BOX, box, strict=True))} for p, box in found])
    return len(found)
