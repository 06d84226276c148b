"""An image in, whole heads out, from any side. Keeps no state between images."""

from __future__ import annotations

import logging
import math
from pathlib import Path

import cv2
import numpy as np

from tokenhpe_ros.geometry.boxes import Detection, distinct
from tokenhpe_ros.geometry.rotations import nearest_quarter_turns
from tokenhpe_ros.heads import cells, yunet
from tokenhpe_ros.images.exposure import exposed, level_range
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.images.tiles import Pyramid, Tile, tiles_of
from tokenhpe_ros.runtime import detector_path, load_runtime
from tokenhpe_ros.spec import (
    LEAST_TILE_PX,
    METADATA_KEY,
    TILE_MULTIPLE_PX,
    DetectorSpec,
    require_kind,
)

log = logging.getLogger(__name__)

_NEIGHBOURS = np.ones((3, 3), np.uint8)
_FAINTEST = 0.65  # of the least score
_LEAST_LOGIT, _SURE_LOGIT = -2.0, 1.0
# People come in groups, and hide each other: a faint head near a sure one is likelier to be real.
_COMPANY_BONUS, _COMPANY_SIZES, _COMPANY_SIZE_RATIO = 0.8, 5.0, 1.8
# An image has far fewer places for a large false head than for a small one.
_NEAR_BONUS = (60.0, 140.0), (0.0, 0.6)  # size in pixels, and what it adds to the logit


class HeadDetector:
    def __init__(
        self, model: str | Path | None = None, device: str = "auto", threads: int = 1
    ) -> None:
        """`model` is "open", a detector's file, YuNet's, or "hub" to fetch YuNet."""
        if model == "cascade":  # parameter files of release 0.1 may say so
            log.warning("The detector 'cascade' is now the built-in one; leave the name out.")
            model = None
        self.path = yunet.download() if model == "hub" else detector_path(model)
        self._yunet = None
        if self.path.suffix == ".onnx" and METADATA_KEY.encode() not in self.path.read_bytes():
            self._yunet, self.description = yunet.YuNet(self.path), "YuNet on cpu (OpenCV)"
            self.least_score = yunet.LEAST_SCORE
            return
        self.runtime = load_runtime(self.path, device, threads)
        self.least_score = require_kind(self.runtime.spec, DetectorSpec, self.path).least_score
        self.description = f"{self.runtime.path.name} on {self.runtime.description}"

    @property
    def needs_colour(self) -> bool:
        return self._yunet is not None

    def detect(self, image_bgr: np.ndarray) -> list[Detection]:
        """The heads that are worth a look, surest first."""
        return self.detect_frame(Frame.from_array(image_bgr))

    def detect_frame(self, frame: Frame) -> list[Detection]:
        """As `detect`, for any pixel format."""
        pyramid = Pyramid(frame)
        heads = (head for tile in self.tiles(frame) for head in self.search(pyramid, tile))
        return distinct([head for head in heads if not self.is_faint(head)])

    def is_faint(self, head: Detection) -> bool:
        """Too doubtful to report, unless the pose model is quite sure of it."""
        return head.score < self.least_score

    def tiles(self, frame: Frame) -> tuple[Tile, ...]:
        tiles = tiles_of(frame.width, frame.height)
        return tiles[:1] if self._yunet else tiles  # it takes the whole image at once

    def search(self, pyramid: Pyramid, tile: Tile) -> list[Detection]:
        """One tile's heads, faint ones too, in the image's pixels. Other tiles may repeat them."""
        if self._yunet:
            return self._yunet.heads(pyramid.frame)
        grey = pyramid.cut(tile)
        padded, corner = _padded(exposed(grey, *level_range(grey)))
        outputs = self.runtime.run(padded[None, :, :, None])
        logit = outputs["logit"][0, 0]
        if logit.max() <= _LEAST_LOGIT:
            return []
        is_peak = (logit > _LEAST_LOGIT) & (logit >= cv2.dilate(logit, _NEIGHBOURS))
        rows, columns = np.nonzero(is_peak)
        shapes = outputs["shape"][0, :, rows, columns]
        heads = cells.decode(np.column_stack([columns, rows]), shapes)
        heads[:, :2] += np.subtract((tile.x.start, tile.y.start), corner)
        scores = 1 / (1 + np.exp(-_with_prior(logit[rows, columns], tile.step * heads[:, :4])))

        found, (least_px, most_px) = [], cells.HEAD_SIZES_PX
        for index in np.flatnonzero(scores >= _FAINTEST * self.least_score):
            x, y, width, height, *crown = heads[index].tolist()
            is_own = tile.x.owns[0] <= x <= tile.x.owns[1] and tile.y.owns[0] <= y <= tile.y.owns[1]
            if is_own and least_px <= max(width, height) <= most_px:
                x, y, dx, dy = (tile.step * value for value in (x, y, width / 2, height / 2))
                box, turns = (x - dx, y - dy, x + dx, y + dy), nearest_quarter_turns(*crown)
                found.append(Detection(box, None, float(scores[index]), turns))
        return found


def _with_prior(logits: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """What the network cannot see in one head's surroundings. Rows are x, y, width and height."""
    sizes = heads[:, 2:].max(1)
    sure = np.flatnonzero(logits > _SURE_LOGIT)
    bonus = np.interp(sizes, *_NEAR_BONUS)
    if not sure.size:
        return logits + bonus
    apart = np.linalg.norm(heads[:, None, :2] - heads[sure, :2], axis=2) / sizes[:, None]
    is_alike = np.abs(np.log(sizes[:, None] / sizes[sure])) < math.log(_COMPANY_SIZE_RATIO)
    has_company = (is_alike & (apart > 0.5) & (apart < _COMPANY_SIZES)).any(1)
    return logits + np.maximum(_COMPANY_BONUS * has_company, bonus)


def _padded(grey: np.ndarray) -> tuple[np.ndarray, tuple[int, int]]:
    """In the middle of a black tile of a size that the network takes, and where it begins."""
    down, across = (max(-side % TILE_MULTIPLE_PX, LEAST_TILE_PX - side) for side in grey.shape)
    left, top = across // 2, down // 2
    padded = cv2.copyMakeBorder(grey, top, down - top, left, across - left, cv2.BORDER_CONSTANT)
    return padded, (left, top)
