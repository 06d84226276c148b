"""An image and face boxes in, head poses out. Keeps no state between images."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from tokenhpe_ros.geometry.boxes import centre_and_size, check_count, moved, separation
from tokenhpe_ros.geometry.camera import Camera
from tokenhpe_ros.heads.head_pose import EYE_SPAN_M, HeadPose, decode
from tokenhpe_ros.images.crop import Box, BoxError, View, check_box, cut_crop, view_of
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.runtime import MAX_BATCH, load_runtime

log = logging.getLogger(__name__)

# The model looks again, through its own box, at a face that the given box framed this badly.
_WELL_FRAMED_SIZE = 0.64, 1.15  # the face's size over the box's
_WELL_FRAMED_SEPARATION = 0.25
_WORTH_ANOTHER_LOOK = 0.2  # confidence
# Detectors slip onto the neck of a head that tips back, so an unsure model tries above the box.
_UNSURE_DEG = 20.0
_FURTHEST_STRAY = 0.8  # separation; a face further from the box is someone else's


class HeadPoseEstimator:
    def __init__(
        self,
        regions: int = 11,
        model: str | Path | None = None,
        device: str = "auto",
        threads: int = 1,
        eye_span_m: float = EYE_SPAN_M,
    ) -> None:
        """`model` is a checkpoint's path or "fast"; without it, `regions` picks a shipped one."""
        if not 0 < eye_span_m < 1:
            raise ValueError(
                f"eye_span_m is {eye_span_m}; it must be in metres, about {EYE_SPAN_M}"
            )
        self.runtime = load_runtime(regions, model, device, threads)
        self.spec = self.runtime.spec
        self.eye_span_m = eye_span_m

    def estimate(
        self, image_bgr: np.ndarray, boxes_xyxy: ArrayLike, camera: Camera | None = None
    ) -> list[HeadPose | None]:
        """One pose per box. An unusable box gives None, and a logged warning with the cause."""
        boxes = np.asarray(boxes_xyxy, float)
        if boxes.size and (boxes.ndim != 2 or boxes.shape[1] != 4):
            raise ValueError(f"boxes_xyxy has shape {boxes.shape}; it must be (faces, 4)")
        check_count(boxes.size // 4)
        rows = [(x0, y0, x1, y1) for x0, y0, x1, y1 in boxes.reshape(-1, 4).tolist()]
        results = self.estimate_frame(Frame.from_array(image_bgr), rows, camera)
        for result in results:
            if isinstance(result, BoxError):
                log.warning("No pose: %s", result)
        return [result if isinstance(result, HeadPose) else None for result in results]

    def estimate_frame(
        self, frame: Frame, boxes: Sequence[Box], camera: Camera | None
    ) -> list[HeadPose | BoxError]:
        """As `estimate`, for any pixel format, with the cause in place of each missing pose."""
        camera = camera and camera.resized(frame.width, frame.height)
        results = self._look(frame, boxes, camera)
        if not self.spec.architecture.face_outputs:
            return results
        poses = {
            index: pose
            for index, pose in enumerate(results)
            if isinstance(pose, HeadPose) and pose.confidence > _WORTH_ANOTHER_LOOK
        }
        own = {i: pose.box for i, pose in poses.items() if not _is_well_framed(pose, boxes[i])}
        poses |= self._look_again(frame, own, camera)
        unsure = [index for index, pose in poses.items() if pose.rotation_error_deg > _UNSURE_DEG]
        above = self._look_again(frame, {i: _raised(boxes[i]) for i in unsure}, camera)
        found = self._look_again(frame, {i: pose.box for i, pose in above.items()}, camera)
        for index, pose in found.items():
            is_near = separation(pose.box, boxes[index]) < _FURTHEST_STRAY
            if is_near and pose.is_clearly_surer_than(poses[index]):
                poses[index] = pose
        return [poses.get(index, result) for index, result in enumerate(results)]

    def _look_again(
        self, frame: Frame, boxes: dict[int, Box], camera: Camera | None
    ) -> dict[int, HeadPose]:
        results = zip(boxes, self._look(frame, list(boxes.values()), camera), strict=True)
        return {index: result for index, result in results if isinstance(result, HeadPose)}

    def _look(
        self, frame: Frame, boxes: Sequence[Box], camera: Camera | None
    ) -> list[HeadPose | BoxError]:
        results: dict[int, HeadPose | BoxError] = {}
        for start in range(0, len(boxes), MAX_BATCH):
            views: dict[int, View] = {}
            crops = []
            for index, box in enumerate(boxes[start : start + MAX_BATCH], start):
                try:
                    check_box(box, frame.width, frame.height)
                    view = view_of(box, self.spec.crop, camera)
                    crops.append(cut_crop(frame, view.to_image, self.spec.crop))
                    views[index] = view
                except BoxError as error:
                    results[index] = error
            outputs = self.runtime.run(np.array(crops)) if crops else {}
            for row, (index, view) in enumerate(views.items()):
                results[index] = self._decode(outputs, row, boxes[index], view)
        return [results[index] for index in range(len(boxes))]

    def _decode(
        self, outputs: dict[str, np.ndarray], row: int, box: Box, view: View
    ) -> HeadPose | BoxError:
        own = {name: value[row].astype(float) for name, value in outputs.items()}
        if not np.isfinite(np.concatenate(list(own.values()), axis=None)).all():
            return BoxError(f"the model's output for box {box} is not finite")
        try:
            return decode(own, box, view, self.spec, self.eye_span_m)
        except BoxError as error:
            return error


def _raised(box: Box) -> Box:
    return moved(box, 0, (box[1] - box[3]) / 2)


def _is_well_framed(pose: HeadPose, box: Box) -> bool:
    least, most = _WELL_FRAMED_SIZE
    return (
        least < centre_and_size(pose.box)[2] / centre_and_size(box)[2] < most
        and separation(pose.box, box) < _WELL_FRAMED_SEPARATION
    )
