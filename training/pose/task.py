"""The pose model, as the loop sees it."""

from __future__ import annotations

import math
from functools import cached_property

import torch
from torch import Tensor

from tokenhpe_ros.model import Output, TokenHPE
from training.config import PoseConfig
from training.fit.task import Objective, Task
from training.pose.batches import Batch, Batches
from training.pose.copies import Copier
from training.pose.loss import losses, rotation_error, weighted_sum
from training.pose.teacher import Teacher
from training.pose.transfer import start_from


def initial_model(config: PoseConfig) -> TokenHPE:
    torch.manual_seed(config.seed)
    model = TokenHPE(config.spec, pretrained=config.pretrained and config.init is None)
    if config.init is not None:
        start_from(model, config.init)
    return model


class PoseTask(Task):
    config: PoseConfig
    steps: Batches
    error_name = "geodesic_deg"

    def __init__(self, config: PoseConfig, rank: int, processes: int) -> None:
        self.config, self.steps = config, Batches(config, rank, processes)
        self._copier: Copier | None = None

    def model(self, initialised: bool) -> TokenHPE:
        return initial_model(self.config) if initialised else TokenHPE(self.config.spec)

    def objective(self, model: TokenHPE) -> Objective:
        config, teacher = self.config, None
        if config.teacher and config.teacher_copies:
            self._copier = Copier(config.teacher, model, config.teacher_copies)
        elif config.teacher:
            teacher = Teacher(config.teacher, model)

        def objective(output: Output, batch: Batch) -> dict[str, Tensor]:
            terms = losses(output, batch, self.config)
            if teacher:
                terms |= teacher.losses(output, batch)
            return terms | {"total": weighted_sum(terms, self.config)}

        return objective

    def extended(self, batch: Batch) -> Batch:
        return self._copier.extended(batch) if self._copier else batch

    @cached_property
    def _validation(self) -> list[Batch]:
        return self.steps.validation()

    def validation_error(self, model: TokenHPE, device: torch.device) -> float | None:
        angles = [
            rotation_error(model.predict(batch.crop.to(device))["rotation"].cpu(), batch.rotation)[
                0
            ]
            for batch in self._validation
        ]
        return math.degrees(torch.cat(angles).mean()) if angles else None

    def tokens(self, model: TokenHPE) -> list[Tensor]:
        return [model.orientation_tokens[0].detach().cpu().clone()]
