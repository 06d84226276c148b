"""The optimisers and their learning-rate schedule."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

from training.config import Schedule

_LEAST_MUON_SIDE = 32  # output layers and a grey stem are too narrow to orthogonalise
_MOMENTUM = 0.95
_NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315  # Jordan et al. 2024
_ADAMW_UPDATE_RMS = 0.2  # Muon's update is scaled to this, so that one learning rate serves both


def learning_rate(schedule: Schedule, step: int, steps_per_epoch: int) -> float:
    epoch = step / steps_per_epoch
    if schedule.tenfold_drops is None:
        decay = 1 - (1 - schedule.last_rate_share) * epoch / schedule.epochs
    else:
        decay = 0.1 ** sum(epoch >= drop for drop in schedule.tenfold_drops)
    return schedule.learning_rate * decay * min(1.0, (step + 1) / (schedule.warmup_steps + 1))


def orthogonalised(matrix: Tensor) -> Tensor:
    """The same singular vectors, with singular values near one."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    a, b, c = _NEWTON_SCHULZ
    # Iterating on the small Gram matrix touches the wide one only twice.
    gram = matrix @ matrix.T
    total = identity = torch.eye(len(gram), device=gram.device)
    for _ in range(5):
        factor = torch.addmm(gram, gram, gram, beta=b, alpha=c).add_(identity, alpha=a)
        total, gram = factor @ total, factor @ gram @ factor
    return total @ matrix


class Muon(torch.optim.Optimizer):
    """torch's own takes no convolutions, and its bfloat16 is 15 times slower on most CPUs."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in (weight for weight in group["params"] if weight.grad is not None):
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 1 - _MOMENTUM)
                update = orthogonalised(weight.grad.lerp(momentum, _MOMENTUM).flatten(1))
                size = group["lr"] * _ADAMW_UPDATE_RMS * max(update.shape) ** 0.5
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update.reshape(weight.shape), alpha=size)


class Optimiser:
    """AdamW; or Muon on the hidden weight matrices and AdamW on the rest."""

    def __init__(self, model: nn.Module, schedule: Schedule) -> None:
        weights = [m.weight for m in model.modules() if isinstance(m, nn.Linear | nn.Conv2d)]
        hidden = [
            weight
            for weight in weights
            if schedule.optimiser == "muon" and min(weight.flatten(1).shape) >= _LEAST_MUON_SIDE
        ]
        is_weight, is_hidden = set(weights), set(hidden)
        groups: list[dict[str, Any]] = [
            {"params": [weight for weight in weights if weight not in is_hidden]},
            {"params": [p for p in model.parameters() if p not in is_weight], "weight_decay": 0.0},
        ]
        decay = schedule.weight_decay
        self.parts: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(groups, weight_decay=decay, fused=True)
        ]
        if hidden:
            self.parts.append(Muon(hidden, {"weight_decay": decay}))

    def step(self, rate: float) -> None:
        for part in self.parts:
            for group in part.param_groups:
                group["lr"] = rate
            part.step()
