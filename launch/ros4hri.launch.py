"""hri_face_detect finds and names the faces; this package publishes their frames."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription
from launch.conditions import IfCondition
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import SetRemap
from launch_ros.substitutions import FindPackageShare


def generate_launch_description() -> LaunchDescription:
    theirs = [FindPackageShare("hri_face_detect"), "launch", "face_detect.launch.py"]
    ours = Path(__file__).with_name("head_pose.launch.py")
    return LaunchDescription(
        [
            DeclareLaunchArgument("image", default_value="image", description="The camera."),
            DeclareLaunchArgument(
                "face_detect", default_value="true", description="Start hri_face_detect too."
            ),
            GroupAction(
                [
                    # It broadcasts face_<id> and gaze_<id> itself, and has no switch for that.
                    SetRemap("/tf", "/hri_face_detect/unused_tf"),
                    SetRemap("image", LaunchConfiguration("image")),
                    IncludeLaunchDescription(
                        PythonLaunchDescriptionSource(PathJoinSubstitution(theirs))
                    ),
                ],
                condition=IfCondition(LaunchConfiguration("face_detect")),
            ),
            IncludeLaunchDescription(
                PythonLaunchDescriptionSource(str(ours)),
                launch_arguments=[("face_source", "ros4hri")],
            ),
        ]
    )
