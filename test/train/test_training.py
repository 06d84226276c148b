import json
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import asdict

import numpy as np
import pytest
import torch
from helpers import PERSON, PICTURE, ROOT, degrees_between

from tokenhpe_ros.geometry.regions import region_of
from tokenhpe_ros.images.crop import cut_crop, square_around
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.model import load_checkpoint
from tokenhpe_ros.runtime.shipped import shipped_checkpoint
from tokenhpe_ros.spec import with_origin
from training.__main__ import main
from training.config import CONFIG_FOLDER, make_config, merged, read_settings
from training.fit.loop import Machine, train
from training.fit.optimiser import learning_rate, orthogonalised
from training.paper.ablations import ABLATIONS
from training.pose.task import initial_model

TINY = [
    *("--config", "compact", "--device", "cpu", "--set", "pretrained=false", "frozen=[]"),
    *("architecture={backbone: null, patch_size: 8, width: 32, dropout: 0.1}", "crop.size_px=32"),
    *("schedule={batch: 4, warmup_steps: 2}", "data.validation_share=0.2"),
]
VARIANTS = {json.dumps(row.changes): row for rows in ABLATIONS.values() for row in rows}


def command(capsys, *arguments):
    assert main([*map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def weights(path):
    return torch.cat([value.flatten() for value in load_checkpoint(path).state_dict().values()])


@pytest.mark.parametrize("name", [path.stem for path in sorted(CONFIG_FOLDER.glob("*.yaml"))])
def test_every_shipped_config_is_valid(name):
    assert make_config(read_settings(name)).schedule.epochs > 0


@pytest.mark.parametrize("row", VARIANTS.values(), ids=lambda row: row.name)
def test_every_variant_takes_a_training_step(row, faces, tmp_path):
    small = {
        "architecture": {"backbone": None, "patch_size": 16, "depth": 2},
        "crop.size_px": 32,
        "data": {"dataset": "csv", "root": faces},
        "schedule": {"epochs": 1, "epoch_faces": 2, "batch": 2},
    }
    config = make_config(merged(merged(read_settings("tokenhpe_e"), small), row.changes))
    trained = load_checkpoint(train(config, tmp_path, Machine("cpu"))["checkpoint"])
    assert trained.spec == with_origin(config.spec, trained.spec.origin)
    assert config.licence in trained.spec.licence
    assert not torch.equal(trained.orientation_tokens, initial_model(config).orientation_tokens)
    for path in tmp_path.glob("*.*"):  # a ViT's run is 2 GB
        path.unlink()


def test_nine_regions_start_close_to_the_eleven_that_they_come_from(estimator):
    changes = {"architecture.regions": 9, "init": shipped_checkpoint(11)}
    settings = {name: value for name, value in asdict(estimator.spec).items() if name != "origin"}
    config = make_config(merged(settings, changes))
    crop = cut_crop(Frame.from_array(PICTURE), square_around(PERSON.box, config.crop), config.crop)
    nine = initial_model(config).eval().predict(torch.from_numpy(crop[None]))["region_rotations"]
    eleven = estimator.runtime.run(crop[None])["region_rotations"]
    ours, theirs = (region_of(np.eye(3), each.architecture) for each in (config, estimator.spec))
    assert degrees_between(nine[0, ours].detach().numpy(), eleven[0, theirs]) < 3


def test_the_last_epochs_are_averaged(capsys, faces, tmp_path):
    options = "schedule.average_from=2", "--epochs", 3, "--root", faces, "--out", tmp_path
    command(capsys, "train", *TINY, *options)
    second, third = (weights(path) for path in sorted(tmp_path.glob("epoch_*")))
    assert torch.equal(third, weights(tmp_path / "last.safetensors"))
    assert not torch.equal(second, third)
    assert torch.allclose(weights(tmp_path / "average.safetensors"), (second + third) / 2)

    command(capsys, "average", *tmp_path.glob("epoch_*"), "--out", tmp_path / "mean.safetensors")
    assert torch.allclose(weights(tmp_path / "mean.safetensors"), (second + third) / 2)


def test_models_of_two_shapes_are_not_averaged(capsys, tmp_path):
    inputs = str(shipped_checkpoint(11)), str(shipped_checkpoint(9))
    assert main(["average", *inputs, "--out", str(tmp_path / "mean.safetensors")]) == 1
    assert "another architecture" in capsys.readouterr().err


def test_the_papers_schedule_drops_tenfold_twice():
    schedule = make_config(read_settings("tokenhpe_e")).schedule
    rates = [learning_rate(schedule, epoch * 10, 10) for epoch in (29, 30, 60)]
    assert rates == pytest.approx([1e-4, 1e-5, 1e-6])


@pytest.mark.parametrize("shape", [(32, 200), (200, 32)])
def test_muons_update_is_nearly_orthogonal(shape):
    torch.manual_seed(0)
    singular = torch.linalg.svdvals(orthogonalised(torch.randn(shape) * torch.rand(shape[1])))
    assert 0.6 < singular.min() < singular.max() < 1.25


def test_a_killed_run_resumes_to_the_same_weights(faces, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", str(torch.get_num_threads()))  # it orders the sums
    arguments = ["train", *TINY, "--root", str(faces), "--epochs", "30", "--save-every", "0"]
    process = subprocess.Popen(
        [sys.executable, "-m", "training", *arguments, "--out", tmp_path / "killed"], cwd=ROOT
    )
    while process.poll() is None and not (tmp_path / "killed" / "last.safetensors").exists():
        time.sleep(0.01)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    resumed, whole = (
        command(capsys, *arguments, "--out", tmp_path / name) for name in ("killed", "whole")
    )
    assert resumed["validation_geodesic_deg"] == whole["validation_geodesic_deg"] < 25
    assert torch.equal(
        *(weights(tmp_path / name / "last.safetensors") for name in ("killed", "whole"))
    )
    assert any((tmp_path / "whole" / "tensorboard").iterdir())

    assert main([*arguments, "--seed", "5", "--out", str(tmp_path / "whole")]) == 1
    assert "other settings (seed)" in capsys.readouterr().err


def test_new_data_is_never_taken_for_a_finished_runs(faces, tmp_path, capsys):
    arguments = ["train", *TINY, "--epochs", "1", "--out", str(tmp_path / "run"), "--root"]
    first = command(capsys, *arguments, faces)
    moved = shutil.copytree(faces, tmp_path / "moved")
    assert (
        command(capsys, *arguments, moved)["validation_geodesic_deg"]
        == first["validation_geodesic_deg"]
    )
    (moved / "labels.csv").write_text((moved / "labels.csv").read_text().replace(",0,0,", ",9,0,"))
    assert main([*arguments, str(moved)]) == 1
    assert "a run on other data" in capsys.readouterr().err


@pytest.mark.parametrize(
    "names", [["notes.txt"], ["config.yaml"], ["config.yaml", "best.safetensors"]]
)
def test_a_run_leaves_a_folder_of_other_files_alone(faces, tmp_path, capsys, names):
    for name in names:
        (tmp_path / name).write_text("mine")
    assert main(["train", *TINY, "--root", str(faces), "--out", str(tmp_path)]) == 1
    assert "choose another --out" in capsys.readouterr().err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(
        names, "mine"
    )


@pytest.mark.parametrize("name", ["average", "release"])
def test_no_command_overwrites_its_input(faces, tmp_path, capsys, name):
    own = shutil.copy(shipped_checkpoint(11), tmp_path / "own.safetensors")
    (tmp_path / "link.safetensors").symlink_to(own)
    more = ["--calibration-root", str(faces), "--root", str(faces)] * (name == "release")
    assert main([name, str(own), "--out", str(tmp_path / "link.safetensors"), *more]) == 1
    assert "also the input" in capsys.readouterr().err


def test_two_processes_under_torchrun_train_as_one_does(faces, tmp_path, capsys):
    plain = (
        "architecture={dropout: 0, face_outputs: false}",
        "schedule.optimiser=adamw",
        "mixed_precision=false",
    )
    arguments = ["train", *TINY, *plain, "--root", faces, "--epochs", "2"]
    torchrun = sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"
    local = "--standalone", "--local-addr", "127.0.0.1"
    printed = subprocess.check_output(
        [*torchrun, *local, "-m", "training", *arguments, "--json", "--out", tmp_path / "two"],
        cwd=ROOT,
    )
    two, one = json.loads(printed), command(capsys, *arguments, "--out", tmp_path / "one")
    assert two["steps"] == one["steps"]
    assert (weights(two["checkpoint"]) - weights(one["checkpoint"])).abs().mean() < 1e-5


def test_a_run_draws_the_figures(faces, tmp_path, capsys):
    arguments = "--init", "11", "--root", faces, "--epochs", "2", "--set", "data.validation_share=0"
    checkpoint = command(capsys, "train", *arguments, "--out", tmp_path)["checkpoint"]
    data = "--dataset", "csv", "--root", faces
    figures = command(capsys, "visualize", "--model", checkpoint, *data, "--out", tmp_path / "f")
    assert [path.rpartition("/fig")[2][:2] for path in figures] == [
        "04",
        "08",
        "09",
        "10",
        "11",
        "12",
    ]


def test_evaluate_scores_the_default_checkpoint(faces, capsys):
    report = command(capsys, "evaluate", "--root", faces)
    assert report["images"] == report["by_yaw"]["0-30"]["images"] == 16
    assert report["mae"] == pytest.approx((report["yaw"] + report["pitch"] + report["roll"]) / 3)
    assert report["maev"] < report["geodesic"] < 12


def test_a_sweep_puts_our_figures_beside_the_papers(faces, tmp_path, capsys):
    test_set = "--test-dataset", "csv", "--test-root", faces
    options = "--root", faces, "--epochs", "1", "--tables", "VII", "--seeds", "2"
    rows = command(capsys, "sweep", *TINY, *options, *test_set, "--out", tmp_path)
    assert [row["paper_mae"] for row in rows] == [5.33, 4.87, 4.66]
    assert all(row["mae_deviation"] > 0 for row in rows)


def test_a_misspelt_setting_is_named(capsys):
    assert main(["train", "--set", "schedule.epocs=3"]) == 1
    assert "schedule.epocs" in capsys.readouterr().err
