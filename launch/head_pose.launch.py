"""The head pose node, with rviz if wanted."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

CONFIG = Path(__file__).resolve().parents[1] / "config"
SWITCH = ["true", "false", "True", "False"]

ARGUMENTS: dict[str, tuple[str, str, list[str] | None]] = {  # default, description, choices
    "image": ("image", "The camera's topic, raw or compressed.", None),
    "camera_info": ("", "Its calibration; by default camera_info beside the image.", None),
    "faces": ("faces", "The detector's vision_msgs/Detection2DArray.", None),
    "depth": ("depth", "A depth image aligned with the camera's.", None),
    "regions": ("", "9 or 11: which shipped model. By default params_file's, or 11.", None),
    "model": ("", "fast, or a checkpoint of your own.", None),
    "device": ("", "auto, cpu, cuda or tensorrt. By default params_file's, or auto.", None),
    "face_source": ("", "detections or ros4hri. By default params_file's, or detections.", None),
    "detector": (
        "",
        "auto searches for heads while nobody publishes faces. By default params_file's, or auto.",
        ["", "auto", "builtin", "none"],
    ),
    "detector_model": ("", "A detector's file, YuNet's, or 'hub' to download YuNet.", None),
    "rviz": ("false", "Start rviz2.", SWITCH),
    "rviz_frame": ("camera_optical_frame", "rviz2's fixed frame.", None),
    "params_file": ("", "A YAML file of parameters; arguments given here win.", None),
    "namespace": ("", "The nodes' namespace.", None),
    "use_sim_time": ("", "true follows /clock.", None),
}


def _has_detector_section(params_file: Path) -> bool:
    """Parameters for `face_detector` would have no effect unless that node ran."""
    return re.search(r"^[^#\n]*\bface_detector\W?\s*:", params_file.read_text(), re.M) is not None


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

    def parameters(*names: str, **fixed: Any) -> list[Any]:
        values = {
            name: ParameterValue(given[name], value_type=str) for name in names if given[name]
        }
        if given["use_sim_time"]:
            values["use_sim_time"] = given["use_sim_time"].lower() == "true"
        return [values | fixed] if values or fixed else []

    folder, slash, _ = given["image"].removesuffix("/compressed").rpartition("/")
    given["camera_info"] = given["camera_info"] or f"{folder}{slash}camera_info"
    common = {
        "namespace": given["namespace"],
        "output": "screen",
        "remappings": [(name, given[name]) for name in ("image", "camera_info", "faces", "depth")],
    }
    regions = {"regions": int(given["regions"])} if given["regions"] else {}
    is_searching = given["detector"] != "none" and given["face_source"] != "ros4hri"
    has_own_node = is_searching and bool(files) and _has_detector_section(params_file)
    finding = () if has_own_node else ("detector", "detector_model")
    nodes = [
        Node(
            package="tokenhpe_ros",
            executable="head_pose_node",
            name="head_pose",
            parameters=files + parameters("model", "device", "face_source", *finding, **regions),
            on_exit=Shutdown(),
            **common,
        )
    ]
    if has_own_node:
        nodes.append(
            Node(
                package="tokenhpe_ros",
                executable="face_detector_node",
                name="face_detector",
                parameters=files
                + parameters("detector_model", give_way=given["detector"] != "builtin"),
                **common,
            )
        )
    if given["rviz"].lower() == "true":
        nodes.append(
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=given["namespace"],
                arguments=["-d", str(CONFIG / "head_pose.rviz"), "-f", given["rviz_frame"]],
                parameters=parameters(),
            )
        )
    return nodes


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=text, choices=choices)
        for name, (default, text, choices) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_nodes)])
