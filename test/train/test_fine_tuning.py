"""`train --init`: it helps, or it changes nothing."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import PERSON, PICTURE

from tokenhpe_ros import HeadPoseEstimator, cli
from tokenhpe_ros.runtime.shipped import shipped_checkpoint
from training.__main__ import main
from training.data import Dataset, load_dataset
from training.data.split import split
from training.pose.evaluate import evaluate


def fine_tune(capsys, root, out, *changes):
    assert (
        main(
            [
                "train",
                "--init",
                "11",
                "--root",
                str(root),
                "--out",
                str(out),
                "--json",
                "--set",
                "schedule.batch=8",
                *changes,
            ]
        )
        == 0
    )
    return json.loads(capsys.readouterr().out)


def test_the_documented_steps_give_a_better_and_as_fast_model(faces, tmp_path, capsys):
    root = shutil.copytree(faces, tmp_path / "faces")
    header, *rows = (root / "labels.csv").read_text().splitlines()
    rows = [row.replace(",0,0,", ",0,20,") for row in rows]  # a camera that reads low
    (root / "labels.csv").write_text("\n".join([header, *rows, *rows]))
    summary = fine_tune(
        capsys, root, tmp_path / "run", "schedule.epochs=4", "data.validation_share=0.3"
    )
    assert summary["validation_geodesic_deg"] < summary["start_geodesic_deg"] - 1

    best = Path(summary["checkpoint"])
    assert cli.main(["export", str(best)]) == 0
    tuned, start = HeadPoseEstimator(model=best, device="cpu"), HeadPoseEstimator(device="cpu")
    report = evaluate(tuned, Dataset(split(load_dataset("csv", root).faces, 0.3)[1]))
    assert (report["geodesic"], report["mae"]) == (
        summary["validation_geodesic_deg"],
        summary["validation_mae"],
    )
    assert tuned.runtime.description == start.runtime.description
    assert tuned.spec.covariance_scale > start.spec.covariance_scale


def test_training_that_does_harm_keeps_the_starting_weights(faces, tmp_path, capsys, caplog):
    changes = "schedule.epochs=2", "schedule.learning_rate=0.01", "schedule.warmup_steps=0"
    summary = fine_tune(capsys, faces, tmp_path, *changes)
    assert "No epoch beat the starting weights" in caplog.text
    kept, start = (
        HeadPoseEstimator(model=path, device="cpu").estimate(PICTURE, [PERSON.box])[0]
        for path in (summary["checkpoint"], shipped_checkpoint(11))
    )
    assert kept.yaw_pitch_roll == pytest.approx(start.yaw_pitch_roll, abs=1)
