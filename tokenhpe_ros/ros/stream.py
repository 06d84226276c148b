"""The active node: subscriptions feed the front end, and each Scene goes to the outputs."""

from __future__ import annotations

import math
import time
from dataclasses import replace
from functools import partial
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
from tokenhpe_ros.ros.images import ImageSubscription
from tokenhpe_ros.ros.matched import REFRESH_PERIOD_S, MatchedSubscription
from tokenhpe_ros.ros.outputs import Outputs
from tokenhpe_ros.ros.running import guarded, steady_timer
from tokenhpe_ros.ros.tf_listener import TfListener
from tokenhpe_ros.settings import NodeSettings, Targets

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
        targets: Targets,
    ) -> None:
        self._node, self._pipeline, self._problems = node, pipeline, problems
        self._outputs, self._models, self._settings = outputs, models, settings
        self._health = Health(node, problems)
        self._front_end = front_end = FrontEnd(settings, targets, problems, is_live=True)
        self._first_image_s = math.inf
        guard = partial(guarded, problems)

        # In this order, so that what arrives together is all at hand when the image is answered.
        self._tf = TfListener(node, front_end.add_transforms)
        info = MatchedSubscription(node, [(CameraInfo, "camera_info")], guard(self._on_info))
        depth = ImageSubscription(node, self._on_depth, "depth", "compressedDepth")
        faces: MatchedSubscription
        if settings.face_source == "ros4hri":
            from tokenhpe_ros.ros.ros4hri import Ros4hriFaces

            faces = Ros4hriFaces(node, guard(self._on_regions), front_end.allow_only, problems.drop)
        else:
            faces = MatchedSubscription(node, [(Detection2DArray, "faces")], guard(self._on_faces))
        self._inputs = Inputs(ImageSubscription(node, guard(self._on_image)), info, faces, depth)
        self._timers = [
            steady_timer(node, REFRESH_PERIOD_S, guard(self._refresh)),
            steady_timer(node, 1.0, guard(self._report)),
        ]
        self._tf.follow_moving_frames(front_end.needs_moving_frames)

    def configure(self, settings: NodeSettings, targets: Targets, models: Models) -> None:
        self._models, self._settings = models, settings
        self._front_end.configure(settings, targets)

    def close(self) -> None:
        for timer in self._timers:
            self._node.destroy_timer(timer)
        for subscription in self._inputs:
            subscription.close()
        self._tf.close()
        self._outputs.publish_ending(self._pipeline)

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
        started = time.perf_counter()
        for shot in front_end.shots(topics):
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
        self._outputs.publish_scene(header, scene, self._settings.eye_movement_deg)
        self._outputs.publish_pictures(header, scene, shot)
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
        if self._health.quiet_for_s("images") > _INPUT_STOPPED_S:
            self._front_end.pause()
        self._outputs.mind_silence(self._pipeline, self._settings.keep_id_s)
        self._advance()

    def _report(self) -> None:
        status = self._health.report(
            self._inputs, self._models.estimator, self._pipeline.status.detector
        )
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._outputs.publish(
            "/diagnostics", lambda: DiagnosticArray(header=header, status=[status])
        )
