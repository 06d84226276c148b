"""Plain convolutions, which int8 runs at full speed on a CPU."""

from __future__ import annotations

from collections.abc import Sequence

from torch import Tensor, nn

BLOCK_PX = 4


def layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def stage(inputs: int, outputs: int, more: int) -> list[nn.Sequential]:
    return [layer(inputs, outputs, stride=2), *(layer(outputs, outputs) for _ in range(more))]


def blocks_as_channels(pixels: Tensor) -> Tensor:
    """(N, H, W, C) to (N, H/4, W/4, 16 C).

    A convolution over a single channel would leave most of a CPU's vector lanes idle. Each block
    is read column by column, which ONNX Runtime does quickly.
    """
    images, height, width, channels = pixels.shape
    columns = pixels.reshape(-1, BLOCK_PX, width * channels).transpose(1, 2)
    return columns.reshape(images, height // BLOCK_PX, width // BLOCK_PX, BLOCK_PX**2 * channels)


class PlainBackbone(nn.Module):
    """Stages of 3x3 convolutions, each given as (channels, layers), from stride 4 down."""

    def __init__(self, channels: int, stages: Sequence[tuple[int, int]]) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        inputs = BLOCK_PX**2 * channels
        for index, (outputs, layers) in enumerate(stages):
            self.layers.append(layer(inputs, outputs, stride=2 if index else 1))
            self.layers.extend(layer(outputs, outputs) for _ in range(layers - 1))
            inputs = outputs

    def forward(self, images: Tensor) -> list[Tensor]:
        return [self.layers(blocks_as_channels(images.permute(0, 2, 3, 1)).permute(0, 3, 1, 2))]
