"""Finds the files that ship with the package, however it was installed."""

from __future__ import annotations

from pathlib import Path

from tokenhpe_ros.spec import ModelError, ModelSpec

SHIPPED_REGIONS = (9, 11)
OPEN = "open"
SHIPPED_NAMES = ("9", "11", "fast", OPEN)
SHIPPED_DETECTORS = {"builtin": "head_detector", OPEN: "head_detector_open"}


def share_folder() -> Path:
    """Holds `models` and `config`: the checkout, or `share/tokenhpe_ros` under the prefix."""
    parents = Path(__file__).resolve().parents
    if (parents[2] / "package.xml").is_file():
        return parents[2]
    for prefix in parents:
        if (folder := prefix / "share" / "tokenhpe_ros").is_dir():
            return folder
    raise ModelError(f"No share/tokenhpe_ros above {parents[1]}; install the package again.")


def shipped_checkpoint(regions: int) -> Path:
    if regions not in SHIPPED_REGIONS:
        raise ValueError(f"regions is {regions!r}; it must be 9 or 11")
    return named_checkpoint(str(int(regions)))


def shipped_detector(name: str = "builtin") -> Path:
    return share_folder() / "models" / f"{SHIPPED_DETECTORS[name]}.safetensors"


def keeps_to_open(pose_model: ModelSpec) -> bool:
    """Whether it is open or grew from `open`, so that no restricted weights may run beside it."""
    origin = pose_model.origin
    return origin.is_open or any(name.startswith(f"tokenhpe_{OPEN}.") for name in origin.parents)


def detector_for(pose_model: ModelSpec, asked: str | None = None) -> str:
    """The detector that was asked for; else the shipped one that goes with the pose model."""
    is_own_choice = asked and asked.lower() not in ("builtin", "cascade")
    return OPEN if keeps_to_open(pose_model) and not is_own_choice else asked or ""


def named_checkpoint(model: str | Path) -> Path:
    """A shipped checkpoint's name, or any checkpoint's path."""
    name = str(model).lower()
    if name in SHIPPED_NAMES:
        return share_folder() / "models" / f"tokenhpe_{name}.safetensors"
    return Path(model).expanduser()
