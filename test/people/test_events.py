"""Events and gestures."""

import numpy as np
import pytest
from helpers import Player, panned

from benchmarks.gestures import found_in, swinging
from benchmarks.labelled_clip import CAMERA, read_clip
from tools.stage import Standing, cast, film
from training.data import read_image

AHEAD_M = 0, 0, 1.5


def play(watching, yaws_deg, pitches_deg=0):
    for yaw, pitch in np.broadcast(yaws_deg, pitches_deg):
        watching.step({} if np.isnan(yaw) else {"a": (AHEAD_M, yaw, pitch)})
    return watching


@pytest.mark.parametrize("rate_hz", [5, 30])
def test_each_event_comes_once_and_is_stamped_when_it_began(watch, rate_hz):
    watching = play(
        watch(rate_hz=rate_hz), np.repeat([np.nan, 60, 0, 0, 60, np.nan, np.nan], rate_hz)
    )
    assert watching.names() == ["appeared", "faces:robot", "turns_away:robot", "left"]
    assert [time_s for time_s, _, _ in watching.events] == pytest.approx(
        [1, 2, 4, 5], abs=1.1 / rate_hz
    )


def test_a_head_at_a_targets_edge_does_not_flicker(watch):
    wavering = 24 + 2 * np.sin(np.arange(600) / 20) + np.random.default_rng(0).normal(0, 1.5, 600)
    assert play(watch(), [0] * 30 + [*wavering]).names() == ["appeared", "faces:robot"]


def test_a_blink_of_the_tracker_or_a_phantom_is_no_event(watch):
    assert play(watch(), [0] * 30 + [np.nan] * 20 + [0] * 30).names() == ["appeared", "faces:robot"]
    assert play(watch(), [0] * 2 + [np.nan] * 90).names() == []


def test_when_the_camera_stops_everyone_leaves_once_and_may_come_back(watch):
    watching = play(watch(), [0] * 30)
    for _ in range(2):
        watching.note(watching.room.stop())
    watching.stamp_s += 10
    play(watching, [60] * 30)
    assert watching.names() == ["appeared", "faces:robot", "turns_away:robot", "left", "appeared"]
    assert {name for _, name, _ in watching.events} == {"p1"}


def gestures(watching):
    return [name for name in watching.names() if name in ("nod", "shake")]


@pytest.mark.parametrize("rate_hz", [15, 30])
@pytest.mark.parametrize("hz", [1, 2, 3])
@pytest.mark.parametrize(("degrees", "cycles"), [(5, 2), (10, 1), (30, 5)])
def test_a_gesture_of_any_length_is_one_event(watch, rate_hz, hz, degrees, cycles):
    swings = swinging(degrees, hz, cycles, rate_hz)
    assert gestures(play(watch(rate_hz=rate_hz), swings)) == ["shake"]
    watching = play(watch(rate_hz=rate_hz), 0, [*swings, *swings])
    assert gestures(watching) == ["nod", "nod"]
    assert next(t for t, _, name in watching.events if name == "nod") == pytest.approx(1, abs=0.5)


@pytest.mark.parametrize(
    "yaws_deg",
    [
        swinging(40, 1, 0.5, 30),
        swinging(20, 3, 0.5, 30),
        swinging(50, 0.3, 2, 30),
        np.random.default_rng(0).normal(0, 1, 900),
    ],
    ids=["a glance", "a quick one", "looking around", "noise"],
)
def test_other_movements_are_no_gesture(watch, yaws_deg):
    assert gestures(play(watch(), yaws_deg)) == []


def test_a_walkers_sway_is_no_gesture(watch):
    watching = watch()
    for time_s in np.arange(0, 4, 1 / 30):
        bob = np.sin(4 * np.pi * time_s)
        watching.step(
            {"a": ((0.5, 0.02 * bob, 5.5 - 1.1 * time_s), 4 * np.sin(2 * np.pi * time_s), 3 * bob)}
        )
    assert gestures(watching) == []


@pytest.mark.parametrize("name", ["nod", "shake"])
def test_a_rendered_gesture_is_found(estimator, detector, name):
    assert found_in(estimator, detector, cast()[0], name, swinging(12, 2, 2, 15), 15) == [name]


def test_a_panning_camera_gives_no_gesture(estimator, detector):
    player, picture, names = Player(estimator, detector), film([Standing(cast()[0], (0, 0, 1))]), []
    for pan_deg in swinging(12, 1.5, 3, 30):
        assert player.show(panned(picture, CAMERA, pan_deg)[0])
        names += [event.name for event in player.scene.events]
    assert names == ["appeared", "faces:robot"]


def test_a_real_head_that_looks_around_gives_no_gesture_and_one_id(
    estimator, detector, research_data
):
    player, events = Player(estimator, detector), []
    for frame in read_clip(research_data("data/biwi_clip")):
        player.show(read_image(frame.image), camera=CAMERA)
        events += player.scene.events
    assert {(event.head.id, event.kind) for event in events} == {
        ("p1", kind) for kind in ("appeared", "faces", "turns_away")
    }
