import math
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import LEFT, PAIR, PERSON, PICTURE, RIGHT, ROOT, WALL, degrees_between
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.labelled_clip import estimate_each, read_clip
from tokenhpe_ros import HeadPoseEstimator, ModelError
from tokenhpe_ros.dependencies import explained_imports
from tokenhpe_ros.geometry.boxes import MAX_BOXES, moved
from tokenhpe_ros.images.crop import cut_crop, square_around
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.offline.scene import CAMERA
from tokenhpe_ros.runtime import has_gpu
from tokenhpe_ros.runtime.shipped import shipped_checkpoint
from tokenhpe_ros.spec import CropSpec
from training.data import load_dataset, read_image
from training.pose.evaluate import evaluate


@pytest.mark.parametrize(("regions", "model"), [(9, None), (11, None), (11, "fast"), (11, "open")])
def test_a_portrait_gives_a_frontal_pose_with_a_covariance(regions, model):
    estimator = HeadPoseEstimator(regions, model)
    [pose] = estimator.estimate(PICTURE, [PERSON.box], CAMERA)
    assert estimator.spec.architecture.regions == regions
    assert max(map(abs, pose.yaw_pitch_roll)) < 12
    assert pose.rotation.apply([1, 0, 0])[2] < -0.95
    assert 0.6 < pose.position[2] < 0.9
    assert pose.confidence > 0.9
    assert pose.covariance == pytest.approx(pose.covariance.T)
    assert np.linalg.eigvalsh(pose.covariance).min() > 0


@pytest.mark.parametrize("regions", [9, 11])
def test_the_mae_is_at_most_3_5(research_data, regions):
    faces = load_dataset("aflw2000", research_data("data/AFLW2000_dev"))
    assert evaluate(HeadPoseEstimator(regions=regions), faces)["mae"] <= 3.5


@pytest.mark.parametrize(
    "box",
    [
        (260, 180, 380, 300),
        (280, 200, 360, 280),
        moved(PERSON.box, 10, 0),
        moved(PERSON.box, -10, -10),
        (272, 160, 368, 292),  # with the forehead
        (245, 120, 395, 305),  # the whole head
    ],
)
def test_the_box_barely_moves_the_pose(estimator, box):
    plain, other = estimator.estimate(PICTURE, [PERSON.box, box], CAMERA)
    assert degrees_between(plain.matrix, other.matrix) < 3
    assert other.position == pytest.approx(plain.position, abs=0.03)


def test_a_real_detectors_slip_onto_the_neck_still_gives_the_head(estimator, research_data):
    slipped = read_clip(research_data("data/biwi_clip"))[82:108]
    degrees, range_ratios = estimate_each(slipped, estimator).T
    assert degrees.max() < 20
    assert np.median(range_ratios) == pytest.approx(1, abs=0.08)


def test_a_head_is_in_the_region_that_it_faces(estimator, research_data):
    clip = read_clip(research_data("data/biwi_clip"))
    for number, region in {20: "right", 96: "up", 150: "front", 240: "front"}.items():
        [pose] = estimator.estimate(read_image(clip[number].image), [clip[number].box])
        assert region in pose.region and "back" not in pose.region


def test_without_a_camera_there_is_no_position(estimator):
    assert estimator.estimate(PICTURE, [PERSON.box])[0].position is None
    assert estimator.estimate(PICTURE, []) == []


def test_a_wall_has_low_confidence(estimator):
    assert estimator.estimate(WALL, [PERSON.box])[0].confidence < 0.2


def test_a_box_across_the_border_is_padded_and_not_stretched():
    spec = CropSpec()
    whole = cut_crop(Frame.from_array(PICTURE), square_around(PERSON.box, spec), spec)
    half = cut_crop(Frame.from_array(PICTURE[:, :320]), square_around(PERSON.box, spec), spec)
    middle = spec.size_px // 2
    assert np.array_equal(half[:, : middle - 2], whole[:, : middle - 2])
    assert not half[:, middle + 2 :].any()


def test_unusable_boxes_are_named_and_cost_the_others_nothing(estimator, caplog):
    bad = [(math.nan, 0, 9, 9), (50, 50, 50, 50), (900, 0, 1000, 100)]
    first, *nones, last = estimator.estimate(PAIR, [LEFT.box, *bad, RIGHT.box], CAMERA)
    assert nones == [None] * 3
    assert first.position[0] < 0 < last.position[0]
    assert all(cause in caplog.text for cause in ("not finite", "under 4 px", "outside"))


