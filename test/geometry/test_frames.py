"""The conventions of docs/frames.md."""

import numpy as np
import pytest
from helpers import PERSON, PICTURE, degrees_between, panned
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from tokenhpe_ros.geometry import rotations
from tokenhpe_ros.geometry.boxes import moved
from tokenhpe_ros.geometry.regions import region_names, region_of
from tokenhpe_ros.offline.scene import CAMERA, compose
from tokenhpe_ros.spec import Architecture

TABLE = {
    (0, 0, 0): (0.5, 0.5, -0.5, 0.5),
    (30, 0, 0): (0.3536, 0.6124, -0.6124, 0.3536),
    (0, 20, 0): (0.4056, 0.4056, -0.5792, 0.5792),
    (0, 0, 20): (0.4056, 0.5792, -0.4056, 0.5792),
    (30, 10, -15): (0.3686, 0.4653, -0.7304, 0.3378),
}


def face_at(*yaw_pitch_roll):
    return rotations.face_from_benchmark(rotations.benchmark_from_degrees(*yaw_pitch_roll))


@pytest.mark.parametrize(("angles", "xyzw"), TABLE.items())
def test_the_frame_table(angles, xyzw):
    assert rotations.to_xyzw(face_at(*angles)) == pytest.approx(xyzw, abs=1e-4)


def test_the_gaze_frame_has_z_out_of_the_face():
    gaze = Rotation.from_quat(rotations.GAZE_IN_FACE_XYZW)
    assert gaze.apply([0, 0, 1]) == pytest.approx([1, 0, 0])


@given(
    st.floats(-89, 89) | st.floats(91, 179) | st.floats(-179, -91),
    st.floats(-89, 89),
    st.floats(-179, 179),
)
def test_conversions_agree_with_scipy_and_round_trip(yaw, pitch, roll):
    scipys = Rotation.from_euler("xyz", [pitch, yaw, roll], degrees=True).as_matrix()
    assert rotations.benchmark_from_degrees(yaw, pitch, roll) == pytest.approx(scipys, abs=1e-9)
    face = face_at(yaw, pitch, roll)
    angles = rotations.degrees_from_face(face, np.eye(3))
    assert angles == pytest.approx((yaw, pitch, roll), abs=1e-5)
    assert degrees_between(Rotation.from_quat(rotations.to_xyzw(face)).as_matrix(), face) < 0.01


@pytest.mark.parametrize("angles", TABLE)
def test_quaternions_agree_with_tf_transformations(angles):
    theirs = pytest.importorskip("tf_transformations")
    face = face_at(*angles)
    assert theirs.quaternion_matrix(rotations.to_xyzw(face))[:3, :3] == pytest.approx(face)


@pytest.mark.parametrize(
    ("yaw", "pitch", "of_9", "of_11"),
    [
        (0, 0, "front", "front"),
        (25, 29, "front", "half left"),
        (-59, -29, "front", "half right"),
        (61, 0, "left", "left"),
        (25, 31, "up", "up"),
        (-61, -31, "down right", "down right"),
    ],
)
def test_regions_are_cut_as_in_the_paper(yaw, pitch, of_9, of_11):
    assert regions_at(yaw, pitch, 0, all_round=False) == [of_9, of_11]


@pytest.mark.parametrize("roll", [0, 100])
@pytest.mark.parametrize(
    ("yaw", "pitch", "of_9", "of_11"),
    [
        (25, 10, "front", "half left"),
        (-90, 0, "right", "right"),
        (130, -10, "back left", "back left"),
        (179, 0, "back", "back"),
        (-179, 0, "back", "back"),
        (10, 45, "up", "up"),
        (170, -55, "crown", "crown"),
    ],
)
def test_all_round_regions_follow_the_side_that_is_seen(yaw, pitch, roll, of_9, of_11):
    upright = rotations.benchmark_from_degrees(yaw, pitch, 0)
    rolled = rotations.degrees_all_round(upright @ rotations.benchmark_from_degrees(0, 0, roll))
    assert regions_at(*rolled, all_round=True) == [of_9, of_11]


def regions_at(*angles, all_round):
    benchmark = rotations.benchmark_from_degrees(*angles)
    both = Architecture(regions=9, all_round=all_round), Architecture(all_round=all_round)
    return [region_names(each)[region_of(benchmark, each)] for each in both]


def test_mirroring_flips_yaw_and_roll_only(estimator):
    picture = compose([PERSON._replace(x_px=319.5, roll_deg=20)])
    [plain], [mirrored] = (estimator.estimate(p, [PERSON.box]) for p in (picture, picture[:, ::-1]))
    assert plain.yaw_pitch_roll[2] > 15
    assert np.multiply(mirrored.yaw_pitch_roll, (-1, 1, -1)) == pytest.approx(
        plain.yaw_pitch_roll, abs=4
    )


@pytest.mark.parametrize("pan_deg", [-30, 30])
def test_a_head_off_the_axis_still_points_at_the_camera(estimator, pan_deg):
    wide = CAMERA.from_field_of_view(100, 640, 480)
    person = PERSON._replace(size_px=70)
    picture = compose([person])
    [ahead] = estimator.estimate(picture, [person.box], wide)
    view, turn = panned(picture, wide, pan_deg)
    [[x, y]] = wide.project(turn[2:])
    [aside] = estimator.estimate(view, [moved((-46, -40, 46, 40), x, y)], wide)
    assert degrees_between(turn @ aside.matrix, ahead.matrix) < 3
    assert turn @ aside.position == pytest.approx(ahead.position, abs=0.02)
    assert aside.matrix[:, 0] @ -aside.position / np.linalg.norm(aside.position) > 0.97


def test_the_origin_is_between_the_eyes_and_half_the_size_is_twice_the_range(estimator):
    [near] = estimator.estimate(PICTURE, [PERSON.box], CAMERA)
    small = PERSON._replace(size_px=50)
    [far] = estimator.estimate(compose([small]), [small.box], CAMERA)
    # In her portrait the pupils are at about (204, 101) and (247, 103).
    assert CAMERA.project(near.position[None])[0] == pytest.approx((321.6, 209.1), abs=4)
    assert far.position[2] / near.position[2] == pytest.approx(2, rel=0.05)
