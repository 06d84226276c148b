"""Prints a measurement beside its target."""

from __future__ import annotations

from typing import Any


def show(name: str, value: Any, most: float | None = None, least: float | None = None) -> None:
    limits = [
        f"{word} {limit:g}" for word, limit in ((">=", least), ("<=", most)) if limit is not None
    ]
    is_met = (least is None or value >= least) and (most is None or value <= most)
    verdict = f"target {' and '.join(limits)}: {'met' if is_met else 'MISSED'}" if limits else ""
    print(f"{name:64}{value:10.3f}  {verdict}".rstrip(), flush=True)
