"""The nodes with a camera and nobody's boxes."""

import numpy as np
import pytest
from helpers import LEFT, PAIR, PICTURE, RIGHT, WALL
from ros_helpers import diagnostics, heads_for, set_parameter
from vision_msgs.msg import Detection2DArray

from tokenhpe_ros.inputs.fields import face_detections
from tokenhpe_ros.offline.scene import compose
from tokenhpe_ros.runtime.shipped import shipped_checkpoint
from training.detector.evaluate import is_found_by


@pytest.fixture
def alone(rig):
    rig.node.destroy_publisher(rig.faces)
    return rig


def test_a_camera_is_enough_and_a_newcomer_is_answered_within_three_frames(alone):
    alone.period_s = 0.125  # so that a busy machine has time to search; benchmarks/ counts at 30 Hz
    alone.start()
    alone.warm_up(WALL, None)
    assert heads_for(alone, WALL, None) == []
    [first] = heads_for(alone, compose([LEFT]), None, times=3)
    assert heads_for(alone, PAIR, None, times=3)[0].id == first.id
    assert len(heads_for(alone, PAIR, None)) == 2
    assert "head_detector" in diagnostics(alone)[1]["detector"]
    assert alone.node.count_subscribers("image") == 1
    assert "no boxes" not in alone.log


def test_the_search_gives_way_to_a_users_boxes_and_resumes_when_they_stop(alone):
    alone.start()
    alone.warm_up(WALL, None)
    alone.faces = alone.node.create_publisher(Detection2DArray, "faces", 10)
    alone.wait(lambda: "standing by" in alone.log, lambda: alone.send(WALL, None))
    alone.warm_up(PAIR, [RIGHT.box])
    assert len(heads_for(alone, PAIR, [RIGHT.box], times=5)) == 1
    alone.node.destroy_publisher(alone.faces)
    alone.wait(lambda: len(heads_for(alone, PAIR, None)) == 2)


def test_builtin_searches_beside_a_users_boxes_and_can_be_turned_off(rig):
    rig.start(detector="builtin")
    rig.warm_up(PAIR, [RIGHT.box])
    assert len(heads_for(rig, PAIR, [RIGHT.box], times=5)) == 2
    refusal = set_parameter(rig, "detector_model", str(shipped_checkpoint(11)))
    assert "is a pose model" in refusal.reason
    assert set_parameter(rig, "detector", "none").successful
    assert diagnostics(rig)[1]["detector"] == f"{rig.namespace}/faces"


def test_the_detector_node_publishes_faces_until_another_does(alone):
    """With the parameters of release 0.1."""
    received = []
    alone.node.create_subscription(Detection2DArray, "faces", lambda m: received.append(m), 10)
    alone.start("detector_node", give_way=True, detector_model="cascade", max_rate_hz=30)
    alone.wait(lambda: received, lambda: alone.send(PAIR, None))
    left, right = sorted(face.box for face in face_detections(received[0]))
    assert is_found_by(LEFT.box, left)
    assert is_found_by(RIGHT.box, right)
    alone.node.create_publisher(Detection2DArray, "faces", 10)
    assert alone.spin(20, until=lambda: "standing by" in alone.log)


def test_a_camera_that_is_upside_down_needs_no_setting(alone):
    upside_down = np.rot90(PICTURE, 2).copy()
    alone.start()
    alone.warm_up(upside_down, None, topic="~/pose")
    [head] = heads_for(alone, upside_down, None)
    q = head.bbox.center.orientation
    assert 2 * (q.y * q.z - q.x * q.w) > 0.95  # the y of the crown's direction: down the image
