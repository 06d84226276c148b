import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from helpers import LEFT, PAIR, PICTURE, RIGHT, degrees_between
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tokenhpe_ros import HeadPoseEstimator
from tokenhpe_ros.cli import main
from tokenhpe_ros.images.crop import cut_crop, square_around
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.model import load_checkpoint, save_checkpoint
from tokenhpe_ros.model.network import GramSchmidt
from tokenhpe_ros.offline.scene import compose, crowd
from tokenhpe_ros.runtime import load_runtime
from tokenhpe_ros.runtime.gpu_graph import for_gpu
from tokenhpe_ros.runtime.shipped import SHIPPED_NAMES, named_checkpoint, shipped_checkpoint
from tokenhpe_ros.runtime.torch_runtime import HalfPrecision, torch_runtime


@pytest.fixture(scope="module")
def crops(estimator):
    return crops_for(estimator.spec.crop)


def crops_for(spec):
    people = [person._replace(roll_deg=4 * i - 30) for i, person in enumerate(crowd(17))]
    frame = Frame.from_array(compose(people))
    return np.array([cut_crop(frame, square_around(p.box, spec), spec) for p in people])


def degrees_from_torch(outputs, crops, name="11"):
    expected = torch_runtime(named_checkpoint(name), "cpu", 1).run(crops)
    assert {k: v.shape for k, v in outputs.items()} == {k: v.shape for k, v in expected.items()}
    assert outputs["geometry"] == pytest.approx(expected["geometry"], abs=0.02)
    return np.array(list(map(degrees_between, outputs["rotation"], expected["rotation"])))


@given(arrays(float, 6, elements=st.floats(-9, 9)).filter(lambda six: _area(six) > 0.01))
def test_gram_schmidt_gives_a_rotation_whose_first_column_is_the_first_vector(six):
    [matrix] = GramSchmidt().double()(torch.tensor(six)).numpy()
    assert matrix @ matrix.T == pytest.approx(np.eye(3), abs=1e-5)
    assert np.linalg.det(matrix) == pytest.approx(1, abs=1e-5)
    assert matrix[:, 0] * np.linalg.norm(six[:3]) == pytest.approx(six[:3], abs=1e-5)


def _area(six):
    return np.linalg.norm(np.cross(six[:3], six[3:]))


@pytest.mark.parametrize("name", SHIPPED_NAMES)
@pytest.mark.parametrize("faces", [1, 4, 17])
def test_the_shipped_export_agrees_with_torch(name, faces):
    runtime = load_runtime(named_checkpoint(name), "cpu", 1)
    assert "ONNX" in runtime.description
    crops = crops_for(runtime.spec.crop)[:faces]
    assert degrees_from_torch(runtime.run(crops), crops, name).max() < 1.5


def test_exporting_a_shipped_model_leaves_the_shipped_export_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["export", "fast"]) == 0
    assert "float32" in load_runtime(tmp_path / "tokenhpe_fast.onnx", "cpu", 1).description


def test_a_float_export_agrees_with_torch(crops, tmp_path):
    assert main(["export", "-o", str(tmp_path / "float.onnx")]) == 0
    runtime = load_runtime(tmp_path / "float.onnx", "cpu", 1)
    for faces in (1, 2, 17):
        assert degrees_from_torch(runtime.run(crops[:faces]), crops[:faces]).max() < 0.01


def test_half_precision_agrees_with_float32(crops):
    half = HalfPrecision(load_checkpoint(shipped_checkpoint(11)), torch.device("cpu"))
    some = np.concatenate([crops[:2], np.full_like(crops[:1], 255)])
    outputs = half.unpack(half(torch.from_numpy(some)).numpy())
    assert degrees_from_torch(outputs, some)[:2].max() < 0.2


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
def test_cuda_graphs_agree_with_the_cpu(crops):
    runtime = load_runtime(shipped_checkpoint(11), "auto", 1)
    assert runtime.description.startswith("cuda")
    for faces in (1, 17, 3, 1):
        assert degrees_from_torch(runtime.run(crops[-faces:]), crops[-faces:]).max() < 0.2


def test_an_output_that_is_not_finite_is_dropped(tmp_path, caplog):
    model = load_checkpoint(shipped_checkpoint(11))
    torch.nn.init.constant_(model.token_head.weight, 3e38)  # finite, but it overflows
    save_checkpoint(model, tmp_path / "huge.safetensors")
    estimator = HeadPoseEstimator(model=tmp_path / "huge.safetensors", device="cpu")
    assert estimator.estimate(PAIR, [LEFT.box, RIGHT.box]) == [None, None]
    assert "not finite" in caplog.text


@pytest.mark.parametrize("name", ["tokenhpe_11", "head_detector"])
def test_an_int8_export_becomes_a_float_graph_with_the_same_answers(crops, name):
    path = shipped_checkpoint(11).with_name(f"{name}.onnx")
    graph = for_gpu(path.read_bytes())
    nodes = onnx.load_from_string(graph).graph.node
    assert not any("Linear" in node.op_type for node in nodes)
    assert [node.op_type for node in nodes if "crops" in node.input] == ["Cast"]
    batch = {"crops": crops[:4] if "tokenhpe" in name else PICTURE[None, 128:384, 192:448, 1:2]}
    ours, theirs = (
        onnxruntime.InferenceSession(each).run(None, batch)[0] for each in (graph, str(path))
    )
    assert np.abs(ours - theirs).mean() < 0.03 * np.abs(theirs).mean()
