"""The paper's ablations: what each row changes, and the MAE that the paper reports on AFLW2000."""

from __future__ import annotations

from typing import Any, NamedTuple


class Row(NamedTuple):
    name: str
    changes: dict[str, Any]
    paper_mae: float | None  # None where the paper gives only a plot


def _tokens(name: str, regions: int, weight: float | None, paper_mae: float | None) -> Row:
    weight_change = {} if weight is None else {"prediction_weight": weight}
    return Row(name, {"architecture.regions": regions, **weight_change}, paper_mae)


def _each(setting: str, paper_maes: dict[Any, float | None]) -> list[Row]:
    return [
        Row(f"{setting} {value}", {f"architecture.{setting}": value}, paper_mae)
        for value, paper_mae in paper_maes.items()
    ]


def _extractor(name: str, backbone: str | None, paper_mae: float, **layout: int) -> Row:
    architecture = {"backbone": backbone, **layout}
    return Row(name, {"architecture": architecture, "frozen": []}, paper_mae)


ABLATIONS = {
    "IV": [
        _tokens("9 regions, almost only the orientation loss", 9, 0.05, 5.33),
        _tokens("9 regions, only the prediction loss", 9, 1.0, 4.99),
        _tokens("9 regions, both", 9, None, 4.85),
        _tokens("11 regions, almost only the orientation loss", 11, 0.05, 5.26),
        _tokens("11 regions, only the prediction loss", 11, 1.0, 4.87),
        _tokens("11 regions, both", 11, None, 4.66),
    ],
    "V": [
        _tokens("one plain token", 0, 1.0, 5.08),
        _tokens("9 tokens, unguided", 9, 1.0, 4.99),
        _tokens("9 tokens, guided", 9, None, 4.85),
        _tokens("11 tokens, unguided", 11, 1.0, 4.87),
        _tokens("11 tokens, guided", 11, None, 4.66),
    ],
    "tokens": [
        _tokens("one plain token", 0, 1.0, 5.08),
        _tokens("9 tokens, guided", 9, None, 4.85),
        _tokens("11 tokens, guided", 11, None, 4.66),
    ],
    "VI": [
        _extractor("raw patches", None, 5.38, patch_size=16),
        # A stem to a quarter of the resolution, so that a token again covers 16 pixels.
        _extractor("CNN stem", "resnet50.a1_in1k", 4.96, backbone_stage=1, patch_size=4),
        _extractor("ViT-B/16", "vit_base_patch16_224.augreg_in21k", 4.66, patch_size=1),
    ],
    "VII": _each("positions", {"none": 5.33, "learned": 4.87, "sine": 4.66}),
    "VIII": [
        *_each("activation", {"tanh": 4.66, "relu": 4.80, "gelu": 4.72}),
        *_each("width", {384: 4.77, 128: 4.66, 64: 4.85}),  # the paper prints 386
        *_each("heads", {16: 4.76, 12: 4.66, 8: 4.85}),
    ],
    "fig6": [
        _tokens(f"prediction weight {weight}", 11, weight, paper_mae)
        for weight, paper_mae in {0.05: 5.26, 0.2: None, 0.4: None, 0.6: None, 0.8: None}.items()
    ]
    + [_tokens("prediction weight 1.0", 11, 1.0, 4.87)],
    "fig7": _each("depth", {1: None, 3: None, 6: None, 9: None, 12: 4.66, 15: None}),
}
