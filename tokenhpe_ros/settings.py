"""The settings that the node and the command share: type, default, range and description."""

from __future__ import annotations

import difflib
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, TypeVar

from tokenhpe_ros.runtime import DEVICES
from tokenhpe_ros.runtime.shipped import SHIPPED_REGIONS

T = TypeVar("T")

ROBOT = "robot"
MAX_TARGETS = 100
DETECTOR_MODEL = "A detector's file, YuNet's, or 'hub' to download YuNet. Empty is the built-in."
ROS_OWN_PARAMETERS = "use_sim_time", "start_type_description_service", "qos_overrides."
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
        60.0,
        "Field of view over the image's long side, without a usable calibration.",
        range=(5.0, 170.0),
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
    detector: str = setting(
        "auto",
        "When to search for heads; auto does unless given boxes yield heads.",
        choices=("auto", "builtin", "none"),
    )
    face_classes: tuple[str, ...] = setting(
        (), "The class_ids that are faces. Empty takes numbers, and names with 'face' or 'head'."
    )
    boxes_width: int = setting(
        0, "Width of the image that the boxes are in; 0 is the camera's.", range=(0, 16384)
    )
    boxes_height: int = setting(
        0, "Height of the image that the boxes are in; 0 keeps its shape.", range=(0, 16384)
    )
    stamp_tolerance_s: float = setting(
        0.02, "How far the boxes' stamp may be from the image's.", range=(0.0, 2.0)
    )
    image_geometry: str = setting(
        "auto",
        "Whether the image still has its distortion; auto looks for 'rect' in the topic's name.",
        choices=("auto", "raw", "rectified"),
    )
    optical_frame: str = setting("", "Replaces the image's frame_id, if that is not optical.")
    fixed_frame: str = setting("", "A TF frame to filter in, for a camera that moves.")
    robot_frame: str = setting("", "The TF frame of the target 'robot'; empty is the camera.")


@dataclass(frozen=True)
class NodeSettings(Settings):
    regions: int = setting(11, "Which shipped model to run.", choices=SHIPPED_REGIONS)
    model: str = setting("", "fast, or a .safetensors, .onnx or .tar file; overrides regions.")
    device: str = setting("auto", "Where the models run; auto prefers a GPU.", choices=DEVICES)
    threads: int = setting(1, "CPU threads for the models and OpenCV.", range=(1, 64))
    detector_model: str = setting("", DETECTOR_MODEL)
    autostart: bool = setting(True, "Configure and activate at start.", read_only=True)
    face_source: str = setting(
        "detections",
        "Where boxes come from: the faces topic, or REP-155's topics.",
        choices=("detections", "ros4hri"),
        read_only=True,
    )


@dataclass(frozen=True)
class TargetSettings(Checked):
    """The parameters under `targets.NAME`."""

    frame: str = setting("", "Its TF frame. Empty is NAME or, with position_m, the camera's.")
    position_m: tuple[str, ...] = setting((), "Its x, y and z in that frame.")
    size_m: float = setting(0.3, "Its diameter.", range=(0.0, 100.0))

    @property
    def offset_m(self) -> list[float]:
        return [float(value) for value in self.position_m] or [0.0, 0.0, 0.0]


def unknown_parameter(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name.lower(), known, 1)
    advice = f" Did you mean '{close[0]}'?" if close else ""
    return f"Unknown parameter '{name}' is ignored.{advice}"


def targets_from(values: Mapping[str, Any]) -> dict[str, TargetSettings]:
    """From the parameters under `targets.`, by the rest of their names."""
    given: dict[str, dict[str, Any]] = {}
    known = TargetSettings.declared()
    for key, value in values.items():
        name, _, field = key.rpartition(".")
        if not name or field not in known:
            raise ValueError(f"targets.{key} is unknown; use targets.NAME.{'|'.join(known)}")
        given.setdefault(name, {})[field] = value
    if len(given) > MAX_TARGETS:
        raise ValueError(f"there are {len(given)} targets; the limit is {MAX_TARGETS}")
    if ROBOT in given:
        raise ValueError(f"targets.{ROBOT} is built in; set robot_frame and robot_size_m instead")
    return {name: _target(name, values) for name, values in given.items()}


def _target(name: str, values: dict[str, Any]) -> TargetSettings:
    if not values.get("frame") and "position_m" not in values:
        values = values | {"frame": name}
    try:
        target = TargetSettings(**values)
        if len(target.offset_m) != 3 or not all(map(math.isfinite, target.offset_m)):
            raise ValueError(f"position_m is {target.offset_m}; it must be three numbers")
    except ValueError as error:
        raise ValueError(f"targets.{name}: {error}") from error
    return target
