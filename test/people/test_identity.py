"""Who is who, from pictures."""

import pickle

import pytest
from helpers import LEFT, PERSON, PICTURE, RIGHT, WALL, Player

from benchmarks.identity import score, stagings
from tokenhpe_ros.heads.lookout import Models
from tokenhpe_ros.offline.scene import compose
from tokenhpe_ros.people import MAX_PEOPLE
from tools.stage import cast

STAGINGS = stagings(cast())


@pytest.mark.parametrize("name", STAGINGS)
def test_everyone_keeps_one_id_of_their_own(estimator, detector, name):
    result = score(Models(estimator, detector), STAGINGS[name])
    assert result.agreed == result.sightings
    assert result.idf1 >= 0.95


def test_an_id_lasts_for_keep_id_s_and_no_longer(estimator):
    player = Player(estimator, rate_hz=1)
    first = player.ids(PICTURE, [PERSON.box])
    player.show(WALL, times=28)
    assert player.ids(PICTURE, [PERSON.box]) == first
    player.show(WALL, times=31)
    assert player.ids(PICTURE, [PERSON.box]) not in ([], first)


@pytest.mark.parametrize("gap", [0, 3, 60])
def test_a_stranger_in_the_same_place_never_has_the_old_id(estimator, gap):
    player, stranger = Player(estimator), compose([PERSON._replace(portrait=1)])
    first = player.ids(PICTURE, [PERSON.box], times=10)
    player.show(WALL, times=gap)
    ids = [player.ids(stranger, [PERSON.box]) for _ in range(15)]
    assert first not in ids
    assert len(ids[-1]) == 1
    assert player.ids(PICTURE, [PERSON.box]) == first


def test_someone_who_comes_out_from_behind_a_pillar_ends_with_their_id(estimator):
    player = Player(estimator, rate_hz=10)
    first = player.ids(PICTURE, [PERSON.box], times=10)
    player.show(WALL, times=30)
    for edge_px in range(315, 400, 10):
        picture = PICTURE.copy()
        picture[:, edge_px:] = 30, 200, 30
        player.show(picture, [PERSON.box])
    assert player.ids(PICTURE, [PERSON.box]) == first


def test_two_who_change_places_across_a_cut_keep_their_ids(estimator):
    player, swapped = Player(estimator), [LEFT._replace(portrait=1), RIGHT._replace(portrait=0)]
    first = player.ids(compose([LEFT, RIGHT]), [LEFT.box, RIGHT.box], times=10)
    assert player.ids(compose(swapped), [LEFT.box, RIGHT.box], times=3) == first[::-1]


def test_however_many_pass_the_room_holds_a_bounded_number(watch):
    watching, sizes = watch(keep_id_s=600), []
    for number in range(2 * MAX_PEOPLE // 8):
        watching.step({f"{number}_{n}": ((n, 0, 3),) for n in range(16)}, times=2)
        sizes.append(len(pickle.dumps(watching.room)))
    assert sizes[-1] < 1.01 * sizes[len(sizes) // 2]
