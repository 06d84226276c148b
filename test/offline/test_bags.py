"""`tokenhpe predict` on bags, as recorders leave them."""

import shutil
import sqlite3
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import PAIR, RIGHT, depth_message
from recordings import write_bag
from rosbags.rosbag2 import StoragePlugin
from sensor_msgs.msg import Image

from tokenhpe_ros.cli import main
from tokenhpe_ros.offline.scene import CAMERA
from tokenhpe_ros.ros.messages import camera_info_message, faces_message, image_message
from tools.rig import header_at

STAMPS_S = [100 + number / 30 for number in range(10)]


def camera(name="/camera", stamps_s=STAMPS_S, rate_hz=30, info=CAMERA):
    for number, stamp_s in enumerate(stamps_s):
        yield number / rate_hz, f"{name}/image_raw", image_message(header_at(stamp_s), PAIR)
        if info:
            yield (
                number / rate_hz + 0.001,
                f"{name}/camera_info",
                camera_info_message(header_at(stamp_s), info),
            )


def boxes(stamps_s=STAMPS_S, label="face", found=(RIGHT.box,)):
    """Recorded late."""
    for number, stamp_s in enumerate(stamps_s):
        message = faces_message(header_at(stamp_s), found)
        for detection in message.detections:
            detection.results[0].hypothesis.class_id = label
        yield number / 30 + 0.2, "/faces", message


def storage_file(bag):
    return next(path for path in bag.iterdir() if path.suffix != ".yaml")


@pytest.mark.parametrize("plugin", StoragePlugin)
def test_a_bag_brings_its_calibration_and_boxes_whatever_its_name(rows_of, estimator, plugin):
    bag = write_bag(Path("bag"), [*camera(), *boxes()], plugin)
    [expected], rows = estimator.estimate(PAIR, [RIGHT.box], CAMERA), rows_of(bag)
    assert [row["frame"] for row in rows] == list(range(10))
    assert [rows[0][f"{axis}_m"] for axis in "xyz"] == pytest.approx(expected.position, abs=1e-3)
    assert len(rows_of(storage_file(bag), "--detector", "builtin")) == 20
    assert len(rows_of(shutil.copy(storage_file(bag), "recording.dat"))) == 10


@pytest.mark.parametrize("options", [(), ("--follow-s", 0)])
def test_a_bag_that_loops_each_second_keeps_every_row_and_its_boxes(rows_of, options):
    stamps_s = [100 + number % 30 / 30 for number in range(65)]
    rows = rows_of(write_bag(Path("bag"), [*camera(stamps_s=stamps_s), *boxes(stamps_s)]), *options)
    assert [row["frame"] for row in rows] == list(range(65))


def test_a_swapped_pair_costs_one_frame_and_renames_nobody(rows_of, caplog):
    stamps_s = [STAMPS_S[index] for index in (0, 1, 3, 2, 4, 5)]
    rows = rows_of(write_bag(Path("bag"), camera(stamps_s=stamps_s)))
    assert (len(rows), {row["id"] for row in rows}) == (10, {"p1", "p2"})
    assert "Dropped 1 for late image" in caplog.text


@pytest.mark.parametrize(
    "useless",
    [{"label": "person"}, {"found": ()}, {"found": [(9, 9, 70, 70)]}, {"stamps_s": [7.0]}],
)
def test_boxes_that_yield_no_head_do_not_blind_the_command(rows_of, caplog, useless):
    assert len(rows_of(write_bag(Path("bag"), [*camera(), *boxes(**useless)]))) == 20
    assert "no heads in the boxes" in caplog.text or "stamps never match" in caplog.text


def test_a_bag_with_two_cameras_asks_which(capsys, rows_of):
    write_bag(Path("bag"), [*camera("/left"), *camera("/right")])
    assert main(["predict", "bag"]) == 1
    assert "--image-topic" in capsys.readouterr().err
    assert len(rows_of("bag", "--image-topic", "left/image_raw")) == 20


def test_a_depth_cameras_calibration_and_depth_are_left_alone(rows_of, caplog):
    header = header_at(100, "depth_optical_frame")
    depth = Image(header=header, **vars(depth_message(np.full((48, 64), 900, "u2"))))
    info = camera_info_message(header, replace(CAMERA, fx=210, fy=210))
    alone = list(camera("/depth_camera/color", info=None))
    others = (0, "/depth_camera/depth/image", depth), (0, "/depth_camera/depth/camera_info", info)
    rows = rows_of(write_bag(Path("bag"), [*alone, *others]))
    assert [row["z_m"] for row in rows] == [
        row["z_m"] for row in rows_of(write_bag(Path("alone"), alone))
    ]
    assert "--camera-info-topic" in caplog.text
    assert "--depth-topic" in caplog.text


@pytest.mark.parametrize("plugin", StoragePlugin)
def test_a_cut_bag_keeps_its_rows_and_fails_unless_it_was_never_finished(rows_of, caplog, plugin):
    file = storage_file(write_bag(Path("bag"), camera(), plugin))
    file.write_bytes(file.read_bytes()[: round(0.65 * file.stat().st_size)])
    assert main(["predict", "bag", "-o", "heads.csv"]) == 1
    count = len(Path("heads.csv").read_text().splitlines()) // 2
    assert count in (5, 6)
    assert f"the first {count} images" in caplog.text
    Path("bag/metadata.yaml").unlink()
    assert len(rows_of("bag")) == 2 * count
    assert "unfinished bag" in caplog.text


def test_what_a_killed_recorder_left_in_sqlites_log_is_read(rows_of):
    file = storage_file(write_bag(Path("bag"), camera(), StoragePlugin.SQLITE3))
    Path("bag/metadata.yaml").unlink()
    database = sqlite3.connect(file, isolation_level=None)
    database.execute("CREATE TEMP TABLE later AS SELECT * FROM messages WHERE id > 16")
    database.execute("DELETE FROM messages WHERE id > 16")
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("INSERT INTO messages SELECT * FROM later")
    assert len(rows_of(shutil.copytree("bag", "killed"))) == 20
    database.close()


def test_a_bag_at_an_odd_rate_gives_an_annotated_video(rows_of):
    stamps_s = [100 + number / 89.937 for number in range(10)]
    write_bag(Path("bag"), camera(stamps_s=stamps_s, rate_hz=89.937, info=None))
    assert len(rows_of("bag", "--annotated", "drawn.mp4")) == 20
    assert cv2.VideoCapture("drawn.mp4").get(cv2.CAP_PROP_FRAME_COUNT) == 10


@pytest.mark.parametrize(
    ("name", "count", "z_m"),
    [
        ("compressed_depth", 6, 1.3),
        ("fisheye", 6, 1.2),
        ("unfinished", 4, 1.2),
        ("zero_stamps", 6, 1.2),
    ],
)
def test_a_reported_bag_gives_the_right_range(rows_of, research_data, name, count, z_m):
    rows = rows_of(research_data(f"data/reported/{name}"))
    assert [row["z_m"] for row in rows] == pytest.approx(
        [z_m] * count, abs=0.01 if z_m == 1.3 else 0.08
    )
