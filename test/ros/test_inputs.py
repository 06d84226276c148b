"""Cameras, detectors and clocks as robots have them."""

import math

import cv2
import numpy as np
import pytest
from helpers import LEFT, PAIR, PERSON, PICTURE, RIGHT, WALL, encoded
from ros_helpers import heads_for, xyz
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from tokenhpe_ros.geometry.boxes import scaled
from tokenhpe_ros.inputs.fields import seconds
from tokenhpe_ros.offline.scene import compose, crowd
from tokenhpe_ros.ros.messages import faces_message, image_message
from tokenhpe_ros.runtime.shipped import shipped_checkpoint
from tools.rig import BEST_EFFORT, header_at

SMALL, SMALL_BOX = cv2.resize(PICTURE, (320, 240)), scaled(PERSON.box, 0.5, 0.5)


def test_a_camera_may_restart_with_another_qos_and_size(running):
    [before] = heads_for(running, PICTURE, [PERSON.box])
    running.node.destroy_publisher(running.images)
    running.images = running.node.create_publisher(Image, "image", BEST_EFFORT)
    running.warm_up(SMALL, [SMALL_BOX])
    [after] = heads_for(running, SMALL, [SMALL_BOX])
    assert xyz(after.bbox.center.position) == pytest.approx(
        xyz(before.bbox.center.position), abs=0.03
    )
    assert "640x480 and the image is 320x240" in running.log


def test_a_best_effort_camera_is_matched(make_rig):
    rig = make_rig(qos=BEST_EFFORT)
    rig.start()
    rig.warm_up(SMALL, [SMALL_BOX])
    assert len(heads_for(rig, SMALL, [SMALL_BOX])) == 1


def test_other_encodings_give_nearly_the_same_position(running):
    [plain] = heads_for(running, PICTURE, [PERSON.box])
    for encoding in ("rgb8", "mono16", "bayer_grbg8", "yuv422_yuy2", "nv21"):
        image = Image(**vars(encoded(PICTURE, encoding, padding=2, big_endian=True)))
        [head] = heads_for(running, image, [PERSON.box], times=3)
        assert xyz(head.bbox.center.position) == pytest.approx(
            xyz(plain.bbox.center.position), abs=0.02
        )


