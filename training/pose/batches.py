"""Batches of faces, drawn so that rare poses are seen often enough."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch import Tensor

from training.augment.samples import Sample, background_sample, face_sample
from training.config import PoseConfig
from training.data import Face, load_dataset
from training.data.face import ImageStore
from training.data.split import split
from training.fit.task import Steps, stacked
from training.pose.negatives import Negatives

_POSE_BIN_DEG, _BACK_DEG = 15, 105
_RAREST_BIN = 60  # faces; rarer poses count as this many, so that a few are not drawn endlessly


class Batch(NamedTuple):
    """`Sample`s, stacked."""

    crop: Tensor
    rotation: Tensor
    region: Tensor
    geometry: Tensor
    has_geometry: Tensor
    is_face: Tensor
    is_mirrored: Tensor
    eye_span_m: Tensor

    @classmethod
    def of(cls, samples: list[Sample]) -> Batch:
        return cls(*stacked(samples))


def pose_weights(
    faces: list[Face], balance: float, person_cap: int | None = None, backs: float = 1.0
) -> np.ndarray:
    """Chances that sum to one and favour rare yaws and pitches."""
    yaw, pitch, _ = np.array([face.yaw_pitch_roll for face in faces]).T
    bins = np.column_stack([np.abs(yaw), pitch + _POSE_BIN_DEG / 2]) // _POSE_BIN_DEG
    _, index, counts = np.unique(bins, axis=0, return_inverse=True, return_counts=True)
    weights = np.maximum(counts, _RAREST_BIN)[index.ravel()] ** -balance
    weights = weights * np.where(np.abs(yaw) > _BACK_DEG, backs, 1.0)
    if person_cap:
        people = [face.person for face in faces]
        _, index, counts = np.unique(people, return_inverse=True, return_counts=True)
        weights *= np.sqrt(np.minimum(person_cap / counts, 1))[index]
    return weights / weights.sum()


class Batches(Steps):
    def __init__(self, config: PoseConfig, rank: int = 0, processes: int = 1) -> None:
        self._views = 2 if config.agreement_weight else 1
        self._config, self._spec = config, config.spec
        data, self._read = config.data, ImageStore().read
        faces = self._load(data.dataset, data.root, data.eye_span_m)
        faces, self.validation_faces = split(faces, data.validation_share)
        held_out = {f.person for f in self.validation_faces} - {f.person for f in faces}
        tables = [(faces, 1 - sum(table.share for table in data.more.values()))]
        tables += [(self._load("csv", t.root, t.eye_span_m), t.share) for t in data.more.values()]
        tables = [([f for f in faces if f.person not in held_out], s) for faces, s in tables]
        self.faces = [face for faces, _ in tables for face in faces]
        balances = [data.balance, *(table.balance for table in data.more.values())]
        self._weights = np.concatenate(
            [
                share
                * pose_weights(
                    faces, data.balance if own is None else own, data.person_cap, data.backs
                )
                for (faces, share), own in zip(tables, balances, strict=True)
            ]
        )
        per_picture = Counter(face.image for face in tables[0][0])
        alone = [face for face in tables[0][0] if per_picture[face.image] == 1]
        self._negatives = Negatives(data, alone, self._read, config.crop.channels)
        self.origin |= self._negatives.origin
        super().__init__(config, len(self.faces), rank, processes, self._views)
        self._order: tuple[int, np.ndarray] = -1, np.empty(0)

    def _load(self, dataset: str, root: Path, eye_span_m: float | None) -> list[Face]:
        all_round, channels = self._spec.architecture.all_round, self._spec.crop.channels
        loaded = load_dataset(dataset, root, all_round, self._read, channels)
        self.origin |= loaded.origin
        return [f if f.eye_span_m else replace(f, eye_span_m=eye_span_m) for f in loaded.faces]

    def __getitem__(self, step: int) -> Batch:
        config = self._config
        epoch, step_in_epoch = divmod(step, self.steps_per_epoch)
        indices = self._epoch_order(epoch)[step_in_epoch].repeat(self._views)
        samples = []
        for slot in self.slots:
            face, rng = self.faces[indices[slot]], np.random.default_rng([config.seed, step, slot])
            if config.architecture.face_outputs and rng.random() < config.augment.backgrounds:
                image, box = self._negatives.draw(rng)
                samples.append(background_sample(image, box, config.crop, config.augment, rng))
            else:
                samples.append(face_sample(face, self._spec, config.augment, rng, self._read))
        return Batch.of(samples)

    def _epoch_order(self, epoch: int) -> np.ndarray:
        """Systematic sampling: each face as often as its weight says, to within one."""
        if self._order[0] != epoch:
            rng = np.random.default_rng([self._config.seed, epoch, 1 << 30])
            count = self.steps_per_epoch * self._config.schedule.batch // self._views
            shuffled = rng.permutation(len(self.faces))
            edges = np.cumsum(self._weights[shuffled])[:-1]
            drawn = shuffled[np.searchsorted(edges, (np.arange(count) + rng.random()) / count)]
            self._order = epoch, rng.permutation(drawn).reshape(self.steps_per_epoch, -1)
        return self._order[1]
