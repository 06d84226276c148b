"""Where the pose model looks again, when its first look at a box was not good enough."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping

from tokenhpe_ros.geometry.boxes import Box, centre_and_size, moved, separation, turned
from tokenhpe_ros.heads.head_pose import HeadPose
from tokenhpe_ros.images.crop import BoxError, without_forehead
from tokenhpe_ros.spec import CropSpec, ModelSpec

Aim = tuple[Box, int]  # and the crop's quarter turns
Results = dict[int, HeadPose | BoxError]
Look = Callable[[Mapping[int, Aim], bool], Results]  # if true, in a mirror as well

# The model looks again, through its own box, at a face that the given box framed worse than this.
_WELL_FRAMED_SIZE = 0.8, 1.15  # the face's size over the box's
_WELL_FRAMED_SEPARATION = 0.12
_MOST_REFRAMINGS = 2  # from a box that was far off, its own first box is rough too
_WORTH_ANOTHER_LOOK = 0.2  # confidence
# The model reads a face on its side, and can then turn the crop. One that is upside down only
# makes it unsure: more than this.
_UPRIGHT_DEG = 15.0
# Detectors slip onto the neck of a head that tips back, so an unsure model tries above the box.
_UNSURE_DEG = 20.0
_FURTHEST_STRAY = 0.8  # separation; a face further from the box is someone else's


def reconsidered(
    first: Results, aims: dict[int, Aim], known: Collection[int], look: Look, spec: ModelSpec
) -> dict[int, HeadPose]:
    """`known` are the heads whose quarter turns were given, not assumed."""

    def reframed(results: Results, framing: dict[int, Aim]) -> dict[int, HeadPose]:
        poses = hopeful = _hopeful(results)
        for _ in range(_MOST_REFRAMINGS):
            framing = {
                index: (pose.box, pose.quarter_turns)
                for index, pose in hopeful.items()
                if not _is_well_framed(pose, *framing[index], spec.crop)
            }
            if not framing:
                break
            # Its own box costs the model a little accuracy, which the mirror gives back.
            results = look(framing, True)
            poses, hopeful = poses | _poses(results), _hopeful(results)
        return poses

    def consider(others: dict[int, Aim], most_error_deg: float) -> None:
        for index, pose in reframed(look(others, False), others).items():
            is_near = separation(pose.box, aims[index][0]) < _FURTHEST_STRAY
            is_sure = pose.rotation_error_deg < most_error_deg
            if is_near and is_sure and pose.is_clearly_surer_than(poses[index]):
                poses[index] = pose

    def unsure(unless_known_deg: float) -> list[int]:
        return [
            index
            for index, pose in poses.items()
            # A neck can pass for a back, so only a head that is followed gets a back's allowance.
            if not (
                pose.is_sure_to(_UNSURE_DEG)
                if index in known
                else pose.rotation_error_deg <= unless_known_deg
            )
        ]

    poses = reframed(first, aims)
    if doubted := unsure(_UPRIGHT_DEG):
        consider({i: (aims[i][0], (aims[i][1] + 2) % 4) for i in doubted}, _UPRIGHT_DEG)
        consider({index: _raised(*aims[index]) for index in unsure(_UNSURE_DEG)}, math.inf)
    # A neck may as well read as nothing at all. Only a sure face above it overrules that.
    empty = {i: pose for i, pose in _poses(first).items() if i not in poses and i not in known}
    if empty:
        poses |= empty
        consider({index: _raised(*aims[index]) for index in empty}, _UPRIGHT_DEG)
    return poses


def _poses(results: Results) -> dict[int, HeadPose]:
    return {index: result for index, result in results.items() if isinstance(result, HeadPose)}


def _hopeful(results: Results) -> dict[int, HeadPose]:
    return {i: pose for i, pose in _poses(results).items() if pose.confidence > _WORTH_ANOTHER_LOOK}


def _raised(box: Box, quarter_turns: int) -> Aim:
    upright = turned(box, -quarter_turns)
    return turned(moved(upright, 0, (upright[1] - upright[3]) / 2), quarter_turns), quarter_turns


def _is_well_framed(pose: HeadPose, box: Box, quarter_turns: int, crop: CropSpec) -> bool:
    own = without_forehead(turned(pose.box, -quarter_turns), crop)
    given = without_forehead(turned(box, -quarter_turns), crop)
    least, most = _WELL_FRAMED_SIZE
    return (
        pose.quarter_turns == quarter_turns
        and least < centre_and_size(own)[2] / centre_and_size(given)[2] < most
        and separation(own, given) < _WELL_FRAMED_SEPARATION
    )
