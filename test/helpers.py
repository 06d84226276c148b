"""Scenes, measures and pixel formats that several tests use."""

import re
import time
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from tokenhpe_ros.geometry.boxes import Detection
from tokenhpe_ros.heads.lookout import Models
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.inputs.shot import Boxes, Shot
from tokenhpe_ros.offline.scene import CAMERA, Placement, compose
from tokenhpe_ros.pipeline import Pipeline
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.settings import Settings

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
    if layout := re.fullmatch(r"(8u|16u|32f)c(\d)", encoding):
        same = {"1": "mono", "3": "bgr", "4": "bgra"}[layout[2]] + (
            "16" if layout[1] == "16u" else "8"
        )
        message = encoded(bgr, same, padding * (layout[1] != "32f"), big_endian)
        if layout[1] == "32f":
            values = np.frombuffer(message.data, np.uint8) / 255
            message.data, message.step = (
                values.astype(">f4" if big_endian else "<f4").tobytes(),
                4 * message.step,
            )
        return SimpleNamespace(**vars(message) | {"encoding": encoding})
    if name == "nv24":
        y, v, u = cv2.split(cv2.cvtColor(bgr, cv2.COLOR_BGR2YCrCb))
        message = encoded(cv2.merge([y] * 3), "mono8", padding)
        message.data += np.pad(
            np.dstack([u, v]).reshape(len(y), -1), ((0, 0), (0, 2 * padding))
        ).tobytes()
        return SimpleNamespace(**vars(message) | {"encoding": encoding})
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


def depth_message(values):
    """uint16 in millimetres, or float32 in metres."""
    encoding = {"u": "16UC1", "f": "32FC1"}[values.dtype.kind]
    height, width = values.shape
    step, data = width * values.itemsize, values.tobytes()
    return SimpleNamespace(
        height=height, width=width, encoding=encoding, is_bigendian=0, step=step, data=data
    )


class Player:
    """Feeds a pipeline at a steady rate. `scene` is the latest."""

    def __init__(self, estimator, detector=None, rate_hz=30, **settings):
        self.problems, self.stamp_s, self.period_s = Problems(lambda _: None), 0.0, 1 / rate_hz
        self.models, self.settings = Models(estimator, detector), Settings(**settings)
        self.pipeline = Pipeline(self.models, self.settings, self.problems)

    def show(self, picture, boxes=None, times=1, left_s=None, has_spare_time=True, **options):
        """With `left_s`, it hurries as the node does, and has that long on any machine."""
        for _ in range(times):
            self.stamp_s += self.period_s
            given = None if boxes is None else Boxes(self.stamp_s, tuple(map(Detection, boxes)))
            arrived_s = left_s and time.monotonic() + left_s
            fields = {"camera": CAMERA, "boxes": given, "arrived_s": arrived_s} | options
            self.scene = self.pipeline.process(
                Shot(self.stamp_s, Frame.from_array(picture), **fields)
            )
            if has_spare_time:
                self.pipeline.use_spare_time()
        return sorted(self.scene.heads, key=lambda head: head.estimate.box)

    def ids(self, *arguments, **options):
        return [head.id for head in self.show(*arguments, **options)]
