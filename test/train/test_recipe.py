"""Labelling, and the whole of `make pose-weights` and `make open-weights` at toy size."""

import shlex
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import LEFT, PAIR, PERSON, PICTURE, RIGHT, ROOT
from scipy.io import savemat

from tokenhpe_ros import HeadPoseEstimator
from tokenhpe_ros.geometry.face_shape import head_around
from tokenhpe_ros.model import load_network
from tokenhpe_ros.offline.scene import CAMERA, Placement, compose
from tokenhpe_ros.runtime.shipped import shipped_checkpoint
from training.__main__ import main
from training.data import load_dataset

TOY = (
    "architecture.backbone=plain architecture.plain_stages=[[8,1],[8,1]] crop.size_px=32 "
    "architecture.width=16 frozen=[] architecture.backbone_inner_share=1 schedule.epochs=1 "
    "schedule.epoch_faces=16 schedule.batch=8"
)


@pytest.fixture
def data(faces, tmp_path):
    def table(name, header, pictures, *rows):
        (tmp_path / name).mkdir()
        for file, picture in pictures.items():
            cv2.imwrite(str(tmp_path / name / file), picture)
        lines = [header, *(",".join(map(str, row)) for row in rows)]
        (tmp_path / name / "labels.csv").write_text("\n".join(lines))

    shutil.copytree(faces, tmp_path / "faces")
    portrait = compose([Placement(0, 56, 62, 90)], 112, 112)
    table("fairface", "image,age", {"=1+1.png": portrait}, ("=1+1.png", "3-9"))
    heads = [("pair.png", *head_around(person.box)) for person in (LEFT, RIGHT)]
    # A poster, in a picture of nobody, is sure to be mined.
    pictures = {"pair.png": PAIR, "poster.png": PICTURE}
    table(
        "scenes", "image,x0,y0,x1,y1", pictures, *heads, ("pair.png", 0, 0, 20, 20), ("poster.png",)
    )
    table("AFLW2000_dev", "", {"a.jpg": PICTURE})
    (tmp_path / "AFLW2000_dev" / "labels.csv").unlink()
    label = {"Pose_Para": np.zeros((1, 3)), "pt3d_68": np.reshape(PERSON.box, (2, 2)).T}
    savemat(tmp_path / "AFLW2000_dev" / "a.mat", label)
    return tmp_path


def labelled(data, dataset, folder):
    out = data / "labels" / f"{folder}.csv"
    assert (
        main(["label", "--dataset", dataset, "--root", str(data / folder), "--out", str(out)]) == 0
    )
    return load_dataset("csv", out).faces


def test_large_heads_in_scenes_get_the_estimators_poses(data, estimator):
    poses = estimator.estimate(PAIR, [LEFT.box, RIGHT.box])
    for face, pose in zip(labelled(data, "scenes", "scenes"), poses, strict=True):
        assert face.yaw_pitch_roll == pytest.approx(pose.yaw_pitch_roll, abs=3)
        assert face.eyes[:2] == pytest.approx(pose.eyes_px, abs=2)


def test_a_label_that_was_there_counts_for_half(data):
    given = f"image,x0,y0,x1,y1,yaw,pitch,roll\n../scenes/poster.png,{str(PERSON.box)[1:-1]},"
    (data / "faces" / "labels.csv").write_text(f"{given}0,0,0\n{given.splitlines()[1]}30,0,0")
    straight, turned = labelled(data, "csv", "faces")
    assert turned.yaw_pitch_roll[0] - straight.yaw_pitch_roll[0] == pytest.approx(15, abs=0.5)


def test_a_childs_portrait_gets_a_childs_size_and_no_formula(data):
    [face] = labelled(data, "fairface", "fairface")
    assert face.eye_span_m == 0.079
    assert (
        main(
            [
                "label",
                "--dataset",
                "fairface",
                "--root",
                str(data / "fairface"),
                "--out",
                str(out := data / "fairface" / "poses.csv"),
            ]
        )
        == 0
    )
    assert out.read_text().splitlines()[1].startswith("./=1+1.png,")


