"""The token-guided geodesic loss (Eqs. 11 to 15), and the losses of the face outputs."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from tokenhpe_ros.geometry.face_shape import EYE_SPAN_M
from tokenhpe_ros.model import Output
from training.config import PoseConfig
from training.pose.batches import Batch

# Small beside the rotation's loss, which is about 0.1 rad.
_FACE_WEIGHTS = {"geometry": 1.0, "covariance": 0.01, "confidence": 0.1, "size": 0.2}
_TEACHER_WEIGHTS = {"taught_rotation": 2.0, "taught_tokens": 0.5}
_SUREST_RAD = 0.1  # or faces that the model labelled itself would drown the rest
_STUDENT_DEGREES_OF_FREEDOM = 5  # pose errors have heavy tails


def rotation_error(predicted: Tensor, true: Tensor) -> tuple[Tensor, Tensor]:
    """The angle in radians, and the rotation vector about optical axes, between two labels."""
    between = true.mT @ predicted
    skew = (between - between.mT) / 2
    axis = torch.stack([skew[:, 2, 1], -skew[:, 0, 2], -skew[:, 1, 0]], dim=1)  # y and z flipped
    sine = (axis.square().sum(1) + 1e-12).sqrt()
    # Equal to Eq. 11's arc cosine, whose gradient is infinite at zero error.
    angle = torch.atan2(sine, (between.diagonal(dim1=1, dim2=2).sum(1) - 1) / 2)
    return angle, axis * (angle / sine)[:, None]


def mean_where(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)


def disagreement(predicted: Tensor, batch: Batch, counts: Tensor | None = None) -> Tensor:
    """Radians between the errors of rows 0 and 1, 2 and 3...: each pair is two views of a face.

    About the head's own axes, a label's mistake is the same in both views, and cancels.
    """
    _, error = rotation_error(predicted.mT, batch.rotation.mT)
    error = torch.where(batch.is_mirrored[:, None], error * error.new_tensor([1, -1, -1]), error)
    apart = (error[::2] - error[1::2]).norm(dim=1)
    counts = batch.is_face if counts is None else counts
    return mean_where(apart, torch.minimum(counts[::2], counts[1::2]))


def losses(output: Output, batch: Batch, config: PoseConfig) -> dict[str, Tensor]:
    """Each term that the labels give, by name."""
    angle, error = rotation_error(output.rotation, batch.rotation)
    own_token = output.region_rotations[torch.arange(len(angle), device=angle.device), batch.region]
    counts = batch.is_face
    if config.focus and output.covariance is not None:
        # A crop that cannot be read would otherwise pull as hard as any, and at random.
        deviation = output.covariance.detach().diagonal(dim1=1, dim2=2).sum(1).sqrt()
        counts = batch.is_face * deviation.clamp(min=_SUREST_RAD) ** -config.focus
    terms = {
        "prediction": mean_where(angle, counts),
        "orientation": mean_where(rotation_error(own_token, batch.rotation)[0], counts),
    }
    if config.agreement_weight:
        terms["agreement"] = disagreement(output.rotation, batch, counts)
    if output.geometry is not None:
        assert output.covariance is not None and output.face_logit is not None
        miss = (output.geometry - batch.geometry).abs().mean(1)
        # Detached, so that a wide covariance never excuses a poor rotation.
        error = error.detach()
        distance = (error * torch.linalg.solve_ex(output.covariance, error).result).sum(1)
        nu = _STUDENT_DEGREES_OF_FREEDOM
        surprise = (output.covariance.logdet() + (nu + 3) * torch.log1p(distance / nu)) / 2
        terms["geometry"] = mean_where(miss, batch.has_geometry)
        terms["covariance"] = mean_where(surprise, batch.is_face)
        terms["confidence"] = functional.binary_cross_entropy_with_logits(
            output.face_logit, batch.is_face.float()
        )
    if output.eye_span_m is not None:
        size_miss = (output.eye_span_m - batch.eye_span_m).abs() / EYE_SPAN_M
        terms["size"] = mean_where(size_miss, batch.eye_span_m > 0)
    return terms


def weighted_sum(terms: dict[str, Tensor], config: PoseConfig) -> Tensor:
    weights = {
        "prediction": config.prediction_weight,
        "orientation": 1 - config.prediction_weight,
        "agreement": config.agreement_weight,
        "surface": config.surface_weight,
        **_FACE_WEIGHTS,
        **_TEACHER_WEIGHTS,
    }
    return torch.stack([weights[name] * term for name, term in terms.items()]).sum()
