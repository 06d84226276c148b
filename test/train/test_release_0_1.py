"""What the user docs of release 0.1 show still runs, and what it stored still opens."""

import shlex
import shutil
from pathlib import Path

import cv2
import pytest
import torch
from helpers import PERSON, PICTURE, ROOT
from recordings import write_bag

from tokenhpe_ros import HeadPoseEstimator, cli
from tokenhpe_ros.offline.scene import CAMERA
from tokenhpe_ros.offline.video import VideoWriter
from tokenhpe_ros.ros.messages import image_message
from tools.rig import header_at
from training import __main__ as training

STORED = ROOT / "test" / "train" / "version_1"  # a tiny run that it was stopped in, and its export
COMMANDS = """
tokenhpe predict photo.jpg --annotated drawn.jpg
tokenhpe predict talk.mp4 -o heads.csv --annotated drawn.mp4 --plot angles.png
tokenhpe predict my_bag -o heads.jsonl --image-topic /camera/color/image_raw
tokenhpe predict photo.jpg --box 270 190 370 290 --camera 520 520 320 240 --smoothing 0 --jsonl
tokenhpe predict my_faces --fps 10 --detector cascade --regions 9 --min-confidence 0.6
tokenhpe bench --seconds 0.01
training train --init 11 --root my_faces --epochs 1
tokenhpe export runs/finetune/best.safetensors
tokenhpe predict photo.jpg --model runs/finetune/best.safetensors
training evaluate --dataset csv --root my_faces --model fast --json
"""
SNIPPETS = """
import cv2
from tokenhpe_ros import Camera, HeadPoseEstimator

estimator = HeadPoseEstimator(regions=11, model=None, device="auto", threads=1)
camera = Camera(fx=517.7, fy=517.7, cx=320.0, cy=240.5, width=640, height=480)
[pose] = estimator.estimate(cv2.imread("face.jpg"), [(270, 190, 370, 290)], camera)
print(pose.yaw_pitch_roll, pose.position)

from tokenhpe_ros.model import load_checkpoint

model = load_checkpoint("models/tokenhpe_11.safetensors")
output = model(model.normalise(crops))
output.rotation, output.region_rotations
"""
COLUMNS = (
    "source,frame,time_s,id,yaw_deg,pitch_deg,roll_deg,x_m,y_m,z_m,qx,qy,qz,qw,x0_px,y0_px,x1_px,"
    "y1_px,confidence,rotation_error_deg,target,target_probability"
)


@pytest.fixture
def home(tmp_path, monkeypatch, faces):
    monkeypatch.chdir(tmp_path)
    Path("models").symlink_to(ROOT / "models")
    shutil.copytree(faces, "my_faces")
    for name in ("photo.jpg", "face.jpg"):
        cv2.imwrite(name, PICTURE)


def test_its_commands_run(home):
    video = VideoWriter(Path("talk.mp4"), 30)
    for _ in range(3):
        video.write(PICTURE)
    video.close()
    write_bag(
        Path("my_bag"), [(0, "/camera/color/image_raw", image_message(header_at(1), PICTURE))]
    )
    for program, *arguments in map(shlex.split, COMMANDS.strip().splitlines()):
        assert {"tokenhpe": cli, "training": training}[program].main(arguments) == 0, arguments
    header, *rows = Path("heads.csv").read_text().splitlines()
    assert (header[: len(COLUMNS)], len(rows)) == (COLUMNS, 3)
    made = "drawn.jpg", "drawn.mp4", "angles.png", "heads.jsonl", "runs/finetune/best.onnx"
    assert all(Path(name).stat().st_size for name in made)


def test_its_python_runs(home, estimator):
    names = {"crops": torch.zeros(2, *estimator.spec.crop.shape, dtype=torch.uint8)}
    exec(SNIPPETS, names)
    pose = names["pose"]
    assert 0.6 < pose.position[2] < 1 and pose.confidence > 0.5 and pose.rotation_error_deg < 20
    shapes = pose.rotation.as_quat(), pose.covariance, pose.box, pose.eyes_px
    assert list(map(len, shapes)) == [4, 6, 4, 2]
    assert names["output"].region_rotations.shape == (2, 11, 3, 3)


@pytest.mark.parametrize("name", ["last.safetensors", "exported.onnx"])
def test_its_checkpoint_and_export_give_the_answer_that_they_gave(name):
    estimator = HeadPoseEstimator(model=STORED / name, device="cpu")
    [pose] = estimator.estimate(PICTURE, [PERSON.box], CAMERA)
    assert pose.yaw_pitch_roll == pytest.approx((-0.2952, -0.0684, 1.9836), abs=2e-3)
    assert pose.position == pytest.approx((0.00254, -0.05280, 1.00247), abs=1e-4)
    assert (pose.confidence, pose.rotation_error_deg) == pytest.approx((0.8889, 8.1133), abs=1e-3)


@pytest.mark.parametrize("names_its_config", [True, False])
def test_its_killed_run_resumes(faces, tmp_path, caplog, names_its_config):
    run = shutil.copytree(STORED, tmp_path / "run")
    config = ["--config", str(run / "config.yaml")] * names_its_config
    moved = "--root", str(faces), "--set", f"data.reposed_root={faces}"
    assert training.main(["train", *config, *moved, "--out", str(run)]) == 0
    assert "from step 12 of 18" in caplog.text
    assert torch.load(run / "state.pt")["step"] == 18
    assert (
        training.make_config(training.read_settings(run / "config.yaml")).data.more["reposed"].share
        == 0.1
    )
