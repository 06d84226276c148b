"""Times calls, and prints a measurement beside its target."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np


def median_ms(calls: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """They alternate, so that a drifting machine slows them alike."""
    times_s = []
    for call in [*calls] * rounds:
        started = time.perf_counter()
        call()
        times_s.append(time.perf_counter() - started)
    return (1e3 * np.median(np.reshape(times_s, (rounds, -1)), axis=0)).tolist()


def show(name: str, value: Any, most: float | None = None, least: float | None = None) -> None:
    limits = [
        f"{word} {limit:g}" for word, limit in ((">=", least), ("<=", most)) if limit is not None
    ]
    is_met = (least is None or value >= least) and (most is None or value <= most)
    verdict = f"target {' and '.join(limits)}: {'met' if is_met else 'MISSED'}" if limits else ""
    print(f"{name:64}{value:10.3f}  {verdict}".rstrip(), flush=True)
