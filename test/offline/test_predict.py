"""`tokenhpe predict` and `tokenhpe bench`."""

import csv
import json
import pickle
import re
from functools import partial

import cv2
import numpy as np
import pytest
from helpers import PAIR, PICTURE, RIGHT
from rclpy.serialization import serialize_message
from rosbags.rosbag2 import StoragePlugin, Writer

from tokenhpe_ros.cli import main
from tokenhpe_ros.offline.bag import typestore
from tokenhpe_ros.offline.plot import Plot
from tokenhpe_ros.offline.scene import CAMERA, compose, placements_at
from tokenhpe_ros.offline.video import VideoWriter
from tokenhpe_ros.ros import messages
from tools.rig import header_at


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows_of(capsys, *arguments):
    assert main(["predict", *map(str, arguments)]) == 0
    return list(csv.DictReader(capsys.readouterr().out.splitlines()))


def test_a_picture_gives_rows_and_an_annotated_copy(capsys):
    cv2.imwrite("pair.PNG", PAIR)
    rows = rows_of(capsys, "pair.PNG", "--annotated", "drawn.png")
    assert sorted(float(row["x_m"]) > 0 for row in rows) == [False, True]
    assert 0 < (cv2.imread("drawn.png") != PAIR).mean() < 0.2


def test_a_folder_skips_a_broken_file_and_keeps_names_as_text(capsys, caplog, tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("10.jpg", "9.jpg", "=1+1.jpg"):
        cv2.imwrite(f"in/{name}", PICTURE)
    (tmp_path / "in" / "broken.jpg").write_text("text")
    rows = rows_of(capsys, "in", "--annotated", "drawn")
    assert [row["source"] for row in rows] == ["9.jpg", "10.jpg", "'=1+1.jpg"]
    assert len(list((tmp_path / "drawn").iterdir())) == 3
    assert "broken.jpg" in caplog.text


def test_a_video_gives_json_lines_a_video_and_a_plot(tmp_path):
    video = VideoWriter(tmp_path / "in.avi", 30)
    for number in range(30):
        video.write(compose(placements_at(number / 30)))
    video.close()
    outputs = "-o", "out.jsonl", "--annotated", "out.mp4", "--plot", "out.png"
    assert main(["predict", "in.avi", *outputs]) == 0
    rows = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert len(rows) == 60
    assert {row["id"] for row in rows} == {"p1", "p2"}
    assert rows[-1]["time_s"] == pytest.approx(29 / 30, abs=1e-3)
    assert cv2.VideoCapture("out.mp4").get(cv2.CAP_PROP_FRAME_COUNT) == 30
    assert cv2.imread("out.png").std() > 10


def write_bag(path, plugin, cameras=("/camera",), stamps_s=None):
    """Serialised by rclpy, as `ros2 bag record` gets them. Boxes are recorded late."""
    stamps_s = stamps_s or [100 + number / 30 for number in range(10)]
    with Writer(path, version=8, storage_plugin=plugin) as writer:
        add = partial(writer.add_connection, typestore=typestore())
        faces = add("/faces", "vision_msgs/msg/Detection2DArray")
        topics = [(faces, partial(messages.faces_message, boxes=[RIGHT.box]), 0.2)]
        for camera in cameras:
            images = add(f"{camera}/image_raw", "sensor_msgs/msg/Image")
            infos = add(f"{camera}/camera_info", "sensor_msgs/msg/CameraInfo")
            topics.append((images, partial(messages.image_message, image_bgr=PAIR), 0))
            topics.append((infos, partial(messages.camera_info_message, camera=CAMERA), 0))
        for number, stamp_s in enumerate(stamps_s):
            for connection, build, delay_s in topics:
                data = serialize_message(build(header_at(stamp_s)))
                writer.write(connection, round(1e9 * (100 + number / 30 + delay_s)), data)


@pytest.mark.parametrize("plugin", StoragePlugin)
def test_a_bag_brings_its_calibration_and_boxes(capsys, estimator, tmp_path, plugin):
    write_bag(tmp_path / "bag", plugin)
    [expected] = estimator.estimate(PAIR, [RIGHT.box], CAMERA)
    rows = rows_of(capsys, "bag")
    assert [row["frame"] for row in rows] == list("0123456789")
    assert [float(rows[0][f"{axis}_m"]) for axis in "xyz"] == pytest.approx(
        expected.position, abs=1e-3
    )
    [file] = [path for path in (tmp_path / "bag").iterdir() if path.suffix != ".yaml"]
    assert len(rows_of(capsys, file, "--detector", "builtin")) == 20


@pytest.mark.parametrize("stamps_s", [[50, 50.1, 50.2, 7, 7.1, 7.2], [5, 5.1, 1, 5.2, 5.3, 5.4]])
def test_a_bag_whose_stamps_jump_back_keeps_its_boxes(capsys, tmp_path, stamps_s):
    write_bag(tmp_path / "bag", StoragePlugin.MCAP, stamps_s=stamps_s)
    assert [row["frame"] for row in rows_of(capsys, "bag")] == list("012345")


def test_a_bag_with_two_cameras_asks_which(capsys, tmp_path):
    write_bag(tmp_path / "bag", StoragePlugin.MCAP, ("/left", "/right"))
    assert main(["predict", "bag"]) == 1
    assert "--image-topic" in capsys.readouterr().err
    assert len(rows_of(capsys, "bag", "--image-topic", "left/image_raw")) == 10


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere.mp4"], "does not exist"),
        (["notes.csv"], "cannot open"),
        (["face.png", "-o", "notes.csv"], "--force"),
        (["face.png", "--annotated", "face.png", "--force"], "also the input"),
        (["face.png", "-o", "notes.csv", "--force", "--plot", "plot.doc"], ".png"),
        (["face.png", "--smoothing", "99"], "smoothing is 99"),
    ],
)
def test_bad_arguments_name_the_cause_and_lose_nothing(capsys, tmp_path, arguments, cause):
    cv2.imwrite("face.png", PICTURE)
    (tmp_path / "notes.csv").write_text("mine")
    assert main(["predict", *arguments]) == 1
    assert cause in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["face.png", "notes.csv"]
    assert (tmp_path / "notes.csv").read_text() == "mine"
    assert np.array_equal(cv2.imread("face.png"), PICTURE)