def test_a_compressed_camera_is_found_and_a_cut_off_jpeg_costs_one_frame(rig):
    rig.node.destroy_publisher(rig.images)
    rig.images = rig.node.create_publisher(CompressedImage, "image/compressed", 10)
    data = cv2.imencode(".jpg", PICTURE)[1].tobytes()
    whole = CompressedImage(format="bgr8; jpeg compressed bgr8", data=data)
    rig.start()
    rig.warm_up(whole, [PERSON.box])
    [before] = heads_for(rig, whole, [PERSON.box])
    cut = rig.send(CompressedImage(format="jpeg", data=data[: len(data) // 3]), [PERSON.box])
    rig.wait(lambda: "cut off" in rig.log)
    assert [head.id for head in heads_for(rig, whole, [PERSON.box])] == [before.id]
    assert cut not in [message.header for message in rig.received["~/heads"]]


def test_bad_messages_are_named_and_never_stop_the_node(running):
    unknown = image_message(header_at(0), PICTURE)
    unknown.encoding = "hsv8"
    running.send(unknown, [PERSON.box])
    running.wait(lambda: "unknown encoding 'hsv8'" in running.log)
    heads_for(running, PICTURE, [(math.nan, 0, 50, 50), PERSON.box])
    running.wait(lambda: "is not finite" in running.log)
    running.faces.publish(faces_message(running.next_header(), [PERSON.box] * 1025))
    running.wait(lambda: "the limit is 1024" in running.log)
    assert len(heads_for(running, PICTURE, [PERSON.box])) == 1


@pytest.mark.parametrize("info", [None, CameraInfo()])
def test_a_missing_or_zero_calibration_gives_a_warning_and_a_sound_pose(rig, info):
    rig.start()
    rig.warm_up(PICTURE, [PERSON.box], None)
    for _ in range(5):
        if info:
            rig.infos.publish(info)
        [head] = heads_for(rig, PICTURE, [PERSON.box], None)
    assert "field of view of 60 degrees" in rig.log
    assert 0.6 < head.bbox.center.position.z < 1.0
    sent = [t.transform.translation for tf in rig.received["/tf"] for t in tf.transforms]
    assert np.isfinite([xyz(translation) for translation in sent]).all()


def test_late_approximate_boxes_of_mixed_classes_start_a_track(rig):
    rig.start()
    rig.warm_up(WALL, [])
    headers = []
    for _ in range(6):
        headers.append(rig.send(PAIR, None))
        rig.spin(0.1)
    faces = faces_message(header_at(seconds(headers[1].stamp) + 0.008, ""), [LEFT.box, RIGHT.box])
    faces.detections[1].results[0].hypothesis.class_id = "person"
    rig.faces.publish(faces)
    for header in (headers[1], headers[-1]):  # its own image, and then the newest
        [head] = rig.answer(header).detections
        assert head.bbox.center.position.x < 0
    assert len(heads_for(rig, PAIR, None)) == 1


def test_one_late_message_resets_nothing_and_a_looping_bag_resumes(rig):
    rig.start(use_sim_time=True)
    rig.warm_up(PICTURE, [PERSON.box])
    [before] = heads_for(rig, PICTURE, [PERSON.box])
    for behind_s, cause in ((0, "repeated stamp"), (5, "late image")):
        rig.send(PICTURE, [PERSON.box], header=header_at(rig.stamp_s - behind_s))
        rig.wait(lambda cause=cause: cause in rig.log)
    assert [head.id for head in heads_for(rig, PICTURE, None)] == [before.id]
    stamps_s = [seconds(message.header.stamp) for message in rig.received["~/heads"]]
    assert stamps_s == sorted(set(stamps_s))

    rig.stamp_s = 10.0
    rig.send(PICTURE, [PERSON.box])
    rig.spin(0.5)
    assert len(heads_for(rig, PICTURE, [PERSON.box])) == 1


def test_an_inference_error_costs_one_frame(rig, tmp_path):
    """The model's graph is fixed to one face, so ONNX Runtime raises on two."""
    onnx = pytest.importorskip("onnx")
    model = onnx.load(shipped_checkpoint(11).with_suffix(".onnx"))
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    onnx.save(model, tmp_path / "single.onnx")
    rig.start(model=str(tmp_path / "single.onnx"), device="cpu")
    rig.warm_up(PAIR, [LEFT.box])
    rig.send(PAIR, [LEFT.box, RIGHT.box])
    rig.wait(lambda: "failed frame" in rig.log)
    assert len(heads_for(rig, PAIR, [LEFT.box])) == 1


def test_a_burst_leaves_no_backlog(running):
    people = crowd(30)
    picture, boxes = compose(people), [person.box for person in people]
    heads_for(running, picture, boxes)
    running.received["~/heads"].clear()
    image = image_message(header_at(0), picture)
    headers = [running.send(image, None) for _ in range(100)]
    running.answer(headers[-1])
    assert len(running.received["~/heads"]) < 50


def test_an_empty_frame_id_is_named_and_replaced(rig):
    rig.start()
    rig.warm_up(PICTURE, [PERSON.box])
    answer = rig.answer(rig.send(PICTURE, None, header=header_at(rig.stamp_s + 0.1, "")))
    assert answer.header.frame_id
    assert "Set optical_frame" in rig.log


def test_a_camera_that_stamps_every_image_zero_is_answered(rig):
    rig.start()
    rig.warm_up(PICTURE, [PERSON.box], header=header_at(0))
    answers = rig.received["~/heads"]
    rig.wait(
        lambda: sum(len(a.detections) for a in answers) > 8,
        lambda: rig.send(PICTURE, [PERSON.box], header=header_at(0)),
    )
    assert len({head.id for answer in answers for head in answer.detections}) == 1
    assert seconds(answers[-1].header.stamp) > seconds(answers[-2].header.stamp) > 0
    assert "no stamps" in rig.log
