"""`HeadDetector`, and the tiles that it searches."""

import shutil
from itertools import pairwise

import numpy as np
import pytest
from helpers import LEFT, PAIR, PERSON, PICTURE, RIGHT, WALL, encoded
from hypothesis import given
from hypothesis import strategies as st

from tokenhpe_ros import HeadDetector, HeadPoseEstimator, ModelError
from tokenhpe_ros.geometry.boxes import Detection, distinct
from tokenhpe_ros.geometry.face_shape import face_within, head_around
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.images.tiles import tiles_of
from tokenhpe_ros.offline.scene import Placement, compose, crowd
from tokenhpe_ros.runtime.shipped import shipped_checkpoint, shipped_detector
from tokenhpe_ros.spec import LARGEST_TILE_PX
from training.data.scenes import load_pictures
from training.detector.evaluate import is_found_by, score

SURE = 0.85  # below this, a dark collar may pass for the back of a head


def assert_each_found_once(heads, people):
    matches = np.array([[is_found_by(head_around(p.box), h.box) for h in heads] for p in people])
    assert matches.sum(1).tolist() == [1] * len(people)
    assert sum(head.score > SURE for head in heads) <= len(people)


def test_two_people_give_two_whole_heads_and_a_wall_none(detector):
    heads = detector.detect(PAIR)
    assert_each_found_once(heads, [LEFT, RIGHT])
    assert 1 >= heads[0].score >= heads[1].score > 0.5
    x0, y0, x1, y1 = min(head.box for head in heads)
    assert x0 < LEFT.box[0] + 5 and x1 > LEFT.box[2] - 5 and y1 > LEFT.box[3] - 10
    assert y0 < LEFT.box[1] - 30
    assert detector.detect(WALL) == []


@pytest.mark.parametrize("face_px", [16, 24, 40, 60, 75, 90, 105, 130, 200, 300, 400, 550])
def test_a_head_of_any_size_is_found_once(detector, face_px):
    person = PERSON._replace(size_px=face_px)
    assert_each_found_once(detector.detect(compose([person])), [person])


@pytest.mark.parametrize("size", [(1920, 1080), (3840, 2160)])
def test_small_heads_are_found_in_large_images_and_on_the_tiles_seams(detector, size):
    fine = [tile for tile in tiles_of(*size) if tile.step == 1]
    x, y = fine[-1].x.start, fine[-1].y.start
    places = [(x + 48, y + 48), (x, y + 200), (x + 96, y - 200), (30, 30), (size[0] - 30, y + 40)]
    people = [Placement(index % 2, *place, 20) for index, place in enumerate(places)]
    assert_each_found_once(detector.detect(compose(people, *size)), people)


def test_a_crowd_is_found(detector):
    people = crowd(40, 1280, 720)
    assert_each_found_once(detector.detect(compose(people, 1280, 720)), people)


@pytest.mark.parametrize("turns", range(4))
def test_the_way_that_a_head_lies_is_mostly_guessed_right(detector, turns):
    heads = detector.detect(np.rot90(compose(crowd(12)), -turns))[:12]
    assert sum(head.quarter_turns == turns for head in heads) >= 9


@pytest.mark.parametrize("encoding", ["mono16", "bayer_grbg8", "yuyv", "nv12", "rgba8"])
def test_a_cameras_own_format_gives_the_same_heads(detector, encoding):
    people = [Placement(0, 1100, 500, 30), Placement(1, 400, 300, 200)]
    frame = Frame.from_message(encoded(compose(people, 1280, 720), encoding, padding=2))
    assert_each_found_once(detector.detect_frame(frame), people)


@given(st.integers(1, 16384), st.integers(1, 2400))
def test_tiles_cover_any_image_at_little_more_than_its_own_cost(width, height):
    tiles = tiles_of(width, height)
    for spans, length in zip(
        zip(*(t[1:] for t in tiles if t.step == 1), strict=True), (width, height), strict=True
    ):
        spans = sorted(set(spans))
        assert (spans[0].start, spans[-1].end) == (0, length)
        assert all(0 < s.end - s.start <= LARGEST_TILE_PX and s.start % 2 == 0 for s in spans)
        assert all(a.owns[1] >= b.owns[0] for a, b in pairwise(spans))
    assert sum(tile.pixels for tile in tiles) < 1.45 * width * height


