"""Distillation: a trained model's answers on the same crops, as more targets."""

from __future__ import annotations

from pathlib import Path

import torch
from torch import Tensor, nn

from tokenhpe_ros.model import Output, TokenHPE, load_checkpoint
from training.pose.batches import Batch
from training.pose.loss import mean_where, rotation_error


class Teacher:
    def __init__(self, checkpoint: Path, student: TokenHPE) -> None:
        self._model = load_checkpoint(checkpoint).to(student.orientation_tokens.device)
        self._visuals = student.visual, self._model.visual
        sizes = {visual.positions.shape for visual in self._visuals}
        if self._model.spec.crop != student.spec.crop or len(sizes) > 1:
            raise ValueError(f"the teacher {checkpoint} has another crop, token width or grid")
        self._model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._tokens: dict[nn.Module, Tensor] = {}
        for visual in self._visuals:
            visual.register_forward_hook(self._keep)

    def _keep(self, visual: nn.Module, _: object, tokens: Tensor) -> None:
        self._tokens[visual] = tokens

    def losses(self, output: Output, batch: Batch) -> dict[str, Tensor]:
        """`output` is the student's latest, for `batch`."""
        with torch.no_grad():
            rotation = self._model.predict(batch.crop)["rotation"]
        angle, _ = rotation_error(output.rotation, rotation)
        ours, theirs = (self._tokens[visual].float() for visual in self._visuals)
        return {
            "taught_rotation": mean_where(angle, batch.is_face),
            # Thousands of targets a crop, where the rotation gives three.
            "taught_tokens": (ours - theirs).square().mean() / theirs.var(),
        }
