"""The node's own YAML, read for the command."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from tokenhpe_ros.problems import Problems
from tokenhpe_ros.settings import NodeSettings, unknown_parameters

_NODE, _SECTION = "head_pose", "ros__parameters"
_MOST_BYTES, _MOST_VALUES = 1 << 20, 100_000  # aliases can make a small file endless


def _leaves(tree: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
    pending: list[tuple[tuple[str, ...], Any]] = [((), tree)]
    for _ in range(_MOST_VALUES):
        if not pending:
            return
        keys, value = pending.pop()
        if isinstance(value, dict) and len(keys) < 32:
            pending += [((*keys, str(key)), below) for key, below in reversed(value.items())]
        else:
            yield keys, value
    raise ValueError(f"it holds more than {_MOST_VALUES:,} values")


def read_parameters(path: Path, problems: Problems) -> dict[str, Any]:
    """By dotted name. A section for the node wins over one for every node."""
    sections: dict[str, dict[str, Any]] = {}
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise ValueError(f"it is past the limit of {_MOST_BYTES:,} bytes")
        for keys, value in _leaves(yaml.safe_load(path.read_bytes())):
            if _SECTION in keys[:-1]:
                split = keys.index(_SECTION)
                node = "/".join(key.strip("/") for key in keys[:split])
                sections.setdefault(node, {})[".".join(keys[split + 1 :])] = value
        ours = [node for node in sections if node.rpartition("/")[2] in (_NODE, "*", "**")]
        if not ours:
            raise ValueError(f"it has no `{_NODE}:` or `/**:` with `{_SECTION}:` under it")
        if len(named := [node for node in ours if "/" in node and "*" not in node]) > 1:
            raise ValueError(f"it is for several nodes ({', '.join(named)}); keep one")
    except (yaml.YAMLError, ValueError) as error:
        raise ValueError(f"cannot use {path}: {error}") from error
    values: dict[str, Any] = {}
    for node in sorted(ours, key=lambda node: node.endswith(_NODE)):
        values |= sections[node]
    for text in unknown_parameters(values, NodeSettings).values():
        problems.drop("unknown parameter", text)
    return values
