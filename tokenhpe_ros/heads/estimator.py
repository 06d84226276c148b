"""An image and face boxes in, head poses out. Keeps no state between images."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tokenhpe_ros.geometry.boxes import Box, centre_and_size, check_count, moved, separation, turned
from tokenhpe_ros.geometry.camera import Camera
from tokenhpe_ros.heads.head_pose import EYE_SPAN_M, HeadPose, decode
from tokenhpe_ros.images.crop import BoxError, View, check_box, cut_crop, view_of
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.runtime import load_runtime, model_path
from tokenhpe_ros.spec import MAX_BATCH, ModelSpec, require_kind

log = logging.getLogger(__name__)

Aim = tuple[Box, int]  # and the crop's quarter turns
Look = Callable[[Mapping[Any, Aim]], dict[Any, HeadPose | BoxError]]

# The model looks again, through its own box, at a face that the given box framed this badly.
_WELL_FRAMED_SIZE = 0.64, 1.15  # the face's size over the box's
_WELL_FRAMED_SEPARATION = 0.25
_WORTH_ANOTHER_LOOK = 0.2  # confidence
# Detectors slip onto the neck of a head that tips back, so an unsure model tries above the box.
_UNSURE_DEG = 20.0
# The model reads a face on its side, and can then turn the crop. One that is upside down only
# makes it unsure: more than this.
_UPRIGHT_DEG = 15.0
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
        self.runtime = load_runtime(model_path(regions, model), device, threads)
        self.spec = require_kind(self.runtime.spec, ModelSpec, self.runtime.path)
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
        self,
        frame: Frame,
        boxes: Sequence[Box],
        camera: Camera | None,
        quarter_turns: Sequence[int | None] = (),
    ) -> list[HeadPose | BoxError]:
        """As `estimate`, for any pixel format, with the cause in place of each missing pose.

        `quarter_turns` says how each head lies in the image, where that is known.
        """
        look = partial(self._look, frame, camera and camera.resized(frame.width, frame.height))
        known = {index: turns for index, turns in enumerate(quarter_turns) if turns is not None}
        aims = {index: (box, known.get(index, 0)) for index, box in enumerate(boxes)}
        results = look(aims)
        if self.spec.architecture.face_outputs:
            results |= _reconsidered(_poses(results), aims, known.keys(), look)
        return [results[index] for index in range(len(boxes))]

    def _look(
        self, frame: Frame, camera: Camera | None, aims: Mapping[Any, Aim]
    ) -> dict[Any, HeadPose | BoxError]:
        results: dict[Any, HeadPose | BoxError] = {}
        items = list(aims.items())
        for start in range(0, len(items), MAX_BATCH):
            views: dict[Any, View] = {}
            crops = []
            for key, (box, turns) in items[start : start + MAX_BATCH]:
                try:
                    check_box(box, frame.width, frame.height)
                    view = view_of(box, self.spec.crop, camera, turns)
                    crops.append(cut_crop(frame, view.to_image, self.spec.crop))
                    views[key] = view
                except BoxError as error:
                    results[key] = error
            outputs = self.runtime.run(np.array(crops)) if crops else {}
            for row, (key, view) in enumerate(views.items()):
                results[key] = self._decode(outputs, row, aims[key][0], view)
        return results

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


def _poses(results: Mapping[Any, HeadPose | BoxError]) -> dict[Any, HeadPose]:
    return {key: result for key, result in results.items() if isinstance(result, HeadPose)}


def _reconsidered(
    first: dict[int, HeadPose], aims: dict[int, Aim], known: Collection[int], look: Look
) -> dict[int, HeadPose]:
    def through_own_box(poses: dict[Any, HeadPose]) -> dict[Any, HeadPose]:
        return _poses(look({key: (pose.box, pose.quarter_turns) for key, pose in poses.items()}))

    poses = {i: pose for i, pose in first.items() if pose.confidence > _WORTH_ANOTHER_LOOK}
    poses |= through_own_box({i: p for i, p in poses.items() if not _is_well_framed(p, aims[i][0])})

    def consider(others: dict[int, Aim], most_error_deg: float) -> None:
        for index, pose in through_own_box(_poses(look(others))).items():
            is_near = separation(pose.box, aims[index][0]) < _FURTHEST_STRAY
            is_sure = pose.rotation_error_deg < most_error_deg
            if is_near and is_sure and pose.is_clearly_surer_than(poses[index]):
                poses[index] = pose

    def unsure(unless_known_deg: float) -> list[int]:
        return [
            index
            for index, pose in poses.items()
            if pose.rotation_error_deg > (_UNSURE_DEG if index in known else unless_known_deg)
        ]

    consider({i: (aims[i][0], (aims[i][1] + 2) % 4) for i in unsure(_UPRIGHT_DEG)}, _UPRIGHT_DEG)
    consider({index: _raised(*aims[index]) for index in unsure(_UNSURE_DEG)}, math.inf)
    return poses


def _raised(box: Box, quarter_turns: int) -> Aim:
    upright = turned(box, -quarter_turns)
    return turned(moved(upright, 0, (upright[1] - upright[3]) / 2), quarter_turns), quarter_turns


def _is_well_framed(pose: HeadPose, box: Box) -> bool:
    least, most = _WELL_FRAMED_SIZE
    return (
        pose.quarter_turns == pose.view.quarter_turns
        and least < centre_and_size(pose.box)[2] / centre_and_size(box)[2] < most
        and separation(pose.box, box) < _WELL_FRAMED_SEPARATION
    )
