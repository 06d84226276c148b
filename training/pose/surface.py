"""Some channels of each visual token learn which part of the head it sees.

From random weights, hundreds of targets a crop teach faster than the rotation's three.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from tokenhpe_ros.geometry.rotations import face_from_benchmark
from tokenhpe_ros.model import TokenHPE
from training.pose.batches import Batch

# A ball stands for the head: in the face frame, in eye spans.
_CENTRE, _RADIUS = (-0.6, 0.0, -0.15), 1.15
_CELLS = 2  # along a token's side
_GAIN = 2.0  # brings the targets to the size of a token's other channels


def parts_seen(batch: Batch, side: int) -> tuple[Tensor, Tensor]:
    """For side x side cells of each crop: the ball's point in the face frame, and if it is hit."""
    new = batch.rotation.new_tensor
    head = new(np.array([face_from_benchmark(r) for r in batch.rotation.cpu().numpy()]))
    eyes, span = batch.geometry[:, :2], batch.geometry[:, 2:3].clamp(min=1e-3)
    centre = eyes + span * (head[:, :2] @ new(_CENTRE))
    along = (torch.arange(side, device=head.device) + 0.5) / side
    cells = torch.cartesian_prod(along, along).flip(1)  # x and y, row by row
    across = (cells - centre[:, None]) / (_RADIUS * span[:, None])
    left = 1 - across.square().sum(2, keepdim=True)
    point = torch.cat([across, -left.clamp(min=0).sqrt()], dim=2) @ head
    return point, (left[..., 0] > 0) & batch.has_geometry[:, None]


class Surface:
    def __init__(self, model: TokenHPE) -> None:
        self._grid, self._tokens = model.visual.grid, torch.empty(0)
        model.visual.project.register_forward_hook(self._keep)

    def _keep(self, _: nn.Module, __: object, tokens: Tensor) -> None:
        self._tokens = tokens

    def loss(self, batch: Batch) -> Tensor:
        """Of the model's latest pass, which was on `batch`."""
        cells = nn.functional.pixel_shuffle(self._tokens[:, : 3 * _CELLS**2].float(), _CELLS)
        point, is_hit = parts_seen(batch, _CELLS * self._grid)
        miss = (cells.flatten(2).mT / _GAIN - point).norm(dim=2)
        return (miss * is_hit).sum() / is_hit.sum().clamp(min=1)
