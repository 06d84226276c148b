"""An image and face boxes in, head poses out. Keeps no state between images."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from tokenhpe_ros.geometry.boxes import Box, check_count
from tokenhpe_ros.geometry.camera import Camera
from tokenhpe_ros.geometry.face_shape import EYE_SPAN_M
from tokenhpe_ros.heads.head_pose import HeadPose, decode
from tokenhpe_ros.heads.mirror import Outputs, joined
from tokenhpe_ros.heads.second_look import Aim, Results, reconsidered
from tokenhpe_ros.images.crop import BoxError, View, check_box, cut_crop, view_of
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.runtime import Runtime, load_runtime, model_path
from tokenhpe_ros.spec import MAX_BATCH, ModelSpec, require_kind

log = logging.getLogger(__name__)


class HeadPoseEstimator:
    def __init__(
        self,
        regions: int = 11,
        model: str | Path | Runtime | None = None,
        device: str = "auto",
        threads: int = 1,
        eye_span_m: float | None = None,
    ) -> None:
        """`model` is a path, "fast" or "open"; without it, `regions` picks a shipped model."""
        if eye_span_m is not None and not 0 < eye_span_m < 1:
            raise ValueError(
                f"eye_span_m is {eye_span_m}; it must be in metres, about {EYE_SPAN_M}"
            )
        self.runtime = (
            model
            if isinstance(model, Runtime)
            else load_runtime(model_path(regions, model), device, threads)
        )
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
        results = look(aims, False)
        if self.spec.architecture.face_outputs:
            results |= reconsidered(results, aims, known.keys(), look, self.spec)
        return [results[index] for index in range(len(boxes))]

    def _look(
        self, frame: Frame, camera: Camera | None, aims: Mapping[int, Aim], both_ways: bool
    ) -> Results:
        results: Results = {}
        both_ways |= self.spec.both_ways
        items, batch = list(aims.items()), MAX_BATCH // (1 + both_ways)
        for start in range(0, len(items), batch):
            views: dict[int, View] = {}
            crops = []
            for index, (box, turns) in items[start : start + batch]:
                try:
                    check_box(box, frame.width, frame.height)
                    view = view_of(box, self.spec.crop, camera, turns)
                    crops.append(cut_crop(frame, view.to_image, self.spec.crop))
                    views[index] = view
                except BoxError as error:
                    results[index] = error
            if not crops:
                continue
            if both_ways:
                crops += [crop[:, ::-1] for crop in crops]
            outputs = self.runtime.run(np.array(crops))
            # One test of the whole batch nearly always spares one for each crop.
            is_finite = bool(np.isfinite(np.concatenate(list(outputs.values()), axis=None)).all())
            for first, (index, view) in enumerate(views.items()):
                rows = range(first, len(crops), len(views))
                own = [{name: value[row] for name, value in outputs.items()} for row in rows]
                results[index] = self._decode(own, is_finite, aims[index][0], view)
        return results

    def _decode(
        self, own: list[Outputs], is_finite: bool, box: Box, view: View
    ) -> HeadPose | BoxError:
        """`own` are the crop's outputs, and its mirror image's if that was run."""
        if not (is_finite or all(np.isfinite(v).all() for one in own for v in one.values())):
            return BoxError(f"the model's output for box {box} is not finite")
        answer = joined(own[0], own[1], self.spec.covariance_scale) if len(own) > 1 else own[0]
        try:
            return decode(answer, box, view, self.spec, self.eye_span_m)
        except BoxError as error:
            return error
