"""The time that 20 people take after the network, and the CPU that fusing four cameras takes."""

from __future__ import annotations

import argparse
import time

import cv2
import numpy as np
import rclpy
from rclpy.serialization import serialize_message
from vision_msgs.msg import Detection3DArray

from benchmarks.report import show
from tokenhpe_ros import HeadPoseEstimator
from tokenhpe_ros.geometry.boxes import Detection
from tokenhpe_ros.heads.lookout import Models
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.inputs.shot import Boxes, Shot, Surroundings, Target
from tokenhpe_ros.offline.scene import CAMERA, compose, crowd
from tokenhpe_ros.people.scene import Scene
from tokenhpe_ros.pipeline import Pipeline
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.ros.messages import heads_message
from tokenhpe_ros.settings import Settings
from tools.rig import FRAME, Rig, header_at

_PEOPLE, _CAMERAS, _RATE_HZ, _SECONDS = 20, 4, 30, 8


def after_the_network(count: int) -> Scene:
    estimator, people = HeadPoseEstimator(device="cpu"), crowd(count)
    estimate, estimating_s = estimator.estimate_frame, [0.0]

    def timed(*arguments: object) -> object:
        started = time.perf_counter()
        poses = estimate(*arguments)  # type: ignore[arg-type]
        estimating_s[0] = time.perf_counter() - started
        return poses

    estimator.estimate_frame = timed  # type: ignore[method-assign, assignment]
    sides_m = np.array([[0.4, 0, 0], [0, 0.3, 0]])
    targets = (
        Target(f"t{n}", np.array([n - 4.5, 0, 0]), 0.3, sides_m if n % 2 else None)
        for n in range(10)
    )
    pipeline, around = (
        Pipeline(Models(estimator), Settings(), Problems()),
        Surroundings(targets=tuple(targets)),
    )
    frame, boxes, times_s = (
        Frame.from_array(compose(people)),
        tuple(Detection(p.box) for p in people),
        [],
    )
    for step in range(200):
        shot = Shot(
            step / _RATE_HZ,
            frame,
            CAMERA,
            boxes=None if step else Boxes(0, boxes),
            surroundings=around,
        )
        started = time.perf_counter()
        scene = pipeline.process(shot)
        times_s.append(time.perf_counter() - started - estimating_s[0])
    assert scene and len(scene.heads) == count
    show(f"ms after the estimator, for {count} people and 10 targets", 1e3 * np.median(times_s), 3)
    return scene


def fusing(scene: Scene, topics: list[str]) -> None:
    with Rig(()) as rig:
        sources = {
            f"camera{n}": rig.node.create_publisher(Detection3DArray, f"camera{n}", 10)
            for n in range(_CAMERAS)
        }
        received = list[bytes]()
        for topic in topics:
            rig.node.create_subscription(
                Detection3DArray, f"people/{topic}", lambda m: received.append(m), 10, raw=True
            )
        rig.start("people_node", sources=list(sources), fixed_frame=FRAME)
        rig.wait(lambda: all(source.get_subscription_count() for source in sources.values()))
        rig.spin(1)
        message, started_s, cpu_s = (
            heads_message(header_at(0), scene.heads),
            time.monotonic(),
            rig.cpu_s(),
        )
        for step in range(_SECONDS * _RATE_HZ * _CAMERAS):
            message.header = header_at(1000 + (time_s := step / _RATE_HZ / _CAMERAS))
            sources[f"camera{step % _CAMERAS}"].publish(serialize_message(message))
            rig.spin(started_s + time_s - time.monotonic())
        share = (rig.cpu_s() - cpu_s) / (time.monotonic() - started_s)
        rate_hz = len(received) / len(topics) / _SECONDS
        show(
            f"% of a core to fuse four cameras, with {' and '.join(topics)} at {rate_hz:.0f} Hz",
            100 * share,
            50,
        )


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    cv2.setNumThreads(1)
    after_the_network(1)
    scene = after_the_network(_PEOPLE)
    rclpy.init(args=[])
    for topics in (["heads"], ["heads", "attention"]):
        fusing(scene, topics)


if __name__ == "__main__":
    main()