def test_more_faces_than_one_batch_keep_their_order(estimator):
    poses = estimator.estimate(PAIR, [LEFT.box, RIGHT.box] * 40, CAMERA)
    assert [pose.position[0] > 0 for pose in poses] == [False, True] * 40


@given(st.tuples(*[st.floats() | st.floats(-700, 1400)] * 4), st.sampled_from([None, CAMERA]))
def test_any_box_gives_a_finite_pose_or_none(estimator, box, camera):
    [pose] = estimator.estimate(PICTURE, [box], camera)
    assert pose is None or np.isfinite([*pose.covariance.flat, *pose.matrix.flat, *pose.box]).all()


@pytest.mark.parametrize(
    ("image", "boxes", "cause"),
    [
        (None, [PERSON.box], "not a NumPy array"),
        (PICTURE / 255, [PERSON.box], "float64"),
        (PICTURE, PERSON.box, "must be .faces, 4"),
        (PICTURE, [PERSON.box] * (MAX_BOXES + 1), "limit"),
    ],
)
def test_bad_arguments_name_the_cause(estimator, image, boxes, cause):
    with pytest.raises(ValueError, match=cause):
        estimator.estimate(image, boxes)


def test_a_missing_model_names_the_remedy():
    with pytest.raises(ModelError, match=r"nowhere\.onnx.*shipped"):
        HeadPoseEstimator(model="nowhere.onnx")


def test_a_cut_off_model_names_the_remedy(tmp_path):
    path = tmp_path / "cut.onnx"
    path.write_bytes(shipped_checkpoint(11).with_suffix(".onnx").read_bytes()[:100_000])
    with pytest.raises(ModelError, match=r"(?s)cut\.onnx.*again"):
        HeadPoseEstimator(model=path)


def test_an_export_of_other_weights_is_not_used(tmp_path, caplog):
    pytest.importorskip("torch")
    checkpoint = shutil.copy(shipped_checkpoint(9), tmp_path / "own.safetensors")
    shutil.copy(shipped_checkpoint(11).with_suffix(".onnx"), tmp_path / "own.onnx")
    assert HeadPoseEstimator(model=checkpoint, device="cpu").spec.architecture.regions == 9
    assert "other weights" in caplog.text


@pytest.mark.skipif(has_gpu(), reason="there is a GPU")
def test_cuda_without_a_gpu_is_an_error():
    with pytest.raises(ModelError, match="no CUDA GPU"):
        HeadPoseEstimator(device="cuda")


def test_the_cpu_path_imports_neither_torch_nor_ros():
    code = (
        "import sys, tokenhpe_ros.cli; tokenhpe_ros.HeadPoseEstimator(device='cpu');"
        "print({'torch', 'rclpy', 'cv_bridge'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).strip() == b"set()"


def test_a_missing_library_names_the_interpreter_and_the_remedy():
    with pytest.raises(ImportError) as raised, explained_imports():
        __import__("no_such_library")
    assert f"{sys.executable} -m pip install no_such_library" in str(raised.value)


@pytest.mark.skipif(has_gpu(), reason="there is a GPU")
def test_a_gpu_that_no_library_can_use_is_named_and_auto_takes_the_cpu(monkeypatch, caplog):
    monkeypatch.setattr("tokenhpe_ros.runtime.has_gpu", lambda: True)
    assert HeadPoseEstimator().runtime.description.startswith("cpu")
    assert "torch:" in caplog.text and "onnxruntime-gpu" in caplog.text
    with pytest.raises(ModelError, match="nothing can use the GPU"):
        HeadPoseEstimator(device="cuda")


def test_a_model_that_reads_both_ways_gives_a_mirrored_face_the_mirrored_pose():
    estimator = HeadPoseEstimator(model="open", device="cpu")
    x0, y0, x1, y1 = PERSON.box
    [plain] = estimator.estimate(PICTURE, [PERSON.box])
    [mirrored] = estimator.estimate(PICTURE[:, ::-1], [(639 - x1, y0, 639 - x0, y1)])
    assert estimator.spec.both_ways
    assert np.multiply(mirrored.yaw_pitch_roll, (-1, 1, -1)) == pytest.approx(
        plain.yaw_pitch_roll, abs=0.3
    )
