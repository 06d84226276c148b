"""Nods and shakes of rendered people, and movements that are neither."""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Iterable
from functools import cache

import cv2
import numpy as np

from benchmarks.report import show
from tokenhpe_ros import HeadDetector, HeadPoseEstimator
from tokenhpe_ros.arguments import add_model_arguments, estimator_from
from tokenhpe_ros.heads.lookout import Models
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.inputs.shot import Shot
from tokenhpe_ros.offline.scene import CAMERA
from tokenhpe_ros.people.gestures import GESTURES
from tokenhpe_ros.pipeline import Pipeline
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.runtime.shipped import detector_for
from tokenhpe_ros.settings import Settings
from tools.stage import Actor, Standing, cast, film

_CAMERA = CAMERA.resized(320, 240)


def swinging(degrees: float, hz: float, cycles: float, rate_hz: float) -> np.ndarray:
    """That far to each side, with a second's rest before and after."""
    times_s = np.arange(-1, cycles / hz + 1, 1 / rate_hz)
    return degrees * np.sin(2 * np.pi * (hz * times_s).clip(0, cycles))


def found_in(
    estimator: HeadPoseEstimator,
    detector: HeadDetector,
    actor: Actor,
    name: str,
    degrees: Iterable[float],
    rate_hz: float,
) -> list[str]:
    """The gestures that are reported when a face of 35 px moves about that gesture's axis."""
    pipeline, found = Pipeline(Models(estimator, detector), Settings(search_hz=1), Problems()), []
    rng = np.random.default_rng(0)

    @cache
    def picture(angle: int) -> np.ndarray:
        return film(
            [Standing(actor, (0.1, 0, 1.1), *((0, angle) if name == "nod" else (angle, 0)))],
            camera=_CAMERA,
        )

    for step, angle in enumerate(degrees):
        noisy = picture(round(angle)) + rng.integers(-4, 5, (_CAMERA.height, _CAMERA.width, 1))
        scene = pipeline.process(
            Shot(step / rate_hz, Frame.from_array(noisy.clip(0, 255).astype(np.uint8)), _CAMERA)
        )
        found += [event.kind for event in (scene.events if scene else ()) if event.kind in GESTURES]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_model_arguments(parser)
    estimator = estimator_from(parser.parse_args())
    models = estimator, HeadDetector(detector_for(estimator.spec))
    cv2.setNumThreads(1)
    for name, span_deg in itertools.product(GESTURES, (10, 20, 30)):
        are_found = [
            found_in(*models, actor, name, swinging(span_deg / 2, hz, 3, rate_hz), rate_hz)
            == [name]
            for actor, hz, rate_hz in itertools.product(cast(), (1, 2, 3), (15, 30))
        ]
        show(
            f"% of {len(are_found)} {name}s of {span_deg} degrees found once",
            100 * np.mean(are_found),
            least=90,
        )
    glances = itertools.product(cast(), GESTURES, (15, -15, 45), (0.5, 2))
    false = sum(
        len(found_in(*models, a, name, swinging(deg, hz, 0.5, 30), 30))
        for a, name, deg, hz in glances
    )
    show("gestures in 36 glances", false, 0)


if __name__ == "__main__":
    main()
