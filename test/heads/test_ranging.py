"""Range from depth, and depth that must not be believed."""

import numpy as np
import pytest
from helpers import PERSON, PICTURE, Player, depth_message

from tokenhpe_ros.images.depth import Depth

CONTRADICTED = "depth that contradicts a head's size"


def depth(value, dtype="u2"):
    return Depth(depth_message(np.full((240, 320), value, dtype)))


def z_m(player, **options):
    [head] = player.show(PICTURE, [PERSON.box], times=20, **options)
    return head.pose.translation_m[2]


@pytest.mark.parametrize(("dtype", "unit_m", "hole"), [("u2", 0.001, 0), ("f4", 1.0, np.nan)])
def test_depth_with_holes_measures_the_range(estimator, dtype, unit_m, hole):
    player, values = Player(estimator), np.full((240, 320), 0.92 / unit_m, dtype)
    values[np.random.default_rng(0).random(values.shape) < 0.6] = hole
    [assumed] = Player(estimator).show(PICTURE, [PERSON.box])
    [measured] = player.show(PICTURE, [PERSON.box], depth=Depth(depth_message(values)))
    assert measured.pose.translation_m[2] == pytest.approx(0.92, abs=0.01)
    assert measured.covariance[2, 2] < assumed.covariance[2, 2] / 4
    [after] = player.show(PICTURE, times=5, depth=depth(hole, dtype))
    assert after.pose.translation_m[2] == pytest.approx(0.92, abs=0.05)
    assert after.covariance[2, 2] > assumed.covariance[2, 2]


@pytest.mark.parametrize(
    "wrong",
    [depth(4000), depth(1400), depth(8000), depth(80), depth(800, "f4"), depth(300)],
    ids=["a far wall", "a near wall", "tenths of a mm", "cm", "mm as floats", "a hand in front"],
)
def test_depth_that_contradicts_the_size_is_refused_until_it_comes_right(estimator, wrong):
    player, by_size_m = Player(estimator), z_m(Player(estimator))
    assert z_m(player, depth=wrong) == pytest.approx(by_size_m, abs=0.001)
    assert player.problems.drops == {CONTRADICTED: 20}
    assert z_m(player, depth=depth(900)) == pytest.approx(0.9, abs=0.01)
    assert z_m(player, depth=wrong) == pytest.approx(0.9, abs=0.02)


def test_without_a_calibration_depth_may_be_further_from_the_size(estimator):
    assert z_m(Player(estimator), depth=depth(1400), is_calibrated=False) == pytest.approx(
        1.4, abs=0.01
    )


def test_a_given_eye_span_sets_the_range(estimator):
    near, far = (z_m(Player(estimator, eye_span_m=span_m)) for span_m in (0.06, 0.12))
    assert far == pytest.approx(2 * near, rel=0.001)
