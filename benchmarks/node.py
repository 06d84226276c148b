"""The node in its own process, over DDS: start-up, latency, crowds, overload and endurance.

Set FASTDDS_DEFAULT_PROFILES_FILE to config/fastdds_images.xml to measure with the shipped profile.
"""

from __future__ import annotations

import argparse
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import rclpy

from benchmarks.report import show
from tokenhpe_ros import Camera
from tokenhpe_ros.geometry.boxes import Box
from tokenhpe_ros.inputs.fields import seconds
from tokenhpe_ros.offline.scene import compose, crowd
from tokenhpe_ros.offline.video import VideoWriter
from tokenhpe_ros.ros.messages import image_message
from tools.rig import Rig, header_at

Scene = tuple[Any, list[Box], Camera]  # an Image message first
_SIZES = (
    (640, 480, 30, 0),
    (640, 480, 30, 1),
    (640, 480, 30, 16),
    (1920, 1080, 30, 4),
    (3840, 2160, 10, 1),
)


def _scene(faces: int, width: int = 640, height: int = 480) -> Scene:
    placements = crowd(faces, width, height) if faces else []
    image = image_message(header_at(0), compose(placements, width, height))
    return image, [p.box for p in placements], Camera.from_field_of_view(60, width, height)


def _variations(image: Any) -> list[Any]:
    """People sway and sensors are noisy; the search passes over what does neither."""
    picture = np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, 3)
    rng = np.random.default_rng(0)
    return [
        image_message(
            image.header,
            (np.roll(picture, shift_px, axis=1) + rng.normal(0, 3, picture.shape))
            .clip(0, 255)
            .astype(np.uint8),
        )
        for shift_px in (0, 2, 4, 3, 1)
    ]


def _stream(
    model: str, scene: Scene, frames: int, rate_hz: float, has_boxes: bool = True
) -> dict[str, float]:
    """Every output that a robot would use is subscribed to. Frames are stamped as they are sent."""
    with Rig(["~/pose", "/tf", "~/attending", "/diagnostics"]) as rig:
        ages_s: list[float] = []

        def on_heads(heads: Any) -> None:
            ages_s.append(time.time() - seconds(heads.header.stamp))
            rig.received["~/heads"].append(heads)

        rig.listen("~/heads", on_heads)
        sent = scene[0], scene[1] if has_boxes else None, scene[2]
        if not has_boxes:
            rig.node.destroy_publisher(rig.faces)
        images = _variations(scene[0])
        rig.start(model=model)
        rig.warm_up(*sent)
        ages_s.clear()
        started, cpu_s = time.monotonic(), rig.cpu_s()
        for number in range(1, frames + 1):
            rig.send(images[number % len(images)], *sent[1:], header_at(time.time()))
            rig.spin(max(started + number / rate_hz - time.monotonic(), 1e-3))
        load, sent_hz = (
            (rig.cpu_s() - cpu_s) / (time.monotonic() - started),
            frames / (time.monotonic() - started),
        )
        reports = [
            {v.key: v.value for v in d.status[0].values} for d in rig.received["/diagnostics"]
        ]
        rig.spin(0.5)
        work_ms = [float(r["time in node (ms)"]) for r in reports[1:] if "time in node (ms)" in r]
        return {
            "answered": 100 * len(ages_s) / frames,
            "median": 1e3 * float(np.median(ages_s)),
            "p99": 1e3 * float(np.percentile(ages_s, 99)),
            "work": float(np.median(work_ms)),
            "cpu": 100 * load,
            "sent_hz": sent_hz,
            "memory": rig.memory_mb("VmHWM"),
            "heads": len(rig.received["~/heads"][-1].detections),
        }


def start(model: str) -> None:
    def once() -> tuple[float, float]:
        with Rig() as rig:
            scene, started = _scene(1), time.monotonic()
            rig.start(model=model)
            rig.wait(lambda: rig.received["~/pose"], lambda: rig.send(*scene))
            first_s, cpu_s = time.monotonic() - started, rig.cpu_s()
            rig.spin(1)
            return first_s, rig.cpu_s() - cpu_s

    first_s, idle_load = np.transpose([once() for _ in range(9)])
    show("seconds from start to the first pose, median of 9", np.median(first_s), 3)
    show("the slowest", first_s.max(), 3)
    show("% of a core while idle", 100 * idle_load.mean())


