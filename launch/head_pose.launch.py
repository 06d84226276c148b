"""The head pose node, with rviz if wanted."""

from __future__ import annotations

import atexit
import os
import re
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

CONFIG = Path(__file__).resolve().parents[1] / "config"
SWITCH = ["true", "false", "True", "False"]

ARGUMENTS: dict[str, tuple[str, str, list[str] | None]] = {  # default, description, choices
    "image": ("image", "The camera's topic, raw or compressed.", None),
    "camera": ("", "Starts a webcam by its number, or plays a video, a bag or pictures.", None),
    "camera_info": ("", "Its calibration; by default camera_info beside the image.", None),
    "faces": ("faces", "The detector's vision_msgs/Detection2DArray.", None),
    "depth": ("depth", "A depth image aligned with the camera's.", None),
    "regions": ("", "9 or 11: which shipped model. By default params_file's, or 11.", None),
    "model": ("", "fast, open (for commercial use), or a checkpoint of your own.", None),
    "device": ("", "auto, cpu, cuda or tensorrt. By default params_file's, or auto.", None),
    "face_source": ("", "detections or ros4hri. By default params_file's, or detections.", None),
    "detector": (
        "",
        "auto searches for heads unless the boxes give some. By default params_file's, or auto.",
        ["", "auto", "builtin", "none"],
    ),
    "detector_model": ("", "open, a detector's file, YuNet's, or 'hub' to download YuNet.", None),
    "rviz": ("false", "Start rviz2.", SWITCH),
    "rviz_frame": ("", "rviz2's fixed frame; by default the one that the heads are in.", None),
    "params_file": ("", "A YAML file of parameters; arguments given here win.", None),
    "namespace": ("", "The nodes' namespace.", None),
    "use_sim_time": ("", "true follows /clock.", None),
    "required": ("true", "End the whole launch if the node ends.", SWITCH),
}
# Any parameter may be given too. This file cannot ask the package, whose Python may be another.
TEXTS = """model device face_source detector detector_model id_prefix image_geometry optical_frame
fixed_frame robot_frame"""
VALUES = """regions threads autostart use_sim_time keep_id_s absent_s smoothing eye_movement_deg
dwell_s attention_range_m robot_size_m eye_span_m field_of_view_deg min_confidence max_faces
max_rotation_error_deg follow_s search_hz face_classes boxes_width boxes_height stamp_tolerance_s"""
PROFILE_VARIABLES = "FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"


def _parameters(context: LaunchContext) -> dict[str, Any]:
    return {
        name: ParameterValue(text, value_type=str)
        if name in TEXTS.split()
        else yaml.safe_load(text)
        for name, text in context.launch_configurations.items()
        if text != "" and (name in (*TEXTS.split(), *VALUES.split()) or name.startswith("targets."))
    }


def _without(names: Collection[str], params_file: Path) -> str:
    """A copy for the pose node, since a wildcard's section could win over an argument."""

    def prune(node: yaml.Node, prefix: str | None) -> None:
        if isinstance(node, yaml.MappingNode):
            node.value = [
                (k, v) for k, v in node.value if prefix is None or prefix + k.value not in names
            ]
            for key, value in node.value:
                starts = "" if key.value == "ros__parameters" else None
                prune(value, starts if prefix is None else f"{prefix}{key.value}.")

    tree = yaml.compose(params_file.read_text())
    prune(tree, None)
    with tempfile.NamedTemporaryFile("w", suffix=f"_{params_file.name}", delete=False) as file:
        yaml.serialize(tree, file)
    atexit.register(os.unlink, file.name)
    return file.name


def _profile() -> dict[str, str]:
    """Fast DDS also reads a file in the working folder, which is the user's choice too."""
    own_files = Path("DEFAULT_FASTDDS_PROFILES.xml"), Path("DEFAULT_FASTRTPS_PROFILES.xml")
    if any(map(os.environ.get, PROFILE_VARIABLES)) or any(map(Path.exists, own_files)):
        return {}
    is_old = os.environ.get("ROS_DISTRO", "") in ("humble", "iron", "jazzy")
    return {PROFILE_VARIABLES[is_old]: str(CONFIG / "fastdds_images.xml")}


