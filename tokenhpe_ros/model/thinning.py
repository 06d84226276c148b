"""Makes a ResNet faster by removing channels inside its blocks, where no other layer sees them."""

from __future__ import annotations

from typing import Any

import torch
from timm.models.resnet import BasicBlock
from torch import nn


@torch.no_grad()
def thin(network: nn.Module, inner_share: float) -> None:
    """Each block keeps its strongest inner channels: `inner_share` of as many as it puts out."""
    blocks: list[Any] = [part for part in network.modules() if isinstance(part, BasicBlock)]
    if not blocks:
        raise ValueError("backbone_inner_share needs a ResNet of basic blocks, such as resnet18")
    for block in blocks:
        first, norm, second = block.conv1, block.bn1, block.conv2
        peak = (norm.bias + 2 * norm.weight.abs()).relu()  # of each channel, after the ReLU
        strength = peak * second.weight.transpose(0, 1).flatten(1).norm(dim=1)
        count = max(1, round(inner_share * second.out_channels))
        kept = strength.topk(count).indices.sort().values

        first.weight = nn.Parameter(first.weight[kept])
        norm.weight, norm.bias = nn.Parameter(norm.weight[kept]), nn.Parameter(norm.bias[kept])
        norm.running_mean, norm.running_var = norm.running_mean[kept], norm.running_var[kept]
        second.weight = nn.Parameter(second.weight[:, kept])
        first.out_channels = norm.num_features = second.in_channels = count
