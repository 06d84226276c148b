"""Declares a settings dataclass as ROS parameters, and reads it back as one typed snapshot."""

from __future__ import annotations

import difflib
import math
from dataclasses import Field, dataclass
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from tokenhpe_ros.inputs.pairing import STAMP_TOLERANCE_S
from tokenhpe_ros.people.attention import ROBOT
from tokenhpe_ros.runtime import DEVICES
from tokenhpe_ros.runtime.shipped import SHIPPED_REGIONS
from tokenhpe_ros.settings import Checked, Settings, setting

MAX_TARGETS = 100
DETECTOR_MODEL = "A detector's file, YuNet's, or 'hub' to download YuNet. Empty is the built-in."
_RCLPY_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")


@dataclass(frozen=True)
class NodeSettings(Settings):
    regions: int = setting(11, "Which shipped model to run.", choices=SHIPPED_REGIONS)
    model: str = setting("", "fast, or a .safetensors, .onnx or .tar file; overrides regions.")
    device: str = setting("auto", "Where the models run; auto prefers a GPU.", choices=DEVICES)
    threads: int = setting(1, "CPU threads for the models and OpenCV.", range=(1, 64))
    detector: str = setting(
        "auto",
        "When to search for heads; auto does while nobody publishes faces.",
        choices=("auto", "builtin", "none"),
    )
    detector_model: str = setting("", DETECTOR_MODEL)
    autostart: bool = setting(True, "Configure and activate at start.", read_only=True)
    face_source: str = setting(
        "detections",
        "Where boxes come from: the faces topic, or REP-155's topics.",
        choices=("detections", "ros4hri"),
        read_only=True,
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
        STAMP_TOLERANCE_S, "How far the boxes' stamp may be from the image's.", range=(0.0, 2.0)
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
class TargetSettings(Checked):
    """The parameters under `targets.NAME`."""

    frame: str = setting("", "Its TF frame. Empty is NAME or, with position_m, the camera's.")
    position_m: tuple[str, ...] = setting((), "Its x, y and z in that frame.")
    size_m: float = setting(0.3, "Its diameter.", range=(0.0, 100.0))

    @property
    def offset_m(self) -> list[float]:
        return [float(value) for value in self.position_m] or [0.0, 0.0, 0.0]


def _descriptor(declared: Field[Any]) -> ParameterDescriptor:
    limits = declared.metadata
    # Typed dynamically, so that 1 is taken for 1.0; `checked` does the checking.
    descriptor = ParameterDescriptor(
        description=limits["description"],
        read_only=limits.get("read_only", False),
        dynamic_typing=True,
    )
    if "choices" in limits:
        descriptor.additional_constraints = f"One of {list(limits['choices'])}"
    if "range" in limits:
        low, high = limits["range"]
        if isinstance(low, int):
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor


def declare(node: Node, settings: type[Checked], nested: str | None = None) -> None:
    """Declares the settings on a node made with automatically_declare_parameters_from_overrides.

    That option is what lets a misspelt name be seen. Raises ValueError for a bad value.
    """
    given = {name: p.value for name, p in node.get_parameters_by_prefix("").items()}
    declared = settings.declared()
    settings(**{name: given[name] for name in declared if name in given})
    for name, value in given.items():
        if name.startswith(_RCLPY_OWN):
            continue
        node.undeclare_parameter(name)
        if nested and name.startswith(f"{nested}."):
            node.declare_parameter(name, value, ParameterDescriptor(read_only=True))
        elif name not in declared:  # only a warning: a /** section may hold other nodes' too
            close = difflib.get_close_matches(name.lower(), [*declared, *filter(None, [nested])], 1)
            advice = f" Did you mean '{close[0]}'?" if close else ""
            node.get_logger().warning(f"Unknown parameter '{name}' is ignored.{advice}")
    for name, field in declared.items():
        default = [""] if field.default == () else field.default  # an empty list has no type
        node.declare_parameter(name, default, _descriptor(field))


def values_of(node: Node, settings: type[Checked]) -> dict[str, Any]:
    return {name: node.get_parameter(name).value for name in settings.declared()}


def read_targets(node: Node) -> dict[str, TargetSettings]:
    given: dict[str, dict[str, Any]] = {}
    known = TargetSettings.declared()
    for key, parameter in node.get_parameters_by_prefix("targets").items():
        name, _, field = key.rpartition(".")
        if not name or field not in known:
            raise ValueError(f"targets.{key} is unknown; use targets.NAME.{'|'.join(known)}")
        given.setdefault(name, {})[field] = parameter.value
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
