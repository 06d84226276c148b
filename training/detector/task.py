"""The head detector, as the loop sees it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from tokenhpe_ros.model import DetectorNetwork, load_network
from tokenhpe_ros.spec import DetectorSpec, require_kind
from training.config import DetectorConfig
from training.detector.batches import Batch, Batches
from training.detector.crops import plain_samples
from training.fit.task import Objective, Task, stacked

_SHAPE_WEIGHTS = 0.25, 0.25, 0.5, 0.5, 0.15, 0.15  # offset, size and crown
_VALIDATION_CROPS = 4  # of each held-out picture


def losses(output: tuple[Tensor, Tensor], batch: Batch) -> dict[str, Tensor]:
    """Focal losses (Lin et al. 2017), so that the countless easy cells teach nothing."""
    logit, shape = output[0][:, 0], output[1]
    score, heads = logit.sigmoid(), batch.head_weight.sum().clamp(min=1)
    miss = (shape - batch.shape).abs() * shape.new_tensor(_SHAPE_WEIGHTS)[:, None, None]
    terms = {
        "head": (batch.head_weight * (1 - score) * softplus(-logit)).sum() / heads,
        "background": (batch.background_weight * score**2 * softplus(logit)).sum() / heads,
        "shape": (batch.shape_weight * miss.sum(1)).sum() / heads,
    }
    return terms | {"total": torch.stack(list(terms.values())).sum()}


class DetectorTask(Task):
    config: DetectorConfig
    steps: Batches
    error_name = "loss"

    def __init__(self, config: DetectorConfig, rank: int, processes: int) -> None:
        self.config, self.steps = config, Batches(config, rank, processes)

    def model(self, initialised: bool) -> DetectorNetwork:
        torch.manual_seed(self.config.seed)
        model, init = DetectorNetwork(self.config.spec), self.config.init
        if initialised and init:
            source = load_network(init)
            if require_kind(source.spec, DetectorSpec, init).widths != model.spec.widths:
                raise ValueError(f"{init} has other widths than {model.spec.widths}")
            model.load_state_dict(source.state_dict())
        return model

    def objective(self, model: DetectorNetwork) -> Objective:
        return losses

    def examples(self) -> Iterable[tuple[Path, object]]:
        return ((picture.image, picture.boxes) for picture in self.steps.pictures)

    @cached_property
    def _validation(self) -> list[Batch]:
        samples = plain_samples(self.steps.held_out * _VALIDATION_CROPS)
        size = self.config.schedule.batch
        return [Batch(*stacked(samples[i : i + size])) for i in range(0, len(samples), size)]

    def validation_error(self, model: DetectorNetwork, device: torch.device) -> float | None:
        totals = []
        for batch in self._validation:
            logit, shape = model(model.normalise(batch.crop.to(device)))
            totals.append(losses((logit.cpu(), shape.cpu()), batch)["total"].item())
        return float(np.mean(totals)) if totals else None
