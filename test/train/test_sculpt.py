import cv2
import numpy as np
import pytest
from helpers import PERSON, PICTURE, degrees_between
from hypothesis import given
from hypothesis import strategies as st

from tokenhpe_ros.geometry import rotations
from tokenhpe_ros.spec import CropSpec, ModelSpec
from training.augment.samples import face_sample
from training.augment.sculpt import Portrait, relief, sculpt, warped
from training.config import Augment
from training.data import Face

EYES = np.array([100.0, 80.0, 60.0])
LANDMARKS = {"nose": (0.45, 0, -0.38), "eye corner": (0, 0.5, 0), "chin": (-0.05, 0, -1.25)}


def head_at(*yaw_pitch_roll):
    return rotations.face_from_benchmark(rotations.benchmark_from_degrees(*yaw_pitch_roll))


def pixel_of(landmark, head, eyes):
    return eyes[:2] + eyes[2] * head[:2] @ landmark


def with_a_dot(landmark, head):
    image = np.zeros((200, 200), np.uint8)
    cv2.circle(image, pixel_of(landmark, head, EYES).round().astype(int).tolist(), 2, 255, -1)
    return Portrait(image, head, EYES)


def dot_in(image):
    return np.argwhere(image > 127).mean(0)[::-1]


def test_the_nose_is_nearest_and_the_room_lies_outside_the_head():
    nose, cheek, room = (0, 0.35), (0.45, 0.4), (1.6, 0)
    depth, outside = relief(np.float32([nose, cheek, room]).T, head_at(0, 0, 0))
    assert depth[0] == pytest.approx(-0.45, abs=0.05)
    assert depth[0] < depth[1] - 0.3 < depth[2]
    assert (outside > 0).tolist() == [False, False, True]


@pytest.mark.parametrize("landmark", LANDMARKS)
@pytest.mark.parametrize(
    ("before", "after"),
    [((0, 0, 0), (14, 0, 0)), ((0, 35, 0), (0, 60, 0)), ((65, 0, 0), (65, 30, 30))],
)
def test_landmarks_land_where_the_new_label_says(landmark, before, after):
    portrait = with_a_dot(LANDMARKS[landmark], head_at(*before))
    image, head, eyes = warped(portrait, head_at(*after), 0, np.zeros(5))
    assert dot_in(image) == pytest.approx(pixel_of(LANDMARKS[landmark], head, eyes), abs=2)


def test_a_shorter_jaw_lifts_the_chin_and_leaves_the_eyes():
    front, shorter_jaw = head_at(0, 0, 0), np.array([0, 0.2, 0, 0, 0])
    for landmark, lift_px in (("chin", 6), ("eye corner", 0)):
        portrait = with_a_dot(LANDMARKS[landmark], front)
        moved = dot_in(warped(portrait, front, 0, shorter_jaw).image) - dot_in(portrait.image)
        assert moved == pytest.approx((0, -lift_px), abs=1)


def test_the_model_reads_a_sculpted_portrait_as_its_label(tmp_path, estimator):
    cv2.imwrite(str(tmp_path / "face.png"), PICTURE)
    [pose] = estimator.estimate(PICTURE, [PERSON.box])
    eyes = (*pose.eyes_px, 0.6 * (pose.box[2] - pose.box[0]))
    face = Face(tmp_path / "face.png", "her", PERSON.box, pose.yaw_pitch_roll, eyes)
    clean = dict.fromkeys(("mirror", "roll_deg", "outliers", "borders", "occlusion"), 0)
    augment = Augment(**clean, degradation=0, sculpting=1, turn_deg=14, relighting=0.5)
    rng = np.random.default_rng(0)
    samples = [face_sample(face, estimator.spec, augment, rng) for _ in range(30)]
    seen = estimator.runtime.run(np.array([sample.crop for sample in samples]))["rotation"]
    unturned = rotations.benchmark_from_face(pose.matrix)
    assert np.mean([degrees_between(unturned, sample.rotation) for sample in samples]) > 10
    assert np.mean(list(map(degrees_between, seen, (s.rotation for s in samples)))) < 5


@given(
    st.tuples(*[st.floats(-99, 99)] * 3),
    st.tuples(st.floats(-100, 300), st.floats(-100, 300), st.floats(0.5, 500)),
    st.sampled_from([(1, 1), (90, 30), (120, 160, 3)]),
    st.integers(0, 1000),
)
def test_any_label_gives_a_picture_and_a_rotation(angles, eyes, shape, seed):
    portrait = Portrait(np.full(shape, 128, np.uint8), head_at(*angles), np.array(eyes))
    augment = Augment(sculpting=1, relighting=1, youth=2)
    with np.errstate(invalid="raise", divide="raise"):
        image, head, eyes = sculpt(portrait, augment, np.random.default_rng(seed))
    assert (image.dtype, image.shape[2:]) == (np.uint8, shape[2:])
    assert head @ head.T == pytest.approx(np.eye(3))
    assert np.isfinite(eyes).all()


@pytest.mark.parametrize("channels", [1, 3])
def test_every_augmentation_at_once_keeps_the_crops_shape(tmp_path, channels):
    cv2.imwrite(str(tmp_path / "face.png"), PICTURE)
    face = Face(tmp_path / "face.png", "her", PERSON.box, (0, 0, 0), (320, 210, 60))
    spec, rng = ModelSpec(crop=CropSpec(channels=channels)), np.random.default_rng(0)
    augment = Augment(occlusion=1, degradation=1, sculpting=1, relighting=1)
    for sample in (face_sample(face, spec, augment, rng) for _ in range(40)):
        assert (sample.crop.dtype, sample.crop.shape) == (np.uint8, spec.crop.shape)
        assert np.isfinite(sample.geometry).all()
