import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from helpers import PERSON, PICTURE
from hypothesis import given
from hypothesis import strategies as st

from tokenhpe_ros import HeadPoseEstimator, ModelError
from tokenhpe_ros.cli import main
from tokenhpe_ros.model import TokenHPE, load_checkpoint, save_checkpoint
from tokenhpe_ros.model.visual_tokens import sine_positions
from tokenhpe_ros.offline.scene import CAMERA
from tokenhpe_ros.runtime.shipped import SHIPPED_NAMES, named_checkpoint
from tokenhpe_ros.spec import METADATA_KEY, Architecture, CropSpec, ModelSpec, to_metadata

TINY = ModelSpec(Architecture(None, patch_size=8, width=8, head_width=2), CropSpec(size_px=16))


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    path = tmp_path_factory.mktemp("tiny") / "tiny.safetensors"
    torch.manual_seed(0)
    save_checkpoint(TokenHPE(TINY), path)
    return path


@pytest.mark.parametrize("name", SHIPPED_NAMES)
def test_shipped_files_are_small_and_state_their_terms(name):
    path = named_checkpoint(name)
    spec = load_checkpoint(path).spec
    assert spec == HeadPoseEstimator(model=path.with_suffix(".onnx"), device="cpu").spec
    assert "model-labelled" in spec.training_data
    assert ("CC BY 4.0" if name == "open" else "Non-commercial") in spec.licence
    assert max(file.stat().st_size for file in (path, path.with_suffix(".onnx"))) <= 15e6


def test_a_checkpoint_describes_itself(tiny):
    model = load_checkpoint(tiny)
    output = model(torch.zeros(2, 1, 16, 16))
    assert model.spec == TINY
    assert (output.rotation.shape, output.region_rotations.shape) == ((2, 3, 3), (2, 11, 3, 3))


@given(st.data())
def test_a_damaged_file_loads_or_is_refused_by_name(tiny, data):
    damaged = bytearray(tiny.read_bytes())
    damaged[data.draw(st.integers(0, 5000))] = data.draw(st.integers(0, 255))
    path = tiny.with_name("damaged.safetensors")
    path.write_bytes(damaged[: data.draw(st.none() | st.integers(0, len(damaged)))])
    try:
        assert load_checkpoint(path).spec.crop.channels == 1
    except ModelError as error:
        assert path.name in str(error)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 99}, "upgrade tokenhpe_ros"),
        ({"architecture": {"backbone": "hf_hub:someone/model", "width": 2}}, "not one of timm's"),
        ({"architecture": {"backbone": None, "width": 16384, "depth": 64}}, "larger model"),
        ({"crop": 7}, "malformed"),
    ],
)
def test_a_foreign_record_names_the_cause(tiny, tmp_path, change, cause):
    record = json.loads(to_metadata(TINY)[METADATA_KEY]) | change
    path, tensors = tmp_path / "foreign.safetensors", safetensors.torch.load_file(tiny)
    safetensors.torch.save_file(tensors, path, {METADATA_KEY: json.dumps(record)})
    with pytest.raises(ModelError, match=cause):
        load_checkpoint(path)


def test_a_pickle_that_holds_code_is_not_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"model_state_dict": Touch()}, tmp_path / "code.tar")
    with pytest.raises(ModelError, match="holds code"):
        load_checkpoint(tmp_path / "code.tar")
    assert not (tmp_path / "ran").exists()


@pytest.fixture(scope="module")
def released(research_data, tmp_path_factory):
    """The authors' file's layout, with the made-up weights that expected.json was made from."""
    tensors = {}
    lines = research_data("released_checkpoint/keys.txt").read_text().splitlines()
    for index, (name, shape) in enumerate(line.split(" ", 1) for line in lines):
        normal = np.random.RandomState(index).standard_normal(json.loads(shape))
        if normal.ndim == 1:
            value = 0.1 * normal + name.endswith("weight")
        else:
            value = normal * (normal[0].size ** -0.5 if name.endswith("weight") else 0.5)
        tensors[name] = torch.tensor(value, dtype=torch.float32)
    tensors["Ori_blocks.pos_embedding"] = sine_positions(14, 14, 128)
    path = tmp_path_factory.mktemp("released") / "TokenHPEv1-ViTB-224_224-lyr3.tar"
    torch.save({"epoch": 60, "model_state_dict": tensors, "optimizer_state_dict": {}}, path)
    yield path
    path.unlink()


def test_the_authors_file_gives_their_outputs(released, research_data):
    expected = json.loads(research_data("released_checkpoint/expected.json").read_text())
    images = np.random.RandomState(1000).standard_normal((2, 3, 224, 224))
    with torch.no_grad():
        output = load_checkpoint(released)(torch.tensor(images, dtype=torch.float32))
    for name in ("rotation", "region_rotations"):
        assert getattr(output, name).numpy() == pytest.approx(np.array(expected[name]), abs=1e-4)


def test_the_authors_file_runs_and_exports_with_range_from_the_box(released):
    def pose_from(path):
        return HeadPoseEstimator(model=path, device="cpu").estimate(PICTURE, [PERSON.box], CAMERA)

    [in_torch] = pose_from(released)
    assert main(["export", str(released)]) == 0
    [exported] = pose_from(released.with_suffix(".onnx"))
    released.with_suffix(".onnx").unlink()
    assert exported.matrix == pytest.approx(in_torch.matrix, abs=1e-3)
    assert 0.5 < exported.position[2] < 1.3
