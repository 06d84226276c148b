"""What weights, pictures or labels were made from, and the licence that follows from it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

NOT_STATED = "not stated"
OPEN_LICENCE = "CC BY 4.0"
# Terms that ask for credit at most. Any other wording, such as "said to be CC0", is not open.
_OPEN = re.compile(r"cc0(1\.0)?|ccby([1-4]\.0|2\.5)?|publicdomain|freeforanyuse")


@dataclass(frozen=True, order=True)
class Source:
    name: str
    licence: str = NOT_STATED
    credit: str = ""

    @property
    def is_open(self) -> bool:
        return bool(_OPEN.fullmatch(re.sub(r"[\s_-]", "", self.licence.lower())))


@dataclass(frozen=True)
class Origin:
    """`sources` takes in those of every parent and teacher, however far back."""

    sources: tuple[Source, ...] = ()
    parents: tuple[str, ...] = ()  # checkpoints whose weights were the start
    teachers: tuple[str, ...] = ()  # those that were imitated, or that made labels

    @classmethod
    def of(cls, *sources: Source) -> Origin:
        return cls() | cls(sources)

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Origin:
        """The inverse of `dataclasses.asdict`."""
        sources = tuple(Source(**source) for source in record["sources"])
        return cls(sources, tuple(record.get("parents", ())), tuple(record.get("teachers", ())))

    def __or__(self, other: Origin) -> Origin:
        return Origin(
            tuple(sorted({*self.sources, *other.sources})),
            tuple(sorted({*self.parents, *other.parents})),
            tuple(sorted({*self.teachers, *other.teachers})),
        )

    @property
    def is_open(self) -> bool:
        return bool(self.sources) and all(source.is_open for source in self.sources)

    @property
    def licence(self) -> str:
        """The open licence; or else all the terms that bind, each with whose they are."""
        if self.is_open:
            return OPEN_LICENCE
        names: dict[str, list[str]] = {}
        for source in self.sources:
            if not source.is_open:
                names.setdefault(source.licence, []).append(source.name)
        terms = [f"{licence} ({', '.join(whose)})" for licence, whose in names.items()]
        if any(source.is_open for source in self.sources):
            terms.append(f"{OPEN_LICENCE} for the rest")
        return "; ".join(terms) or NOT_STATED
