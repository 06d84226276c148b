"""A rendered person who turns right round."""

import numpy as np
import pytest
from helpers import Player

from tools.stage import VIEWS_DEG, Standing, cast, film

YAWS_DEG = [yaw for yaw in np.sort(VIEWS_DEG[VIEWS_DEG[:, 1] == 0, 0] % 360) if yaw % 15 == 0]


@pytest.mark.parametrize("number", range(3))
def test_they_are_followed_all_the_way_with_one_id_and_their_back_never_attends(
    estimator, detector, number
):
    player, ids = Player(estimator, detector, rate_hz=15), set()
    ranges_m = []
    for yaw_deg in [*YAWS_DEG, 360]:
        picture = film([Standing(cast()[number], (0.1, 0, 1.4), yaw_deg)])
        if not (heads := player.show(picture, times=8)):
            continue
        [head] = heads
        miss_deg = (player.scene.yaw_pitch_roll(head)[0] - yaw_deg + 180) % 360 - 180
        assert abs(miss_deg) < (45 if 90 < yaw_deg < 270 else 15)
        ranges_m.append(head.pose.translation_m[2])
        assert abs(ranges_m[-1] - ranges_m[0]) < 2.5 * head.covariance[2, 2] ** 0.5
        assert not (head.attends_to_robot and 60 < yaw_deg < 300)
        ids.add(head.id)
    assert ids == {"p1"}
    assert len(ranges_m) >= 0.85 * (len(YAWS_DEG) + 1)  # as many as of real heads


@pytest.mark.parametrize("number", range(3))
def test_someone_who_shows_only_their_back_is_found(estimator, detector, number):
    player = Player(estimator, detector)
    [head] = player.show(film([Standing(cast()[number], (0, 0, 1.4), 180)]), times=20)
    assert head.pose.rotation[2, 0] > 0.9
    assert head.attention[0][0].name == "none"
