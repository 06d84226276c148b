"""Prints the parameter tables of docs/node.md from their declarations. A test compares them."""

from __future__ import annotations

import json

from tokenhpe_ros.ros.detector_node import DetectorSettings
from tokenhpe_ros.settings import Checked, NodeSettings, TargetSettings


def table(settings: type[Checked]) -> str:
    lines = ["| parameter | default | allowed | meaning |", "| --- | --- | --- | --- |"]
    for name, field in settings.declared().items():
        limits = field.metadata
        allowed = ", ".join(map(str, limits.get("choices", ())))
        if "range" in limits:
            allowed = "{:g} to {:g}".format(*limits["range"])
        meaning = limits["description"] + " Set at start only." * limits.get("read_only", False)
        lines.append(f"| `{name}` | `{json.dumps(field.default)}` | {allowed} | {meaning} |")
    return "\n".join(lines)


def tables() -> list[str]:
    return [table(settings) for settings in (NodeSettings, TargetSettings, DetectorSettings)]


if __name__ == "__main__":
    print(*tables(), sep="\n\n")
