"""The active node: subscriptions feed the front end, and each Scene goes to the outputs."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import wraps
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from tokenhpe_ros.geometry.boxes import Detection
from tokenhpe_ros.heads.lookout import Models
from tokenhpe_ros.inputs.fields import seconds
from tokenhpe_ros.inputs.front_end import FrontEnd, Topics
from tokenhpe_ros.inputs.pairing import When
from tokenhpe_ros.inputs.shot import Shot
from tokenhpe_ros.pipeline import Pipeline
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.ros.health import Health, Inputs
from tokenhpe_ros.ros.matched import REFRESH_PERIOD_S, MatchedSubscription, subscribe_to_images
from tokenhpe_ros.ros.outputs import Outputs
from tokenhpe_ros.ros.running import steady_timer
from tokenhpe_ros.ros.tf_listener import TfListener
from tokenhpe_ros.settings import NodeSettings, TargetSettings

_INPUT_STOPPED_S = 1.0
_WAIT_FOR_CALIBRATION_S = 1.0  # the first images often beat it, and would get a guessed range


class Stream:
    def __init__(
        self,
        node: Node,
        pipeline: Pipeline,
        problems: Problems,
        outputs: Outputs,
        models: Models,
        settings: NodeSettings,
        targets: Mapping[str, TargetSettings],
    ) -> None:
        self._node, self._pipeline, self._problems = node, pipeline, problems
        self._outputs, self._models, self._settings = outputs, models, settings
        self._health = Health(node, problems)
        self._front_end = front_end = FrontEnd(settings, targets, problems, is_live=True)
        self._first_image_s = math.inf

        # In this order, so that what arrives together is all at hand when the image is answered.
        self._tf = TfListener(node, front_end.add_transforms)
        info = MatchedSubscription(
            node, [(CameraInfo, "camera_info")], self._guarded(self._on_info)
        )
        depth = subscribe_to_images(node, self._on_depth, "depth", "compressedDepth")
        faces: MatchedSubscription
        if settings.face_source == "ros4hri":
            from tokenhpe_ros.ros.ros4hri import Ros4hriFaces

            faces = Ros4hriFaces(
                node, self._guarded(self._on_regions), front_end.allow_only, problems.drop
            )
        else:
            faces = MatchedSubscription(
                node, [(Detection2DArray, "faces")], self._guarded(self._on_faces)
            )
        self._inputs = Inputs(
            subscribe_to_images(node, self._guarded(self._on_image)), info, faces, depth
        )
        self._timers = [
            steady_timer(node, REFRESH_PERIOD_S, self._guarded(self._refresh)),
            steady_timer(node, 1.0, self._guarded(self._report)),
        ]
        self._tf.follow_moving_frames(front_end.needs_moving_frames)

    def configure(self, models: Models, settings: NodeSettings) -> None:
        self._models, self._settings = models, settings
        self._front_end.configure(settings)

    def close(self) -> None:
        for timer in self._timers:
            self._node.destroy_timer(timer)
        for subscription in self._inputs:
            subscription.close()
        self._tf.close()
        self._outputs.publish_attending(False)

    def _guarded(self, callback: Callable[..., None]) -> Callable[..., None]:
        """Whatever goes wrong with one message, the next gets its chance."""

        @wraps(callback)  # rclpy reads the signature to decide what to pass
        def guarded(*arguments: Any) -> None:
            try:
                callback(*arguments)
            except Exception as error:
                self._problems.drop("failed frame", f"{type(error).__name__}: {error}")

        return guarded

    def _on_image(self, image: Any) -> None:
        if self._first_image_s == math.inf:
            self._first_image_s = time.monotonic()
            for subscription in self._inputs[1:]:  # their counts may be from before discovery
                subscription.refresh()
        self._health.saw("images", seconds(image.header.stamp))
        self._front_end.add_image(image, time.monotonic())
        self._advance()

    def _on_faces(self, message: Detection2DArray) -> None:
        self._health.saw("faces", seconds(message.header.stamp))
        self._front_end.add_faces(message, time.monotonic())
        self._advance()

    def _on_regions(self, stamp_s: float, regions: list[Detection]) -> None:
        self._health.saw("faces", stamp_s)
        self._front_end.add_regions(When(stamp_s, time.monotonic()), regions)
        self._advance()

    def _on_info(self, info: CameraInfo) -> None:
        self._health.saw("camera_info")
        is_first = not self._front_end.has_calibration
        self._front_end.add_camera_info(info)
        if is_first:
            self._advance()

    def _on_depth(self, image: Any) -> None:
        self._front_end.add_depth(image, time.monotonic())

    def _advance(self) -> None:
        front_end, inputs = self._front_end, self._inputs
        is_early = time.monotonic() - self._first_image_s < _WAIT_FOR_CALIBRATION_S
        if is_early and inputs.camera_info.publishers and not front_end.has_calibration:
            return
        self._tf.catch_up()
        topics = Topics(*(subscription.topic for subscription in inputs))
        topics = topics if inputs.faces.publishers else topics._replace(faces="")
        colour = self._models.need_colour or self._outputs.is_wanted("~/debug_image")
        started = time.perf_counter()
        for shot in front_end.shots(topics, colour):
            if shot.boxes:
                self._health.saw("matches")
            self._answer(shot, started)
            started = time.perf_counter()

    def _answer(self, shot: Shot, started: float) -> None:
        prepared = time.perf_counter()
        # The pipeline outlives this stream, and must not take the next one's time for this one's.
        scene = self._pipeline.process(replace(shot, timeline=(self._first_image_s, shot.timeline)))
        if scene is None:
            return
        self._front_end.answered(shot)
        processed, clock = time.perf_counter(), self._node.get_clock()
        header = Header(
            stamp=shot.origin.stamp or clock.now().to_msg(), frame_id=shot.surroundings.frame_id
        )
        self._outputs.publish_scene(header, scene, shot, self._settings.eye_movement_deg)
        finished, age_s = (
            time.perf_counter(),
            1e-9 * clock.now().nanoseconds - seconds(header.stamp),
        )
        self._pipeline.use_spare_time()
        self._health.answered(
            {
                "prepare": prepared - started,
                **self._pipeline.status.times_s,
                "publish": finished - processed,
                "time in node": finished - started,
                "output age": age_s,
                "search afterwards": time.perf_counter() - finished,
            }
        )

    def _refresh(self) -> None:
        for subscription in self._inputs:
            subscription.refresh()
        self._tf.follow_moving_frames(self._front_end.needs_moving_frames)
        if self._health.quiet_for_s("answers") > _INPUT_STOPPED_S:
            self._outputs.publish_attending(False)
        self._advance()

    def _report(self) -> None:
        status = self._health.report(
            self._inputs, self._models.estimator, self._pipeline.status.detector
        )
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._outputs.publish(
            "/diagnostics", lambda: DiagnosticArray(header=header, status=[status])
        )
