"""`tokenhpe predict` and `tokenhpe bench`."""

import json
import pickle
import re

import cv2
import numpy as np
import pytest
from helpers import PAIR, PICTURE

from tokenhpe_ros.cli import main
from tokenhpe_ros.offline.plot import Plot
from tokenhpe_ros.offline.scene import compose, placements_at
from tokenhpe_ros.offline.video import VideoWriter


def test_a_picture_gives_rows_and_an_annotated_copy(rows_of):
    cv2.imwrite("pair.PNG", PAIR)
    rows = rows_of("pair.PNG", "--annotated", "drawn.png")
    assert sorted(float(row["x_m"]) > 0 for row in rows) == [False, True]
    assert 0 < (cv2.imread("drawn.png") != PAIR).mean() < 0.2


def test_a_folder_skips_a_broken_file_and_keeps_names_as_text(rows_of, caplog, tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("10.jpg", "9.jpg", "=1+1.jpg"):
        cv2.imwrite(f"in/{name}", PICTURE)
    (tmp_path / "in" / "broken.jpg").write_text("text")
    rows = rows_of("in", "--annotated", "drawn")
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
        plot.add([{"id": "p1", "time_s": number / 30, **angles}])
    plot.save()
    paths = re.findall(
        r'<path d="([^"]*)" clip-path[^>]*#1f77b4', (tmp_path / "plot.svg").read_text()
    )
    assert [re.findall("[ML]", path).count("M") for path in paths] == [2]


def test_a_plots_memory_does_not_grow_with_the_recording(tmp_path):
    plot, sizes = Plot(tmp_path / "plot.png"), []
    angles = {"yaw_deg": 1.0, "pitch_deg": 2.0, "roll_deg": 3.0, "target": None}
    for number in range(100_000):
        plot.add([{"id": f"p{number % 2 * number}", "time_s": number / 30, **angles}])
        if number in (20_000, 99_999):
            sizes.append(len(pickle.dumps(plot)))
    assert sizes[1] < 2 * sizes[0]


def test_bench_times_each_backend(capsys):
    assert main(["bench", "--seconds", "0.01", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [row["faces"] for row in rows if "cpu (ONNX" in row["backend"]] == [1, 4, 16]
    assert all(row["faces_per_s"] > 0 and row["degrees_from_cpu"] < 2 for row in rows)
