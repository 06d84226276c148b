"""A missing library's error names the interpreter, since `ros2 run` often uses another one."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

_PIP_NAMES = {
    "cv2": "'opencv-python-headless<5'",
    "PIL": "pillow",
    "yaml": "pyyaml",
    "pillow_heif": "pillow-heif",
    "skimage": "scikit-image",
}
_ROS_PACKAGES = ("rclpy",)


class MissingLibraryError(ImportError):
    pass


@contextmanager
def explained_imports() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        name = (error.name or "").partition(".")[0]
        if name in _ROS_PACKAGES or name.endswith("_msgs"):
            package = f"ros-$ROS_DISTRO-{name.replace('_', '-')}"
            remedy = f"Source ROS 2, or install {package}."
        else:
            remedy = (
                f"Run `{sys.executable} -m pip install {_PIP_NAMES.get(name, name)}`. If it is in "
                "a virtual environment, build with that environment's `python -m colcon build`."
            )
        raise MissingLibraryError(f"{sys.executable} cannot import {name}. {remedy}") from error
