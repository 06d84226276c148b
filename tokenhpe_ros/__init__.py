"""Head pose for ROS 2, with TokenHPE."""

import os

# ONNX Runtime's official builds report usage over the network unless this is set before import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

from tokenhpe_ros.dependencies import explained_imports

with explained_imports():
    from tokenhpe_ros.geometry.camera import Camera
    from tokenhpe_ros.heads.detector import HeadDetector
    from tokenhpe_ros.heads.estimator import HeadPoseEstimator
    from tokenhpe_ros.heads.head_pose import HeadPose
    from tokenhpe_ros.spec import ModelError

__all__ = ["Camera", "HeadDetector", "HeadPose", "HeadPoseEstimator", "ModelError"]
