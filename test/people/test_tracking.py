import re

import numpy as np
import pytest
from helpers import (
    LEFT,
    PAIR,
    PERSON,
    PICTURE,
    RIGHT,
    WALL,
    Player,
    degrees_between,
    panned,
)

from benchmarks.labelled_clip import read_clip
from benchmarks.steadiness import FACE_AT_1_M_PX, jitter, step_share, watch
from tokenhpe_ros.geometry.boxes import moved
from tokenhpe_ros.geometry.transform import Transform
from tokenhpe_ros.inputs.shot import Surroundings
from tokenhpe_ros.offline.scene import CAMERA, compose, placements_at
from tokenhpe_ros.settings import Settings
from training.data import read_image


@pytest.fixture
def player(estimator):
    return Player(estimator)


def test_ids_survive_shuffled_boxes(player):
    first = player.ids(PAIR, [LEFT.box, RIGHT.box])
    assert len(set(first)) == 2
    assert all(re.fullmatch(r"[A-Za-z]\w*", name) for name in first)
    assert player.ids(PAIR, [RIGHT.box, LEFT.box], times=3) == first


@pytest.mark.parametrize("detect_every", [1, 6])
def test_ids_survive_a_crossing(player, detect_every):
    seen = []
    for step in range(61):
        behind, ahead = LEFT._replace(x_px=170 + 5 * step), RIGHT._replace(x_px=470 - 5 * step)
        visible = [ahead] if abs(behind.x_px - ahead.x_px) < 100 else [behind, ahead]
        boxes = [person.box for person in visible if step % detect_every == 0]
        seen.append(player.ids(compose([behind, ahead]), boxes))
    assert seen[-1] == seen[0][::-1]


def test_faces_are_followed_from_one_detection(player):
    first = player.ids(compose(placements_at(0)), [person.box for person in placements_at(0)])
    for step in range(1, 60):
        heads = player.show(compose(placements_at(step / 30)))
        assert [head.id for head in heads] == first
    for head, person in zip(heads, placements_at(59 / 30), strict=True):
        assert head.estimate.box == pytest.approx(person.box, abs=15)


def test_a_real_head_is_followed_to_wide_angles_and_never_far_off(estimator, research_data):
    player, yaws, followed = Player(estimator), [], []
    for number, frame in enumerate(read_clip(research_data("data/biwi_clip"))):
        heads = player.show(read_image(frame.image), [frame.box] * (number % 6 == 0))
        yaws += [player.scene.yaw_pitch_roll(head)[0] for head in heads]
        true = frame.rotation.as_matrix()
        assert all(degrees_between(head.pose.rotation, true) < 30 for head in heads)
        followed.append(len(heads))
    assert np.mean(followed) > 0.97
    assert max(map(abs, yaws)) > 40


@pytest.mark.parametrize("stray_px", [(0, 110), (-120, 0), (70, 70)])
def test_a_stray_box_does_not_lose_a_followed_face(player, stray_px):
    [before] = player.show(PICTURE, [PERSON.box], times=3)
    for _ in range(3):
        [head] = player.show(PICTURE, [moved(PERSON.box, *stray_px)])
        assert head.id == before.id
        assert head.estimate.box == pytest.approx(before.estimate.box, abs=5)


def test_a_box_corrects_a_track_whose_face_has_jumped(player):
    first = player.ids(PICTURE, [PERSON.box], times=3)
    jumped = PERSON._replace(x_px=PERSON.x_px + 110)
    [head] = player.show(compose([jumped]), [jumped.box])
    assert [head.id] == first
    assert head.estimate.box == pytest.approx(jumped.box, abs=15)


def test_two_boxes_on_one_face_give_one_head(player):
    assert len(player.show(PICTURE, [PERSON.box, moved(PERSON.box, 8, -8)], times=3)) == 1


def test_past_max_faces_the_largest_win(estimator):
    player = Player(estimator, max_faces=1)
    [head] = player.show(PAIR, [RIGHT.box, LEFT.box])
    assert head.pose.translation_m[0] < 0
    assert player.problems.drops == {"too many faces": 1}


def test_the_nearest_person_does_not_flicker(player):
    chosen = set()
    for step in range(40):
        people = [
            LEFT._replace(size_px=90 + 4 * (-1) ** (step // 8)),
            LEFT._replace(x_px=470, size_px=90),
        ]
        player.show(compose(people), [person.box for person in people])
        chosen.add(player.scene.nearest.id)
    assert len(chosen) == 1
    people[1] = people[1]._replace(size_px=125)
    player.show(compose(people), [person.box for person in people], times=10)
    assert player.scene.nearest.id not in chosen


def test_a_still_head_is_steady_and_a_turn_arrives_quickly(estimator):
    still = PERSON._replace(size_px=FACE_AT_1_M_PX)
    degrees, millimetres = jitter(watch(estimator, Settings(), [still] * 120)[30:])
    assert degrees <= 0.3
    assert millimetres <= 5
    assert step_share(estimator, still) >= 0.9


def test_a_still_head_stays_still_in_the_fixed_frame_while_the_camera_pans(estimator):
    player, in_fixed = Player(estimator, smoothing=5), []
    for step in range(40):
        view, turn = panned(PICTURE, CAMERA, 12 * np.sin(step / 5))
        surroundings = Surroundings(in_fixed=Transform(turn, np.zeros(3)))
        [head] = player.show(view, [PERSON.box] * (step == 0), surroundings=surroundings)
        in_fixed.append((turn @ head.pose.rotation, turn @ head.pose.translation_m))
    for rotation, position_m in in_fixed[10:]:
        assert degrees_between(rotation, in_fixed[10][0]) < 1
        assert position_m == pytest.approx(in_fixed[10][1], abs=0.005)


def test_a_face_attends_to_the_robot_after_the_dwell_time(player):
    player.show(PICTURE, [PERSON.box], times=3)
    assert not player.scene.is_anyone_attending
    [head] = player.show(PICTURE, times=20)
    assert head.attends_to_robot
    assert player.scene.is_anyone_attending
    player.show(WALL, times=15)
    assert not player.scene.is_anyone_attending


@pytest.mark.parametrize("what", ["wall", "noise", "hair"])
def test_a_box_without_a_face_never_attends(player, what):
    picture = WALL.copy()
    if what == "noise":
        picture = np.random.default_rng(0).integers(0, 256, WALL.shape, np.uint8)
    if what == "hair":  # her own, drawn down over her face, as the back of a head
        picture = PICTURE.copy()
        picture[160:300, 265:375] = np.tile(PICTURE[135:163, 293:348], (5, 2, 1))
    assert player.show(picture, [PERSON.box], times=30) == []
    assert not player.scene.is_anyone_attending
    assert set(player.problems.drops) == {"box without a face"}
