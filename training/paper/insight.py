"""What a model attends to inside one crop: the numbers behind the paper's figures."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from tokenhpe_ros.model import TokenHPE


class Insight(NamedTuple):
    rotation: np.ndarray  # (3, 3)
    features: np.ndarray  # (grid, grid, width): the visual tokens, before their positions
    overall_cam: np.ndarray  # (grid, grid)
    block_cams: np.ndarray  # (blocks, grid, grid)
    attention: np.ndarray  # (blocks, k, k + grid * grid): the orientation tokens', over all heads


def cosine_similarities(vectors: np.ndarray) -> np.ndarray:
    """(..., n, width) to (..., n, n)."""
    unit = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return unit @ unit.swapaxes(-1, -2)


def look_inside(model: TokenHPE, crop: np.ndarray) -> Insight:
    k, grid = model.spec.architecture.tokens, model.visual.grid
    norms = [block.get_submodule("attention_norm") for block in model.blocks]
    softmaxes = [block.get_submodule("softmax") for block in model.blocks]
    outputs: dict[nn.Module, Tensor] = {}
    hooks = [
        module.register_forward_hook(lambda called, _, output: outputs.update({called: output}))
        for module in (model.visual, *norms, *softmaxes)
    ]
    try:
        rotation = model.predict(torch.from_numpy(crop[None]))["rotation"][0]
    finally:
        for hook in hooks:
            hook.remove()

    # Grad-CAM explains a class's score. Here the scores are small turns about the three axes,
    # and a turn either way counts, so a magnitude stands in for the ReLU.
    turn = rotation.detach().T @ rotation
    layers = [outputs[module] for module in (model.visual, *norms)]
    cams = torch.zeros(len(layers), grid * grid)
    for score in (turn[2, 1], turn[0, 2], turn[1, 0]):
        gradients = torch.autograd.grad(score, layers, retain_graph=True)
        for cam, layer, gradient in zip(cams, layers, gradients, strict=True):
            tokens, weights = layer[0, -grid * grid :].detach(), gradient[0, -grid * grid :].mean(0)
            cam += ((tokens - tokens.mean(0)) @ weights).abs()

    maps = cams.reshape(-1, grid, grid).numpy()
    features = (outputs[model.visual] - model.visual.positions).detach().reshape(grid, grid, -1)
    attention = torch.stack([outputs[softmax][0, :, :k].mean(0) for softmax in softmaxes]).detach()
    return Insight(
        rotation.detach().numpy(), features.numpy(), maps[0], maps[1:], attention.numpy()
    )
