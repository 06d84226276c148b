"""Several cameras."""

import numpy as np
import pytest

from tokenhpe_ros.geometry.transform import IDENTITY, Transform
from tools.stage import panned_by

SIDE = Transform(panned_by(-90), np.array([2.0, 0, 2]))  # looks left, across the first one's view


def from_side(place_m, scale=1.0):
    return scale * SIDE.undo(np.array(place_m, float)), 90


def test_two_cameras_at_right_angles_mend_each_others_range(watch):
    watching, places_m = watch(), np.array([[0, 0, 2], [0.5, 0.1, 2.6], [-0.6, 0, 1.5]])
    for _ in range(10):
        watching.report({f"a{n}": (1.08 * p,) for n, p in enumerate(places_m)}, "front")
        watching.report(
            {f"b{n}": from_side(p, 0.92) for n, p in enumerate(places_m[::-1])}, "side", SIDE
        )
        scene = watching.step()
    found_m = np.array([head.pose.translation_m for head in scene.heads])
    assert np.linalg.norm(found_m - places_m, axis=1).max() < 0.02
    assert scene.heads[0].covariance[2, 2] < 0.02**2


@pytest.mark.parametrize("overlap_m", [0.5, -0.4])
def test_a_walker_keeps_one_id_from_one_view_to_a_slow_and_late_one(watch, overlap_m):
    watching, misses_m = watch(), []
    for step in range(150):
        x_m = -2 + 0.8 * watching.stamp_s
        watching.report({"a": ((1.05 * x_m, 0, 2.1),)} if x_m < overlap_m / 2 else {}, "left")
        if step % 5 == 0:
            late_m = x_m - 0.8 * 0.2
            watching.report(
                {"b": ((late_m, 0, 2),)} if late_m > -overlap_m / 2 else {}, "right", IDENTITY, 0.2
            )
        misses_m += [abs(head.pose.translation_m[0] - x_m) for head in watching.step().heads]
    assert [event[1:] for event in watching.events if event[2] in ("appeared", "left")] == [
        ("p1", "appeared")
    ]
    assert max(misses_m) < 0.25


def test_when_a_camera_dies_only_those_whom_it_alone_saw_leave(watch):
    watching = watch()
    for step in range(120):
        if step < 30:
            watching.report({"b": from_side((0, 0, 2)), "c": from_side((0, 0, 3.5))}, "side", SIDE)
        scene = watching.step({"a": ((0, 0, 2),)}, source="front")
    assert [head.id for head in scene.heads] == ["p1"]
    assert [name for _, name, event in watching.events if event == "left"] == ["p2"]


def test_a_cameras_new_id_in_an_old_place_is_a_new_person(watch):
    watching = watch()
    watching.step({"a": ((0, 0, 2),)}, 10)
    assert watching.step({"b": ((0, 0, 2),)}).heads[0].id == "p2"
    assert watching.step({"a": ((1, 0, 2),)}).heads[0].id == "p1"
