"""Rotation and range on a real clip, through the node and through the estimator alone."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from scipy.spatial.transform import Rotation

from benchmarks.labelled_clip import CAMERA, Labelled, estimate_each, read_clip
from benchmarks.report import show
from tokenhpe_ros import HeadPoseEstimator
from tokenhpe_ros.ros.messages import faces_message
from tools.rig import Rig
from training.data import read_image


def play(clip: list[Labelled], **parameters: Any) -> np.ndarray:
    """`compare` per frame, through the node; NaN where it gave no pose."""
    results = np.full((len(clip), 2), np.nan)
    with Rig() as rig:
        rig.start(**parameters)
        rig.warm_up(read_image(clip[0].image), [], CAMERA)
        for index, frame in enumerate(clip):
            header = rig.next_header()
            rig.faces.publish(faces_message(header, [frame.box]))
            rig.spin(0.02)  # an image that beat its box would make runs differ
            heads = rig.answer(rig.send(read_image(frame.image), None, CAMERA, header))
            for head in heads.detections[:1]:
                p, q = head.bbox.center.position, head.bbox.center.orientation
                rotation = Rotation.from_quat([q.x, q.y, q.z, q.w])
                results[index] = frame.compare(rotation, [p.x, p.y, p.z])
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("--model", default="")
    arguments = parser.parse_args()
    clip, model = read_clip(arguments.root), arguments.model
    rclpy.init(args=[])
    runs = {
        "node": play(clip, model=model),
        "estimator": estimate_each(clip, HeadPoseEstimator(model=model or None)),
    }
    is_level = [not frame.looks_straight_up for frame in clip]
    for name, results in runs.items():
        degrees, ratio = results.T
        show(f"{name}: frames of {len(clip)} with a pose", np.isfinite(degrees).sum())
        show(f"{name}: mean rotation error, degrees", np.nanmean(degrees), 6)
        show(f"{name}: the same without looking straight up", np.nanmean(degrees[is_level]), 4.8)
        show(f"{name}: mean absolute range error, %", 100 * np.nanmean(np.abs(ratio - 1)), 8)
        show(f"{name}: its spread (deviation), %", 100 * np.nanstd(ratio), 4.7)
    added = runs["node"] - play(clip, model=model, smoothing=0)
    show("degrees added by the filter", np.nanmean(added[:, 0]), 0.3)


if __name__ == "__main__":
    main()