def test_a_plot_draws_no_line_from_180_to_minus_180(tmp_path):
    plot = Plot(tmp_path / "plot.svg")
    for number, yaw_deg in enumerate([160, 170, 179, -179, -170, -160]):
        angles = {"yaw_deg": yaw_deg, "pitch_deg": 0, "roll_deg": 0, "target": ""}
        plot.add({"id": "p1", "time_s": number / 30, **angles})
    plot.save()
    paths = re.findall(
        r'<path d="([^"]*)" clip-path[^>]*#1f77b4', (tmp_path / "plot.svg").read_text()
    )
    assert [re.findall("[ML]", path).count("M") for path in paths] == [2]


def test_a_plots_memory_does_not_grow_with_the_recording(tmp_path):
    plot, sizes = Plot(tmp_path / "plot.png"), []
    angles = {"yaw_deg": 1.0, "pitch_deg": 2.0, "roll_deg": 3.0, "target": None}
    for number in range(100_000):
        plot.add({"id": f"p{number % 2 * number}", "time_s": number / 30, **angles})
        if number in (20_000, 99_999):
            sizes.append(len(pickle.dumps(plot)))
    assert sizes[1] < 2 * sizes[0]


def test_bench_times_each_backend(capsys):
    assert main(["bench", "--seconds", "0.01", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [row["faces"] for row in rows if "cpu (ONNX" in row["backend"]] == [1, 4, 16]
    assert all(row["faces_per_s"] > 0 for row in rows)
