"""Look-ups, against the real tf2_ros where it is installed."""

import importlib.util

import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from helpers import PERSON, PICTURE, panned
from ros_helpers import heads_for, xyz
from tf2_msgs.msg import TFMessage

from tokenhpe_ros.geometry.rotations import to_xyzw
from tokenhpe_ros.offline.scene import CAMERA
from tokenhpe_ros.ros.messages import set_xyz, set_xyzw
from tools.rig import FRAME, header_at

HAS_TF2 = importlib.util.find_spec("tf2_ros") is not None
needs_tf2 = pytest.mark.skipif(not HAS_TF2, reason="tf2_ros is not installed")


def in_odom(stamp_s, child, rotation, translation_m):
    message = TransformStamped(header=header_at(stamp_s, "odom"), child_frame_id=child)
    set_xyz(message.transform.translation, translation_m)
    set_xyzw(message.transform.rotation, to_xyzw(rotation))
    return message


@needs_tf2
def test_a_head_and_a_target_stay_put_while_the_camera_pans(rig):
    rig.start(fixed_frame="odom", smoothing=5, targets={"tablet": {"size_m": 0.2}})
    rig.warm_up(PICTURE, [PERSON.box])
    broadcaster = rig.node.create_publisher(TFMessage, "/tf", 100)
    rig.wait(lambda: broadcaster.get_subscription_count() > 1)
    places_m = []
    for step in range(30):
        view, turn = panned(PICTURE, CAMERA, 12 * np.sin(step / 5))
        header = rig.next_header()
        camera = in_odom(rig.stamp_s, FRAME, turn, (0, 0, 0))
        tablet = in_odom(rig.stamp_s, "tablet", np.eye(3), (1, 0, 0.5))
        broadcaster.publish(TFMessage(transforms=[camera, tablet]))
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
    assert HAS_TF2 or "cannot import tf2_ros" in rig.log
