"""The active node: from incoming messages, through pairing and the pipeline, to the outputs."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from functools import wraps
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from tokenhpe_ros.geometry.boxes import Detection, scaled
from tokenhpe_ros.heads.detector import HeadDetector
from tokenhpe_ros.images.compressed import frame_from_message
from tokenhpe_ros.images.depth import DEPTH_TOLERANCE_S, Depth
from tokenhpe_ros.images.pixels import ImageError
from tokenhpe_ros.inputs.fields import face_detections, seconds
from tokenhpe_ros.inputs.pairing import Pairing
from tokenhpe_ros.pipeline import Pipeline
from tokenhpe_ros.ros.calibration import Calibration
from tokenhpe_ros.ros.health import Health, Inputs
from tokenhpe_ros.ros.locator import Locator
from tokenhpe_ros.ros.matched import REFRESH_PERIOD_S, MatchedSubscription, subscribe_to_images
from tokenhpe_ros.ros.outputs import Outputs
from tokenhpe_ros.ros.parameters import NodeSettings, TargetSettings
from tokenhpe_ros.ros.running import steady_timer

_INPUT_STOPPED_S = 1.0
_WAIT_FOR_BOXES_S = 0.3  # before saying that the last people have gone


class Stream:
    def __init__(
        self,
        node: Node,
        pipeline: Pipeline,
        detector: HeadDetector | None,
        settings: NodeSettings,
        targets: dict[str, TargetSettings],
        outputs: Outputs,
    ) -> None:
        self._node, self._pipeline, self._outputs = node, pipeline, outputs
        self._health = health = Health(node)
        self._locator = Locator(node, targets, health.warn)
        self._calibration = Calibration(health.warn)
        self._pairing: Pairing[Any] = Pairing(0.0, health.drop, self._on_time_jump)
        self._depths: deque[tuple[float, Depth]] = deque(maxlen=5)
        self._had_heads = False
        self._tried_s: float | None = None  # the last image in which nobody could be followed
        self._size, self._arrived_s = (1, 1), 0.0  # of the last image
        pipeline.reset()
        pipeline.lookout.on_drop, pipeline.lookout.detector = health.drop, None
        self.configure(settings, detector)

        def subscribe(kind: Any, topic: str, callback: Callable[[Any], None]) -> Any:
            return MatchedSubscription(node, [(kind, topic)], self._guarded(callback))

        # In this order, so that what arrives together is all at hand when the image is answered.
        camera_info = subscribe(CameraInfo, "camera_info", self._on_camera_info)
        self._depth = subscribe(Image, "depth", self._on_depth)
        if settings.face_source == "ros4hri":
            from tokenhpe_ros.ros.ros4hri import Ros4hriFaces

            on_boxes, on_ids = self._guarded(self._on_boxes), self._on_ids
            faces = Ros4hriFaces(node, on_boxes, on_ids, health.drop)
        else:
            faces = subscribe(Detection2DArray, "faces", self._on_faces)
        images = subscribe_to_images(node, self._guarded(self._on_image))
        self._inputs = Inputs(images, camera_info, faces)
        self._timers = [
            steady_timer(node, REFRESH_PERIOD_S, self._guarded(self._refresh)),
            steady_timer(node, 1.0, self._guarded(self._report)),
        ]

    def configure(self, settings: NodeSettings, detector: HeadDetector | None) -> None:
        self._settings, self._pairing.tolerance_s = settings, settings.stamp_tolerance_s
        self._detector = detector
        if self._pipeline.lookout.detector is not detector:  # the next image starts the new one
            self._pipeline.lookout.detector = None
        self._locator.listen_if_needed(settings)

    def close(self) -> None:
        for timer in self._timers:
            self._node.destroy_timer(timer)
        for subscription in (*self._inputs, self._depth):
            subscription.close()
        self._locator.close()
        self._outputs.publish_attending(False)

    def _guarded(self, callback: Callable[..., None]) -> Callable[..., None]:
        """Whatever goes wrong with one message, the next gets its chance."""

        @wraps(callback)  # rclpy reads the signature to decide what to pass
        def guarded(*arguments: Any) -> None:
            try:
                callback(*arguments)
            except ImageError as error:
                self._health.drop("unusable image", str(error))
            except Exception as error:
                self._health.drop("failed frame", f"{type(error).__name__}: {error}")

        return guarded

    def _on_image(self, image: Any) -> None:
        self._health.saw("images")
        self._arrived_s = time.monotonic()
        self._pairing.add_image(seconds(image.header.stamp), image, len(image.data))
        self._advance()

    def _on_faces(self, message: Detection2DArray) -> None:
        detections = face_detections(message, self._settings.face_classes)
        self._on_boxes(seconds(message.header.stamp), detections)

    def _on_boxes(self, stamp_s: float, detections: list[Detection]) -> None:
        self._health.saw("faces")
        self._health.stamp_offset_s = stamp_s - self._pairing.newest_s
        self._pairing.add_boxes(stamp_s, detections)
        self._advance()

    def _on_ids(self, ids: set[str]) -> None:
        self._pipeline.tracker.allow_only(ids)

    def _on_camera_info(self, info: CameraInfo) -> None:
        self._health.saw("camera_info")
        is_first, self._calibration.info = self._calibration.info is None, info
        if is_first:
            self._advance()

    def _on_depth(self, image: Image) -> None:
        self._depths.append((seconds(image.header.stamp), Depth.from_message(image)))

    def _on_time_jump(self) -> None:
        self._node.get_logger().info("The images' stamps jumped back; starting afresh.")
        self._pipeline.reset()
        self._locator.forget()
        self._tried_s = None

    def _choose_detector(self) -> None:
        lookout, faces = self._pipeline.lookout, self._inputs.faces
        if self._detector and not (lookout.detector or faces.publishers):
            faces.refresh()  # the last count may be from before a publisher was discovered
        gives_way = self._settings.detector == "auto" and faces.publishers > 0
        detector = None if gives_way else self._detector
        if detector is not lookout.detector:
            lookout.detector = detector
            if detector:
                self._node.get_logger().info(f"Finding heads with {detector.description}.")
            elif gives_way:
                self._node.get_logger().info(f"{faces.topic} has a publisher; standing by.")

    def _advance(self) -> None:
        """Answers the newest image that can be answered."""
        pairing, lookout = self._pairing, self._pipeline.lookout
        newest = pairing.newest_image()
        if newest and self._calibration.is_on_its_way(self._inputs.camera_info):
            return
        if newest:
            self._choose_detector()
        if pair := pairing.take_pair():
            self._health.saw("matches")
            self._process(*pair)
        elif late := pairing.take_late():
            self._health.saw("matches")
            lookout.take_late(late[0], self._in_pixels(late[1]))
        newest = pairing.newest_image()
        if newest and newest[0] != self._tried_s:
            is_overdue = self._had_heads and newest[0] - pairing.answered_s > _WAIT_FOR_BOXES_S
            if lookout.detector:
                self._process(*newest, None)
            elif lookout.is_following or (is_overdue and self._health.is_silent("faces")):
                self._process(*newest, None, may_wait=not is_overdue)

    def _process(
        self, stamp_s: float, image: Any, boxes: list[Detection] | None, may_wait: bool = False
    ) -> None:
        """With `may_wait`, an image in which nobody is found stays unanswered, for its boxes."""
        started, settings, pipeline = time.perf_counter(), self._settings, self._pipeline
        self._tried_s = stamp_s
        detector = pipeline.lookout.detector
        colour = pipeline.estimator.spec.crop.channels == 3 or bool(
            detector and detector.needs_colour
        )
        frame = frame_from_message(image, colour or self._outputs.is_wanted("~/debug_image"))
        self._size = frame.width, frame.height
        header = Header(
            stamp=image.header.stamp, frame_id=self._calibration.frame_id(image, settings)
        )
        camera = self._calibration.camera(frame, self._inputs, settings)
        surroundings = self._locator.surroundings(header, settings)
        detections, depth = self._in_pixels(boxes or []), self._depth_at(stamp_s)
        prepared = time.perf_counter()

        heads = pipeline.process(
            stamp_s, frame, camera, detections, depth, surroundings, self._arrived_s
        )
        if may_wait and not heads:
            return
        self._pairing.answered(stamp_s)
        self._had_heads = bool(heads)
        processed = time.perf_counter()
        self._outputs.publish_heads(header, heads, pipeline, frame, camera)
        finished = time.perf_counter()
        age_s = 1e-9 * self._node.get_clock().now().nanoseconds - stamp_s
        pipeline.lookout.use_spare_time()
        self._health.answered(
            {
                "prepare": prepared - started,
                **pipeline.stage_times_s,
                "publish": finished - processed,
                "time in node": finished - started,
                "output age": age_s,
                "search afterwards": time.perf_counter() - finished,
            }
        )

    def _in_pixels(self, detections: list[Detection]) -> list[Detection]:
        (width, height), settings = self._size, self._settings
        x_scale = width / settings.boxes_width if settings.boxes_width else None
        y_scale = height / settings.boxes_height if settings.boxes_height else None
        if settings.face_source == "ros4hri":
            x_scale, y_scale = width, height
        scales = x_scale or y_scale or 1.0, y_scale or x_scale or 1.0
        return [found._replace(box=scaled(found.box, *scales)) for found in detections]

    def _depth_at(self, stamp_s: float) -> Depth | None:
        if not self._depths:
            return None
        depth_s, depth = min(self._depths, key=lambda entry: abs(entry[0] - stamp_s))
        if abs(depth_s - stamp_s) <= DEPTH_TOLERANCE_S:
            return depth
        detail = f"the nearest on {self._depth.topic} is {depth_s - stamp_s:+.2f} s from the image"
        self._health.warn("no depth", detail)
        return None

    def _refresh(self) -> None:
        for subscription in (*self._inputs, self._depth):
            subscription.refresh()
        if self._health.quiet_for_s("answers") > _INPUT_STOPPED_S:
            self._outputs.publish_attending(False)
        self._advance()

    def _report(self) -> None:
        status = self._health.report(
            self._inputs, self._pipeline.estimator, self._pipeline.lookout.detector
        )
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._outputs.publish(
            "/diagnostics", lambda: DiagnosticArray(header=header, status=[status])
        )
