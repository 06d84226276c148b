"""Events, summaries and labels from recordings."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT
from recordings import OPTICAL_IN_BODY, transform, write_bag

from tokenhpe_ros.offline.scene import CAMERA
from tokenhpe_ros.ros.messages import camera_info_message, jpeg_message
from tools.rig import FRAME, header_at
from tools.stage import Standing, cast, film
from training.data import load_dataset
from training.pose.evaluate import evaluate

YAWS_DEG = [45] * 20 + [0] * 15 + [-45] * 30 + [45] * 10 + [None] * 5  # at 10 Hz


def visit(name, actor=0):
    def records():
        yield 0, "/tf_static", transform("room", FRAME, (0, 0, 1.5), OPTICAL_IN_BODY)
        for number, yaw_deg in enumerate(YAWS_DEG):
            header, people = (
                header_at(50 + number / 10),
                [Standing(cast()[actor], (0, 0, 1.5), yaw_deg)] * (yaw_deg is not None),
            )
            yield number / 10, "/camera_info", camera_info_message(header, CAMERA)
            yield number / 10, "/image/compressed", jpeg_message(header, film(people))

    return write_bag(Path(name), records())


def table(name):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


def test_a_bag_and_the_nodes_yaml_give_events_dwell_times_and_fixed_poses(rows_of, caplog):
    Path("node.yaml").write_text(
        "head_pose:\n  ros__parameters:\n    fixed_frame: room\n    targets:\n"
        "      =poster: {frame: room, position_m: [0.0, 1.5, 1.5], width_m: 1.0, height_m: 0.7}\n"
        "      lost: {size_m: 0.5}\n"
    )
    rows = rows_of(
        visit("bag"),
        "--params-file",
        "node.yaml",
        "--events",
        "events.csv",
        "--summary",
        "summary.csv",
    )
    assert [rows[-1][f"fixed_{axis}_m"] for axis in "xyz"] == pytest.approx((1.5, 0, 1.5), abs=0.2)
    assert "no transform to lost" in caplog.text

    events, poster = table("events.csv"), "'=poster"
    assert list(events[0]) == ["time_s", "id", "event", "target"]
    turns = [
        ("faces", poster),
        ("turns_away", poster),
        ("faces", "robot"),
        ("turns_away", "robot"),
        ("faces", poster),
        ("turns_away", poster),
    ]
    assert [(row["event"], row["target"]) for row in events] == [
        ("appeared", ""),
        *turns,
        ("left", ""),
    ]
    assert [float(row["time_s"]) - 50 for row in events] == pytest.approx(
        [0, 0, 2, 2, 3.5, 6.5, 7.4, 7.4], abs=0.15
    )
    summary = {
        row["target"]: [float(row[n]) for n in ("seconds", "share", "glances")]
        for row in table("summary.csv")
    }
    truth = {poster: (3, 0.4, 2), "robot": (1.5, 0.2, 1), "none": (3, 0.4, 1)}
    assert np.array([summary[name] for name in truth]) == pytest.approx(
        np.array([*truth.values()]), abs=0.25
    )


def test_the_study_example_sums_several_recordings():
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    command = sys.executable, ROOT / "examples" / "study.py", visit("monday"), visit("tuesday", 1)
    rows = {
        row["target"]: row
        for row in csv.DictReader(
            subprocess.check_output(command, text=True, env=environment).splitlines()
        )
    }
    for name, seconds in {"painting": 6, "statue": 6, "robot": 3}.items():
        assert (rows[name]["visitors"], float(rows[name]["seconds"])) == (
            "2",
            pytest.approx(seconds, abs=0.6),
        )
    assert {(row["source"], row["id"]) for row in table("summary.csv")} == {
        ("monday", "p1"),
        ("tuesday", "p2"),
    }


def test_labels_are_spread_over_poses_and_training_reads_them(rows_of, caplog, estimator):
    rows_of(visit("bag"), "--labels", "faces")
    assert "pictures of people's faces, model-labelled" in caplog.text
    dataset = load_dataset("csv", Path("faces"))
    counts = np.histogram([face.yaw_pitch_roll[0] for face in dataset.faces], [-60, -20, 20, 60])[0]
    assert 4 <= counts.min() <= counts.max() <= 18
    assert evaluate(estimator, dataset)["geodesic"] < 4
    rows_of("faces", "--labels", "faces", "--force", status=1)
    assert len(load_dataset("csv", Path("faces")).faces) == len(dataset.faces)
