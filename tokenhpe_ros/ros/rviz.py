"""`open_rviz ARGUMENTS`: waits to learn which frame the heads are in, and becomes rviz2 on it."""

from __future__ import annotations

import os
import sys
import time

import rclpy
from vision_msgs.msg import Detection3DArray

from tokenhpe_ros.inputs.locator import DEFAULT_FRAME

_PATIENCE_S = 15.0


def main() -> None:
    rclpy.init()
    node, frames = rclpy.create_node("open_rviz"), list[str]()
    node.create_subscription(
        Detection3DArray, "head_pose/heads", lambda m: frames.append(m.header.frame_id), 1
    )
    deadline_s = time.monotonic() + _PATIENCE_S
    while not frames and time.monotonic() < deadline_s:
        rclpy.spin_once(node, timeout_sec=0.2)
    node.destroy_node()
    rclpy.shutdown()
    try:
        os.execvp("rviz2", ["rviz2", "-f", (*frames, DEFAULT_FRAME)[0], *sys.argv[1:]])
    except FileNotFoundError:
        sys.exit("rviz2 is not installed; install ros-$ROS_DISTRO-rviz2")


if __name__ == "__main__":
    main()
