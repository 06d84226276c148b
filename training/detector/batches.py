"""Batches of crops, mixed from scenes, empty rooms, past mistakes and pasted heads."""

from __future__ import annotations

import logging
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator
from torch import Tensor

from training.config import DetectorConfig
from training.data.scenes import Picture, load_pictures, origin_of_pictures
from training.detector.canvas import Sample
from training.detector.crops import Crop
from training.detector.cutouts import load_cutouts
from training.detector.mistakes import mistakes
from training.fit.task import Steps, stacked

log = logging.getLogger(__name__)

T = TypeVar("T")

_THUMBNAILS = 0.05  # of the crops
_DECOYS = 0.25  # of the pasted photographs
_MINED_SCORE = 0.3


class Batch(NamedTuple):
    """`Sample`s, stacked."""

    crop: Tensor
    head_weight: Tensor
    background_weight: Tensor
    shape: Tensor
    shape_weight: Tensor


def _any_of(items: Sequence[T], rng: Generator) -> T:
    return items[int(rng.integers(len(items)))]


class Batches(Steps):
    def __init__(self, config: DetectorConfig, rank: int = 0, processes: int = 1) -> None:
        self._config, data = config, config.data
        self.held_out: list[Picture] = []
        self._peopled: list[Picture] = []
        self._empty: list[Picture] = []
        self.pictures = load_pictures(data.root)
        for picture in self.pictures:
            if zlib.crc32(picture.image.name.encode()) < data.validation_share * 2**32:
                self.held_out.append(picture)
            else:
                (self._peopled if picture.boxes else self._empty).append(picture)
        if not self._peopled:
            raise ValueError(f"{data.root} leaves no picture with a box to train on")
        self._cutouts, self._cutout_edges, pasted = load_cutouts(data)
        self.origin |= origin_of_pictures(data.root, self.pictures) | pasted
        self._mistakes = []
        if config.augment.mined:
            if config.init is None:
                raise ValueError("augment.mined needs an `init`, whose mistakes are mined")
            self._mistakes = mistakes(config.init, self._empty, _MINED_SCORE)
        super().__init__(config, len(self._peopled) + len(self._empty), rank, processes, views=1)

    def __getitem__(self, step: int) -> Batch:
        rngs = (np.random.default_rng([self._config.seed, step, slot]) for slot in self.slots)
        return Batch(*stacked([self._sample(rng) for rng in rngs]))

    def _sample(self, rng: Generator) -> Sample:
        augment, kind = self._config.augment, rng.random()
        is_pasted = kind < augment.pasted and bool(self._cutouts)
        crop = Crop(augment, rng, augment.turned * (2 if is_pasted else 1))
        if rng.random() < _THUMBNAILS:
            kinds: list[list[Any]] = [self._peopled, self._empty, self._empty, self._cutouts]
            sources: list[Any] = [
                _any_of(_any_of(list(filter(None, kinds)), rng), rng) for _ in range(4)
            ]
            crop.thumbnails(sources)
            return crop.finished()
        if is_pasted or kind > 1 - augment.empty:
            self._draw_nobody(crop, rng, plain=0.3 if is_pasted else 0.05)
        else:
            picture = _any_of(self._peopled, rng)
            crop.picture(picture, _any_of(picture.boxes, rng).box if rng.random() < 0.9 else None)
        for _ in range(rng.integers(2, 6) if is_pasted else 0):
            cutout = self._cutouts[np.searchsorted(self._cutout_edges[:-1], rng.random())]
            is_decoy = self._empty and not cutout.matte and rng.random() < _DECOYS
            crop.paste(cutout, _any_of(self._empty, rng) if is_decoy else None)
        return crop.finished()

    def _draw_nobody(self, crop: Crop, rng: Generator, plain: float) -> None:
        if not self._empty or rng.random() < plain:
            crop.nobody()
        elif self._mistakes and rng.random() < self._config.augment.mined:
            crop.picture(*_any_of(self._mistakes, rng))
        else:
            crop.picture(_any_of(self._empty, rng), None)
