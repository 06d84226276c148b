"""Counts what comes in, goes out and is dropped, and explains silence."""

from __future__ import annotations

import time
from collections import Counter
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.node import Node

from tokenhpe_ros.heads.detector import HeadDetector
from tokenhpe_ros.heads.estimator import HeadPoseEstimator
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.ros.matched import MatchedSubscription
from tokenhpe_ros.runtime.shipped import share_folder

SILENCE_S = 2.5
_STREAMS = ("images", "camera_info", "faces", "answers")


class Inputs(NamedTuple):
    images: MatchedSubscription
    camera_info: MatchedSubscription
    faces: MatchedSubscription
    depth: MatchedSubscription


def status_of(
    node: Node, job: str, problems: Problems, is_working: bool, values: dict[str, str]
) -> DiagnosticStatus:
    recent = problems.take_recent()
    values = values | {f"dropped: {cause}": str(count) for cause, count in problems.drops.items()}
    level = DiagnosticStatus.WARN if is_working else DiagnosticStatus.ERROR
    return DiagnosticStatus(
        level=level if recent else DiagnosticStatus.OK,
        name=f"{node.get_fully_qualified_name().lstrip('/')}: {job}",
        message=" | ".join(recent) or "OK",
        values=[KeyValue(key=key, value=value) for key, value in values.items()],
    )


class Health:
    def __init__(self, node: Node, problems: Problems) -> None:
        self._node, self._problems = node, problems
        self._started_s = self._window_start_s = time.monotonic()
        self._last_s: dict[str, float] = {}
        self._stamps_s = {"images": 0.0, "faces": 0.0}  # the latest
        # Since the last report.
        self._counts: Counter[str] = Counter()
        self._times_s: dict[str, float] = {}
        self._was_losing = False

    def saw(self, event: str, stamp_s: float = 0.0) -> None:
        self._stamps_s[event] = stamp_s
        self._counts[event] += 1
        self._last_s[event] = time.monotonic()

    def quiet_for_s(self, event: str) -> float:
        return time.monotonic() - self._last_s.get(event, self._started_s)

    def answered(self, times_s: dict[str, float]) -> None:
        self.saw("answers")
        for name, time_s in times_s.items():
            self._times_s[name] = self._times_s.get(name, 0.0) + time_s

    def report(
        self, inputs: Inputs, estimator: HeadPoseEstimator, detector: HeadDetector | None
    ) -> DiagnosticStatus:
        """The state since the last report."""
        if silence := self._explain_silence(inputs, is_searching=detector is not None):
            self._problems.warn(*silence)
        runtime = estimator.runtime
        window_s, answers = time.monotonic() - self._window_start_s, self._counts["answers"]
        values = {
            "device": runtime.description,
            "model": str(runtime.path),
            "regions": str(estimator.spec.architecture.regions),
            "detector": detector.description if detector else inputs.faces.topic,
            **{f"{name} rate (Hz)": f"{self._counts[name] / window_s:.1f}" for name in _STREAMS},
            **{f"{name} (ms)": f"{1e3 * s / answers:.2f}" for name, s in self._times_s.items()},
        }
        status = status_of(self._node, "head pose", self._problems, answers > 0, values)
        status.hardware_id = runtime.description
        self._counts, self._times_s = Counter(), {}
        self._window_start_s = time.monotonic()
        return status

    def _explain_silence(self, inputs: Inputs, is_searching: bool) -> tuple[str, str] | None:
        images, faces = inputs.images, inputs.faces
        sent, came = self._counts["camera_info"], self._counts["images"]
        # A camera sends one small camera_info per image, and small messages get through.
        is_losing = images.publishers > 0 and sent >= 5 and came < 0.7 * sent
        was_losing, self._was_losing = self._was_losing, is_losing
        if is_losing and was_losing:
            count = f"{came} images came on {images.topic} beside {sent} camera_info."
            return "frames lost in transport", f"{count} {_transport_remedy(images)}"
        if self.quiet_for_s("images") > SILENCE_S:
            # Two causes, so that the log reports a camera that turns up and then sends nothing.
            cause = "no images arrive" if images.publishers else "no images"
            return cause, self._why_no_images(images)
        if (faces.publishers or not is_searching) and self.quiet_for_s("faces") > SILENCE_S:
            state = "has a publisher, but is silent" if faces.publishers else "has no publisher"
            return "no boxes", (
                f"{faces.topic} {state}. Point faces:= at a detector, or use detector:=builtin."
            )
        if self.quiet_for_s("faces") <= SILENCE_S < self.quiet_for_s("matches"):
            offset_s = self._stamps_s["faces"] - self._stamps_s["images"]
            return "stamps never match", (
                f"the boxes on {faces.topic} are stamped {offset_s:+.3f} s from the "
                "newest image. Have the detector copy the image's header, or raise "
                "stamp_tolerance_s."
            )
        return None

    def _why_no_images(self, images: MatchedSubscription) -> str:
        if images.publishers:
            remedy = f" If it is sending, they are lost in transport. {_transport_remedy(images)}"
            return f"{images.topic} has a publisher, but nothing arrives.{remedy}"
        others = [
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if types[0].endswith("Image")
            and not topic.endswith("/debug_image")
            and self._node.count_publishers(topic)
        ]
        offer = f" These have images: {', '.join(others[:8])}." if others else ""
        return f"{images.topic} has no publisher. Start the camera, or set image:=TOPIC.{offer}"


def _transport_remedy(images: MatchedSubscription) -> str:
    profile = share_folder() / "config" / "fastdds_images.xml"
    other = ", or make it reliable" if images.is_best_effort else ""
    return (
        f"Start the camera with FASTDDS_DEFAULT_PROFILES_FILE={profile} (up to Jazzy, "
        f"FASTRTPS_DEFAULT_PROFILES_FILE){other}."
    )
