"""A recording's events in the order of their times, and who faced what for how long."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from tokenhpe_ros.people.events import APPEARED, FACES, LEFT, TURNS_AWAY
from tokenhpe_ros.people.scene import Scene
from tokenhpe_ros.settings import NONE

EVENT_COLUMNS = "time_s", "id", "event", "target"
SUMMARY_COLUMNS = "id", "target", "seconds", "share", "glances"
_LONGEST_DOUBT_S = 120.0  # between an event and its confirmation; past any absent_s or dwell_s
_SHORTEST_GAP_S = 0.25  # less between two targets is the turn itself, and no glance at none

Rows = list[dict[str, Any]]


class EventTable:
    def __init__(self) -> None:
        self._waiting: Rows = []
        self._last_s = -math.inf

    def add(self, scene: Scene, source: str, is_last: bool) -> Rows:
        """The rows that nothing earlier can now come before."""
        self._waiting += (
            {
                "time_s": round(e.stamp_s, 6),
                "id": e.head.id,
                "event": e.kind,
                "target": e.target or None,
                "source": source,
            }
            for e in scene.events
        )
        is_over, self._last_s = is_last or scene.stamp_s < self._last_s, scene.stamp_s
        if not (is_over or scene.events):
            return []
        self._waiting.sort(key=lambda row: row["time_s"])
        count = sum(
            is_over or row["time_s"] < scene.stamp_s - _LONGEST_DOUBT_S for row in self._waiting
        )
        ready, self._waiting = self._waiting[:count], self._waiting[count:]
        return ready


@dataclass
class _Tally:
    since_s: float
    target: str | None = None  # None while they are away
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    glances: Counter[str] = field(default_factory=Counter)


class SummaryTable:
    def __init__(self, keep_id_s: float) -> None:
        self._keep_id_s = keep_id_s
        self._people: dict[str, _Tally] = {}

    def add(self, scene: Scene, source: str, is_last: bool) -> Rows:
        """The rows of those who can no longer come back."""
        for event in scene.events:
            following = {APPEARED: NONE, TURNS_AWAY: NONE, FACES: event.target, LEFT: None}
            if event.kind in following:
                tally = self._people.setdefault(event.head.id, _Tally(event.stamp_s))
                if tally.target:
                    tally.seconds[tally.target] += (lasted_s := event.stamp_s - tally.since_s)
                    tally.glances[tally.target] += (
                        tally.target != NONE or lasted_s > _SHORTEST_GAP_S
                    )
                tally.since_s, tally.target = event.stamp_s, following[event.kind]
        done = [
            name
            for name, tally in (self._people.items() if is_last or scene.events else ())
            if is_last
            or (
                not tally.target
                and abs(scene.stamp_s - tally.since_s) > self._keep_id_s + _LONGEST_DOUBT_S
            )
        ]
        rows = []
        for name in done:
            tally = self._people.pop(name)
            total_s = sum(tally.seconds.values())
            for target, seconds in sorted(tally.seconds.items(), key=lambda item: -item[1]):
                values = (
                    name,
                    target,
                    round(seconds, 3),
                    round(seconds / (total_s or 1), 3),
                    tally.glances[target],
                )
                rows.append(dict(zip(SUMMARY_COLUMNS, values, strict=True)) | {"source": source})
        return rows
