"""`estimate` against opentrack's network, alternating frame by frame on one thread."""

from __future__ import annotations

import argparse
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks.opentrack import Opentrack
from benchmarks.report import show
from tokenhpe_ros import Camera
from tokenhpe_ros.arguments import add_model_arguments, estimator_from
from tokenhpe_ros.offline.scene import compose, crowd


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", type=Path, help="head-pose-0.4-small-int8.onnx")
    add_model_arguments(parser)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    estimator, peer = estimator_from(arguments), Opentrack(arguments.peer)
    print(estimator.runtime.description)
    for width, height, faces in ((640, 480, 1), (640, 480, 4), (640, 480, 16), (3840, 2160, 1)):
        placements = crowd(faces, width, height)
        image, boxes = compose(placements, width, height), [p.box for p in placements]
        camera, times_s = Camera.from_field_of_view(60, width, height), []
        for _ in range(1600 // faces):
            started = time.perf_counter()
            estimator.estimate(image, boxes, camera)
            between = time.perf_counter()
            for box in boxes:  # its graph takes one face at a time
                peer.xyzw(image, box)
            times_s.append((between - started, time.perf_counter() - between))
        ours_ms, theirs_ms = 1e3 * np.median(times_s, axis=0)
        name = f"{width}x{height}, {faces} faces: {ours_ms:.2f} ms / opentrack's {theirs_ms:.2f} ms"
        show(name, ours_ms / theirs_ms, most=0.35 if arguments.model == "fast" else 0.5)


if __name__ == "__main__":
    main()
