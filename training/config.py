"""Every setting of a training run, read from YAML."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from tokenhpe_ros.origin import NOT_STATED
from tokenhpe_ros.spec import TILE_MULTIPLE_PX, Architecture, CropSpec, DetectorSpec, ModelSpec

CONFIG_FOLDER = Path(__file__).parent / "configs"


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Table(_Section):
    """More faces, in a CSV."""

    root: Path
    share: float = Field(gt=0, lt=1)  # of each batch
    eye_span_m: float | None = Field(default=None, gt=0, lt=1)  # for rows that state none
    balance: float | None = Field(default=None, ge=-1, le=1)  # None is the main table's


class Data(_Section):
    dataset: str = "csv"
    root: Path = Path("data/faces")
    eye_span_m: float | None = Field(default=None, gt=0, lt=1)  # for faces that state none
    more: dict[str, Table] = {}  # by any name
    scenes_root: Path | None = None  # what lies clear of their boxes is no head
    decoys_root: Path | None = None  # written by `python -m training mine`
    # 0 draws faces evenly, 1 draws poses evenly, and below 0 favours the common poses.
    balance: float = Field(default=0.5, ge=-1, le=1)
    # Past this many faces, a person's share grows only as the square root.
    person_cap: int | None = Field(default=None, ge=1)
    backs: float = Field(default=1.0, gt=0)  # how often a back is drawn, against a face
    validation_share: float = Field(default=0.02, ge=0, lt=1)  # of the people

    @model_validator(mode="before")
    @classmethod
    def _from_version_1(cls, settings: Any) -> Any:
        """Its runs name their one further table by two settings of its own."""
        if not isinstance(settings, dict):
            return settings
        settings = dict(settings)
        root, share = settings.pop("reposed_root", None), settings.pop("reposed_share", 0.35)
        table = {"more.reposed": {"root": root, "share": share}}
        return merged(settings, table) if root and share else settings

    @model_validator(mode="after")
    def _leaves_a_share(self) -> Data:
        if sum(table.share for table in self.more.values()) >= 1:
            raise ValueError("the shares in `more` must sum to less than 1")
        return self


class Augment(_Section):
    mirror: bool = True
    roll_deg: float = Field(default=12.0, ge=0)  # deviation
    zoom: tuple[float, float] = (0.85, 1.35)  # the crop's side, against the model's own crop
    shift: float = Field(default=0.06, ge=0)  # deviation, in crop sides
    outliers: float = Field(default=0.08, ge=0, le=1)  # chance of a far looser box; of a big roll
    any_roll: float = Field(default=0.0, ge=0, le=1)  # chance, as far as upside down
    slips: float = Field(default=0.0, ge=0, le=1)  # chance of a box half off the face
    head_boxes: float = Field(default=0.0, ge=0, le=1)  # chance of another detector's framing
    borders: float = Field(default=0.2, ge=0, le=1)  # chance that an image border cuts the crop
    occlusion: float = Field(default=0.3, ge=0, le=1)
    degradation: float = Field(default=0.2, ge=0, le=1)  # chance of each: blur, noise, JPEG...
    # These need eye labels; training/augment/sculpt.py.
    sculpting: float = Field(default=0.0, ge=0, le=1)  # chance of turning and reshaping a head
    turn_deg: float = Field(default=9.0, ge=0, le=20)  # deviation
    reshape: float = Field(default=0.05, ge=0, le=0.2)  # deviation of each proportion
    youth: float = Field(default=0.0, ge=0, le=2)  # how far toward a child's proportions
    relighting: float = Field(default=0.0, ge=0, le=1)  # chance
    backgrounds: float = Field(default=0.05, ge=0, lt=1)  # share of crops with no head


class Schedule(_Section):
    epochs: int = Field(default=30, ge=1)
    epoch_faces: int | None = Field(default=None, ge=1)  # None is the size of the training set
    batch: int = Field(default=64, ge=2)  # over all processes
    optimiser: Literal["adamw", "muon"] = "muon"
    learning_rate: float = Field(default=1.5e-3, gt=0)
    weight_decay: float = Field(default=0.05, ge=0)
    warmup_steps: int = Field(default=100, ge=0)
    tenfold_drops: tuple[int, ...] | None = None  # epochs; None decays linearly
    last_rate_share: float = Field(default=0.0, ge=0, le=1)  # where a linear decay ends
    # average.safetensors is the mean of the weights after this epoch and each later one.
    average_from: int | None = Field(default=None, ge=1)
    clip_norm: float | None = Field(default=1.0, gt=0)


class Config(_Section):
    """What every run has, whichever network it trains."""

    task: Literal["pose", "detector"] = "pose"
    data: _Section
    schedule: Schedule = Schedule()
    init: Path | None = None
    frozen: tuple[str, ...] = ()  # modules that keep their first weights
    # Above 0, for fine-tuning: the share of the way back to `init` that each step takes. The
    # statistics of batch normalisation then stay as they were.
    pull_to_start: float = Field(default=0.0, ge=0, lt=1)
    seed: int = Field(default=0, ge=0)
    mixed_precision: bool = True
    training_data: str = NOT_STATED
    licence: str = NOT_STATED  # terms of your own, which add to those of the data


class PoseConfig(Config):
    architecture: Architecture = Architecture()
    crop: CropSpec = CropSpec()
    data: Data = Data()
    augment: Augment = Augment()
    prediction_weight: float = Field(default=0.65, gt=0, le=1)  # the paper's gamma; 1 is unguided
    # Above 0, each face is drawn twice a batch, and its two errors are pulled together.
    agreement_weight: float = Field(default=0.0, ge=0)
    # At 1, a face counts for less in proportion as the model is unsure of it.
    focus: float = Field(default=0.0, ge=0, le=2)
    surface_weight: float = Field(default=0.0, ge=0)  # training/pose/surface.py
    pretrained: bool = True
    teacher: Path | None = None  # a checkpoint to imitate, beside the labels
    covariance_scale: float = Field(default=1.0, gt=0)  # fitted by `python -m training release`
    covariance_floor_deg: float = Field(default=0.0, ge=0, le=45)
    both_ways: bool = False

    @property
    def spec(self) -> ModelSpec:
        return ModelSpec(
            self.architecture,
            self.crop,
            self.covariance_scale,
            self.training_data,
            self.licence,
            self.covariance_floor_deg,
            both_ways=self.both_ways,
        )


class DetectorData(_Section):
    root: Path = Path("data/scenes")
    faces_root: Path | tuple[Path, ...] | None = None  # with pose labels
    portraits_root: Path | None = None  # framed as FairFace frames them
    renders_root: Path | None = None  # written by `python -m training render`
    validation_share: float = Field(default=0.03, ge=0, lt=1)  # of the pictures

    @property
    def faces_roots(self) -> tuple[Path, ...]:
        return (self.faces_root,) if isinstance(self.faces_root, Path) else self.faces_root or ()


class DetectorAugment(_Section):
    crop_px: int = Field(default=192, ge=96, le=768, multiple_of=TILE_MULTIPLE_PX)
    empty: float = Field(default=0.15, ge=0, le=1)  # share of crops from pictures of nobody
    mined: float = Field(default=0.0, ge=0, le=1)  # share of those where `init` saw a head
    pasted: float = Field(default=0.25, ge=0, le=1)  # share with faces and renders pasted in
    turned: float = Field(default=0.15, ge=0, le=1)  # chance of a camera on its side or its head
    degradation: float = Field(default=0.15, ge=0, le=1)


class DetectorConfig(Config):
    widths: tuple[int, int, int, int] = DetectorSpec.widths  # type: ignore[assignment]
    data: DetectorData = DetectorData()
    augment: DetectorAugment = DetectorAugment()

    @property
    def spec(self) -> DetectorSpec:
        return DetectorSpec(self.widths, training_data=self.training_data, licence=self.licence)


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`changes` may be nested or use dotted keys."""
    result = dict(base)
    for key, value in changes.items():
        key, _, rest = str(key).partition(".")
        value = {rest: value} if rest else value
        if isinstance(value, dict):
            below = result.get(key)
            value = merged(below if isinstance(below, dict) else {}, value)
        result[key] = value
    return result


