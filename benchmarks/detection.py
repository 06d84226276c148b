"""The built-in detector beside YuNet: who is found, what is imagined, and how fast."""

from __future__ import annotations

import argparse
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.finding import Finder
from benchmarks.report import median_ms, show
from tokenhpe_ros import HeadDetector
from tokenhpe_ros.arguments import add_model_arguments, estimator_from
from tokenhpe_ros.geometry.boxes import Detection, centre_and_size
from tokenhpe_ros.geometry.face_shape import face_within
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.inputs.shot import Shot
from tokenhpe_ros.offline.scene import CAMERA, Placement, compose, crowd
from tokenhpe_ros.runtime.shipped import detector_for
from training.data import load_dataset, read_image
from training.data.scenes import load_pictures
from training.detector.evaluate import score

Row = tuple[float, float | None, float | None]  # the value; the most and the least allowed
_LEAST_RECALL = {"scut": 90, "wider": 85, "mask": 92}


def aflw(finder: Finder, data: Path) -> dict[str, Row]:
    faces = load_dataset("aflw2000", data / "AFLW2000_dev").faces
    has_pose = finder.has_pose(faces)
    is_profile = [abs(face.yaw_pitch_roll[0]) > 60 for face in faces]
    detected, landmarks = finder.maes(faces)
    return {
        "% of AFLW2000's faces with a pose": (100 * has_pose.mean(), None, 98),
        "% of those past 60 degrees of yaw": (100 * has_pose[is_profile].mean(), None, 95),
        "% with the camera on its side": (100 * finder.has_pose(faces, 1).mean(), None, None),
        "% with the camera upside down": (100 * finder.has_pose(faces, 2).mean(), None, None),
        "MAE from the detector's boxes": (detected, None, None),
        "over that from the landmarks'": (detected - landmarks, 0.15, None),
    }


def scenes(finder: Finder, data: Path) -> dict[str, Row]:
    def detect(image: np.ndarray) -> list[Detection]:
        heads = finder.detector.detect(image)
        is_yunet = finder.detector.needs_colour  # scored by the face boxes that it really gives
        return [head._replace(box=face_within(head.box)) if is_yunet else head for head in heads]

    pictures = load_pictures(data / "scenes_dev")
    report = score(detect, pictures).report()
    imagined = [bool(finder.poses(read_image(p.image))) for p in pictures if not p.boxes]
    return {
        **{
            f"% of {name}'s heads found": (100 * share, None, _LEAST_RECALL.get(name))
            for name, share in report["recall_by_folder"].items()
        },
        "% of empty rooms with a box": (100 * report["empty_with_a_box"], 10, None),
        "% of empty rooms with a person published": (100 * float(np.mean(imagined)), 1, None),
    }


def groups(finder: Finder, data: Path) -> dict[str, Row]:
    shares = finder.share_by_group(data / "fairface_dev")
    return {f"% with a pose: {group}": (100 * share, None, 95) for group, share in shares.items()}


def newcomer(finder: Finder, _: Path) -> dict[str, Row]:
    """At 30 Hz, beside someone who is followed, wherever in a sweep they turn up."""
    rows: dict[str, Row] = {}
    for width, height, most in ((640, 480, 3), (1920, 1080, 3), (3840, 2160, None)):
        known, new = Placement(0, 150, 150, 100), Placement(1, width - 90, height - 90, 30)
        before, after = (
            Frame.from_array(compose(p, width, height)) for p in ([known], [known, new])
        )
        counts = []
        for arrival in range(10, 18):
            lookout = finder.lookout()
            for number in range(arrival + 30):
                frame = before if number < arrival else after
                camera = CAMERA.resized(width, height)
                seen = lookout.observe(Shot(number / 30, frame, camera, arrived_s=time.monotonic()))
                lookout.use_spare_time()
                poses = seen.pixels.estimates if seen and seen.pixels else ()
                if any(centre_and_size(pose.box)[0] > width / 2 for pose in poses):
                    break
            counts.append(number - arrival + 1)
        rows[f"frames to a newcomer's pose at {width}x{height}, at most"] = max(counts), most, None
    return rows


def speed(detector: HeadDetector, yunet: Path | None) -> None:
    """The two alternate. YuNet's time is of OpenCV's call alone, at the image's full size."""
    for width, height in ((640, 480), (1920, 1080), (3840, 2160)):
        image = compose(crowd(4, width, height), width, height)
        calls: list[Callable[[np.ndarray], object]] = [detector.detect]
        if yunet:
            calls.append(cv2.FaceDetectorYN.create(str(yunet), "", (width, height), 0.7).detect)
        rounds = max(5, 30_000_000 // (width * height))
        ours_ms, *theirs_ms = median_ms([partial(call, image) for call in calls], rounds)
        show(f"{width}x{height}: ms", ours_ms)
        for ms in theirs_ms:
            show(f"as a share of YuNet's {ms:.1f} ms", ours_ms / ms, 1 / 3)
        tracemalloc.start()
        detector.detect(image)
        show("peak MB of arrays", tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()


def main() -> None:
    parts = {part.__name__: part for part in (aflw, scenes, groups, newcomer)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds AFLW2000_dev, scenes_dev and fairface_dev")
    parser.add_argument("--peer", type=Path, help="face_detection_yunet_2023mar.onnx")
    parser.add_argument("--detector", help="in place of the shipped one")
    parser.add_argument("--parts", nargs="+", choices=[*parts, "speed"], default=[*parts, "speed"])
    add_model_arguments(parser)
    arguments = parser.parse_args()
    cv2.setNumThreads(arguments.threads)
    estimator = estimator_from(arguments)
    ours = HeadDetector(
        detector_for(estimator.spec, arguments.detector), arguments.device, arguments.threads
    )
    for part in (parts[name] for name in arguments.parts if name in parts):
        rows = part(Finder(estimator, ours), arguments.data)
        peer = arguments.peer if part is not newcomer else None
        theirs = part(Finder(estimator, HeadDetector(peer)), arguments.data) if peer else {}
        for name, row in rows.items():
            show(f"{name} (YuNet {theirs[name][0]:.2f})" if theirs else name, *row)
    if "speed" in arguments.parts:
        speed(ours, arguments.peer)


if __name__ == "__main__":
    main()
