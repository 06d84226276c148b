"""Getting a picture in, and rviz on to it."""

import os
import sys
import xml.etree.ElementTree as ElementTree

import cv2
import numpy as np
import pytest
from helpers import PERSON, PICTURE, ROOT
from recordings import write_bag
from sensor_msgs.msg import CompressedImage

from tokenhpe_ros.inputs.fields import seconds
from tokenhpe_ros.offline.scene import CAMERA
from tokenhpe_ros.offline.video import VideoWriter
from tokenhpe_ros.ros.messages import camera_info_message, image_message, jpeg_message
from tools.rig import BEST_EFFORT, FRAME, header_at


@pytest.mark.parametrize(
    ("qos", "raw_every", "changes"),
    [(BEST_EFFORT, 3, True), (10, 10**6, True), (BEST_EFFORT, 1, False)],
)
def test_lost_raw_images_give_way_to_compressed_ones_with_none_missed(
    make_rig, qos, raw_every, changes
):
    rig, small = make_rig(qos=qos), cv2.resize(PICTURE, (320, 240))
    compressed = rig.node.create_publisher(CompressedImage, "image/compressed", qos)
    rig.start(detector="builtin")
    rig.wait(compressed.get_subscription_count)
    rig.spin(0.5)
    for number in range(1, 41):
        header = rig.next_header()
        rig.infos.publish(camera_info_message(header, CAMERA))
        if number % raw_every == 0:
            rig.images.publish(image_message(header, small))
        compressed.publish(jpeg_message(header, small))
        rig.answer(header)
        rig.spin(0.03)
    rig.wait(lambda: not (rig.images if changes else compressed).get_subscription_count())
    assert ("changing over" in rig.log) == changes
    assert len(rig.received["~/heads"]) == 40


@pytest.mark.parametrize("kind", ["video", "bag", "picture"])
def test_the_camera_node_plays_in_a_loop_at_the_files_own_pace(rig, tmp_path, kind):
    path = tmp_path / {"video": "in.avi", "bag": "bag", "picture": "in.png"}[kind]
    if kind == "video":
        video = VideoWriter(path, 10)
        for _ in range(4):
            video.write(PICTURE)
        video.close()
    elif kind == "bag":
        write_bag(
            path,
            [(n / 10, "/image", image_message(header_at(5 + n / 10), PICTURE)) for n in range(4)],
        )
    else:
        cv2.imwrite(str(path), PICTURE)
    for publisher in (rig.images, rig.infos, rig.faces):
        rig.node.destroy_publisher(publisher)
    rig.start()
    rig.run(
        sys.executable,
        "-m",
        "tokenhpe_ros.camera",
        str(path),
        "--ros-args",
        "-r",
        f"__ns:={rig.namespace}",
    )
    rig.wait(lambda: len(rig.received["~/pose"]) > 12)
    steps_s = np.diff([seconds(pose.header.stamp) for pose in rig.received["~/pose"]])
    assert kind == "picture" or np.median(steps_s) > 0.08


def test_a_camera_that_is_not_there_is_named(rig):
    assert rig.run(sys.executable, "-m", "tokenhpe_ros.camera", "nowhere.mp4").wait(40) == 1
    assert "nowhere.mp4 does not exist" in rig.log


def test_rviz_is_opened_on_the_frame_that_the_heads_are_in(running, tmp_path):
    (tmp_path / "rviz2").write_text('#!/bin/sh\necho "opened with $*"\n')
    (tmp_path / "rviz2").chmod(0o755)
    command = (
        sys.executable,
        "-m",
        "tokenhpe_ros.ros.rviz",
        "-d",
        "own.rviz",
        "--ros-args",
        "-r",
        f"__ns:={running.namespace}",
    )
    running.run(*command, environment=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    running.wait(lambda: "opened with" in running.log, lambda: running.send(PICTURE, [PERSON.box]))
    assert f"opened with -f {FRAME} -d own.rviz" in running.log


def test_the_profile_adds_no_transport_that_leaves_the_machine():
    profile = ElementTree.parse(ROOT / "config" / "fastdds_images.xml")
    assert [kind.text for kind in profile.findall(".//{*}transport_descriptor/{*}type")] == ["SHM"]
