"""The pipeline's settings. Each one's type, default, range and description stand here, once."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, TypeVar

T = TypeVar("T")

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def setting(default: T, description: str, **limits: Any) -> T:
    """`limits` are `range=(low, high)`, `choices=(...)`, `pattern=` and `read_only=True`."""
    return field(default=default, metadata={"description": description, **limits})


def checked(declared: Field[Any], value: Any) -> Any:
    """`value` in the setting's own type, or a ValueError that names both."""
    name, kind, limits = declared.name, type(declared.default), declared.metadata
    if kind is tuple:
        items = [value] if isinstance(value, str | int) else value
        if not hasattr(items, "__iter__"):
            raise ValueError(f"{name} is {value!r}; it must be a list")
        return tuple(str(item) for item in items if item != "")
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if is_number and (kind is float or (kind is int and float(value).is_integer())):
        value = kind(value)  # in YAML, 1 is as good as 1.0
    if type(value) is not kind:
        raise ValueError(f"{name} is {value!r}; it must be {_KINDS[kind]}")
    if "choices" in limits:
        value = value.lower() if isinstance(value, str) else value
        if value not in limits["choices"]:
            raise ValueError(f"{name} is {value!r}; it must be one of {list(limits['choices'])}")
    if "range" in limits and not limits["range"][0] <= value <= limits["range"][1]:
        low, high = limits["range"]
        raise ValueError(f"{name} is {value!r}; it must be from {low} to {high}")
    if "pattern" in limits and not re.fullmatch(limits["pattern"], value):
        raise ValueError(f"{name} is {value!r}; it must match {limits['pattern']}")
    return value


@dataclass(frozen=True)
class Checked:
    """A dataclass whose fields are all `setting`s."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            value = checked(declared, getattr(self, declared.name))
            object.__setattr__(self, declared.name, value)

    @classmethod
    def declared(cls) -> Mapping[str, Field[Any]]:
        return {declared.name: declared for declared in fields(cls)}


@dataclass(frozen=True)
class Settings(Checked):
    eye_span_m: float = setting(
        0.0,
        "Distance between a person's outer eye corners, which gives range without depth. "
        "With 0, it is judged from each head's look.",
        range=(0.0, 0.5),
    )
    field_of_view_deg: float = setting(
        60.0, "Horizontal field of view assumed without a usable calibration.", range=(5.0, 170.0)
    )
    min_confidence: float = setting(
        0.5, "A box is ignored, and a followed face lost, below this confidence.", range=(0.0, 1.0)
    )
    max_rotation_error_deg: float = setting(
        20.0, "A pose is withheld if the model expects a larger RMS error.", range=(1.0, 1000.0)
    )
    max_faces: int = setting(64, "Faces per image; past this, the largest win.", range=(1, 256))
    follow_s: float = setting(
        60.0,
        "How long a face is followed after the detector last saw it; 0 uses only boxes.",
        range=(0.0, 3600.0),
    )
    search_hz: float = setting(
        15.0,
        "How often the built-in detector searches the whole image, at most.",
        range=(0.1, 1000.0),
    )
    keep_id_s: float = setting(1.0, "How long a lost face keeps its id.", range=(0.0, 60.0))
    id_prefix: str = setting(
        "",
        "Ids are this and a number. Empty gives 'p', after the node's namespace if it has one.",
        pattern=r"([A-Za-z]\w*)?",
    )
    smoothing: float = setting(
        1.0, "Strength of the pose filter; 0 turns it off.", range=(0.0, 10.0)
    )
    eye_movement_deg: float = setting(
        10.0, "Deviation of the gaze from the head's direction.", range=(1.0, 45.0)
    )
    dwell_s: float = setting(
        0.3, "How long a head must face a new target for it to rank first.", range=(0.0, 10.0)
    )
    robot_size_m: float = setting(0.4, "Diameter of the robot as a target.", range=(0.0, 10.0))
