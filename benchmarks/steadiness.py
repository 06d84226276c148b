"""The filter: jitter on a still head, and the response to a sudden turn."""

from __future__ import annotations

import argparse

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.report import show
from tokenhpe_ros import HeadPoseEstimator
from tokenhpe_ros.arguments import add_model_arguments, estimator_from
from tokenhpe_ros.geometry.boxes import Detection
from tokenhpe_ros.heads.lookout import Models
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.inputs.shot import Boxes, Shot
from tokenhpe_ros.offline.scene import CAMERA, Placement, compose
from tokenhpe_ros.people.scene import Scene
from tokenhpe_ros.pipeline import Pipeline
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.settings import Settings

FACE_AT_1_M_PX = 80
BOX_NOISE_PX, SENSOR_NOISE = 2.0, 4.0


def watch(estimator: HeadPoseEstimator, settings: Settings, script: list[Placement]) -> list[Scene]:
    """One person at 30 Hz, with a noisy sensor and a noisy detector."""
    pipeline = Pipeline(Models(estimator), settings, Problems())
    rng, scenes = np.random.default_rng(0), []
    pictures = {placement: compose([placement]) for placement in set(script)}
    for number, placement in enumerate(script):
        noise = SENSOR_NOISE * rng.standard_normal(pictures[placement].shape, np.float32)
        frame = Frame.from_array((pictures[placement] + noise).clip(0, 255).astype(np.uint8))
        x0, y0, x1, y1 = (placement.box + rng.normal(0, BOX_NOISE_PX, 4)).tolist()
        boxes = Boxes(number / 30, (Detection((x0, y0, x1, y1)),))
        scene = pipeline.process(Shot(number / 30, frame, CAMERA, boxes=boxes))
        assert scene and len(scene.heads) == 1
        scenes.append(scene)
    return scenes


def jitter(scenes: list[Scene]) -> tuple[float, float]:
    """RMS distance from the mean pose, in degrees and millimetres."""
    heads = [scene.heads[0] for scene in scenes]
    turns = Rotation.from_matrix([head.pose.rotation for head in heads])
    positions_m = np.array([head.pose.translation_m for head in heads])
    angles_rad = (turns * turns.mean().inv()).magnitude()
    return float(np.degrees(np.mean(angles_rad**2) ** 0.5)), 1e3 * positions_m.var(0).sum() ** 0.5


def step_share(estimator: HeadPoseEstimator, still: Placement) -> float:
    """How much of a 30-degree step is done by the third image that shows it, within 100 ms."""
    scenes = watch(estimator, Settings(), [still] * 30 + [still._replace(roll_deg=30)] * 30)
    roll = np.array([scene.yaw_pitch_roll(scene.heads[0])[2] for scene in scenes])
    return float((roll[32] - roll[29]) / (roll[50:].mean() - roll[29]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_model_arguments(parser)
    estimator = estimator_from(parser.parse_args())
    for portrait in (0, 1):
        still = Placement(portrait, 330, 230, FACE_AT_1_M_PX)
        for name, settings, most in (
            ("raw", Settings(smoothing=0, follow_s=0), (None, None)),
            ("filtered", Settings(), (0.3, 5)),
        ):
            degrees, millimetres = jitter(watch(estimator, settings, [still] * 330)[30:])
            show(f"portrait {portrait}, {name}: jitter in degrees", degrees, most[0])
            show(f"portrait {portrait}, {name}: jitter in mm", millimetres, most[1])
        show(
            f"portrait {portrait}: % of a step done in 100 ms",
            100 * step_share(estimator, still),
            least=90,
        )


if __name__ == "__main__":
    main()
