"""The authors' released checkpoint, `TokenHPEv1-ViTB-224_224-lyr3.tar`, in this model's terms."""

from __future__ import annotations

import re

from torch import Tensor

from tokenhpe_ros.spec import Architecture, CropSpec, ModelSpec

RELEASED_SPEC = ModelSpec(
    architecture=Architecture(
        backbone="vit_base_patch16_224",
        regions=9,
        depth=3,
        heads=8,
        head_width=16,
        mlp_width=384,
        activation="gelu",
        attention_scale=128**-0.5,  # the token's width, not the head's
        face_outputs=False,
    ),
    crop=CropSpec(
        size_px=224,
        channels=3,
        normalisation="imagenet",
        growth=(0.4, 0.4, 0.56, 0.168),
        side="shorter",
        scale=224 / 250,  # they resize the short side to 250 and keep the central 224
        forehead=0.0,
    ),
    training_data="300W-LP",
    licence="The authors' code is MIT; 300W-LP is for non-commercial research",
)

_LAYER = r"Ori_blocks\.transformer\.layers\.(\d+)"
_RENAMES = {
    r"feature_extractor": "visual.backbone.model",
    r"Ori_blocks\.ori_tokens": "orientation_tokens",
    r"Ori_blocks\.pos_embedding": "visual.positions",
    r"Ori_blocks\.patch_to_embedding": "visual.project",
    r"Ori_blocks\.to_dir_6_d\.0": "token_head",
    _LAYER + r"\.0\.fn\.norm": r"blocks.\1.attention_norm",
    _LAYER + r"\.0\.fn\.fn\.to_qkv": r"blocks.\1.qkv",
    _LAYER + r"\.0\.fn\.fn\.to_out\.0": r"blocks.\1.merge",
    _LAYER + r"\.1\.fn\.norm": r"blocks.\1.mlp.0",
    _LAYER + r"\.1\.fn\.fn\.net\.0": r"blocks.\1.mlp.1",
    _LAYER + r"\.1\.fn\.fn\.net\.3": r"blocks.\1.mlp.4",
    r"mlp_head": "rotation_head",
}


def convert_released(theirs: dict[str, Tensor]) -> dict[str, Tensor]:
    ours = {}
    for name, tensor in theirs.items():
        if name.startswith("feature_extractor.head."):  # never used in their forward pass
            continue
        for pattern, replacement in _RENAMES.items():
            name = re.sub("^" + pattern, replacement, name)
        if re.fullmatch(r"blocks\.\d+\.qkv\.weight", name):
            for part, weight in zip(("query", "key", "value"), tensor.chunk(3), strict=True):
                ours[name.replace("qkv", part)] = weight
        elif name == "visual.project.weight":
            ours[name] = tensor[:, :, None, None]
        else:
            ours[name] = tensor
    return ours
