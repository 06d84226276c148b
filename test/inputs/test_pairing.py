import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenhpe_ros.inputs.pairing import MAX_WAITING, MAX_WAITING_BYTES, Pairing


@pytest.fixture
def events():
    return []


@pytest.fixture
def pairing(events):
    return Pairing(0.02, lambda cause, _: events.append(cause), lambda: events.append("jump"))


def test_late_and_approximate_boxes_find_their_image(pairing):
    for step in range(10):
        pairing.add_image(step / 10, f"image {step}", 1)
    pairing.add_boxes(0.21, "older")
    pairing.add_boxes(0.51, "newer")
    pairing.add_boxes(0.75, "between two images")
    assert pairing.take_pair() == (0.5, "image 5", "newer")


def test_one_late_image_resets_nothing_but_a_loop_does(pairing, events):
    for stamp_s in (10.0, 10.0, 2.0, 10.1, 0.0, 0.1):
        pairing.add_image(stamp_s, stamp_s, 1)
    assert events == ["repeated stamp", "late image", "late image", "jump"]
    assert pairing.newest_image() == (0.1, 0.1)


@pytest.mark.parametrize(("size_bytes", "kept"), [(1, MAX_WAITING), (MAX_WAITING_BYTES // 3, 3)])
def test_waiting_images_are_bounded(pairing, size_bytes, kept):
    for step in range(200):
        pairing.add_image(step, step, size_bytes)
    pairing.add_boxes(199 - kept, "too old")
    assert pairing.take_pair() is None
    pairing.add_boxes(200 - kept, "the oldest")
    assert pairing.take_pair()[2] == "the oldest"


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 7))))
def test_images_are_answered_once_and_in_order(arrivals):
    pairing, answered = Pairing(0.02, lambda *_: None, lambda: None), []
    for is_image, step in arrivals:
        if is_image:
            pairing.add_image(step / 30, step, 1)
        else:
            pairing.add_boxes(step / 30, [])
        if pair := pairing.take_pair():
            pairing.answered(pair[0])
            answered.append(pair[1])
    assert answered == sorted(set(answered))
