"""Distillation from any teacher: it labels warped copies of each crop, which are new faces."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from tokenhpe_ros.model import TokenHPE, load_checkpoint
from training.pose.batches import Batch

# Deviations. Lengths are in halves of the crop's side.
_ROLL_RAD, _ZOOM, _STRETCH, _SHIFT = 0.1, 0.05, 0.03, 0.05
_BENDS = {4: 0.022, 7: 0.009}  # by the number of knots a side
_LOG_GAMMA, _LOG_LIGHT = 0.2, 0.15


class Copier:
    def __init__(self, checkpoint: Path, student: TokenHPE, copies: int) -> None:
        teacher, ours = load_checkpoint(checkpoint), student.spec
        if replace(teacher.spec.crop, size_px=ours.crop.size_px) != ours.crop:
            raise ValueError(f"the teacher {checkpoint} has another crop; only its size may differ")
        self._teacher, self._copies = teacher.to(student.orientation_tokens.device), copies

    @torch.no_grad()
    def extended(self, batch: Batch) -> Batch:
        """A warp is too slight to matter to a copy's region, or to its size in metres."""
        copies = Batch(*(torch.cat([column] * self._copies) for column in batch))
        with torch.autocast(batch.crop.device.type, enabled=False):
            images = _warped(copies.crop.permute(0, 3, 1, 2).float())
            side_px = self._teacher.spec.crop.size_px
            resized = functional.interpolate(images, side_px, mode="bicubic")
        answers = self._teacher.predict(resized.permute(0, 2, 3, 1))
        copies = copies._replace(
            crop=images.round().byte().permute(0, 2, 3, 1),
            rotation=answers["rotation"],
            geometry=answers.get("geometry", copies.geometry),
            has_geometry=copies.is_face & ("geometry" in answers),
        )
        return Batch(*map(torch.cat, zip(batch, copies, strict=True)))


def _warped(images: Tensor) -> Tensor:
    """(N, C, H, W), from 0 to 255: moved, bent and lit anew."""
    count, _, side_px, _ = images.shape

    def normal(*shape: int) -> Tensor:
        return torch.randn(count, *shape, device=images.device)

    def smooth(channels: int, knots: int) -> Tensor:
        coarse = normal(channels, knots, knots)
        return functional.interpolate(coarse, side_px, mode="bilinear", align_corners=True)

    roll, zoom = _ROLL_RAD * normal(), 1 + _ZOOM * normal()
    linear = torch.stack([zoom, -roll, roll, zoom], 1).reshape(-1, 2, 2) + _STRETCH * normal(2, 2)
    affine = torch.cat([linear, _SHIFT * normal(2, 1)], 2)
    grid = functional.affine_grid(affine, list(images.shape), align_corners=False)
    for knots, deviation in _BENDS.items():
        grid += deviation * smooth(2, knots).permute(0, 2, 3, 1)
    images = functional.grid_sample(images, grid, "bicubic", "border", align_corners=False)
    levels = (images / 255).clamp(0, 1) ** (_LOG_GAMMA * normal(1, 1, 1)).exp()
    return (255 * levels * (_LOG_LIGHT * smooth(1, 4)).exp()).clamp(max=255)
