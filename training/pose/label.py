"""A model labels heads: the mean of its answers over several crops and their mirror images."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from tokenhpe_ros.geometry import rotations
from tokenhpe_ros.geometry.boxes import separation
from tokenhpe_ros.geometry.face_shape import own_box
from tokenhpe_ros.images.crop import cut_crop, square_around
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.model import TokenHPE, load_checkpoint
from tokenhpe_ros.spec import CropSpec
from tokenhpe_ros.terms import as_teacher, origin_of_data, write_terms
from training.data import Face, Reader, load_dataset
from training.data.face import ImageStore, read_all
from training.data.rows import BOX, write_rows
from training.data.table import ANGLES, EYES
from training.data.unposed import UNPOSED
from training.fit.loop import Machine, has_fast_bfloat16, process_group

_ZOOMS = 0.97, 1.25  # of the model's own crop
_MOST_SPREAD_DEG = 20.0
_FURTHEST_STRAY = 0.5  # separation; a face further from its box is someone else's
_BATCH_FACES = 64


class _Answers(NamedTuple):
    rotation: np.ndarray  # (faces, 3, 3), the benchmarks'
    eyes_px: np.ndarray  # (faces, 3): x, y and span
    spread_deg: np.ndarray  # of each face's views about their mean


class _Views(Dataset[Any]):
    def __init__(self, faces: list[Face], crop: CropSpec, zooms: Sequence[float], read: Reader):
        self._faces, self._read = faces, read
        self._specs = [replace(crop, scale=zoom * crop.scale) for zoom in zooms]

    def __len__(self) -> int:
        return len(self._faces)

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        face = self._faces[index]
        frame = Frame.from_array(self._read(face.image, self._specs[0].channels))
        squares = [square_around(face.box, spec) for spec in self._specs]
        return np.array([cut_crop(frame, s, self._specs[0]) for s in squares]), np.array(squares)


@torch.no_grad()
def _look(model: TokenHPE, views: _Views, workers: int) -> _Answers:
    device, matrices, eyes = model.orientation_tokens.device, [], []
    loader = DataLoader(views, _BATCH_FACES, num_workers=workers)
    for crops, squares in tqdm(loader, "Labelling", disable=None, delay=1):
        crops = crops.to(device)
        crops = torch.stack([crops, crops.flip(3)], dim=1)  # (faces, 2, zooms, H, W, C)
        with torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device)):
            outputs = model.predict(crops.flatten(0, 2))
        rotation, geometry = (
            outputs[name].unflatten(0, crops.shape[:3]).double().cpu().numpy()
            for name in ("rotation", "geometry")
        )
        rotation[:, 1] = rotations.MIRROR @ rotation[:, 1] @ rotations.MIRROR
        geometry[:, 1, :, 0] = 1 - geometry[:, 1, :, 0]
        corner_px = squares[..., 2].numpy() * (1, 1, 0)
        eyes.append((geometry[..., :3].mean(1) * squares[..., 0, :1].numpy() + corner_px).mean(1))
        matrices.append(rotation.reshape(len(rotation), -1, 3, 3))
    each = np.concatenate(matrices)
    mean = _nearest_rotation(each.mean(1))
    cosines = ((each * mean[:, None]).sum((2, 3)) - 1) / 2
    return _Answers(mean, np.concatenate(eyes), np.degrees(np.arccos(cosines.clip(-1, 1))).mean(1))


def _nearest_rotation(matrices: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.linalg.det(left @ right)[:, None]
    return left @ right


def _posed(face: Face, rotation: np.ndarray, eyes_px: np.ndarray) -> Face:
    x, y, span = eyes_px.tolist()
    span = max(span, 1.0)
    box = own_box(rotations.face_from_benchmark(rotation), eyes_px[:2], span)
    angles = rotations.degrees_all_round(rotation)
    return replace(face, box=box, yaw_pitch_roll=angles, eyes=(x, y, span))


def _with_own_labels(answers: _Answers, faces: list[Face]) -> _Answers:
    """Half and half, since the two labellers' mistakes partly cancel."""
    own = np.array([rotations.benchmark_from_degrees(*face.yaw_pitch_roll) for face in faces])
    own_eyes = [face.eyes or eyes for face, eyes in zip(faces, answers.eyes_px, strict=True)]
    rotation = _nearest_rotation(answers.rotation + own)
    return answers._replace(rotation=rotation, eyes_px=(answers.eyes_px + own_eyes) / 2)


def label(
    checkpoint: Path, dataset: str, root: Path, out: Path, machine: Machine
) -> dict[str, Any]:
    """Writes a table of faces that points at the pictures where they are."""
    model, read = load_checkpoint(checkpoint), ImageStore().read
    crop = model.spec.crop
    if not model.spec.architecture.face_outputs:
        raise ValueError(f"{checkpoint} does not say where the eyes are, so it cannot label")
    if dataset in UNPOSED:
        given = UNPOSED[dataset](root, read)
        read_all((face.image for face in given), read, crop.channels)
    else:
        given = load_dataset(dataset, root, True, read, crop.channels).faces
    if not given:
        raise ValueError(f"{root} holds no head that is large enough to label")

    with process_group(machine.device) as (device, _, _):
        model.to(device)
        first = _look(model, _Views(given, crop, [1.0], read), machine.workers)
        framed = list(map(_posed, given, first.rotation, first.eyes_px))
        answers = _look(model, _Views(framed, crop, _ZOOMS, read), machine.workers)
    if dataset not in UNPOSED:
        answers = _with_own_labels(answers, given)
    posed = map(_posed, given, answers.rotation, answers.eyes_px)
    rows = [
        _row(face, spread_deg)
        for face, before, spread_deg in zip(posed, given, answers.spread_deg.tolist(), strict=True)
        if spread_deg < _MOST_SPREAD_DEG and separation(face.box, before.box) < _FURTHEST_STRAY
    ]
    if not rows:
        raise ValueError(f"{checkpoint} is sure of none of the {len(given)} heads in {root}")
    pictures = origin_of_data(root, (face.image for face in given))
    write_terms(out, pictures | as_teacher(checkpoint, model.spec))
    write_rows(out, rows)
    return {"labelled": len(rows), "left_out_as_unsure": len(given) - len(rows), "table": str(out)}


def _row(face: Face, spread_deg: float) -> dict[str, object]:
    assert face.eyes
    numbers = *face.box, *face.yaw_pitch_roll, *face.eyes
    return {
        "image": face.image,
        # Its own name could be read as a formula, or identify someone.
        "person": face.person and f"p{zlib.crc32(face.person.encode())}",
        **dict(zip((*BOX, *ANGLES, *EYES), numbers, strict=True)),
        "eye_span_m": face.eye_span_m or "",
        "pose_label": "model",
        "spread": spread_deg,
    }
