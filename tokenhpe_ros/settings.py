"""The settings that the node and the command share: type, default, range and description."""

from __future__ import annotations

import difflib
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, field, fields, replace
from typing import Any, TypeVar

from tokenhpe_ros.runtime import DEVICES
from tokenhpe_ros.runtime.shipped import SHIPPED_REGIONS

T = TypeVar("T")

ROBOT, NONE = "robot", "none"
MAX_TARGETS, MOST_FACES = 100, 256
DETECTOR_MODEL = (
    "open, a detector's file, YuNet's, or 'hub' to download YuNet. Empty goes with the model."
)
TARGETS = "targets."
_ROS_OWN_PARAMETERS = "use_sim_time", "start_type_description_service", "qos_overrides."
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
class PeopleSettings(Checked):
    keep_id_s: float = setting(
        30.0, "How long someone who is not seen keeps their id.", range=(0.0, 600.0)
    )
    absent_s: float = setting(
        1.5, "How long someone is not seen before they have left.", range=(0.0, 60.0)
    )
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
    attention_range_m: float = setting(
        3.5,
        "A small target this far from a head is half as likely to be attended to.",
        range=(0.1, 1000.0),
    )
    robot_size_m: float = setting(0.4, "Diameter of the robot as a target.", range=(0.0, 10.0))
    fixed_frame: str = setting("", "A TF frame to follow people in, for a camera that moves.")
    robot_frame: str = setting("", "The TF frame of the target 'robot'; empty is the camera.")


@dataclass(frozen=True)
class Settings(PeopleSettings):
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
        20.0,
        "A pose is withheld if the model expects a larger RMS error; a back, if 2.5 times that.",
        range=(1.0, 1000.0),
    )
    max_faces: int = setting(
        64, "Faces per image; past this, the largest win.", range=(1, MOST_FACES)
    )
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


@dataclass(frozen=True)
class NodeSettings(Settings):
    regions: int = setting(11, "Which shipped model to run.", choices=SHIPPED_REGIONS)
    model: str = setting("", "fast, open, or a checkpoint's file; overrides regions.")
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
    width_m: float = setting(0.0, "Makes it a rectangle.", range=(0.0, 100.0))
    height_m: float = setting(0.0, "Likewise; one side alone gives a square.", range=(0.0, 100.0))
    normal: tuple[str, ...] = setting(
        (), "A rectangle's normal in that frame. Empty is x, or z in an optical frame."
    )

    @property
    def normal_xyz(self) -> list[float]:
        return [float(value) for value in self.normal]

    @property
    def offset_m(self) -> list[float]:
        return [float(value) for value in self.position_m] or [0.0, 0.0, 0.0]


Targets = Mapping[str, TargetSettings]


def unknown_parameters(names: Iterable[str], settings: type[Checked]) -> dict[str, str]:
    """What to say about each name that means nothing to a node with these settings."""
    known, unknown = [*settings.declared()], {}
    for name in names:
        target = name.removeprefix(TARGETS).rpartition(".")[0] or "NAME"
        own = [f"{TARGETS}{target}.{field}" for field in TargetSettings.declared()]
        options = known + own * issubclass(settings, PeopleSettings)
        if name not in options and not name.startswith(_ROS_OWN_PARAMETERS):
            close = difflib.get_close_matches(name.lower(), options, 1)
            advice = f" Did you mean '{close[0]}'?" if close else ""
            unknown[name] = f"Unknown parameter '{name}' is ignored.{advice}"
    return unknown


def targets_from(parameters: Mapping[str, Any]) -> dict[str, TargetSettings]:
    """From those named `targets.NAME.FIELD`. A value of None has been deleted."""
    given: dict[str, dict[str, Any]] = {}
    for key, value in parameters.items():
        name, _, field = key.removeprefix(TARGETS).rpartition(".")
        if (
            key.startswith(TARGETS)
            and name
            and field in TargetSettings.declared()
            and value is not None
        ):
            given.setdefault(name, {})[field] = value
    if len(given) > MAX_TARGETS:
        raise ValueError(f"there are {len(given)} targets; the limit is {MAX_TARGETS}")
    if NONE in given:
        raise ValueError(f"targets.{NONE} stands for no target; choose another name")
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
        if target.normal and not (
            len(target.normal) == 3 and 0 < math.hypot(*target.normal_xyz) < math.inf
        ):
            raise ValueError(f"normal is {target.normal_xyz}; it must be three numbers, not all 0")
        if bool(target.width_m) != bool(target.height_m):  # as between two `ros2 param set`
            side_m = target.width_m or target.height_m
            target = replace(target, width_m=side_m, height_m=side_m)
    except ValueError as error:
        raise ValueError(f"targets.{name}: {error}") from error
    return target
