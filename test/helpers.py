"""Scenes, measures and pixel formats that several tests use."""

from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from tokenhpe_ros.offline.scene import Placement, compose

ROOT = Path(__file__).parents[1]
PERSON = Placement(0, 320, 240, 100)
LEFT, RIGHT = Placement(0, 170, 240, 100), Placement(1, 470, 240, 80)
PICTURE, PAIR, WALL = compose([PERSON]), compose([LEFT, RIGHT]), compose([])


def degrees_between(a, b):
    return np.degrees(Rotation.from_matrix(a.T @ b).magnitude())


def panned(picture, camera, pan_deg):
    """What the camera sees after turning right, and its rotation in the frame it had before."""
    turn = Rotation.from_euler("y", pan_deg, degrees=True).as_matrix()
    homography = camera.matrix @ turn.T @ np.linalg.inv(camera.matrix)
    return cv2.warpPerspective(picture, homography, picture.shape[1::-1]), turn


def _bayer(bgr, pattern):
    mosaic = np.empty(bgr.shape[:2], bgr.dtype)
    for index, colour in enumerate(pattern):
        cell = np.s_[index // 2 :: 2, index % 2 :: 2]
        mosaic[cell] = bgr[..., "bgr".index(colour)][cell]
    return mosaic


def _yuv(bgr, encoding):
    height, width, _ = bgr.shape
    planes = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420)
    y, (u, v) = planes[:height], planes[height:].reshape(2, height // 2, width // 2)
    chroma = np.dstack([v, u] if encoding == "nv21" else [u, v]).reshape(-1, width)
    if encoding.startswith("nv"):
        return np.vstack([y, chroma])
    pair = [y, chroma.repeat(2, axis=0)]
    return np.dstack(pair[::-1] if encoding in ("uyvy", "yuv422") else pair)


def encoded(bgr, encoding, padding=0, big_endian=False):
    """The fields of a sensor_msgs/Image, laid out as sensor_msgs/image_encodings.hpp says."""
    name = encoding.removesuffix("8").removesuffix("16")
    if name.startswith("bayer_"):
        samples = _bayer(bgr, name[-4:])
    elif name == "bgr":
        samples = bgr
    elif name in ("mono", "rgb", "rgba", "bgra"):
        samples = cv2.cvtColor(
            bgr, getattr(cv2, f"COLOR_BGR2{name.replace('mono', 'gray').upper()}")
        )
    else:
        samples = _yuv(bgr, encoding)
    if encoding.endswith("16"):
        samples = (samples.astype(np.uint16) * 256 + 7).astype(">u2" if big_endian else "<u2")
    rows = np.pad(samples.reshape(len(samples), -1).view(np.uint8), ((0, 0), (0, padding)))
    return SimpleNamespace(
        height=bgr.shape[0],
        width=bgr.shape[1],
        encoding=encoding,
        is_bigendian=int(big_endian),
        step=rows.shape[1],
        data=rows.tobytes(),
    )