def test_labels_are_never_overwritten(data, capsys):
    table = data / "faces" / "labels.csv"
    before = table.read_bytes()
    assert main(["label", "--root", str(table), "--out", str(table)]) == 1
    assert "never overwritten" in capsys.readouterr().err
    assert table.read_bytes() == before


def steps_left(data, target="pose-weights", *more):
    """What make would run. Run here, the steps spare a start of torch each."""
    folders = f"DATA={data}", f"RUNS={data}/runs", f"MODELS={data}/models"
    command = "make", "-ns", "-o", ".venv/.dev", target, *folders, f"SET={TOY}", "RENDERS=6", *more
    printed = subprocess.check_output(command, cwd=ROOT, text=True).replace("\\\n", " ")
    return [line for line in printed.splitlines() if "-m training" in line or "terms" in line]


def run(step):
    if "-m training" not in step:
        subprocess.check_call(step, shell=True, cwd=ROOT)
        return
    step = shlex.split(step)[3:]
    *arguments, _, _, marker = step if "&&" in step else (*step, "", "", None)
    assert main(arguments) == 0
    if marker:
        Path(marker).touch()


def test_the_whole_recipe_runs_and_resumes_where_it_stopped(data, research_data):
    try:
        (data / "makehuman").symlink_to(research_data("data/makehuman"))
    except pytest.skip.Exception:  # without the parts, photographs stand in for renders
        shutil.copytree(data / "faces", data / "pose_renders")
    (data / "runs" / "front").mkdir(parents=True)
    for name in ("11", "fast"):  # a clone may lack the history that these come from
        shutil.copy(shipped_checkpoint(11).with_stem(f"tokenhpe_{name}"), data / "runs" / "front")
    steps = steps_left(data)
    for step in steps[:6]:
        run(step)
    assert sorted(steps_left(data)) == sorted(steps[6:])
    for step in steps[6:]:
        run(step)
    assert steps_left(data) == []
    for name, regions in {"11": 11, "9": 9, "fast": 11}.items():
        estimator = HeadPoseEstimator(
            model=data / "models" / f"tokenhpe_{name}.safetensors", device="cpu"
        )
        assert "ONNX" in estimator.runtime.description
        assert estimator.spec.architecture.regions == regions
        assert estimator.estimate(PICTURE, [PERSON.box], CAMERA)[0].position[2] > 0


def test_the_open_recipe_makes_two_open_models_from_folders_that_state_nothing(
    data, research_data, monkeypatch
):
    (data / "makehuman").symlink_to(research_data("data/makehuman"))
    shutil.copytree(data / "faces", data / "pointing04").rename(data / "faces" / "pointing04")
    monkeypatch.setattr("training.detector.mistakes._DECOY_SCORE", 0.0)  # a toy sees nothing
    monkeypatch.setattr("tokenhpe_ros.heads.detector._LEAST_LOGIT", -9.0)
    monkeypatch.setattr("training.pose.label._MOST_SPREAD_DEG", 180)
    monkeypatch.setattr("training.data._FEWEST_TO_DOUBT", 99)  # and all its angles are near 0
    small = "widths=[8,8,8,8] schedule.epochs=1 schedule.epoch_faces=8 schedule.batch=8"
    options = "RENDERS=24", "UNSEEN_RENDERS=6", "ROOMS=8", "SCENES=8"
    options = *(f"OPEN_{option}" for option in options), f"DETECTOR_SET={small} augment.mined=0"
    for step in steps_left(data, "open-weights", *options):
        run(step)
    assert steps_left(data, "open-weights", *options) == []
    for name in ("tokenhpe_open", "head_detector_open"):
        spec = load_network(data / "models" / f"{name}.safetensors").spec
        assert spec.licence == "CC BY 4.0"
        assert {"FairFace", "Pointing'04"} < {source.name for source in spec.origin.sources}
