"""Keeps messages until the image with their stamp comes, before them or after."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

_SAME_STAMP_DIGITS = 4


class When(NamedTuple):
    stamp_s: float
    received_s: float  # on the node's clock or the recorder's, which never runs backwards


class Stamped(Generic[T]):
    def __init__(self, most: int) -> None:
        self._entries: deque[tuple[When, T]] = deque(maxlen=most)

    def __iter__(self) -> Iterator[tuple[When, T]]:
        return iter(self._entries)

    def __bool__(self) -> bool:
        return bool(self._entries)

    def add(self, when: When, item: T) -> None:
        self._entries.append((when, item))

    def nearest(self, to: When) -> tuple[When, T]:
        """A bag that loops repeats its stamps, so of equal ones the time of receipt decides."""

        def apart(entry: tuple[When, T]) -> tuple[float, float]:
            stamp_s, received_s = entry[0]
            by_stamp_s = round(abs(stamp_s - to.stamp_s), _SAME_STAMP_DIGITS)
            return by_stamp_s, abs(received_s - to.received_s)

        return min(self._entries, key=apart)

    def has_between(self, first_s: float, last_s: float) -> bool:
        return any(first_s <= when.stamp_s <= last_s for when, _ in self._entries)

    def keep(self, is_kept: Callable[[When], bool]) -> None:
        kept = [entry for entry in self._entries if is_kept(entry[0])]
        self._entries.clear()
        self._entries.extend(kept)