def read_settings(name: str | Path, seen: tuple[Path, ...] = ()) -> dict[str, Any]:
    """A YAML file, or a shipped config by name, on top of the config that it names as `base`."""
    path = Path(name) if Path(name).is_file() else CONFIG_FOLDER / f"{name}.yaml"
    if not path.is_file():
        shipped = ", ".join(sorted(file.stem for file in CONFIG_FOLDER.glob("*.yaml")))
        raise ValueError(f"config {str(name)!r} is neither a file nor one of: {shipped}")
    if path in seen:
        raise ValueError(f"{path} is its own base")
    try:
        settings = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(settings, dict):
        raise ValueError(f"{path} must hold `name: value` lines")
    base = settings.pop("base", None)
    if base is not None and (path.parent / str(base)).is_file():
        base = path.parent / str(base)
    return merged({} if base is None else read_settings(base, (*seen, path)), settings)


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise ValueError(f"--set takes NAME=VALUE, not {assignment!r}")
        try:
            changes = merged(changes, {key.strip(): yaml.safe_load(value)})
        except yaml.YAMLError as error:
            raise ValueError(f"the value in --set {assignment} is not YAML: {error}") from error
    return changes


def make_config(settings: dict[str, Any]) -> PoseConfig | DetectorConfig:
    kind = DetectorConfig if settings.get("task") == "detector" else PoseConfig
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, fault['loc']))}: {fault['msg']} (given {fault['input']!r})"
            for fault in error.errors()
        ]
        raise ValueError("bad setting: " + "; ".join(faults)) from None
