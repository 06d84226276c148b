"""TF through the node."""

import numpy as np
import pytest
from helpers import PERSON, PICTURE, panned
from rclpy.qos import DurabilityPolicy, QoSProfile
from recordings import transform
from ros_helpers import heads_for, xyz, xyzw
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage

from tokenhpe_ros.offline.scene import CAMERA, compose, crowd
from tools.rig import FRAME


def tf_publisher(rig, topic="/tf"):
    latched = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    publisher = rig.node.create_publisher(TFMessage, topic, 100 if topic == "/tf" else latched)
    rig.wait(lambda: publisher.get_subscription_count() > (topic == "/tf"))
    rig.spin(0.3)
    return publisher


def test_a_head_and_a_target_stay_put_while_the_camera_pans(rig):
    rig.start(fixed_frame="odom", smoothing=5, targets={"tablet": {"size_m": 0.2}})
    rig.warm_up(PICTURE, [PERSON.box])
    broadcaster = tf_publisher(rig)
    places_m = []
    for step in range(30):
        view, turn = panned(PICTURE, CAMERA, 12 * np.sin(step / 5))
        header = rig.next_header()
        broadcaster.publish(transform("odom", FRAME, rotation=turn, stamp_s=rig.stamp_s))
        broadcaster.publish(transform("odom", "tablet", (1, 0, 0.5), stamp_s=rig.stamp_s))
        rig.spin(0.05)
        [head] = heads_for(rig, view, None, header=header)
        places_m.append(turn @ xyz(head.bbox.center.position))
    assert np.ptp(places_m[10:], axis=0).max() < 0.01
    [attention] = rig.answer(header, "~/attention").detections
    [tablet] = [result for result in attention.results if result.hypothesis.class_id == "tablet"]
    assert turn @ xyz(tablet.pose.pose.position) == pytest.approx((1, 0, 0.5), abs=1e-6)


def test_a_frame_that_cannot_be_found_is_named_and_poses_go_on(rig):
    rig.start(fixed_frame="odom")
    rig.warm_up(PICTURE, [PERSON.box])
    assert len(heads_for(rig, PICTURE, [PERSON.box])) == 1
    assert "no transform to odom" in rig.log


def test_a_busy_node_keeps_up_with_many_transforms_for_each_image(rig):
    people = crowd(16)
    frame = compose(people), [person.box for person in people]
    rig.start(targets={"tablet": {"size_m": 0.2}})
    rig.warm_up(*frame)
    broadcaster = tf_publisher(rig)
    for step in range(10):
        header = rig.next_header()
        for part in range(-29, 1):
            x_m, stamp_s = step + part / 30, rig.stamp_s + part / 1000
            broadcaster.publish(transform(FRAME, "tablet", (x_m, 0, 0), stamp_s=stamp_s))
        answer = rig.answer(rig.send(*frame, header=header), "~/attention")
        [tablet] = [r for r in answer.detections[0].results if r.hypothesis.class_id == "tablet"]
        assert tablet.pose.pose.position.x == pytest.approx(step, abs=0.1)


def test_poses_are_right_in_a_body_frame(rig):
    def send():
        header = rig.next_header()
        header.frame_id = "camera_link"
        return heads_for(rig, PICTURE, [PERSON.box], header=header)

    rig.start()
    tf_publisher(rig, "/tf_static").publish(transform("base_link", "camera_link", (0, 0, 1)))
    rig.wait(lambda: rig.images.get_subscription_count() and rig.faces.get_subscription_count())
    rig.spin(1)
    [head] = send()
    assert xyz(head.bbox.center.position) == pytest.approx((0.78, 0, 0.04), abs=0.08)
    facing, _, crown = Rotation.from_quat(xyzw(head.bbox.center.orientation)).as_matrix().T
    assert min(-facing[0], crown[2]) > 0.9
    assert np.argmax(head.results[0].pose.covariance.reshape(6, 6).diagonal()[:3]) == 0