def _has_detector_section(params_file: Path) -> bool:
    """Parameters for `face_detector` would have no effect unless that node ran."""
    return re.search(r"^[^#\n]*\bface_detector\W?\s*:", params_file.read_text(), re.M) is not None


def _model_in(params_file: Path) -> str:
    """The pose node's, since the detector's node has to keep to the same terms."""

    def models(tree: Any) -> list[str]:
        if not isinstance(tree, dict):
            return []
        own = (tree.get("ros__parameters") or {}).get("model")
        below = [part for name, part in tree.items() if name != "ros__parameters"]
        return [str(own)] if own else [model for part in below for model in models(part)]

    return ["", *models(yaml.safe_load(params_file.read_text()))][-1]


def _nodes(context: LaunchContext) -> list[Node]:
    given = {name: context.launch_configurations[name] for name in ARGUMENTS}
    if given["regions"] not in ("", "9", "11"):
        raise ValueError(f"regions is {given['regions']!r}; it must be 9 or 11")
    if given["use_sim_time"] not in ("", *SWITCH):
        raise ValueError(f"use_sim_time is {given['use_sim_time']!r}; it must be true or false")
    params_file = Path(given["params_file"]).expanduser()
    if given["params_file"] and not params_file.is_file():  # launch_ros would only warn
        raise ValueError(f"params_file {params_file} is not a file")
    files = [str(params_file)] if given["params_file"] else []

    values = _parameters(context)

    def only(*names: str, **fixed: Any) -> list[dict[str, Any]]:
        chosen = {name: values[name] for name in (*names, "use_sim_time") if name in values} | fixed
        return [chosen] if chosen else []

    folder, slash, _ = given["image"].removesuffix("/compressed").rpartition("/")
    given["camera_info"] = given["camera_info"] or f"{folder}{slash}camera_info"
    common = {
        "namespace": given["namespace"],
        "output": "screen",
        "additional_env": _profile(),
        "remappings": [(name, given[name]) for name in ("image", "camera_info", "faces", "depth")],
    }
    is_searching = given["detector"] != "none" and given["face_source"] != "ros4hri"
    has_own_node = is_searching and bool(files) and _has_detector_section(params_file)
    own = [name for name in values if not (has_own_node and name.startswith("detector"))]
    own_files = [_without(own, params_file)] if files and own else files
    nodes = [
        Node(
            package="tokenhpe_ros",
            executable="head_pose_node",
            name="head_pose",
            parameters=own_files + only(*own),
            on_exit=Shutdown() if given["required"].lower() == "true" else None,
            **common,
        )
    ]
    if has_own_node:
        fixed: dict[str, Any] = {"give_way": given["detector"] != "builtin"}
        if model := given["model"] or _model_in(params_file):
            fixed["model"] = ParameterValue(model, value_type=str)
        nodes.append(
            Node(
                package="tokenhpe_ros",
                executable="face_detector_node",
                name="face_detector",
                parameters=files + only("detector_model", **fixed),
                **common,
            )
        )
    if given["camera"]:
        camera = {
            "executable": "camera_node",
            "arguments": [given["camera"]],
            "on_exit": Shutdown(),
        }
        nodes.append(Node(package="tokenhpe_ros", **camera, **common))
    if given["rviz"].lower() == "true":
        frame = ["-f", given["rviz_frame"]] if given["rviz_frame"] else []
        nodes.append(
            Node(
                package="rviz2" if given["rviz_frame"] else "tokenhpe_ros",
                executable="rviz2" if given["rviz_frame"] else "open_rviz",
                namespace=given["namespace"],
                arguments=["-d", str(CONFIG / "head_pose.rviz"), *frame],
                parameters=only(),
            )
        )
    return nodes


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=text, choices=choices)
        for name, (default, text, choices) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_nodes)])
