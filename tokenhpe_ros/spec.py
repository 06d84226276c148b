"""What a checkpoint says about itself: plain data that every layer may import."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar, get_args

from tokenhpe_ros.origin import NOT_STATED, Origin

FORMAT_VERSION = 2  # what a record of version 1 lacks takes its default
METADATA_KEY = "tokenhpe"
# Only in ONNX exports.
SOURCE_KEY = "tokenhpe_source_sha256"
PRECISION_KEY = "tokenhpe_precision"

MAX_BATCH = 64  # crops
# A detector takes one tile at a time, whose sides are multiples of its coarsest stride.
TILE_MULTIPLE_PX, LEAST_TILE_PX, LARGEST_TILE_PX = 32, 96, 768
CELL_PX = 8  # it answers once for each cell

Shape = tuple[int, int, int, int]  # images, height, width, channels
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

    backbone: str | None = "resnet18.a1_in1k"  # timm's CNN or ViT, or "plain"; None: raw patches
    plain_stages: tuple[tuple[int, int], ...] = ()  # the plain backbone's channels and layers
    backbone_stage: int = 3  # which of a CNN's feature maps to use
    backbone_inner_share: float = 1.0  # of the channels inside a ResNet's basic blocks
    patch_size: int = 1  # cells of that map, or pixels of the image, per visual token
    positions: Positions = "sine"
    regions: int = 11  # 0 leaves one plain token
    all_round: bool = False  # the regions, and the training, cover every side of the head
    width: int = 128
    depth: int = 2
    heads: int = 4
    head_width: int = 32  # its own setting, since the paper's 12 heads do not divide 128
    mlp_width: int = 256
    activation: Activation = "tanh"
    dropout: float = 0.0
    attention_scale: float | None = None  # None is head_width ** -0.5
    face_outputs: bool = True  # eyes, face box, covariance and confidence
    size_output: bool = False  # the eye span in metres

    def __post_init__(self) -> None:
        _require_choice("positions", self.positions, get_args(Positions))
        _require_choice("regions", self.regions, (0, 9, 11))
        _require_choice("activation", self.activation, get_args(Activation))
        _require_range("dropout", self.dropout, 0.0, 0.9)
        _require_range("backbone_stage", self.backbone_stage, 0, 7)
        _require_range("backbone_inner_share", self.backbone_inner_share, 0.05, 1.0)
        if self.backbone == "plain":
            _require_range("the number of plain_stages", len(self.plain_stages), 1, 5)
        for channels, layers in self.plain_stages:
            _require_range("a plain stage's channels", channels, 1, 1024)
            _require_range("a plain stage's layers", layers, 1, 16)
        if self.size_output and not self.face_outputs:
            raise ValueError("size_output needs face_outputs")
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
    """The record stored in a pose checkpoint and in its ONNX export."""

    noun: ClassVar[str] = "a pose model"

    architecture: Architecture = field(default_factory=Architecture)
    crop: CropSpec = field(default_factory=CropSpec)
    covariance_scale: float = 1.0  # multiplies the predicted rotation covariance
    training_data: str = NOT_STATED
    licence: str = NOT_STATED
    # Added about each axis before the scale. Faces' labels hide an error that backs' do not.
    covariance_floor_deg: float = 0.0
    origin: Origin = field(default_factory=Origin)
    both_ways: bool = False  # every crop is read in a mirror too, which a small network can afford

    def __post_init__(self) -> None:
        if self.both_ways and not self.architecture.face_outputs:
            raise ValueError("both_ways needs face_outputs")
        _require_range("covariance_scale", self.covariance_scale, 1e-3, 1e3)
        _require_range("covariance_floor_deg", self.covariance_floor_deg, 0.0, 45.0)

    @property
    def input_shapes(self) -> tuple[Shape, Shape]:
        """The least and the largest batch that the network is given."""
        return (1, *self.crop.shape), (MAX_BATCH, *self.crop.shape)


@dataclass(frozen=True)
class DetectorSpec:
    """The same for a head detector."""

    noun: ClassVar[str] = "a head detector"

    widths: tuple[int, ...] = (32, 48, 96, 128)  # channels at strides 4, 8, 16 and 32
    least_score: float = 0.4  # of a head that is worth a look
    training_data: str = NOT_STATED
    licence: str = NOT_STATED
    task: Literal["detector"] = "detector"
    origin: Origin = field(default_factory=Origin)

    def __post_init__(self) -> None:
        _require_range("the number of widths", len(self.widths), 4, 4)
        for width in self.widths:
            _require_range("widths", width, 1, 1024)
        _require_range("least_score", self.least_score, 0.01, 0.99)

    @property
    def input_shapes(self) -> tuple[Shape, Shape]:
        return (1, LEAST_TILE_PX, LEAST_TILE_PX, 1), (1, LARGEST_TILE_PX, LARGEST_TILE_PX, 1)


Spec = ModelSpec | DetectorSpec
SpecT = TypeVar("SpecT", ModelSpec, DetectorSpec)


def with_origin(spec: Any, origin: Origin) -> Any:
    """Either kind of spec, with the licence that follows."""
    return replace(spec, origin=origin, licence=origin.licence)


def to_metadata(spec: Spec) -> dict[str, str]:
    return {METADATA_KEY: json.dumps({"format_version": FORMAT_VERSION, **asdict(spec)})}


def from_metadata(metadata: Mapping[str, str]) -> Spec:
    """Raises ValueError, with the cause, unless this release understands the record."""
    if METADATA_KEY not in metadata:
        raise ValueError(f"it has no '{METADATA_KEY}' record, so this package did not write it")
    try:
        record: dict[str, Any] = dict(json.loads(metadata[METADATA_KEY]))
        version = record.pop("format_version")
        if version not in range(1, FORMAT_VERSION + 1):
            raise ValueError(
                f"its format version is {version} and this release reads up to {FORMAT_VERSION}; "
                "upgrade tokenhpe_ros"
            )
        if "origin" in record:
            record["origin"] = Origin.from_record(record["origin"])
        if record.get("task") == DetectorSpec.task:
            return DetectorSpec(tuple(record.pop("widths")), **record)
        crop = record.pop("crop")
        left, up, right, down = crop.pop("growth")
        architecture = record.pop("architecture")
        stages = tuple(map(tuple, architecture.pop("plain_stages", ())))
        return ModelSpec(
            architecture=Architecture(plain_stages=stages, **architecture),
            crop=CropSpec(growth=(left, up, right, down), **crop),
            **record,
        )
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(f"its '{METADATA_KEY}' record is malformed: {error!r}") from error


def require_kind(spec: Spec, kind: type[SpecT], path: str | Path) -> SpecT:
    if not isinstance(spec, kind):
        raise ModelError(f"{path} is {spec.noun}, but {kind.noun} is needed here.")
    return spec
