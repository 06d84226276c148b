"""The detector through the same commands as the pose model."""

import json

import cv2
import numpy as np
import pytest
import torch
from helpers import PAIR, WALL

from tokenhpe_ros import HeadDetector
from tokenhpe_ros.geometry.face_shape import head_around
from tokenhpe_ros.heads import cells
from tokenhpe_ros.offline.scene import compose, crowd
from tokenhpe_ros.runtime.shipped import shipped_detector
from training.__main__ import main
from training.config import make_config
from training.data.scenes import load_pictures
from training.detector.batches import Batches
from training.detector.canvas import Canvas, Label, placing


def command(capsys, *arguments):
    assert main([*map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("scenes"), ["image,x0,y0,x1,y1"]
    for count in range(9):
        people = crowd(count, 320, 240) if count % 4 else []
        cv2.imwrite(str(folder / f"{count}.png"), compose(people, 320, 240))
        boxes = [",".join(map(str, head_around(person.box))) for person in people]
        rows += [f"{count}.png,{box}" for box in boxes or [",,,"]]
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


@pytest.mark.parametrize(("turns", "mirror"), [(0, 1), (1, 1), (2, -1), (3, -1)])
def test_a_heads_targets_follow_its_pixels(turns, mirror):
    image, canvas = np.zeros((400, 400), np.uint8), Canvas(192)
    image[160:280, 200:280] = 100
    image[160:180, 200:280] = 255  # the crown
    to_canvas = placing(np.array([200, 200]), np.array([96, 96]), 0.5, turns * np.pi / 2, mirror)
    canvas.add([Label((200, 160, 280, 280), (0, -1))], to_canvas)
    sample = canvas.sample(pixels := canvas.warped(image, to_canvas))
    rows, columns = np.nonzero(sample.head_weight)
    heads = cells.decode(np.column_stack([columns, rows]), sample.shape[:, rows, columns].T)
    left, top, width, height = cv2.boundingRect((pixels > 50).astype(np.uint8))
    middle = np.array([left + width / 2, top + height / 2])
    crown = (np.argwhere(pixels > 200).mean(0)[::-1] + 0.5 - middle) / 25
    assert heads == pytest.approx(
        np.tile([*middle, width, height, *crown], (len(heads), 1)), abs=0.1
    )
    assert sample.head_weight.sum() == pytest.approx(1)
    assert not (sample.head_weight * sample.background_weight).any()


def test_a_batch_depends_only_on_the_seed_and_the_step(scenes, faces):
    data = {"root": scenes, "faces_root": faces}
    config = make_config({"task": "detector", "data": data, "schedule": {"batch": 32}})
    whole, half = Batches(config), Batches(config, rank=1, processes=2)
    assert all(torch.equal(a[1::2], b) for a, b in zip(whole[3], half[3], strict=True))
    assert not torch.equal(whole[3].crop, whole[4].crop)


def test_a_detector_learns_from_random_weights_and_resumes(scenes, tmp_path, capsys):
    settings = "widths=[8,16,16,16]", "augment.crop_px=96", "data.validation_share=0.3"
    schedule = "schedule={batch: 8, epoch_faces: 320, warmup_steps: 5, learning_rate: 0.02}"
    arguments = ["train", "--config", "detector_finetune", "--root", scenes, "--epochs", 3]
    arguments += ["--out", tmp_path / "run", "--device", "cpu", "--set", *settings, schedule]
    summary = command(capsys, *arguments)
    untaught = command(
        capsys, *arguments, "schedule.learning_rate=1.0e-9", "--out", tmp_path / "not"
    )
    assert summary["validation_loss"] < 0.6 * untaught["validation_loss"]
    assert command(capsys, *arguments)["validation_loss"] == summary["validation_loss"]
    assert HeadDetector(summary["checkpoint"]).runtime.spec.widths == (8, 16, 16, 16)


def test_a_fine_tuned_detector_is_released_and_scored(scenes, tmp_path, capsys):
    settings = "schedule={batch: 8, epoch_faces: 16}", "augment.mined=0.5"
    options = "--init", shipped_detector(), "--root", scenes, "--epochs", 1, "--set", *settings
    checkpoint = command(capsys, "train", *options, "--out", tmp_path / "run")["checkpoint"]
    out, data = tmp_path / "own.safetensors", ("--calibration-root", scenes, "--root", scenes)
    assert command(capsys, "release", checkpoint, "--out", out, *data)["export"] == "int8"
    released = HeadDetector(out, device="cpu")
    assert "int8" in released.description
    assert "Non-commercial" in released.runtime.spec.licence
    assert len(released.detect(PAIR)) >= 2
    assert released.detect(WALL) == []
    report = command(capsys, "evaluate", "--dataset", "scenes", "--root", scenes, "--model", out)
    assert report["recall"] > 0.9
    assert main(list(map(str, ("release", out, "--out", out, *data)))) == 1
    assert "overwrite the input" in capsys.readouterr().err


def test_a_typed_table_is_read_and_a_bad_row_costs_its_picture(scenes, caplog):
    rows = ["My scenes", "Image; X0;Y0;X1;Y1;Kind;Ignore", "1.png;1,5;2;30;40;Face;TRUE", ""]
    rows += ["0.png;;;;;;", "2.png;1;2;30;40;;0.0", "2.png;9;2;3;40;;", "gone.png;1;2;3;4;;"]
    (scenes / "typed.csv").write_text("\r\n".join(rows))
    empty, one = load_pictures(scenes / "typed.csv")
    assert (empty.boxes, one.boxes) == ([], [((1.5, 2, 30, 40), True, True)])
    assert "line 6" not in caplog.text
    assert "line 7: box" in caplog.text
    assert "gone.png is not a file" in caplog.text
