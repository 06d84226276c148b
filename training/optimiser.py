"""The optimisers and their learning-rate schedule."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

from training.config import Schedule

_LEAST_MUON_SIDE = 32  # output layers and a grey stem are too narrow to orthogonalise


def learning_rate(schedule: Schedule, step: int, steps_per_epoch: int) -> float:
    epoch = step / steps_per_epoch
    if schedule.tenfold_drops is None:
        decay = 1 - epoch / schedule.epochs
    else:
        decay = 0.1 ** sum(epoch >= drop for drop in schedule.tenfold_drops)
    return schedule.learning_rate * decay * min(1.0, (step + 1) / (schedule.warmup_steps + 1))


def _as_matrix(weight: Tensor) -> Tensor:
    """A view, given that convolutions are stored channels last."""
    return weight.movedim(1, -1).view(len(weight), -1)


class Optimiser:
    """AdamW; or Muon on the hidden weight matrices and AdamW on the rest."""

    def __init__(self, model: nn.Module, schedule: Schedule) -> None:
        weights = [m.weight for m in model.modules() if isinstance(m, nn.Linear | nn.Conv2d)]
        # torch's Muon takes only matrices, so it is given views that share the weights' memory.
        self._views = {
            weight: _as_matrix(weight.detach())
            for weight in weights
            if schedule.optimiser == "muon" and min(_as_matrix(weight).shape) >= _LEAST_MUON_SIDE
        }
        is_weight = set(weights)
        groups: list[dict[str, Any]] = [
            {"params": [weight for weight in weights if weight not in self._views]},
            {"params": [p for p in model.parameters() if p not in is_weight], "weight_decay": 0.0},
        ]
        decay = schedule.weight_decay
        self.parts: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(groups, weight_decay=decay, fused=True)
        ]
        if self._views:
            views = list(self._views.values())
            self.parts.append(
                torch.optim.Muon(views, weight_decay=decay, adjust_lr_fn="match_rms_adamw")
            )

    def step(self, rate: float) -> None:
        for weight, view in self._views.items():
            view.grad = None if weight.grad is None else _as_matrix(weight.grad)
        for part in self.parts:
            for group in part.param_groups:
                group["lr"] = rate
            part.step()
