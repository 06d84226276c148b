"""The pose model, as the loop sees it."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import torch
from torch import Tensor

from tokenhpe_ros import HeadPoseEstimator
from tokenhpe_ros.model import Output, TokenHPE, load_checkpoint
from tokenhpe_ros.origin import Origin, Source
from tokenhpe_ros.runtime.onnx_runtime import is_export_of
from tokenhpe_ros.runtime.torch_runtime import EagerRuntime
from tokenhpe_ros.terms import as_teacher
from training.config import PoseConfig
from training.data import Dataset
from training.fit.release import release
from training.fit.task import Objective, Task
from training.pose.batches import Batch, Batches
from training.pose.evaluate import evaluate
from training.pose.judge import PoseJudge
from training.pose.loss import losses, weighted_sum
from training.pose.surface import Surface
from training.pose.teacher import Teacher
from training.pose.transfer import start_from

_PRETRAINED_TERMS = "Its pretraining data's terms; ImageNet is for non-commercial research only"


def initial_model(config: PoseConfig) -> TokenHPE:
    torch.manual_seed(config.seed)
    model = TokenHPE(config.spec, pretrained=config.pretrained and config.init is None)
    if config.init is not None:
        start_from(model, config.init)
    return model


class PoseTask(Task):
    config: PoseConfig
    steps: Batches
    error_name = "geodesic_deg"

    def __init__(self, config: PoseConfig, rank: int, processes: int) -> None:
        self.config, self.steps = config, Batches(config, rank, processes)

    def model(self, initialised: bool) -> TokenHPE:
        return initial_model(self.config) if initialised else TokenHPE(self.config.spec)

    def objective(self, model: TokenHPE) -> Objective:
        teacher = Teacher(self.config.teacher, model) if self.config.teacher else None
        surface = Surface(model) if self.config.surface_weight else None

        def objective(output: Output, batch: Batch) -> dict[str, Tensor]:
            terms = losses(output, batch, self.config)
            if surface:
                terms["surface"] = surface.loss(batch)
            if teacher:
                terms |= teacher.losses(output, batch)
            return terms | {"total": weighted_sum(terms, self.config)}

        return objective

    def validation_error(self, model: TokenHPE, device: torch.device) -> float | None:
        """As `evaluate` would give it, second looks and all."""
        if not (faces := self.steps.validation_faces):
            return None
        estimator = HeadPoseEstimator(model=EagerRuntime(Path(), model, str(device)))
        return evaluate(estimator, Dataset(faces))["geodesic"]

    def examples(self) -> Iterable[tuple[Path, object]]:
        faces = *self.steps.faces, *self.steps.validation_faces
        return ((face.image, (face.box, face.yaw_pitch_roll, face.eyes)) for face in faces)

    def origin(self) -> Origin:
        origin, teacher = super().origin(), self.config.teacher
        return origin | as_teacher(teacher, load_checkpoint(teacher).spec) if teacher else origin

    def origin_of_start(self) -> Origin:
        config, backbone = self.config, self.config.architecture.backbone
        if config.init or not config.pretrained or backbone in (None, "plain"):
            return super().origin_of_start()
        return Origin.of(Source(f"timm's {backbone}", _PRETRAINED_TERMS))

    def finish(self, best: Path) -> dict[str, float]:
        """A fine-tuned model is released as the shipped ones were, and scored as it will run."""
        held_out = Dataset(self.steps.validation_faces)
        if not (self.config.pull_to_start and held_out.faces):
            return {}
        if not is_export_of(best.with_suffix(".onnx"), best):
            # A few people's errors are no reason to trust the model more with everyone.
            judge = PoseJudge(Dataset(self.steps.faces), held_out, may_narrow=False)
            with tempfile.TemporaryDirectory() as folder:
                release(Path(shutil.copy(best, folder)), best, judge)
        report = evaluate(HeadPoseEstimator(model=best, device="cpu"), held_out)
        return {"validation_geodesic_deg": report["geodesic"], "validation_mae": report["mae"]}

    def tokens(self, model: TokenHPE) -> list[Tensor]:
        return [model.orientation_tokens[0].detach().cpu().clone()]
