"""TokenHPE (Liu et al., IEEE TIP 2023), with optional outputs that a robot needs."""

from __future__ import annotations

from typing import NamedTuple

import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from tokenhpe_ros.geometry.face_shape import EYE_SPAN_M
from tokenhpe_ros.model.blocks import Block
from tokenhpe_ros.model.visual_tokens import VisualTokens
from tokenhpe_ros.spec import ModelSpec

IDENTITY_6D = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)
# Eyes' x, y and span, then the face box, of a centred face; in crop sides.
TYPICAL_GEOMETRY = (0.5, 0.3, 0.42, 0.17, 0.15, 0.83, 0.85)
TYPICAL_ERROR_RAD = 0.08
LEAST_ERROR_RAD = 0.01  # keeps the covariance invertible
MOST_SIZE_CHANGE_M = 0.03


class Output(NamedTuple):
    """Rotations are in the benchmarks' convention. The rest depend on the architecture."""

    rotation: Tensor  # (N, 3, 3)
    region_rotations: Tensor  # (N, k, 3, 3)
    geometry: Tensor | None = None  # (N, 7): eyes' x, y, span, box x0, y0, x1, y1; in crop sides
    covariance: Tensor | None = None  # (N, 3, 3): rad^2, about the crop's optical axes
    face_logit: Tensor | None = None  # (N,)
    eye_span_m: Tensor | None = None  # (N,)


class GramSchmidt(nn.Module):
    """(..., 6) numbers to (M, 3, 3) rotations, column by column (Eq. 9).

    Written in few operations, since on so few numbers each costs only its own overhead.
    """

    to_cross_matrix: Tensor

    def __init__(self) -> None:
        super().__init__()
        axes = torch.eye(3)
        table = torch.linalg.cross(axes[:, None], axes[None]).reshape(3, 9)
        self.register_buffer("to_cross_matrix", table, persistent=False)

    def forward(self, six: Tensor) -> Tensor:
        def unit(vector: Tensor) -> Tensor:
            return vector / (torch.linalg.vector_norm(vector, dim=2, keepdim=True) + 1e-9)

        first, second = six.reshape(-1, 2, 3).split(1, dim=1)  # (M, 1, 3)
        first = unit(first)
        second = unit(second - (first * second).sum(2, keepdim=True) * first)
        third = second @ (first @ self.to_cross_matrix).reshape(-1, 3, 3)
        return torch.cat([first, second, third], dim=1).mT


def _linear_near(inputs: int, values: tuple[float, ...]) -> nn.Linear:
    """A layer whose output starts close to `values`, which spares training a slow start."""
    layer = nn.Linear(inputs, len(values))
    with torch.no_grad():
        layer.weight.mul_(0.1)
        layer.bias.copy_(torch.tensor(values))
    return layer


class FaceHead(nn.Module):
    """Where the face is, how sure the rotation is, whether there is a head, and how large."""

    least_covariance: Tensor

    def __init__(self, width: int, has_size: bool) -> None:
        super().__init__()
        self.hidden = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU())
        self.out = _linear_near(width, (*TYPICAL_GEOMETRY, *torch.eye(3).flatten().tolist(), 2.0))
        self.size = _linear_near(width, (0.0,)) if has_size else None
        self.register_buffer("least_covariance", LEAST_ERROR_RAD**2 * torch.eye(3))

    def forward(self, tokens: Tensor) -> tuple[Tensor, ...]:
        hidden = self.hidden(tokens.mean(1))
        geometry, root, logit = self.out(hidden).split([7, 9, 1], dim=1)
        root = TYPICAL_ERROR_RAD * root.reshape(-1, 3, 3)
        outputs = geometry, root @ root.mT + self.least_covariance, logit.reshape(-1)
        if self.size is None:
            return outputs
        # Bounded, so that no crop gives an absurd range.
        return *outputs, EYE_SPAN_M + MOST_SIZE_CHANGE_M * self.size(hidden).reshape(-1).tanh()


class TokenHPE(nn.Module):
    pixel_mean: Tensor
    pixel_std: Tensor

    def __init__(self, spec: ModelSpec, pretrained: bool = False) -> None:
        """`pretrained` downloads the backbone's weights through timm."""
        super().__init__()
        self.spec = spec
        architecture = spec.architecture
        k, width = architecture.tokens, architecture.width

        self.visual = VisualTokens(architecture, spec.crop, pretrained)
        self.orientation_tokens = nn.Parameter(0.02 * torch.randn(1, k, width))
        # Nothing reads the visual tokens after the last block, so it does not compute them.
        self.blocks = nn.Sequential(
            *(Block(architecture) for _ in range(architecture.depth - 1)),
            Block(architecture, outputs=k),
        )
        self.gram_schmidt = GramSchmidt()
        self.token_head = _linear_near(width, IDENTITY_6D)
        self.rotation_head = nn.Sequential(
            nn.Linear(9 * k, 27 * k), nn.Tanh(), _linear_near(27 * k, IDENTITY_6D)
        )
        self.face_head = (
            FaceHead(width, architecture.size_output) if architecture.face_outputs else None
        )

        statistics = {"pixel_mean": IMAGENET_DEFAULT_MEAN, "pixel_std": IMAGENET_DEFAULT_STD}
        for name, values in statistics.items():
            self.register_buffer(name, 255 * torch.tensor(values)[:, None, None], persistent=False)

    def normalise(self, crops: Tensor) -> Tensor:
        """uint8 crops (N, H, W, C) to the input of `forward`, (N, C, H, W)."""
        images = crops.float().permute(0, 3, 1, 2)  # TensorRT takes uint8 only straight into a cast
        if self.spec.crop.normalisation == "imagenet":
            return (images - self.pixel_mean) / self.pixel_std
        # Exposure drops out. The epsilon, in grey levels squared, keeps a blank wall blank.
        return nn.functional.layer_norm(images, images.shape[1:], eps=1.0)

    def forward(self, images: Tensor) -> Output:
        visual = self.visual(images)  # (N, n, width)
        orientation = self.orientation_tokens.expand(visual.shape[0], -1, -1)  # (N, k, width)
        tokens = self.blocks(torch.cat([orientation, visual], dim=1))  # (N, k, width)

        # 16-bit floats would round a rotation by up to a quarter of a degree.
        with torch.autocast(images.device.type, enabled=False):
            tokens = tokens.float()
            each = self.gram_schmidt(self.token_head(tokens))  # (N * k, 3, 3)
            region_rotations = each.reshape(-1, tokens.shape[1], 3, 3)
            rotation = self.gram_schmidt(self.rotation_head(region_rotations.flatten(1)))
            face = () if self.face_head is None else self.face_head(tokens)
        return Output(rotation, region_rotations, *face)

    def predict(self, crops: Tensor) -> dict[str, Tensor]:
        """uint8 crops to the outputs that this model has, by name: what a runtime runs."""
        output: Output = self(self.normalise(crops))
        return {name: value for name, value in output._asdict().items() if value is not None}
