"""The annotated picture: each head's axes, crop, id, region and focus."""

from __future__ import annotations

import cv2
import numpy as np

from tokenhpe_ros.geometry.boxes import centre_and_size
from tokenhpe_ros.images.crop import CORNERS, to_pixels
from tokenhpe_ros.inputs.shot import Shot
from tokenhpe_ros.people.scene import Head, Scene

AXIS_COLOURS_RGB = (255, 40, 40), (40, 220, 40), (60, 110, 255)  # x, y and z, as in rviz
_AXIS_M = 0.1
_FAR_PX = 1e5  # OpenCV draws in 32-bit integers


def state_colour_rgb(head: Head) -> tuple[int, int, int]:
    """Green: attends to the robot. Amber: to another target. Grey: to none."""
    if head.focus is None:
        return 200, 200, 200
    return (60, 220, 90) if head.attends_to_robot else (255, 180, 40)


def annotate(shot: Shot, scene: Scene) -> np.ndarray:
    """A BGR copy of the frame."""
    frame, camera = shot.frame, shot.camera
    picture = frame.bgr()
    for head in scene.heads:
        assert head.estimate is not None
        pose = scene.in_optical(head)
        size_px = centre_and_size(head.estimate.box)[2]
        thickness, colour = max(1, round(size_px / 70)), state_colour_rgb(head)[::-1]
        outline = _whole(np.array(to_pixels(head.estimate.view.to_image, CORNERS)))
        cv2.polylines(picture, [outline], True, colour, thickness, cv2.LINE_AA)

        points_m = pose.translation_m + _AXIS_M * np.vstack([np.zeros(3), pose.rotation.T])
        if points_m[:, 2].min() > 0:
            origin, *tips = _whole(camera.project(points_m)).tolist()
            for axis in (2, 1, 0):  # x, the facing, on top
                axis_colour = AXIS_COLOURS_RGB[axis][::-1]
                cv2.line(picture, origin, tips[axis], axis_colour, thickness + 1, cv2.LINE_AA)

        lines = [
            f"{head.id} {pose.translation_m[2]:.2f} m",
            f"region: {head.estimate.region}",
        ]
        lines += [f"faces {head.focus.name}"] if head.focus else []
        scale = max(0.4, min(size_px, frame.height / 3) / 220)
        x, y = max(0, int(outline[:, 0].min())), int(outline[:, 1].max())
        pitch_px = round(34 * scale)
        y = min(y, frame.height - len(lines) * pitch_px - 6)
        for line in lines:
            (width, _), below = cv2.getTextSize(line, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
            cv2.rectangle(picture, (x, y + below), (x + width, y + pitch_px + below), (0, 0, 0), -1)
            y += pitch_px
            cv2.putText(
                picture, line, (x, y), cv2.FONT_HERSHEY_SIMPLEX, scale, colour, 1, cv2.LINE_AA
            )
    return picture


def _whole(pixels: np.ndarray) -> np.ndarray:
    return np.nan_to_num(pixels).clip(-_FAR_PX, _FAR_PX).round().astype(np.int32)
