"""`make demo`: a source and the pose node, over real topics."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection3DArray

from tokenhpe_ros.camera import is_device, open_source
from tokenhpe_ros.files import written_atomically
from tokenhpe_ros.geometry import rotations
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.inputs.fields import seconds
from tokenhpe_ros.offline.source import DEFAULT_FPS, Source
from tokenhpe_ros.offline.video import VideoWriter
from tokenhpe_ros.people.room import STOPPED_S
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.ros.player import Player
from tools import visitors

_START_TIMEOUT_S = 60.0
_LINGER_S = STOPPED_S + 0.7  # until everyone has left
_WEBCAM_FRAMES = 600
_PRINT_EVERY = 60  # frames


class Viewer(Node):
    """Prints poses and events, and records the debug image."""

    def __init__(self, video: VideoWriter, namespace: str) -> None:
        super().__init__("viewer", namespace=namespace)
        self.frames = self.poses = self.pictures = 0
        self._video = video
        self.create_subscription(Detection3DArray, "head_pose/heads", self._on_heads, 10)
        self._start_s = 0.0
        self.create_subscription(Detection3DArray, "head_pose/events", self._on_events, 100)
        self.create_subscription(Image, "head_pose/debug_image", self._on_picture, 10)

    def _on_picture(self, image: Image) -> None:
        self._video.write(Frame.from_message(image).bgr())
        self.pictures += 1

    def _on_events(self, events: Detection3DArray) -> None:
        for event in events.detections:
            time_s = seconds(event.header.stamp) - self._start_s
            print(f"{time_s:5.1f} s  {event.id}  {event.results[0].hypothesis.class_id}")

    def _on_heads(self, heads: Detection3DArray) -> None:
        self._start_s = self._start_s or seconds(heads.header.stamp)
        for head in heads.detections if self.frames % _PRINT_EVERY == 0 else ():
            p, q = head.bbox.center.position, head.bbox.center.orientation
            face = Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix()
            angles = rotations.degrees_from_face(face, rotations.aim_at(p.x, p.y, p.z))
            where = f"x {p.x:+.2f}  y {p.y:+.2f}  z {p.z:.2f} m"
            turn = "yaw {:+6.1f}  pitch {:+6.1f}  roll {:+6.1f} deg".format(*angles)
            print(f"face_{head.id}  {where}  {turn}")
        self.frames += 1
        self.poses += len(heads.detections)


def _start_node(stack: ExitStack, namespace: str, *options: str) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "tokenhpe_ros.ros.head_pose_node"]
    process = subprocess.Popen([*command, "--ros-args", "-r", f"__ns:={namespace}", *options])
    stack.enter_context(process)
    stack.callback(process.terminate)
    return process


def _source(name: str) -> Source:
    source = open_source(name, Problems()) if name else Source(visitors.shots(), None, DEFAULT_FPS)
    return (
        source._replace(shots=islice(source.shots, _WEBCAM_FRAMES)) if is_device(name) else source
    )


def _play(source: Source, out: Path, detector: str) -> Viewer:
    namespace = f"/tokenhpe_demo_{os.getpid()}"  # clear of a robot's own topics
    with ExitStack() as stack:
        video = VideoWriter(stack.enter_context(written_atomically(out)), source.fps or DEFAULT_FPS)
        stack.callback(video.close)
        parameters = "-p", "id_prefix:=p", "-p", f"detector_model:='{detector}'"
        process = _start_node(stack, namespace, *parameters)
        camera, viewer = (
            Player(source.shots, 1 / (source.fps or DEFAULT_FPS), namespace),
            Viewer(video, namespace),
        )
        executor = SingleThreadedExecutor()
        for node in (camera, viewer):
            executor.add_node(node)
            stack.callback(node.destroy_node)
        deadline = time.monotonic() + _START_TIMEOUT_S
        try:
            while time.monotonic() < deadline:
                executor.spin_once(timeout_sec=0.1)
                if process.poll() is not None:
                    raise ValueError("the node stopped; the cause is logged above")
                if camera.has_started and not camera.has_finished:
                    deadline = time.monotonic() + _LINGER_S
        except KeyboardInterrupt:
            print("Interrupted; keeping the video so far")
        if not viewer.pictures:
            raise ValueError("the pose node answered no image")
    return viewer


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--source", default="", help="a video, a folder of images or a camera number"
    )
    parser.add_argument("--detector", default="", help="a detector's file, or 'hub' for YuNet")
    parser.add_argument("--out", type=Path, default=Path("demo.mp4"))
    arguments = parser.parse_args()
    # The pictures stay on this machine. Humble knows only the older setting.
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        if Path(arguments.source).resolve() == arguments.out.resolve():
            raise ValueError(f"{arguments.out} is both the source and the output; rename it")
        viewer = _play(_source(arguments.source), arguments.out, arguments.detector)
    except (ValueError, OSError, ImportError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    finally:
        rclpy.shutdown()
    print(f"{viewer.poses} poses in {viewer.frames} frames. Wrote {arguments.out}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
