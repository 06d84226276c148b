"""Starts a model from another checkpoint's weights."""

from __future__ import annotations

import logging
from pathlib import Path

import torch
from torch import Tensor

from tokenhpe_ros.geometry.regions import region_names
from tokenhpe_ros.model import TokenHPE, load_checkpoint
from tokenhpe_ros.model.thinning import thin

log = logging.getLogger(__name__)


def start_from(model: TokenHPE, checkpoint: Path) -> None:
    """Copies every tensor that fits."""
    source = load_checkpoint(checkpoint)
    inner_share = model.spec.architecture.backbone_inner_share
    if inner_share < source.spec.architecture.backbone_inner_share:
        thin(source, inner_share)
    own, given = model.state_dict(), source.state_dict()
    old, new = region_names(source.spec.architecture), region_names(model.spec.architecture)
    if (len(old), len(new)) == (11, 9) and set(new) < set(old):
        given |= _without_the_half_turns(given, old, new)
    fitting = {k: given[k] for k in own if k in given and given[k].shape == own[k].shape}
    model.load_state_dict(fitting, strict=False)
    if fresh := sorted(own.keys() - fitting.keys()):
        log.warning("%s has nothing that fits these, which start afresh: %s", checkpoint, fresh)


def _without_the_half_turns(
    eleven: dict[str, Tensor], old: list[str], new: list[str]
) -> dict[str, Tensor]:
    """Nine tokens and their head. The front token takes over from its two neighbours."""
    heirs = torch.tensor([new.index(name if name in new else "front") for name in old])
    by_token = eleven["rotation_head.0.weight"].unflatten(1, (11, 9))
    hidden = torch.zeros(len(by_token), 9, 9).index_add(1, heirs, by_token).flatten(1)
    out = eleven["rotation_head.2.weight"]
    kept = out.norm(dim=0).topk(27 * 9).indices  # the hidden units that matter most
    return {
        "orientation_tokens": eleven["orientation_tokens"][:, [old.index(name) for name in new]],
        "rotation_head.0.weight": hidden[kept],
        "rotation_head.0.bias": eleven["rotation_head.0.bias"][kept],
        "rotation_head.2.weight": out[:, kept],
    }
