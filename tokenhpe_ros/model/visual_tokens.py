"""An image becomes visual tokens: from raw patches, a CNN or a ViT (Section III-B of the paper)."""

from __future__ import annotations

import math
from typing import Any

import timm
import torch
from torch import Tensor, nn

from tokenhpe_ros.model.convolutions import PlainBackbone
from tokenhpe_ros.model.thinning import thin
from tokenhpe_ros.spec import Architecture, CropSpec


def sine_positions(rows: int, columns: int, width: int) -> Tensor:
    """The 2D sine table, (1, rows * columns, width): half the channels for y, then half for x."""
    half = math.ceil(width / 2)
    channel = torch.arange(half)
    wavelength = 10000.0 ** (2 * (channel // 2) / half)

    def along(cells: int) -> Tensor:
        phase = torch.arange(1, cells + 1)[:, None] / (cells + 1e-6) * math.tau / wavelength
        return torch.where(channel % 2 == 0, phase.sin(), phase.cos())  # (cells, half)

    y = along(rows)[:, None].expand(-1, columns, -1)
    x = along(columns)[None].expand(rows, -1, -1)
    return torch.cat([y, x], dim=-1).reshape(1, rows * columns, -1)[..., :width].contiguous()


class _VitFeatures(nn.Module):
    """timm's `features_only` would leave out the ViT's final norm."""

    def __init__(self, name: str, crop: CropSpec, pretrained: bool) -> None:
        super().__init__()
        self.model: Any = timm.create_model(
            name,
            pretrained=pretrained,
            in_chans=crop.channels,
            img_size=crop.size_px,
            num_classes=0,
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        return self.model.forward_intermediates(
            images, indices=1, norm=True, intermediates_only=True
        )


def _create_backbone(architecture: Architecture, crop: CropSpec, pretrained: bool) -> nn.Module:
    """A module that returns a list holding one feature map."""
    name = architecture.backbone
    assert name is not None
    if name == "plain":
        return PlainBackbone(crop.channels, architecture.plain_stages)
    # Also keeps a checkpoint from naming a hub address for timm to fetch.
    if ":" in name or not timm.is_model(name):
        raise ValueError(f"backbone {name!r} is not one of timm's models")
    if name.startswith(("vit_", "deit_")):
        return _VitFeatures(name, crop, pretrained)
    return timm.create_model(
        name,
        pretrained=pretrained,
        in_chans=crop.channels,
        features_only=True,
        out_indices=[architecture.backbone_stage],
    )


class VisualTokens(nn.Module):
    positions: Tensor

    def __init__(self, architecture: Architecture, crop: CropSpec, pretrained: bool) -> None:
        super().__init__()
        self.backbone = (
            _create_backbone(architecture, crop, pretrained) if architecture.backbone else None
        )
        if architecture.backbone_inner_share < 1:
            thin(self, architecture.backbone_inner_share)
        with torch.no_grad():
            blank = torch.zeros(1, crop.channels, crop.size_px, crop.size_px)
            _, channels, cells, _ = self.eval().features(blank).shape
        self.train()

        patch = architecture.patch_size
        if cells % patch:
            raise ValueError(f"patch_size {patch} does not divide the {cells}-cell feature map")
        self.grid = cells // patch
        self.project = nn.Conv2d(channels, architecture.width, patch, stride=patch)

        table = sine_positions(self.grid, self.grid, architecture.width)
        if architecture.positions == "learned":
            self.positions = nn.Parameter(0.02 * torch.randn_like(table))
        else:
            self.register_buffer("positions", table * (architecture.positions == "sine"))

    def features(self, images: Tensor) -> Tensor:
        return images if self.backbone is None else self.backbone(images)[0]  # (N, C, H, W)

    def forward(self, images: Tensor) -> Tensor:
        patches = self.project(self.features(images))  # (N, width, grid, grid)
        tokens = patches.permute(0, 2, 3, 1).reshape(-1, *self.positions.shape[1:])
        return tokens + self.positions  # (N, grid * grid, width)
