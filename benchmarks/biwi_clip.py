"""A real clip through the node: rotation and range against a Kinect's labels.

The folder holds the frames and labels.csv: image, a detector's box (x0, y0, x1, y1), the head's
centre in metres (x, y, z) and the face frame's quaternion (qx, qy, qz, qw), in the optical frame.
"""

from __future__ import annotations

import argparse
import csv
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from scipy.spatial.transform import Rotation

from benchmarks.report import show
from tokenhpe_ros import Camera
from tokenhpe_ros.ros.messages import faces_message
from tools.rig import Rig
from training.data import read_image

CAMERA = Camera(fx=517.679, fy=517.679, cx=320.0, cy=240.5, width=640, height=480)


def play(root: Path, **parameters: Any) -> np.ndarray:
    """Per frame, the rotation's error in degrees and the range over the true one; NaN if lost."""
    _, *rows = csv.reader((root / "labels.csv").read_text().splitlines())
    results = np.full((len(rows), 2), np.nan)
    with Rig() as rig:
        rig.start(**parameters)
        rig.warm_up(read_image(root / rows[0][0]), [], CAMERA)
        for index, (name, *cells) in enumerate(rows):
            x0, y0, x1, y1, *truth = (float(cell or "nan") for cell in cells)
            header = rig.next_header()
            rig.faces.publish(faces_message(header, [(x0, y0, x1, y1)]))
            rig.spin(0.02)  # an image that beat its box would make runs differ
            heads = rig.answer(rig.send(read_image(root / name), None, CAMERA, header))
            for head in heads.detections[:1]:
                p, q = head.bbox.center.position, head.bbox.center.orientation
                turn = (
                    Rotation.from_quat([q.x, q.y, q.z, q.w]) * Rotation.from_quat(truth[3:]).inv()
                )
                ratio = np.linalg.norm([p.x, p.y, p.z]) / np.linalg.norm(truth[:3])
                results[index] = np.degrees(turn.magnitude()), ratio
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("--model", default="")
    arguments = parser.parse_args()
    rclpy.init(args=[])
    degrees, ratio = play(arguments.root, model=arguments.model).T
    raw_degrees = play(arguments.root, model=arguments.model, smoothing=0)[:, 0]
    ungated = {"min_confidence": 0, "max_rotation_error_deg": 1000}
    every, every_ratio = play(arguments.root, model=arguments.model, **ungated).T
    show(f"frames of {len(degrees)} with a pose", np.isfinite(degrees).sum())
    show("mean rotation error on those, degrees", np.nanmean(degrees), 10.7)
    show("median", np.nanmedian(degrees))
    show(f"mean with none withheld, on {np.isfinite(every).sum()} frames", np.nanmean(every), 10.7)
    show("degrees added by the filter", np.nanmean(degrees - raw_degrees), 0.3)
    show("mean absolute range error, %", 100 * np.nanmean(np.abs(ratio - 1)), 8)
    show("its spread (deviation), %", 100 * np.nanstd(ratio), 4.7)
    show("that spread with none withheld, %", 100 * np.nanstd(every_ratio), 4.7)


if __name__ == "__main__":
    main()
