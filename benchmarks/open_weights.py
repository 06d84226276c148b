"""The weights under CC BY 4.0: their accuracy, and their time beside the defaults'."""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import cv2
from scipy.stats import chi2

from benchmarks.all_round import real_heads
from benchmarks.finding import Finder
from benchmarks.report import median_ms, show
from tokenhpe_ros import HeadDetector, HeadPoseEstimator
from tokenhpe_ros.offline.scene import compose, crowd
from training.data import load_dataset, read_image
from training.data.scenes import load_pictures
from training.pose.evaluate import evaluate, predict, squared_distances


def accuracy(finder: Finder, data: Path) -> None:
    aflw = load_dataset("aflw2000", data / "AFLW2000_dev")
    show("MAE on AFLW2000", evaluate(finder.estimator, aflw)["mae"], 4.3)
    inside = squared_distances(predict(finder.estimator, aflw.faces), aflw.faces) < chi2.ppf(0.9, 3)
    show("% of errors inside the covariance's 90% region", 100 * inside.mean(), 95, 80)
    for name, share in real_heads(finder.estimator, data / "turned_dev").items():
        show(f"% of turned heads: {name}", share, least=75 if name == "right" else None)
    show("% of AFLW2000's faces with a pose", 100 * finder.has_pose(aflw.faces).mean(), least=95)
    groups = finder.share_by_group(data / "fairface_dev")
    worst = min(groups, key=groups.__getitem__)
    show(f"% with a pose in the worst group ({worst})", 100 * groups[worst], least=92)
    rooms = [p.image for p in load_pictures(data / "scenes_dev") if not p.boxes]
    imagined = sum(bool(finder.poses(read_image(room))) for room in rooms)
    show("% of empty rooms with a person published", 100 * imagined / len(rooms), 2)


def speed(ours: Finder, defaults: Finder, data: Path) -> None:
    both = ours, defaults
    calls: dict[str, list[Any]] = {}
    for faces, width, height in ((1, 640, 480), (16, 640, 480), (4, 1920, 1080)):
        people = crowd(faces, width, height)
        image, boxes = compose(people, width, height), [person.box for person in people]
        name = f"{faces} at {width}x{height}"
        calls[f"pose, {name}"] = [partial(f.estimator.estimate, image, boxes) for f in both]
        calls[f"detection, {name}"] = [partial(f.detector.detect, image) for f in both]
    # A detector's false boxes cost looks by the pose model.
    scenes = [read_image(p.image) for p in load_pictures(data / "scenes_dev") if not p.boxes][::16]
    calls["search of empty rooms"] = [lambda f=f: list(map(f.poses, scenes)) for f in both]
    for name, pair in calls.items():
        ours_ms, default_ms = median_ms(pair, 20)
        show(f"{name}: {ours_ms:.1f} ms / the default's {default_ms:.1f}", ours_ms / default_ms, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds the four folders whose names end in _dev")
    parser.add_argument("--only", choices=("accuracy", "speed"))
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    ours, defaults = (
        Finder(HeadPoseEstimator(model=name, device="cpu"), HeadDetector(name, "cpu"))
        for name in ("open", None)
    )
    if arguments.only != "speed":
        accuracy(ours, arguments.data)
    if arguments.only != "accuracy":
        speed(ours, defaults, arguments.data)


if __name__ == "__main__":
    main()
