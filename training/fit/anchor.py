"""Holds a model near the weights that it started from, so that a few faces cannot undo the rest."""

from __future__ import annotations

import torch
from torch import nn


class Anchor:
    def __init__(self, model: nn.Module, start: nn.Module, share: float) -> None:
        self._share = share
        self._pairs = [
            (own, first.detach().to(own.device, copy=True))
            for own, first in zip(model.parameters(), start.parameters(), strict=True)
        ]
        for module in model.modules():
            if isinstance(module, nn.BatchNorm2d):  # one camera's statistics would be everyone's
                module.register_forward_pre_hook(_keep_statistics)

    @torch.no_grad()
    def pull(self) -> None:
        for own, first in self._pairs:
            own.lerp_(first, self._share)


def _keep_statistics(module: nn.Module, _: object) -> None:
    module.eval()
