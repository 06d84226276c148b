"""Who gets a pose with no boxes given, as `tokenhpe predict` finds them in a picture."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from tokenhpe_ros import Camera, HeadDetector, HeadPose, HeadPoseEstimator
from tokenhpe_ros.heads.lookout import Lookout, Models
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.inputs.shot import Shot
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.settings import Settings
from training.data import Face, read_image
from training.data.rows import read_rows
from training.detector.evaluate import is_found_by
from training.pose.evaluate import score

_CHILDREN = "0-2", "3-9"


class Finder:
    def __init__(self, estimator: HeadPoseEstimator, detector: HeadDetector) -> None:
        self.estimator, self.detector = estimator, detector

    def poses(self, image: np.ndarray) -> list[HeadPose]:
        frame = Frame.from_array(image)
        camera = Camera.assumed(Settings.field_of_view_deg, frame.width, frame.height)
        seen = self.lookout().observe(Shot(0.0, frame, camera))
        assert seen and seen.pixels
        return list(seen.pixels.estimates)

    def lookout(self) -> Lookout:
        return Lookout(Models(self.estimator, self.detector), Settings(), Problems())

    def has_pose(self, faces: Sequence[Face], quarter_turns: int = 0) -> np.ndarray:
        """For each face, with the camera turned that far."""
        answers = []
        for face in faces:
            image, (x0, y0, x1, y1) = read_image(face.image), face.box
            for _ in range(quarter_turns):
                x0, y0, x1, y1 = len(image) - y1, x0, len(image) - y0, x1
                image = cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE)
            answers.append(any(is_found_by((x0, y0, x1, y1), p.box) for p in self.poses(image)))
        return np.array(answers)

    def share_by_group(self, fairface: Path) -> dict[str, float]:
        """Each crop is scaled to 96 px and set on a grey square of 160."""
        answers = defaultdict(list)
        for row in read_rows(fairface, ["image", "age", "gender", "race"]):
            image = np.full((160, 160, 3), 128, np.uint8)
            crop = read_image(row.file("image"))
            image[32:128, 32:128] = cv2.resize(crop, (96, 96), interpolation=cv2.INTER_AREA)
            groups = [row.text("race"), row.text("gender")]
            groups += ["children under 10"] * (row.text("age") in _CHILDREN)
            has_pose = bool(self.poses(image))
            for group in groups:
                answers[group].append(has_pose)
        return {group: float(np.mean(values)) for group, values in sorted(answers.items())}

    def maes(self, faces: Sequence[Face]) -> tuple[float, float]:
        """On the faces that are detected: from the detector's boxes, and from the landmarks'."""
        rows = []
        for face in faces:
            image = read_image(face.image)
            if boxes := [
                h.box for h in self.detector.detect(image) if is_found_by(face.box, h.box)
            ]:
                poses = self.estimator.estimate(image, [boxes[0], face.box])
                rows.append([*(p.yaw_pitch_roll for p in poses if p), face.yaw_pitch_roll])
        detected, landmarks, true = np.swapaxes(rows, 0, 1)
        return score(detected, true)["mae"], score(landmarks, true)["mae"]
