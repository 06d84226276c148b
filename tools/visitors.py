"""The demo's scene."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.inputs.shot import Shot
from tokenhpe_ros.offline.scene import CAMERA
from tokenhpe_ros.offline.source import DEFAULT_FPS
from tools.stage import Standing, cast, film

_DURATION_S = 8


def _visitors(time_s: float) -> list[Standing]:
    """One turns to the camera and nods; one turns away, and back to say no; one passes."""

    def course(times_s: list[float], values: list[float]) -> float:
        return float(np.interp(time_s, times_s, values))

    def swings(from_s: float) -> float:
        return 14 * math.sin(math.tau * 1.5 * (time_s - from_s)) * (0 < time_s - from_s < 4 / 3)

    first, second, third = cast()
    return [
        Standing(first, (-0.45, -0.05, 1.3), course([1, 1.5, 6, 6.5], [60, 0, 0, 60]), swings(2.5)),
        Standing(
            second, (0.42, -0.05, 1.3), course([1.5, 2, 4, 4.5], [0, -60, -60, 0]) + swings(5.5)
        ),
        Standing(third, (course([1, 6], [-2, 2]), -0.75, 2.3), -60),
    ]


def shots() -> Iterator[Shot]:
    for time_s in np.arange(0, _DURATION_S, 1 / DEFAULT_FPS).tolist():
        yield Shot(time_s, Frame.from_array(film(_visitors(time_s))), CAMERA)
