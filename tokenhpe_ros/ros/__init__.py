"""Thin nodes, message conversion and parameters. The only place that imports rclpy."""

from tokenhpe_ros.dependencies import explained_imports

with explained_imports():
    import rclpy  # noqa: F401
    import vision_msgs.msg  # noqa: F401
