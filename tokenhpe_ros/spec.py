"""What a checkpoint says about itself: plain data that every layer may import."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Literal, get_args

FORMAT_VERSION = 1
METADATA_KEY = "tokenhpe"
# Only in ONNX exports.
SOURCE_KEY = "tokenhpe_source_sha256"
PRECISION_KEY = "tokenhpe_precision"

Positions = Literal["sine", "learned", "none"]
Activation = Literal["tanh", "relu", "gelu"]
Side = Literal["longer", "shorter"]
Normalisation = Literal["per_crop", "imagenet"]


class ModelError(RuntimeError):
    """A model cannot be found, read or run."""


def _require_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} is {value!r}; it must be one of {list(choices)}")


def _require_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise ValueError(f"{name} is {value!r}; it must be from {low} to {high}")


@dataclass(frozen=True)
class Architecture:
    """Any size or variant of TokenHPE."""

    backbone: str | None = "resnet18.a1_in1k"  # a timm CNN or ViT; None takes raw patches
    backbone_stage: int = 3  # which of a CNN's feature maps to use
    backbone_inner_share: float = 1.0  # of the channels inside a ResNet's basic blocks
    patch_size: int = 1  # cells of that map, or pixels of the image, per visual token
    positions: Positions = "sine"
    regions: int = 11  # 0 leaves one plain token
    width: int = 128
    depth: int = 2
    heads: int = 4
    head_width: int = 32  # its own setting, since the paper's 12 heads do not divide 128
    mlp_width: int = 256
    activation: Activation = "tanh"
    dropout: float = 0.0
    attention_scale: float | None = None  # None is head_width ** -0.5
    face_outputs: bool = True  # eyes, face box, covariance and confidence

    def __post_init__(self) -> None:
        _require_choice("positions", self.positions, get_args(Positions))
        _require_choice("regions", self.regions, (0, 9, 11))
        _require_choice("activation", self.activation, get_args(Activation))
        _require_range("dropout", self.dropout, 0.0, 0.9)
        _require_range("backbone_stage", self.backbone_stage, 0, 7)
        _require_range("backbone_inner_share", self.backbone_inner_share, 0.05, 1.0)
        for name in ("patch_size", "depth", "heads"):
            _require_range(name, getattr(self, name), 1, 64)
        for name in ("width", "head_width", "mlp_width"):
            _require_range(name, getattr(self, name), 1, 16384)

    @property
    def tokens(self) -> int:
        return max(self.regions, 1)


@dataclass(frozen=True)
class CropSpec:
    """How a face box becomes the network's square input."""

    size_px: int = 80
    channels: int = 1  # 1 is grey, 3 is RGB
    normalisation: Normalisation = "per_crop"
    growth: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)  # left, up, right, down
    side: Side = "longer"  # which side of the grown box sets the square's
    scale: float = 1.1
    forehead: float = 0.22  # the most of a tall box's height that is cut from its top

    def __post_init__(self) -> None:
        _require_range("size_px", self.size_px, 16, 1024)
        _require_choice("channels", self.channels, (1, 3))
        _require_choice("normalisation", self.normalisation, get_args(Normalisation))
        _require_choice("side", self.side, get_args(Side))
        _require_range("scale", self.scale, 0.1, 10.0)
        _require_range("forehead", self.forehead, 0.0, 0.5)
        for share in self.growth:
            _require_range("growth", share, 0.0, 10.0)
        if self.normalisation == "imagenet" and self.channels != 3:
            raise ValueError("normalisation 'imagenet' needs channels: 3")

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.size_px, self.size_px, self.channels


@dataclass(frozen=True)
class ModelSpec:
    """The record stored in a checkpoint and in its ONNX export."""

    architecture: Architecture = field(default_factory=Architecture)
    crop: CropSpec = field(default_factory=CropSpec)
    covariance_scale: float = 1.0  # multiplies the predicted rotation covariance
    training_data: str = "not stated"
    licence: str = "not stated"

    def __post_init__(self) -> None:
        _require_range("covariance_scale", self.covariance_scale, 1e-3, 1e3)

    def to_metadata(self) -> dict[str, str]:
        return {METADATA_KEY: json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str]) -> ModelSpec:
        """Raises ValueError, with the cause, unless this release understands the record."""
        if METADATA_KEY not in metadata:
            raise ValueError(f"it has no '{METADATA_KEY}' record, so this package did not write it")
        try:
            record = dict(json.loads(metadata[METADATA_KEY]))
            version = record.pop("format_version")
            if version != FORMAT_VERSION:
                raise ValueError(
                    f"its format version is {version} and this release reads {FORMAT_VERSION}; "
                    "upgrade tokenhpe_ros"
                )
            crop = record.pop("crop")
            left, up, right, down = crop.pop("growth")
            return cls(
                architecture=Architecture(**record.pop("architecture")),
                crop=CropSpec(growth=(left, up, right, down), **crop),
                **record,
            )
        except (AttributeError, KeyError, TypeError) as error:
            raise ValueError(f"its '{METADATA_KEY}' record is malformed: {error!r}") from error
