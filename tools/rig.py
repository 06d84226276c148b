"""A camera, a detector and a listener around the real node, which runs in its own process."""

from __future__ import annotations

import itertools
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
import yaml
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from tokenhpe_ros import Camera
from tokenhpe_ros.geometry.boxes import Box
from tokenhpe_ros.offline.scene import CAMERA
from tokenhpe_ros.ros import messages
from tokenhpe_ros.ros.outputs import TOPICS

FRAME = "test_optical_frame"
BEST_EFFORT = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
_NUMBERS = itertools.count()


def header_at(stamp_s: float, frame: str = FRAME) -> Header:
    return messages.header_at(stamp_s, frame)


class Rig(ExitStack):
    """Needs `rclpy.init`. Each has a namespace of its own."""

    def __init__(self, listen: Sequence[str] = ("~/pose", "~/heads"), qos: Any = 10) -> None:
        super().__init__()
        self.namespace = f"/rig{os.getpid()}_{next(_NUMBERS)}"
        self.node = rclpy.create_node("rig", namespace=self.namespace)
        self.callback(self.node.destroy_node)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.images = self.node.create_publisher(Image, "image", qos)
        self.infos = self.node.create_publisher(CameraInfo, "camera_info", qos)
        self.faces = self.node.create_publisher(Detection2DArray, "faces", 10)
        self.stamp_s = 1000.0
        self.period_s = 1 / 30
        self._clients: dict[str, Any] = {}
        self.received: dict[str, list[Any]] = defaultdict(list)
        for topic in listen:
            self.listen(topic, self.received[topic].append)

    def listen(self, topic: str, callback: Callable[[Any], None]) -> None:
        name = topic.replace("~", "head_pose")
        self.node.create_subscription(TOPICS[topic][0], name, lambda m: callback(m), 100)

    def run(self, *command: str, environment: dict[str, str] | None = None) -> Any:
        """Starts a program, whose output joins `log`."""
        with (self._folder / "log").open("ab") as log:
            self.process = process = subprocess.Popen(
                command, stdout=log, stderr=log, env=environment, start_new_session=True
            )
        self.callback(self.interrupt, process)
        return process

    def start(self, module: str = "head_pose_node", **parameters: Any) -> Any:
        file = self._folder / f"{module}.yaml"
        file.write_text(
            yaml.safe_dump({"/**": {"ros__parameters": {"use_sim_time": False} | parameters}})
        )
        options = "--ros-args", "-r", f"__ns:={self.namespace}", "--params-file", str(file)
        return self.run(sys.executable, "-m", f"tokenhpe_ros.ros.{module}", *options)

    @staticmethod
    def interrupt(process: Any) -> int:
        """Ctrl-C, as a terminal sends it. Returns the exit status."""
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGINT)
        try:
            return process.wait(20)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise

    @property
    def log(self) -> str:
        return (self._folder / "log").read_text()

    def spin(self, seconds: float, until: Callable[[], Any] = lambda: False) -> bool:
        deadline = time.monotonic() + seconds
        while not until() and (left_s := deadline - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=min(left_s, 0.02))
        return bool(until())

    def wait(self, until: Callable[[], Any], meanwhile: Callable[[], Any] = lambda: None) -> None:
        deadline = time.monotonic() + 40
        while not until():
            assert time.monotonic() < deadline, f"Timed out. The log:\n{self.log}"
            meanwhile()
            self.spin(0.05, until)

    def next_header(self) -> Header:
        self.stamp_s += self.period_s
        return header_at(self.stamp_s)

    def send(
        self,
        image: np.ndarray | Image,
        boxes: Sequence[Box] | None,
        camera: Camera | None = CAMERA,
        header: Header | None = None,
    ) -> Header:
        """One frame. `None` leaves that message out."""
        header = header or self.next_header()
        message = messages.image_message(header, image) if isinstance(image, np.ndarray) else image
        message.header = header
        if camera is not None:
            self.infos.publish(messages.camera_info_message(header, camera))
        if boxes is not None:
            self.faces.publish(messages.faces_message(header, boxes))
        self.images.publish(message)
        return header

    def answer(self, header: Header, topic: str = "~/heads") -> Any:
        def find() -> list[Any]:
            return [m for m in self.received[topic][-50:] if m.header.stamp == header.stamp]

        self.wait(find)
        return find()[-1]

    def warm_up(self, *frame: Any, topic: str = "~/heads", **options: Any) -> None:
        """Sends until answers come, and then until the node has caught up."""
        self.received[topic].clear()
        self.wait(lambda: len(self.received[topic]) > 2, lambda: self.send(*frame, **options))
        self.spin(0.3)

    def call(self, kind: Any, service: str, request: Any) -> Any:
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, f"head_pose/{service}")
            self.wait(self._clients[service].service_is_ready)
            self.spin(1.0)  # the reply's path is matched later than the request's
        future = self._clients[service].call_async(request)
        self.wait(future.done)
        return future.result()

    def memory_mb(self, field: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) / 1024

    def cpu_s(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
