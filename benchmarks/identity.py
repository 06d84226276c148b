"""IDF1 on staged scenes with known truth, from the pictures alone."""

from __future__ import annotations

import argparse
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.report import show
from tokenhpe_ros import HeadDetector
from tokenhpe_ros.arguments import add_model_arguments, estimator_from
from tokenhpe_ros.geometry.camera import Camera
from tokenhpe_ros.geometry.transform import Transform
from tokenhpe_ros.heads.lookout import Models
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.inputs.shot import Shot, Surroundings
from tokenhpe_ros.offline.scene import CAMERA
from tokenhpe_ros.pipeline import Pipeline
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.runtime.shipped import detector_for
from tokenhpe_ros.settings import Settings
from tools.stage import Actor, Standing, film, panned_by

RATE_HZ = 10
_WIDE = Camera(800.0, 800.0, 639.5, 269.5, 1280, 540)
_HEAD_M, _BODY_M = 0.11, 0.3  # half widths


class Staging(NamedTuple):
    duration_s: float
    people: Callable[[float], dict[int, Standing]]  # by their true number
    pan_deg: Callable[[float], float] = lambda _: 0.0
    camera: Camera = CAMERA


def _course(time_s: float, *knots: tuple[float, float]) -> float:
    return float(np.interp(time_s, [t for t, _ in knots], [value for _, value in knots]))


def _at(actor: Actor, x_m: float, z_m: float = 1.5, yaw_deg: float = 0.0) -> Standing:
    """The light changes across the room."""
    gain = math.exp(0.25 * math.sin(2 * x_m))
    return Standing(actor, (x_m, -0.1, z_m), yaw_deg, light=(gain * (1 - 0.04 * x_m), gain, gain))


