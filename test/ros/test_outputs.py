"""What the node publishes, from its own process over DDS."""

import re
import struct

import cv2
import numpy as np
import pytest
from helpers import LEFT, PAIR, PERSON, PICTURE, RIGHT, WALL, degrees_between, depth_message
from ros_helpers import diagnostics, heads_for, xyz, xyzw
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CompressedImage, Image
from visualization_msgs.msg import Marker

from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.offline.scene import CAMERA
from tokenhpe_ros.ros.messages import faces_message
from tools.rig import FRAME


def test_pose_heads_and_tf_agree_with_the_estimator(running, estimator):
    [expected] = estimator.estimate(PICTURE, [PERSON.box], CAMERA)
    header = running.send(PICTURE, [PERSON.box])
    pose, [head] = running.answer(header, "~/pose"), running.answer(header).detections
    assert pose.header == header
    assert xyz(pose.pose.position) == pytest.approx(expected.position, abs=0.02)
    rotation = Rotation.from_quat(xyzw(pose.pose.orientation))
    assert degrees_between(rotation.as_matrix(), expected.matrix) < 2
    assert head.results[0].pose.pose == pose.pose
    assert np.linalg.eigvalsh(head.results[0].pose.covariance.reshape(6, 6)).min() > 0

    running.wait(lambda: running.received["/tf"][-1].transforms[0].header == header)
    face, gaze = running.received["/tf"][-1].transforms
    assert (face.header.frame_id, face.child_frame_id) == (FRAME, f"face_{head.id}")
    assert (gaze.header.frame_id, gaze.child_frame_id) == (f"face_{head.id}", f"gaze_{head.id}")
    assert face.transform.rotation == pose.pose.orientation
    assert np.array_equal(xyz(face.transform.translation), xyz(pose.pose.position))
    assert xyzw(gaze.transform.rotation).tolist() == [-0.5, 0.5, -0.5, 0.5]


def test_unusable_detector_ids_give_distinct_legal_stable_frames(rig):
    rig.start(follow_s=0)
    rig.warm_up(WALL, [])
    seen = set()
    for step, ids in enumerate([("7", ""), ("a b", "7"), ("0", "0"), ("", "")]):
        header = rig.next_header()
        faces = faces_message(header, [LEFT.box, RIGHT.box][:: (-1) ** step])
        faces.detections[0].id, faces.detections[1].id = ids
        rig.faces.publish(faces)
        seen.add(tuple(head.id for head in heads_for(rig, PAIR, None, header=header)))
    [(left, right)] = seen
    assert left != right
    assert all(re.fullmatch(r"[A-Za-z]\w*", name) for name in (left, right))


def test_a_lost_face_leaves_tf_and_rviz_and_a_short_dropout_keeps_its_name(make_rig):
    rig = make_rig("~/markers")
    rig.start()
    rig.warm_up(PICTURE, [PERSON.box])
    [before], markers = heads_for(rig, PICTURE, [PERSON.box]), rig.received["~/markers"]
    shown = {marker.ns: marker for marker in markers[-1].markers}
    assert {"heads", "cones", "ids", "targets"} <= shown.keys()
    assert shown["ids"].text == before.id

    assert heads_for(rig, WALL, [], times=2) == []
    rig.spin(0.3)
    rig.received["/tf"].clear()
    assert heads_for(rig, WALL, [], times=3) == []
    assert rig.received["/tf"] == []
    assert markers[-1].markers[0].action == Marker.DELETEALL
    assert "heads" not in {marker.ns for marker in markers[-1].markers}
    assert [head.id for head in heads_for(rig, PICTURE, [PERSON.box])] == [before.id]


def test_attention_ranks_targets_and_attending_ends_with_the_input(rig):
    rig.start(targets={"door": {"position_m": [2.0, 0.0, 1.0], "size_m": 1}})
    rig.warm_up(PICTURE, [PERSON.box])
    heads_for(rig, PICTURE, [PERSON.box], times=20)
    [head] = rig.answer(rig.send(PICTURE, None), "~/attention").detections
    robot, _, door = head.results
    assert [result.hypothesis.class_id for result in head.results] == ["robot", "none", "door"]
    assert robot.hypothesis.score > 0.5 > door.hypothesis.score
    assert xyz(door.pose.pose.position).tolist() == [2, 0, 1]
    assert any(message.data for message in rig.received["~/attending"][-3:])
    assert rig.spin(10, until=lambda: not rig.received["~/attending"][-1].data)


def test_boxes_in_the_networks_resolution_are_rescaled_and_the_crop_is_shown(make_rig, estimator):
    rig = make_rig("~/debug_image")
    rig.start(boxes_width=320, boxes_height=320)
    box = tuple(np.multiply(PERSON.box, (1 / 2, 2 / 3) * 2))
    rig.warm_up(PICTURE, [box], topic="~/debug_image")
    picture = Frame.from_message(rig.answer(rig.send(PICTURE, [box]), "~/debug_image")).bgr()
    _, columns = np.nonzero((picture != PICTURE).any(2)[260:280])  # below the axes
    half_px = estimator.spec.crop.scale * PERSON.size_px / 2
    edges_px = PERSON.x_px - half_px, PERSON.x_px + half_px
    assert (columns.min(), columns.max()) == pytest.approx(edges_px, abs=12)


@pytest.mark.parametrize("encoding", ["raw", "16UC1", "32FC1"])
def test_an_aligned_depth_image_measures_the_range(running, encoding):
    depth, topic = Image(**vars(depth_message(np.full((240, 320), 950, "<u2")))), "depth"
    if encoding != "raw":
        stored = 950 if encoding == "16UC1" else round(10100 / 0.95 - 1009)  # inverse depth
        png = cv2.imencode(".png", np.full((240, 320), stored, np.uint16))[1].tobytes()
        data, topic = struct.pack("<iff", 0, 10100, -1009) + png, "depth/compressedDepth"
        depth = CompressedImage(format=f"{encoding}; compressedDepth png", data=data)
    depths = running.node.create_publisher(type(depth), topic, 10)
    running.wait(depths.get_subscription_count)
    for _ in range(40):
        depth.header = running.next_header()
        depths.publish(depth)
        [head] = heads_for(running, PICTURE, [PERSON.box], header=depth.header)
    assert head.bbox.center.position.z == pytest.approx(0.95, abs=0.02)
    assert head.results[0].pose.covariance[14] < 0.03**2


def test_diagnostics_give_rates_times_drops_and_the_model(running):
    def reported():
        return {
            pair.key: pair.value
            for report in running.received["/diagnostics"]
            for pair in report.status[0].values
        }

    diagnostics(running)
    running.wait(
        lambda: {"dropped: unusable box", "estimate (ms)"} <= reported().keys(),
        lambda: running.send(PICTURE, [PERSON.box, (0, 0, 0, 0)]),
    )
    values = reported()
    assert float(values["answers rate (Hz)"]) > 0
    assert 0 < float(values["estimate (ms)"]) < float(values["time in node (ms)"])
    assert "output age (ms)" in values
    assert "tokenhpe_11" in values["model"]
    assert values["device"] in running.log


def test_two_cameras_in_two_namespaces_share_no_frame(make_rig):
    rigs = make_rig(), make_rig()
    for rig in rigs:
        rig.start()
    for rig in rigs:
        rig.warm_up(PICTURE, [PERSON.box])
    [first], [second] = (heads_for(rig, PICTURE, [PERSON.box]) for rig in rigs)
    assert first.id != second.id
