"""Shot in, Scene out: the wiring that the node and the command both run."""

from __future__ import annotations

import time
from typing import NamedTuple

import cv2

from tokenhpe_ros.heads.detector import HeadDetector
from tokenhpe_ros.heads.estimator import HeadPoseEstimator
from tokenhpe_ros.heads.lookout import Lookout, Models
from tokenhpe_ros.inputs.shot import Shot
from tokenhpe_ros.people.room import Room
from tokenhpe_ros.people.scene import Scene
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.runtime.shipped import detector_for
from tokenhpe_ros.settings import NodeSettings, Settings


class Status(NamedTuple):
    """For diagnostics."""

    detector: HeadDetector | None  # while it is searching
    times_s: dict[str, float]  # of the last shot, by stage


def load_models(
    settings: NodeSettings, loaded: tuple[Models, NodeSettings] | None = None
) -> Models:
    """What is already `loaded` is kept, unless its settings have changed."""

    def pose_choice(s: NodeSettings) -> tuple[int, str, str, int]:
        return s.regions, s.model, s.device, s.threads

    def detector_choice(s: NodeSettings, pose: HeadPoseEstimator) -> tuple[str, str, int] | None:
        searches = s.detector != "none" and s.face_source != "ros4hri"
        return (
            (detector_for(pose.spec, s.detector_model), s.device, s.threads) if searches else None
        )

    cv2.setNumThreads(settings.threads)
    if loaded and pose_choice(loaded[1]) == pose_choice(settings):
        estimator = loaded[0].estimator
    else:
        estimator = HeadPoseEstimator(*pose_choice(settings))
    detector = detector_choice(settings, estimator)
    if loaded and detector_choice(loaded[1], loaded[0].estimator) == detector:
        return Models(estimator, loaded[0].detector)
    return Models(estimator, detector and HeadDetector(*detector))


class Pipeline:
    def __init__(self, models: Models, settings: Settings, problems: Problems) -> None:
        self._lookout, self._room = Lookout(models, settings, problems), Room(settings)
        self._times_s: dict[str, float] = {}

    def configure(self, models: Models, settings: Settings) -> None:
        self._lookout.configure(models, settings)
        self._room.configure(settings)

    def process(self, shot: Shot) -> Scene | None:
        """None only for a shot that `may_wait`. A live caller then calls `use_spare_time`."""
        started = time.perf_counter()
        observations = self._lookout.observe(shot)
        observed = time.perf_counter()
        scene = None
        if observations:
            self._room.observe(observations)
            scene = self._room.scene(observations.surroundings)
        self._times_s = {"estimate": observed - started, "track": time.perf_counter() - observed}
        return scene

    def use_spare_time(self) -> None:
        self._lookout.use_spare_time()

    def stop(self) -> Scene:
        """The images have stopped, so everyone leaves."""
        return self._room.stop()

    def forget(self) -> None:
        self._room.forget()

    @property
    def status(self) -> Status:
        return Status(self._lookout.detector_in_use, self._times_s)
