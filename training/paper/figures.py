"""The paper's figures, for any checkpoint."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from tokenhpe_ros.geometry.regions import region_names, region_of
from tokenhpe_ros.model import TokenHPE, load_checkpoint
from tokenhpe_ros.spec import Architecture
from training.augment.degrade import occlude
from training.augment.samples import face_sample
from training.data import Face
from training.fit.run_folder import TOKENS_FILE
from training.paper.insight import Insight, cosine_similarities, look_inside

log = logging.getLogger(__name__)

_YAWS_DEG = (80, 55, 30, 0, -30, -55, -80)
_FACES_PER_YAW = 20
_MOST_PANELS = 6


class Example(NamedTuple):
    title: str
    crop: np.ndarray
    inside: Insight


def _panels(title: str, rows: int, columns: int, inches: float = 1.8) -> tuple[Figure, Any]:
    figure = Figure((max(inches * columns + 0.8, 6), inches * rows + 0.8), layout="constrained")
    figure.suptitle(title)
    axes = figure.subplots(rows, columns, squeeze=False)
    for panel in axes.flat:
        panel.set(xticks=[], yticks=[])
    return figure, axes


def _show(panel: Any, crop: np.ndarray, heat: np.ndarray | None = None) -> None:
    panel.imshow(crop.squeeze(), cmap="gray", vmin=0, vmax=255, extent=(0, 1, 1, 0))
    if heat is not None:
        panel.imshow(heat, cmap="jet", alpha=0.45, extent=(0, 1, 1, 0), interpolation="bicubic")


def _similarity(panel: Any, vectors: np.ndarray, names: Sequence[str] = ()) -> Any:
    picture = panel.imshow(cosine_similarities(vectors), cmap="RdBu_r", vmin=-1, vmax=1)
    panel.set_xticks(range(len(names)), names, rotation=60, ha="right")
    panel.set_yticks(range(len(names)), names)
    return picture


def _evenly(count: int) -> list[int]:
    return sorted(set(np.linspace(0, count - 1, _MOST_PANELS).round().astype(int).tolist()))


def _neighbours(groups: list[list[Example]]) -> Figure:
    """Each pose's features are averaged over several people, so that identity drops out."""
    figure, axes = _panels("Fig. 4: feature similarity S to the pose on the left", 2, len(groups))
    features = np.array([np.mean([e.inside.features for e in group], 0) for group in groups])
    whole = cosine_similarities(features.reshape(len(groups), -1))
    by_cell = cosine_similarities(features.transpose(1, 2, 0, 3))
    for index, ((example, *_), upper, lower) in enumerate(zip(groups, *axes, strict=True)):
        left = max(index - 1, 0)
        _show(upper, example.crop)
        upper.set_title(example.title)
        picture = lower.imshow(by_cell[..., left, index], vmin=0, vmax=1)
        lower.set_xlabel(f"S = {whole[left, index]:.2f}")
    figure.colorbar(picture, ax=axes[1], label="S per visual token")
    return figure


def _overall_cam(model: TokenHPE, examples: list[Example]) -> Figure:
    figure, axes = _panels("Fig. 8: Grad-CAM on the visual tokens", 3, len(examples))
    rng = np.random.default_rng(0)
    for example, column in zip(examples, axes.T, strict=True):
        covered = example.crop.copy()
        occlude(covered, rng, np.eye(3), None)
        for panel, crop in zip(column, (example.crop, covered, example.crop // 6), strict=True):
            _show(panel, crop, look_inside(model, crop).overall_cam)
        column[0].set_title(example.title)
    for panel, name in zip(axes[:, 0], ("plain", "occluded", "dark"), strict=True):
        panel.set_ylabel(name)
    return figure


def _token_similarity(tokens: np.ndarray, names: list[str]) -> Figure:
    figure, [[panel]] = _panels("Fig. 9: cosine similarity of the orientation tokens", 1, 1, 5.5)
    figure.colorbar(_similarity(panel, tokens, names))
    return figure


def _token_growth(history: np.ndarray) -> Figure:
    epochs = _evenly(len(history))
    figure, [row] = _panels("Fig. 10: the tokens' similarity during training", 1, len(epochs))
    for panel, epoch in zip(row, epochs, strict=True):
        picture = _similarity(panel, history[epoch])
        panel.set_title(f"epoch {epoch}")
    figure.colorbar(picture, ax=row)
    return figure


def _block_cams(examples: list[Example]) -> Figure:
    blocks = _evenly(len(examples[0].inside.block_cams))
    figure, axes = _panels("Fig. 11: Grad-CAM in each block", len(blocks), len(examples))
    for block, row in zip(blocks, axes, strict=True):
        row[0].set_ylabel(f"block {block + 1}")
        for example, panel, top in zip(examples, row, axes[0], strict=True):
            _show(panel, example.crop, example.inside.block_cams[block])
            top.set_title(example.title)
    return figure


def _token_attention(example: Example, architecture: Architecture) -> Figure:
    attention, grid = example.inside.attention, len(example.inside.features)
    blocks, k = _evenly(len(attention)), attention.shape[1]
    names, own = region_names(architecture), region_of(example.inside.rotation, architecture)
    figure, axes = _panels("Fig. 12: each orientation token's attention", len(blocks), k, 1.3)
    for block, row in zip(blocks, axes, strict=True):
        row[0].set_ylabel(f"block {block + 1}")
        for token, (name, panel) in enumerate(zip(names, row, strict=True)):
            _show(panel, example.crop, attention[block, token, k:].reshape(grid, grid))
            weight = "bold" if token == own else "normal"
            axes[0, token].set_title(name, fontsize="small", fontweight=weight)
    return figure


def _examples_near(model: TokenHPE, faces: list[Face], yaw_deg: float) -> list[Example]:
    angles = np.array([face.yaw_pitch_roll for face in faces])
    nearest = np.linalg.norm(angles - (yaw_deg, 0, 0), axis=1).argsort()
    examples = []
    for index in nearest[: min(_FACES_PER_YAW, len(faces) // len(_YAWS_DEG) + 1)]:
        crop = face_sample(faces[index], model.spec, None, np.random.default_rng(0)).crop
        examples.append(Example(f"yaw {round(angles[index, 0])}", crop, look_inside(model, crop)))
    return examples


def draw_figures(checkpoint: Path, faces: list[Face], out: Path) -> list[Path]:
    model = load_checkpoint(checkpoint)
    groups = [_examples_near(model, faces, yaw_deg) for yaw_deg in _YAWS_DEG]
    examples = [group[0] for group in groups]
    tokens, architecture = model.orientation_tokens[0].detach().numpy(), model.spec.architecture
    figures = {
        "fig04_neighbouring_poses": _neighbours(groups),
        "fig08_grad_cam": _overall_cam(model, examples),
        "fig09_token_similarity": _token_similarity(tokens, region_names(architecture)),
        "fig11_grad_cam_by_block": _block_cams(examples),
        "fig12_token_attention": _token_attention(examples[2], architecture),
    }
    if (history := checkpoint.with_name(TOKENS_FILE)).is_file():
        figures["fig10_token_similarity_by_epoch"] = _token_growth(np.load(history))
    else:
        log.warning("Fig. 10 needs a checkpoint in its run's folder, beside %s", TOKENS_FILE)
    out.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(out / f"{name}.png", dpi=110)
    return [out / f"{name}.png" for name in sorted(figures)]
