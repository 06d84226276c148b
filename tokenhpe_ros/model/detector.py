"""The head detector's network."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from tokenhpe_ros.model.convolutions import blocks_as_channels, layer, stage
from tokenhpe_ros.spec import DetectorSpec

_RARE_LOGIT = -4.0  # few cells hold a head; starting there spares training a violent first step


def _doubled(features: Tensor) -> Tensor:
    """Nearest-neighbour upsampling as two copies; ONNX Runtime's own is slow in int8."""
    images, channels, height, width = features.shape
    cells = features.permute(0, 2, 3, 1)
    rows = torch.cat([cells, cells], dim=3).reshape(images, height, -1)
    doubled = torch.cat([rows, rows], dim=2).reshape(images, 2 * height, 2 * width, channels)
    return doubled.permute(0, 3, 1, 2)


class DetectorNetwork(nn.Module):
    """For each cell: a logit, the way to the head's centre, its size, and where its crown points.

    `heads/cells.py` gives those numbers their meaning.
    """

    def __init__(self, spec: DetectorSpec) -> None:
        super().__init__()
        self.spec = spec
        at_4, at_8, at_16, at_32 = spec.widths
        self.down_to_8 = nn.Sequential(layer(16, at_4), *stage(at_4, at_8, 1))
        self.down_to_16 = nn.Sequential(*stage(at_8, at_16, 2))
        self.down_to_32 = nn.Sequential(*stage(at_16, at_32, 1), layer(at_32, at_16, kernel=1))
        self.up_from_16 = nn.Sequential(layer(at_16, at_16), layer(at_16, at_8, kernel=1))
        self.hidden = layer(at_8, at_4)
        # Apart, since int8 gives each output one range and the logit's is far the widest.
        self.logit, self.shape = nn.Conv2d(at_4, 1, 1), nn.Conv2d(at_4, 6, 1)
        assert self.logit.bias is not None
        nn.init.constant_(self.logit.bias, _RARE_LOGIT)

    def normalise(self, crops: Tensor) -> Tensor:
        """uint8 grey (N, H, W, 1) to the input of `forward`, (N, 16, H/4, W/4)."""
        return (blocks_as_channels(crops.float()) / 64 - 2).permute(0, 3, 1, 2)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.down_to_8(images.contiguous(memory_format=torch.channels_last))
        middle = self.down_to_16(fine)
        middle = middle + _doubled(self.down_to_32(middle))
        hidden = self.hidden(fine + _doubled(self.up_from_16(middle)))
        return self.logit(hidden).float(), self.shape(hidden).float()  # (N, 1 and 6, H/8, W/8)

    def predict(self, crops: Tensor) -> dict[str, Tensor]:
        logit, shape = self(self.normalise(crops))
        return {"logit": logit, "shape": shape}
