"""What was dropped or doubted, by cause. The node's diagnostics and the command both read it."""

from __future__ import annotations

import logging
import math
import time
from collections import Counter
from collections.abc import Callable

log = logging.getLogger(__name__)

_SAY_AGAIN_S = 10.0
_MOST_DETAIL = 600  # characters; a detail may quote a message
_MOST_EXAMPLES, _MOST_CAUSES = 3, 256


class Problems:
    def __init__(self, say: Callable[[str], object] = log.warning) -> None:
        self.drops: Counter[str] = Counter()
        self._say = say
        self._said_s: dict[str, float] = {}
        self._recent: dict[str, str] = {}
        self._examples: dict[str, dict[str, None]] = {}

    def drop(self, cause: str, detail: str) -> None:
        """For something that is left out, and so counted."""
        self.drops[cause] += 1
        self.warn(cause, detail)

    def warn(self, cause: str, detail: str) -> None:
        detail = detail[:_MOST_DETAIL]
        if len(self._examples) >= _MOST_CAUSES and cause not in self._examples:  # some name a frame
            cause, detail = "another problem", f"{cause}: {detail}"
        self._recent[cause] = text = f"{cause}: {detail}"
        if len(examples := self._examples.setdefault(cause, {})) < _MOST_EXAMPLES:
            examples[detail] = None
        if time.monotonic() - self._said_s.get(cause, -math.inf) > _SAY_AGAIN_S:
            self._said_s[cause] = time.monotonic()
            self._say(text)

    def take_recent(self) -> list[str]:
        """The latest of each cause, since the last call."""
        recent, self._recent = self._recent, {}
        return list(recent.values())

    def summary(self) -> list[str]:
        """A line for each cause, with its first examples."""
        return [
            (f"Dropped {self.drops[cause]} for " if self.drops[cause] else "Warning: ")
            + f"{cause}: {'; '.join(examples)}"
            for cause, examples in self._examples.items()
        ]
