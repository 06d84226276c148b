"""Each person's angles and attention over time, in bounded memory."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

MAX_PEOPLE_SHOWN = 8
_MAX_PEOPLE_KEPT = 64
_MAX_POINTS = 2000  # per person; more than the picture has pixels
_ANGLES = ("yaw", "pitch", "roll")


@dataclass
class _Series:
    points: list[tuple[Any, ...]] = field(default_factory=list)  # time, the angles, the target
    rows: int = 0
    stride: int = 1


class Plot:
    def __init__(self, path: Path) -> None:
        if path.suffix.lower().lstrip(".") not in FigureCanvasBase.get_supported_filetypes():
            raise ValueError(f"a plot's name must end in .png, .svg or .pdf, not {path.suffix!r}")
        self._path = path
        self._people: dict[str, _Series] = {}
        self._start_s: float | None = None
        self._people_seen = 0

    def add(self, rows: Iterable[dict[str, Any]]) -> None:
        for row in rows:
            self._add(row)

    def _add(self, row: dict[str, Any]) -> None:
        if row["id"] not in self._people:
            if len(self._people) == _MAX_PEOPLE_KEPT:
                del self._people[min(self._people, key=lambda name: self._people[name].rows)]
            self._people[row["id"]] = _Series()
            self._people_seen += 1
        self._start_s = row["time_s"] if self._start_s is None else self._start_s
        series = self._people[row["id"]]
        if series.rows % series.stride == 0:
            angles = (row[f"{name}_deg"] for name in _ANGLES)
            series.points.append((row["time_s"] - self._start_s, *angles, row["target"] or "none"))
            if len(series.points) == _MAX_POINTS:
                series.points, series.stride = series.points[::2], 2 * series.stride
        series.rows += 1

    def save(self) -> None:
        longest = sorted(self._people, key=lambda name: -self._people[name].rows)[:MAX_PEOPLE_SHOWN]
        names = [name for name in self._people if name in longest]
        figure = Figure(figsize=(10, 0.8 + 2.6 * max(len(names), 1)), layout="constrained")
        figure.suptitle(f"{len(names)} of {self._people_seen} people, the longest seen")
        if names:
            heights = {"height_ratios": [3, 1] * len(names)}
            axes = figure.subplots(2 * len(names), sharex=True, gridspec_kw=heights)
            for name, upper, lower in zip(names, axes[::2], axes[1::2], strict=True):
                times_s, *angles, targets = zip(*self._people[name].points, strict=True)
                steps = np.diff(times_s)
                is_gap = steps > 3 * (np.median(steps) if len(steps) else 0)
                for label, degrees in zip(_ANGLES, angles, strict=True):
                    # From 180 to -180 is no movement, so no line crosses the plot.
                    gaps = 1 + np.flatnonzero(is_gap | (np.abs(np.diff(degrees)) > 180))
                    broken = np.insert(np.array([times_s, degrees], float), gaps, np.nan, axis=1)
                    upper.plot(*broken, label=label)
                upper.set_ylabel(f"{name} (degrees)")
                upper.grid(alpha=0.3)
                lower.plot(times_s, targets, "|", color="tab:purple")
                lower.set_ylabel("faces")
                lower.margins(y=0.5)
            axes[0].legend(ncol=3, loc="upper right")
            axes[-1].set_xlabel("seconds from the first face")
        figure.savefig(self._path)