def latency(model: str) -> None:
    """With a camera alone, as the README's launch line runs it."""
    for width, height, rate_hz, faces in _SIZES:
        result = _stream(
            model, _scene(faces, width, height), 10 * rate_hz, rate_hz, has_boxes=False
        )
        name, is_main = f"{width}x{height}, {faces} faces, {rate_hz} Hz", (width, faces) == (640, 1)
        show(f"{name}: % answered", result["answered"], least=100)
        show(f"{name}: heads in the last answer", result["heads"], least=faces)
        show(f"{name}: ms in the node", result["work"])
        show(f"{name}: median latency, ms", result["median"], 4 if is_main else None)
        show(f"{name}: 99th percentile, ms", result["p99"], 10 if is_main else None)
        show(f"{name}: % of a core", result["cpu"], 100 if faces else 15)
        show(f"{name}: peak resident MB", result["memory"], 250 if is_main else None)


def video(model: str) -> None:
    """Ten seconds of 1080p with four people, through the command, its start included."""
    with tempfile.TemporaryDirectory() as folder:
        writer, picture = (
            VideoWriter(path := Path(folder, "in.mp4"), 30),
            compose(crowd(4, 1920, 1080), 1920, 1080),
        )
        for number in range(300):
            writer.write(np.roll(picture, round(60 * math.sin(number / 20)), axis=1))
        writer.close()
        command, started = (
            [sys.executable, "-m", "tokenhpe_ros.cli", "predict", str(path)],
            time.monotonic(),
        )
        rows = subprocess.check_output([*command, *["--model", model] * bool(model)]).splitlines()
        show(
            f"times real time, for {len(rows) - 1} rows", 10 / (time.monotonic() - started), least=2
        )


def overload(model: str) -> None:
    """Fifty faces, sent ten times as fast as the node can answer them."""
    scene = _scene(50, 800, 600)
    calm = _stream(model, scene, 40, 5)
    show(f"{calm['heads']} faces: ms in the node", calm["work"])
    rate_hz = 10 * 1e3 / calm["work"]
    result = _stream(model, scene, round(10 * rate_hz), rate_hz)
    show("input over what the node can take", result["sent_hz"] * result["work"] / 1e3)
    show("median output age, in frames' work", result["median"] / result["work"], 2)
    show("99th percentile, in frames' work", result["p99"] / result["work"], 2)


def endurance(model: str, frames: int = 100_000) -> None:
    """Faces come and go, and one message in a hundred is bad."""
    scenes, rng = [_scene(faces, 320, 240) for faces in (1, 0, 2, 0)], np.random.default_rng(0)
    broken = [_scene(1, 320, 240)[0] for _ in range(3)]
    broken[0].encoding, broken[1].step, broken[2].height = "nonsense", 7, 1 << 20
    with Rig(["~/heads", "/tf", "~/attention", "~/pose"]) as rig:
        rig.start(model=model)
        rig.warm_up(*scenes[0])
        memory_mb, not_finite, ids = [], 0, set()
        for number in range(frames):
            image, boxes, camera = scenes[number // 45 % len(scenes)]
            fault = rng.integers(400)
            if fault < len(broken):
                rig.send(broken[fault], boxes, camera)
                continue
            extra = [(math.nan, 0, math.inf, -1)] if fault == len(broken) else []
            for head in rig.answer(rig.send(image, boxes + extra, camera)).detections:
                pose, q = head.results[0].pose, head.results[0].pose.pose.orientation
                total = pose.covariance.sum() + pose.pose.position.z + q.x + q.y + q.z + q.w
                not_finite += not math.isfinite(total)
                ids.add(head.id)
            for messages in rig.received.values():
                messages.clear()
            if number % 1000 < 2:
                memory_mb.append((rig.memory_mb(), rig.memory_mb("RssAnon")))
        show(f"poses with a NaN, in {frames} frames and {len(ids)} ids", not_finite, 0)
        # The heap too, or shared pages that the kernel takes back could hide a leak.
        for name, mb in zip(("resident", "heap"), np.transpose(memory_mb[2:]), strict=True):
            show(
                f"% peak growth of {name} memory, from {mb[0]:.0f} MB",
                100 * (mb.max() / mb[0] - 1),
                5,
            )
        show("exit status on Ctrl-C", rig.interrupt(rig.process), 0, 0)


def main() -> None:
    parts: dict[str, Any] = {
        part.__name__: part for part in (start, latency, video, overload, endurance)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--model", default="")
    arguments = parser.parse_args()
    rclpy.init(args=[])
    for name in arguments.parts:
        parts[name](arguments.model)


if __name__ == "__main__":
    main()
