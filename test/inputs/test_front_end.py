"""Pairing, time, calibration and frames, on real messages."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import OPTICAL_IN_BODY, transform
from sensor_msgs.msg import Image

from tokenhpe_ros.inputs.front_end import MAX_WAITING, FrontEnd, Topics
from tokenhpe_ros.offline.scene import CAMERA
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.ros.messages import camera_info_message, faces_message, image_message
from tokenhpe_ros.settings import Settings, TargetSettings
from tools.rig import FRAME, header_at

BLANK = np.zeros((480, 640, 3), np.uint8)
ASSUMED_FX = 320 / np.tan(np.radians(30))


class Feed:
    def __init__(self, is_live=False, targets=(), **settings):
        self.problems, self.clock_s = Problems(lambda _: None), 0.0
        self.front_end = FrontEnd(Settings(**settings), dict(targets), self.problems, is_live)

    def tick(self):
        self.clock_s += 0.03
        return self.clock_s

    def shots(self):
        return list(self.front_end.shots(Topics("/image", "/info", "/faces")))

    def image(self, stamp_s, frame=FRAME, pixels=BLANK):
        self.front_end.add_image(image_message(header_at(stamp_s, frame), pixels), self.tick())
        return self.shots()

    def boxes(self, stamp_s, x=0, frame=FRAME):
        self.front_end.add_faces(
            faces_message(header_at(stamp_s, frame), [(x, 0, x + 9, 9)]), self.tick()
        )

    def info(self, camera=CAMERA, frame=FRAME, tx=0.0):
        info = camera_info_message(header_at(0, frame), camera)
        info.p[3] = tx
        self.front_end.add_camera_info(info)

    def said(self):
        return "\n".join(self.problems.summary())


def test_late_and_approximate_boxes_find_their_image_and_then_the_newest_is_tried():
    feed = Feed(is_live=True)
    for step in range(10):
        assert [shot.may_wait for shot in feed.image(step / 10)] == [True]
    feed.boxes(0.21, x=1)
    feed.boxes(0.51, x=2)
    own, newest = feed.shots()
    assert (own.stamp_s, own.boxes.detections[0].box[0], own.may_wait) == (0.5, 2, False)
    assert (newest.stamp_s, newest.boxes) == (0.9, None)


def test_boxes_for_an_answered_image_come_with_the_next():
    feed = Feed(is_live=True)
    feed.front_end.answered(*feed.image(1.0))
    feed.boxes(1.0)
    assert feed.shots() == []
    [shot] = feed.image(1.5)
    assert shot.boxes.stamp_s == 1.0


def test_waiting_images_are_bounded():
    feed = Feed(is_live=True)
    for step in range(1, 201):
        feed.image(step, pixels=BLANK[:2, :2])
    feed.boxes(200 - MAX_WAITING)
    assert feed.shots() == []
    feed.boxes(201 - MAX_WAITING)
    assert feed.shots()[0].stamp_s == 201 - MAX_WAITING


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 12))), st.booleans())
def test_images_are_answered_once_and_in_order(arrivals, is_live):
    feed, answered = Feed(is_live), []
    for is_image, step in arrivals:
        shots = (
            feed.image(step / 30, pixels=BLANK[:2, :2])
            if is_image
            else feed.boxes(step / 30) or feed.shots()
        )
        answered += [(shot.timeline, shot.stamp_s) for shot in shots if not shot.may_wait]
    assert answered == sorted(set(answered))


@pytest.mark.parametrize(
    ("stamps_s", "used", "drops"),
    [
        ([5, 5.2, 5.1, 5.3], [(0, 0), (1, 0), (3, 0)], {"late image": 1}),
        ([5, 5, 1, 5.1], [(0, 0), (3, 0)], {"late image": 1, "repeated stamp": 1}),
        ([5, 6, 5, 5.5, 6], [(0, 0), (1, 0), (2, 1), (3, 1), (4, 1)], {}),
        ([0, 0, 0], [(0, 0), (1, 0), (2, 0)], {}),
        ([7] * 5, [(0, 0), (3, 0), (4, 0)], {"repeated stamp": 2}),
        ([5, 9e8, 5.1, 5.2], [(0, 0), (1, 0), (2, 1), (3, 1)], {}),
    ],
    ids=["swapped", "repeated and stray", "loop", "zero", "stuck", "one from the future"],
)
def test_messy_stamps_cost_only_the_images_at_fault(stamps_s, used, drops):
    feed = Feed()
    shots = [shot for stamp_s in stamps_s for shot in feed.image(stamp_s)]
    assert [(shot.origin.number, shot.timeline) for shot in shots] == used
    assert feed.problems.drops == drops


def test_of_two_cameras_on_one_topic_one_is_followed_until_it_stops():
    feed = Feed()
    frames = ["left", "right"] * 3 + ["right"] * 6
    shots = [shot for n, frame in enumerate(frames) for shot in feed.image(1 + n, frame)]
    assert [(s.surroundings.frame_id, s.timeline) for s in shots] == [("left", 0)] * 3 + [
        ("right", 1)
    ] * 3
    assert "right shares a topic with left" in feed.said()


@pytest.mark.parametrize(
    ("info", "cause"),
    [
        ({"frame": "depth_optical_frame"}, "it is for depth_optical_frame"),
        ({"camera": replace(CAMERA, cx=0)}, "principal point"),
        ({"camera": replace(CAMERA, cy=900)}, "principal point"),
        ({"camera": replace(CAMERA, fx=3.6, fy=3.6)}, "no lens has"),
        ({"tx": -520 * 60}, "baseline"),
    ],
)
def test_a_calibration_that_cannot_be_this_cameras_is_not_believed(info, cause):
    feed = Feed()
    feed.info(**info)
    [shot] = feed.image(1)
    assert (shot.camera.fx, shot.is_calibrated) == (pytest.approx(ASSUMED_FX), False)
    assert cause in feed.said()
    feed.info()
    assert feed.image(2)[0].camera == CAMERA


def test_a_calibration_in_another_frame_at_the_same_lens_is_believed():
    feed = Feed()
    feed.info(frame="camera_link")
    feed.front_end.add_transforms(transform("camera_link", FRAME, rotation=OPTICAL_IN_BODY), True)
    assert feed.image(1)[0].camera == CAMERA


def test_the_assumed_angle_lies_over_the_long_side():
    [upright] = Feed().image(1, pixels=np.zeros((640, 480, 3), np.uint8))
    assert upright.camera.fx == pytest.approx(ASSUMED_FX)


@pytest.mark.parametrize(("frame", "x_m"), [("left_optical", 0.12), ("right_optical", 0.0)])
def test_a_right_image_in_the_left_cameras_frame_is_a_baseline_away(frame, x_m):
    feed = Feed()
    feed.info(frame=frame, tx=-520 * 0.12)
    [shot] = feed.image(1, frame)
    assert shot.surroundings.optical.translation_m == pytest.approx((x_m, 0, 0))


@pytest.mark.parametrize(
    ("link", "is_body"),
    [
        (transform("base_link", "camera", (0, 0, 1)), True),
        (transform("camera", "camera_optical_frame", rotation=OPTICAL_IN_BODY), True),
        (transform("base_link", "camera", (0, 0, 1), OPTICAL_IN_BODY), False),
        (transform("base_link", "elsewhere"), False),
    ],
)
def test_tf_tells_a_body_frame_from_an_optical_one(link, is_body):
    feed = Feed()
    feed.front_end.add_transforms(link, True)
    ahead = feed.image(1, "camera")[0].surroundings.optical.rotation[:, 2]
    assert ahead == pytest.approx((1, 0, 0) if is_body else (0, 0, 1))


def test_static_transforms_outlive_a_jump_in_time_and_moving_ones_start_again():
    feed = Feed(targets={"door": TargetSettings(frame="door")})
    feed.front_end.add_transforms(transform("odom", "door", (1, 0, 0)), True)
    for stamp_s, x_m in ((100, 0.1), (5, 0.2), (5.1, 0.3)):
        feed.front_end.add_transforms(transform("odom", FRAME, (x_m, 0, 0), stamp_s=stamp_s), False)
        shots = feed.image(stamp_s)
    assert [shot.surroundings.targets[0].position_m[0] for shot in shots] == pytest.approx(
        [0.8, 0.7]
    )


def test_depth_from_a_camera_that_tf_puts_elsewhere_is_not_used():
    feed, depth = Feed(), Image(header=header_at(1, "depth"), encoding="16UC1")
    feed.front_end.add_depth(depth, 0.0)
    assert feed.image(1)[0].depth
    feed.front_end.add_transforms(transform(FRAME, "depth", (0.015, 0, 0)), True)
    assert feed.image(1.03)[0].depth is None
    assert "not aligned" in feed.said()