@pytest.mark.parametrize("shape", [(1, 1), (3, 2000, 3), (65, 65, 4), (769, 97, 1)])
def test_an_odd_size_is_no_error(detector, shape):
    assert detector.detect(np.full(shape, 90, np.uint8)) == []


def test_a_far_head_does_not_hide_a_near_one_but_an_eye_is_no_head():
    near, far = Detection((0, 0, 200, 240), score=0.6), Detection((0, 0, 30, 36), score=0.9)
    eye, twin = Detection((60, 90, 90, 120), score=0.5), Detection((9, 9, 190, 250), score=0.5)
    assert distinct([twin, eye, near, far]) == [far, near]


def test_a_face_box_survives_the_way_to_a_head_and_back():
    assert face_within(head_around((10, 20, 50, 70))) == pytest.approx((10, 20, 50, 70))


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (None, "not a NumPy array"),
        (PICTURE / 255, "float64"),
        (PICTURE[None], r"shape \(1, 480"),
        (PICTURE[..., :2], r"shape \(480, 640, 2"),
        (PICTURE[:0], "empty"),
        (np.broadcast_to(np.uint8(0), (12_000, 12_000)), "limit"),
    ],
)
def test_a_bad_image_names_the_cause(detector, image, cause):
    with pytest.raises(ValueError, match=cause):
        detector.detect(image)


def test_a_missing_file_names_the_remedy():
    with pytest.raises(ModelError, match=r"nowhere\.onnx is not a file.*shipped"):
        HeadDetector("nowhere.onnx")


@pytest.mark.parametrize("kept", [0, 1000, -20])
@pytest.mark.parametrize("suffix", [".onnx", ".safetensors"])
def test_a_cut_off_file_is_named(tmp_path, suffix, kept):
    if suffix == ".safetensors":
        pytest.importorskip("torch")
    path = tmp_path / f"cut{suffix}"
    path.write_bytes(shipped_detector().with_suffix(suffix).read_bytes()[:kept])
    with pytest.raises(ModelError, match=f"Cannot load .*cut{suffix}"):
        HeadDetector(path)


@pytest.mark.parametrize("suffix", [".onnx", ".safetensors"])
def test_one_kind_of_model_is_not_taken_for_the_other(suffix):
    with pytest.raises(ModelError, match="is a pose model, but a head detector is needed"):
        HeadDetector(shipped_checkpoint(11).with_suffix(suffix))
    with pytest.raises(ModelError, match="is a head detector, but a pose model is needed"):
        HeadPoseEstimator(model=shipped_detector().with_suffix(suffix))


def test_the_shipped_files_are_small_and_state_their_terms(detector):
    assert max(path.stat().st_size for path in (detector.path, detector.runtime.path)) <= 3e6
    assert "Non-commercial" in detector.runtime.spec.licence
    assert "SCUT-HEAD" in detector.runtime.spec.training_data


def test_torch_finds_what_the_export_finds(detector, tmp_path):
    pytest.importorskip("torch")
    in_torch = HeadDetector(shutil.copy(shipped_detector(), tmp_path), device="cpu")
    assert "torch" in in_torch.description
    ours, theirs = (sorted(head.box for head in d.detect(PAIR)) for d in (detector, in_torch))
    assert np.array(ours) == pytest.approx(np.array(theirs), abs=10)


def test_a_yunet_file_finds_whole_heads_too(research_data):
    yunet = HeadDetector(research_data("face_detection_yunet_2023mar.onnx"))
    assert_each_found_once(yunet.detect(PAIR), [LEFT, RIGHT])


def test_real_heads_are_found_from_every_side_and_rooms_stay_empty(detector, research_data):
    report = score(detector.detect, load_pictures(research_data("data/scenes_dev"))).report()
    assert report["recall_by_folder"]["scut"] >= 0.9
    assert report["recall_by_folder"]["wider"] >= 0.85
    assert report["recall_by_folder"]["mask"] >= 0.92
    assert report["empty_with_a_box"] <= 0.1