def _crowd(actors: Sequence[Actor], time_s: float) -> dict[int, Standing]:
    """In rows of five, swaying and turning. Each is away for 2 s, at their own time."""
    people = {}
    for n, actor in enumerate(actors):
        x_m, y_m = 0.62 * (n % 5 - 2) + 0.15 * math.sin(time_s + n // 5), 0.36 * (n // 5) - 0.56
        if not 1 + n / 5 < time_s < 3 + n / 5:
            people[n] = Standing(
                actor, (x_m, y_m, 2.3 + 0.02 * (n // 5)), 25 * math.sin(time_s + n)
            )
    return people


def stagings(actors: Sequence[Actor]) -> dict[str, Staging]:
    """For three actors or more. In the last two, the camera's pan is given as TF would give it."""
    a, b, c = actors[:3]

    def wag(time_s: float) -> float:
        return 20 * math.sin(2 * time_s)

    def only(is_there: bool, people: dict[int, Standing]) -> dict[int, Standing]:
        return people if is_there else {}

    def apart(time_s: float) -> float:
        return _course(time_s, (1, 0.5), (3, -0.5), (4, -0.5), (5, 0.5))

    def look_round(time_s: float) -> float:
        return _course(
            time_s,
            (1, -40),
            (2.5, 40),
            (3.5, 40),
            (4.5, 120),
            (5.5, 120),
            (6.5, 40),
            (7.5, 40),
            (9, -40),
        )

    return {
        "crossing": Staging(6, lambda t: {0: _at(a, apart(t), 1.3), 1: _at(b, -apart(t), 1.8)}),
        "hidden for 25 s": Staging(
            29, lambda t: only(not 2 < t < 27, {0: _at(a, 0.2, yaw_deg=wag(t))})
        ),
        "out and back in": Staging(
            9,
            lambda t: {
                0: _at(a, _course(t, (1.5, 0), (3, 1.5), (5, 1.5), (7, -0.2)), yaw_deg=wag(t)),
                1: _at(b, -0.7, 2),
            },
        ),
        "changing places": Staging(
            7,
            lambda t: only(
                not 2 < t < 5, {0: _at(a, 0.4 * np.sign(t - 3)), 1: _at(b, 0.4 * np.sign(3 - t))}
            ),
        ),
        "a stranger steps in": Staging(
            6, lambda t: {0: _at(a, 0)} if t < 2 else only(t > 2.6, {1: _at(b, 0)})
        ),
        "cuts": Staging(8, lambda t: {(n := int(t / 2) % 3): _at((a, b, c)[n], 0)}),
        "turning round": Staging(
            7, lambda t: {0: _at(a, -0.3, yaw_deg=_course(t, (1, 0), (6, 360))), 1: _at(b, 0.4)}
        ),
        "a crowd": Staging(9, lambda t: _crowd(actors, t), camera=_WIDE),
        "a panning camera": Staging(
            10, lambda t: {0: _at(a, -1.1, 1.3), 1: _at(b, 1.1, 1.3)}, look_round
        ),
        "look-alikes": Staging(
            10,
            lambda t: {0: Standing(a, (-1.1, 0, 1.3)), 1: Standing(a, (1.1, 0, 1.3))},
            look_round,
        ),
    }


def _sightings(
    models: Models, staging: Staging
) -> Iterator[tuple[list[tuple[int, str]], int, int]]:
    """For each image: true numbers with their ids, the heads missed, and the false ones."""
    pipeline, camera = Pipeline(models, Settings(), Problems()), staging.camera
    noise = (
        np.random.default_rng(0)
        .normal(0, 2, (camera.height + 16, camera.width, 3))
        .astype(np.int16)
    )
    for step in range(round(staging.duration_s * RATE_HZ)):
        time_s = step / RATE_HZ
        people, turn = staging.people(time_s), panned_by(staging.pan_deg(time_s))
        picture = (
            film(people.values(), staging.pan_deg(time_s), camera)
            + noise[step % 16 :][: camera.height]
        )
        frame, around = (
            Frame.from_array(picture.clip(0, 255).astype(np.uint8)),
            Surroundings(in_fixed=Transform(turn, np.zeros(3))),
        )
        scene = pipeline.process(Shot(time_s, frame, camera, surroundings=around))
        assert scene is not None
        places_m = {number: person.position_m @ turn for number, person in people.items()}
        pairs, false = {}, 0
        for head in scene.heads:
            ray = head.pose.translation_m / head.pose.translation_m[2]
            misses_m = {
                n: math.dist(ray * p[2], p)
                for n, p in places_m.items()
                if n not in pairs and p[2] > 0
            }
            if misses_m and min(misses_m.values()) < 1.5 * _HEAD_M:
                pairs[min(misses_m, key=misses_m.__getitem__)] = head.id
            else:
                false += 1
        missed = sum(n not in pairs and _is_in_plain_view(n, places_m, camera) for n in people)
        yield list(pairs.items()), missed, false


def _is_in_plain_view(number: int, places_m: dict[int, np.ndarray], camera: Camera) -> bool:
    x, y, z = places_m[number]
    is_inside = z > 0 and abs(x) + _HEAD_M < z * camera.cx / camera.fx
    return bool(is_inside) and not any(
        0 < oz < z and abs(ox / oz * z - x) < _BODY_M and y > oy / oz * z - 2 * _HEAD_M
        for other, (ox, oy, oz) in places_m.items()
        if other != number
    )


class Score(NamedTuple):
    agreed: int  # sightings that carry their person's one id
    sightings: int
    missed: int
    false: int

    @property
    def idf1(self) -> float:
        return 2 * self.agreed / (2 * self.sightings + self.missed + self.false)


def score(models: Models, staging: Staging) -> Score:
    images = list(_sightings(models, staging))
    counts = Counter(pair for pairs, _, _ in images for pair in pairs)
    numbers, ids = (sorted({pair[side] for pair in counts}) for side in (0, 1))
    table = np.array([[counts[number, name] for name in ids] for number in numbers], ndmin=2)  # type: ignore[index]
    agreed = int(table[linear_sum_assignment(table, maximize=True)].sum())
    return Score(agreed, counts.total(), sum(i[1] for i in images), sum(i[2] for i in images))


def main() -> None:
    from benchmarks.actors import photographed, rendered
    from training.data import load_dataset
    from training.render.painter import Painter
    from training.render.parts import Parts

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds makehuman and AFLW2000_dev")
    parser.add_argument(
        "--casts", type=int, default=4, help="of each kind; the first has 20 people"
    )
    parser.add_argument("--first", type=int, default=200, help="the first actor's number")
    add_model_arguments(parser)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    models, parts = (
        Models(estimator := estimator_from(arguments), HeadDetector(detector_for(estimator.spec))),
        Parts(arguments.data / "makehuman"),
    )
    faces = [
        f
        for f in load_dataset("aflw2000", arguments.data / "AFLW2000_dev").faces
        if abs(f.yaw_pitch_roll[0]) < 45
    ]
    with Painter(192) as painter:
        kinds: dict[str, Callable[[int], Actor]] = {
            "rendered": lambda number: rendered(parts, painter, number, 4),
            "photographed": lambda number: photographed(faces[number % len(faces)]),
        }
        for kind, actor in kinds.items():
            scores = defaultdict(list)
            for cast in range(arguments.casts):
                first = arguments.first + 20 * cast
                for name, staging in stagings(
                    [actor(first + n) for n in range(5 if cast else 20)]
                ).items():
                    scores[name].append(score(models, staging))
            scores["all"] = [one for each in scores.values() for one in each]
            for name, each in scores.items():
                total = Score(*np.sum(each, 0).tolist())
                show(
                    f"{kind}, {name}: IDF1 ({total.missed} missed, {total.false} false)",
                    total.idf1,
                    least=0.95,
                )


if __name__ == "__main__":
    main()
