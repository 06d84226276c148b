"""Prints the parameter tables of docs/node.md from their declarations. A test compares them."""

from __future__ import annotations

import json

from tokenhpe_ros.ros.detector_node import DetectorSettings
from tokenhpe_ros.ros.people_node import FusionSettings
from tokenhpe_ros.settings import Checked, NodeSettings, PeopleSettings, TargetSettings


def table(settings: type[Checked]) -> str:
    """A node other than `head_pose` lists only what is its own."""
    lines = ["| parameter | default | allowed | meaning |", "| --- | --- | --- | --- |"]
    for name, field in settings.declared().items():
        if settings is FusionSettings and field is PeopleSettings.declared().get(name):
            continue
        limits = field.metadata
        allowed = ", ".join(map(str, limits.get("choices", ())))
        if "range" in limits:
            allowed = "{:g} to {:g}".format(*limits["range"])
        meaning = limits["description"] + " Set at start only." * limits.get("read_only", False)
        lines.append(f"| `{name}` | `{json.dumps(field.default)}` | {allowed} | {meaning} |")
    return "\n".join(lines)


def tables() -> list[str]:
    return [
        table(settings)
        for settings in (NodeSettings, TargetSettings, FusionSettings, DetectorSettings)
    ]


if __name__ == "__main__":
    print(*tables(), sep="\n\n")
