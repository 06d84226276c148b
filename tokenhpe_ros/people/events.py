"""Each arrival, departure and turn, once it is certain, and stamped when it began."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tokenhpe_ros.people.scene import Event, Head
from tokenhpe_ros.settings import NONE

APPEARED, LEFT, FACES, TURNS_AWAY = "appeared", "left", "faces", "turns_away"
_CONFIRM_S = 0.2  # a head that is seen for less was a mistake


class _Moment(NamedTuple):
    stamp_s: float
    head: Head


@dataclass
class _Visit:
    first: _Moment
    last: _Moment
    turned: _Moment  # toward `instant`
    strayed: _Moment | None = None  # from `focus`, unless it has turned back since
    focus: str = NONE
    instant: str = NONE
    changed_s: float = 0.0  # of the last event, which the next must not precede
    is_announced: bool = False
    is_missed: bool = False

    def event(self, moment: _Moment, kind: str, target: str = "") -> Event:
        self.changed_s = max(moment.stamp_s, self.changed_s)
        return Event(self.changed_s, moment.head, kind, target)


class Visits:
    def __init__(self) -> None:
        self._visits: dict[str, _Visit] = {}  # by id

    def __contains__(self, person_id: str) -> bool:
        return person_id in self._visits

    def last_seen(self, since_s: float) -> Iterator[Head]:
        return (visit.last.head for visit in self._visits.values() if visit.last.stamp_s >= since_s)

    def end(self, unseen_since_s: float, even_unmissed: bool) -> Iterator[Event]:
        for name, visit in list(self._visits.items()):
            if visit.last.stamp_s < unseen_since_s and (visit.is_missed or even_unmissed):
                del self._visits[name]
                if visit.focus != NONE:
                    yield visit.event(visit.strayed or visit.last, TURNS_AWAY, visit.focus)
                if visit.is_announced:
                    yield visit.event(visit.last, LEFT)

    def update(
        self, stamp_s: float, heads: Sequence[Head], instants: Sequence[str], dwell_s: float
    ) -> Iterator[Event]:
        """`instants` are the heads' targets by this image alone."""
        for visit in self._visits.values():
            visit.is_missed = True
        for head, instant in zip(heads, instants, strict=True):
            now = _Moment(stamp_s, head)
            visit = self._visits.get(head.id) or self._visits.setdefault(
                head.id, _Visit(now, now, now, changed_s=stamp_s)
            )
            visit.last, visit.is_missed = now, False
            if instant != visit.instant:
                visit.instant, visit.turned = instant, now
            visit.strayed = None if instant == visit.focus else visit.strayed or now
            if not visit.is_announced and stamp_s - visit.first.stamp_s >= min(_CONFIRM_S, dwell_s):
                visit.is_announced = True
                yield visit.event(visit.first, APPEARED)
            focus = head.focus.name if head.focus else NONE
            if visit.is_announced and focus != visit.focus and instant != visit.focus:
                if visit.focus != NONE:
                    yield visit.event(visit.strayed or now, TURNS_AWAY, visit.focus)
                if focus != NONE:
                    yield visit.event(visit.turned if instant == focus else now, FACES, focus)
                visit.focus, visit.strayed = focus, None
