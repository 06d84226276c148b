from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from helpers import PERSON, degrees_between
from hypothesis import given
from hypothesis import strategies as st

from tokenhpe_ros import Camera
from tokenhpe_ros.geometry.boxes import moved
from tokenhpe_ros.offline.scene import CAMERA, compose

LENSES = {
    "plumb_bob": (-0.3, 0.1, 0.001, -0.001, 0.0),
    "rational_polynomial": (0.5, -0.1, 0.0, 0.0, 0.0, 0.85, 0.0, 0.0),
    "equidistant": (-0.05, 0.01, 0.0, 0.0),
}


def info(**changes):
    fields = {
        "width": 1280,
        "height": 960,
        "k": [1000, 0, 640, 0, 1000, 480, 0, 0, 1],
        "p": [900, 0, 630, 0, 0, 900, 470, 0, 0, 0, 1, 0],
        "d": LENSES["plumb_bob"],
        "distortion_model": "plumb_bob",
        "binning_x": 0,
        "binning_y": 0,
        "roi": SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0),
    }
    return SimpleNamespace(**fields | changes)


@pytest.mark.parametrize("lens", LENSES)
def test_a_face_in_the_corner_of_a_distorted_image_keeps_its_pose(estimator, lens):
    person = PERSON._replace(x_px=540, y_px=350, size_px=80)
    picture, camera = compose([person]), replace(CAMERA, distortion=LENSES[lens], lens=lens)
    pixels = np.dstack(np.meshgrid(np.arange(640.0), np.arange(480.0))).reshape(-1, 2)
    sources = CAMERA.project(camera.rays(pixels)).reshape(480, 640, 2).astype(np.float32)
    distorted = cv2.remap(picture, sources, None, cv2.INTER_LINEAR)
    [[x, y]] = camera.project(CAMERA.rays(np.array([[540.0, 350.0]])))
    box = moved((-34, -36, 34, 36), x, y)

    [true] = estimator.estimate(picture, [person.box], CAMERA)
    [found], [naive] = (estimator.estimate(distorted, [box], c) for c in (camera, CAMERA))
    assert degrees_between(found.matrix, true.matrix) < 2.5
    assert np.linalg.norm(found.position - true.position) < 0.03
    assert np.linalg.norm(naive.position - true.position) > 0.05


def test_a_rectified_image_uses_the_projection_matrix():
    assert Camera.from_message(info(), rectified=True) == Camera(900, 900, 630, 470, 1280, 960)


@pytest.mark.parametrize(("across", "down"), [(2, 2), (2, 1)])
def test_the_roi_applies_before_the_binning(across, down):
    roi = SimpleNamespace(x_offset=200, y_offset=100, width=800, height=600)
    camera = Camera.from_message(info(roi=roi, binning_x=across, binning_y=down))
    assert (camera.width, camera.height) == (800 / across, 600 / down)
    assert (camera.fx, camera.fy) == (1000 / across, 1000 / down)
    assert (camera.cx, camera.cy) == pytest.approx((440 / across, 380 / down), abs=0.5)


def test_a_calibration_of_another_size_is_scaled(estimator):
    picture = compose([PERSON])
    [true] = estimator.estimate(picture, [PERSON.box], CAMERA)
    [found] = estimator.estimate(picture, [PERSON.box], Camera(1040, 1040, 639.5, 479.5, 1280, 960))
    assert found.position == pytest.approx(true.position)


@pytest.mark.parametrize(
    ("changes", "cause"), [({"k": [0] * 9}, "fx is 0"), ({"distortion_model": "magic"}, "magic")]
)
def test_an_unusable_calibration_names_the_cause(changes, cause):
    with pytest.raises(ValueError, match=cause):
        Camera.from_message(info(**changes))


@given(
    st.tuples(*[st.floats(1, 2000) | st.floats()] * 4),
    st.lists(st.floats(-3, 3) | st.floats(), min_size=4, max_size=5),
    st.sampled_from(list(LENSES)),
)
def test_any_calibration_is_refused_or_gives_no_nan(estimator, intrinsics, distortion, lens):
    try:
        camera = Camera(*intrinsics, 640, 480, tuple(distortion), lens)
    except ValueError:
        return
    [pose] = estimator.estimate(np.zeros((480, 640), np.uint8), [PERSON.box], camera)
    assert pose is None or np.isfinite([*pose.position, *pose.covariance.flat]).all()


@pytest.mark.parametrize(
    ("given", "lens", "count"),
    [
        (np.full((1, 5), 0.01), "plumb_bob", 5),
        ([0.1] * 4 + [0], "equidistant", 4),
        ([0.1, 0.1], "plumb_bob", 4),
    ],
)
def test_distortion_may_have_any_shape_and_spare_zeros(given, lens, count):
    assert len(Camera(500, 500, 320, 240, 640, 480, given, lens).distortion) == count
