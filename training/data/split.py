"""What is held out: whole people, or whole stretches of a recording."""

from __future__ import annotations

import math
import zlib

from tokenhpe_ros.files import by_number
from training.data.face import Face

_STRETCH_EVERY, _MOST_STRETCHES = 300, 10  # pictures
_WIDEST_GAP, _GAP_SHARE = 15, 0.05  # pictures that are used for neither, beside a stretch


def split(faces: list[Face], share: float) -> tuple[list[Face], list[Face]]:
    """For training and for validation: the same whatever the seed or the rows' order."""
    people = sorted({face.person for face in faces}, key=lambda p: (zlib.crc32(p.encode()), p))
    images = sorted({face.image for face in faces}, key=lambda p: (p.parent, by_number(p), p))
    if 1 < len(people) < len(images):
        held = set(people[: min(math.ceil(share * len(people)), len(people) - 1)])
        return [f for f in faces if f.person not in held], [f for f in faces if f.person in held]

    # With no people to tell apart, neighbouring frames would be on both sides.
    period = math.ceil(len(images) / min(max(len(images) // _STRETCH_EVERY, 1), _MOST_STRETCHES))
    start = max(period - math.ceil(share * period), 1)
    gap = min(_WIDEST_GAP, int(_GAP_SHARE * start)) if start < period else 0
    trained = {
        image for n, image in enumerate(images) if gap * (n >= period) <= n % period < start - gap
    }
    held_out = {image for n, image in enumerate(images) if n % period >= start}
    return [f for f in faces if f.image in trained], [f for f in faces if f.image in held_out]
