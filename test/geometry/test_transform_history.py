import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from tokenhpe_ros.geometry.transform_history import MAX_FRAMES, TransformHistory

STILL = 0, 0, 0, 0, 0, 0, 1


def tree(seed):
    """A moving base in odom, with a fixed camera on it, and a fixed door."""
    rng = np.random.default_rng(seed)
    turns, places_m = Rotation.random(4, rng), rng.normal(size=(4, 3))
    links = (
        ("odom", "base", 1.0),
        ("odom", "base", 2.0),
        ("base", "camera", None),
        ("odom", "door", None),
    )
    history = TransformHistory()
    for link, turn, place_m in zip(links, turns, places_m, strict=True):
        history.add(*link, (*place_m, *turn.as_quat()))
    return history, links, turns, places_m


@given(st.integers(0, 99), st.floats(0, 1))
def test_a_look_up_interpolates_along_both_branches(seed, share):
    history, _, turns, places_m = tree(seed)
    base, base_m = Slerp([0, 1], turns[:2])(share), (1 - share) * places_m[0] + share * places_m[1]
    camera, camera_m = base * turns[2], base_m + base.apply(places_m[2])
    found = history.look_up("door", "camera", 1 + share, 0.0)
    assert found.rotation == pytest.approx((camera.inv() * turns[3]).as_matrix(), abs=1e-4)
    assert found.translation_m == pytest.approx(
        camera.inv().apply(places_m[3] - camera_m), abs=1e-4
    )


def test_a_look_up_agrees_with_tf2():
    tf2_ros = pytest.importorskip("tf2_ros")
    from rclpy.time import Time
    from recordings import transform

    (history, links, turns, places_m), buffer = tree(0), tf2_ros.Buffer()
    for (parent, child, stamp_s), turn, place_m in zip(links, turns, places_m, strict=True):
        [stamped] = transform(parent, child, place_m, turn.as_matrix(), stamp_s or 0).transforms
        (buffer.set_transform if stamp_s else buffer.set_transform_static)(stamped, "test")
    t = buffer.lookup_transform("camera", "door", Time(seconds=1.3)).transform.translation
    assert history.look_up("door", "camera", 1.3, 0).translation_m == pytest.approx((t.x, t.y, t.z))


def test_what_is_stale_unjoined_or_no_transform_is_refused():
    history = tree(0)[0]
    assert history.look_up("door", "camera", 2.1, 0.2)
    with pytest.raises(LookupError, match=r"-1\.00 s off"):
        history.look_up("door", "camera", 3.0, 0.2)
    with pytest.raises(LookupError, match="does not join"):
        history.look_up("moon", "camera", 1.5, 0.2)
    with pytest.raises(ValueError, match="no unit one"):
        history.add("odom", "door", None, (0,) * 7)


def test_frames_that_come_and_go_never_push_out_a_static_one():
    history = tree(0)[0]
    for number in range(MAX_FRAMES + 50):
        history.add("camera", f"face_{number}", 2.0, STILL)
    assert len(list(history.children)) == MAX_FRAMES
    assert history.look_up("camera", "base", 0, 0)
