"""A head_pose node for each camera, and the people node that joins what they see."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    Shutdown,
)
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

ONE_CAMERA = str(Path(__file__).with_name("head_pose.launch.py"))


def _nodes(context: LaunchContext) -> list[Any]:
    given = context.launch_configurations
    images = ["/" + topic.lstrip("/") for topic in given["images"].replace(",", " ").split()]
    namespaces = [topic.removesuffix("/compressed").rpartition("/")[0] for topic in images]
    if not all(namespaces) or len(set(namespaces)) < max(len(images), 1):
        raise ValueError(
            f"images is {given['images']!r}; give topics such as /left/image,/right/image"
        )
    cameras = [
        IncludeLaunchDescription(
            PythonLaunchDescriptionSource(ONE_CAMERA),
            launch_arguments={
                "image": image,
                "namespace": namespace,
                "id_prefix": "",
                "rviz": "false",
                "camera": "",
                "required": "false",
            }.items(),
        )
        for image, namespace in zip(images, namespaces, strict=True)
    ]
    values: dict[str, Any] = {"sources": [f"{name}/head_pose/heads" for name in namespaces]}
    values |= {name: given[name] for name in ("fixed_frame", "robot_frame") if given[name]}
    if given["use_sim_time"]:
        values["use_sim_time"] = given["use_sim_time"].lower() == "true"
    files = [str(Path(given["params_file"]).expanduser())] if given["params_file"] else []
    people = Node(
        package="tokenhpe_ros",
        executable="people_node",
        name="people",
        namespace="/",
        parameters=[*files, values],
        output="screen",
        on_exit=Shutdown(),
    )
    return [*(GroupAction([camera]) for camera in cameras), people]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "images", description="The cameras' topics, with commas between."
            ),
            DeclareLaunchArgument("fixed_frame", description="A TF frame that joins them all."),
            DeclareLaunchArgument(
                "robot_frame", default_value="", description="Else the first camera."
            ),
            DeclareLaunchArgument(
                "params_file", default_value="", description="For all the nodes."
            ),
            DeclareLaunchArgument(
                "use_sim_time", default_value="", description="true follows /clock."
            ),
            OpaqueFunction(function=_nodes),
        ]
    )
