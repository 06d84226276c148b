"""The renderer, on MakeHuman's parts."""

import csv
import subprocess
import sys

import cv2
import numpy as np
import pytest
from helpers import ROOT, degrees_between

from tokenhpe_ros.geometry import rotations
from training.__main__ import main
from training.data import load_dataset, read_image
from training.render.folder import render
from training.render.formats import read_fitting, read_obj
from training.render.parts import Parts
from training.render.person import random_person
from training.render.view import random_view


@pytest.fixture(scope="module")
def parts(research_data):
    return research_data("data/makehuman")


@pytest.fixture(scope="module")
def renders(parts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("renders")
    assert render(parts, folder, 150, seed=7, size_px=128) == 150
    return folder


def rows_of(folder):
    return list(csv.DictReader((folder / "labels.csv").read_text().splitlines()))


def test_the_pose_model_reads_the_labels_from_the_pictures(renders, estimator):
    faces = load_dataset("csv", renders).faces
    errors = []
    for face in (face for face in faces if max(map(abs, face.yaw_pitch_roll)) < 55):
        [pose] = estimator.estimate(read_image(face.image), [face.box])
        angles = np.subtract(pose.yaw_pitch_roll, face.yaw_pitch_roll)
        errors.append([*angles, *np.subtract(pose.eyes_px, face.eyes[:2])])
    assert len(errors) > 30
    assert (np.abs(np.median(errors, axis=0)) < (2, 2.5, 2, 0.5, 1.2)).all()
    assert (np.median(np.abs(errors), axis=0) < (6, 6, 5, 1, 1.5)).all()


def test_heads_face_every_way_and_fill_their_boxes(renders):
    rows, tops = rows_of(renders), []
    assert np.histogram([float(row["yaw"]) for row in rows], 6, (-180, 180))[0].min() > 5
    assert max(abs(float(row["pitch"])) for row in rows) <= 90
    for row in rows:
        x0, y0, x1, y1 = (max(0, round(float(row[f"head_{n}"]))) for n in ("x0", "y0", "x1", "y1"))
        matte = cv2.imread(str(renders / row["matte"]), cv2.IMREAD_GRAYSCALE) > 100
        assert matte[y0:y1, x0:x1].mean() > 0.5
        tops.append(matte.any(1).argmax() - y0)
    assert abs(np.median(tops)) < 2


def test_a_killed_run_resumes_to_the_same_pictures(parts, renders, tmp_path):
    render(parts, tmp_path, 6, seed=7, size_px=128)
    journal = tmp_path / "progress.jsonl"
    journal.write_bytes(journal.read_bytes()[:-40])
    assert render(parts, tmp_path, 9, seed=7, size_px=128) == 9
    assert rows_of(tmp_path) == rows_of(renders)[:9]
    for name in (row["image"] for row in rows_of(tmp_path)):
        assert (tmp_path / name).read_bytes() == (renders / name).read_bytes()


def test_two_processes_draw_what_one_does(parts, renders, tmp_path):
    arguments = "--parts", parts, "--out", tmp_path, "--count", 9, "--seed", 7, "--size", 128
    command = sys.executable, "-m", "training", "render", *map(str, arguments), "--workers", "2"
    subprocess.check_call(command, cwd=ROOT)
    assert rows_of(tmp_path) == rows_of(renders)[:9]


def test_another_seed_or_someone_elses_folder_is_refused(parts, renders, tmp_path):
    (tmp_path / "labels.csv").write_text("mine")
    for out, cause in ((renders, "'seed': 7"), (tmp_path, "no renders")):
        with pytest.raises(ValueError, match=cause):
            render(parts, out, 3, seed=8, size_px=128)
    assert (tmp_path / "labels.csv").read_text() == "mine"


def test_children_are_smaller_and_the_neck_turns(parts):
    loaded, rng = Parts(parts), np.random.default_rng(0)
    people = [random_person(loaded, rng) for _ in range(80)]
    ages, spans_m = np.transpose([(p.traits.age_years, p.eye_span_m) for p in people])
    assert spans_m[ages > 20].mean() == pytest.approx(0.083, abs=0.004)  # MakeHuman's own adults
    assert 0.065 < spans_m[ages < 11].mean() < 0.95 * spans_m[ages > 20].mean()
    views = [random_view(person, rng) for person in people]
    assert 15 < np.mean([degrees_between(v.head[:, :3], v.shoulders[:, :3]) for v in views]) < 45


@pytest.mark.parametrize("angles", [(170, 20, -10), (-120, -80, 40), (30, 10, 175)])
def test_a_backs_angles_come_back_as_they_were(angles):
    benchmark = rotations.benchmark_from_degrees(*angles)
    assert rotations.degrees_all_round(benchmark) == pytest.approx(angles)


def test_makehumans_formats_are_read(tmp_path):
    (tmp_path / "a hat.obj").write_text(
        "# hat\n" + "v 0 1 2\n" * 4 + "vt 0 1\ng top\nf 1/1 2/1 3/1 4/1"
    )
    lines = "obj_file a hat.obj", "y_scale 0 1 2.0", "verts 0", "0 1 2 .5 .5 0 1 1 1", "2"
    (tmp_path / "hat.mhclo").write_text("\n".join([*lines, "delete_verts", "3 - 5 9", "11"]))
    fitting = read_fitting(tmp_path / "hat.mhclo", np.array([[0, 0, 0], [0, 6, 0], [0, 0, 0]]))
    assert fitting.anchors.tolist() == [[0, 1, 2], [2, 2, 2]]
    assert fitting.weights.tolist() == [[0.5, 0.5, 0], [1, 0, 0]]
    assert fitting.offsets.tolist() == [[1, 3, 1], [0, 0, 0]]
    assert fitting.covered == [3, 4, 5, 9, 11]
    assert read_obj(fitting.obj).groups["top"][..., 0].tolist() == [[0, 1, 2], [0, 2, 3]]


def test_missing_parts_name_the_remedy(tmp_path, capsys):
    assert main(["render", "--parts", str(tmp_path), "--out", str(tmp_path / "out")]) == 1
    assert "python -m training parts" in capsys.readouterr().err
    assert main(["parts", "--anny", str(tmp_path), "--assets", str(tmp_path)]) == 1
    assert "anny package's `data` folder" in capsys.readouterr().err
