import pytest
import torch
from timm.models.resnet import BasicBlock

from tokenhpe_ros.model import TokenHPE, load_checkpoint
from tokenhpe_ros.model.thinning import thin
from tokenhpe_ros.runtime.shipped import shipped_checkpoint
from tokenhpe_ros.spec import Architecture, ModelSpec
from training.config import make_config, merged, read_settings
from training.fit.loop import Machine, train
from training.pose.batches import Batches
from training.pose.task import initial_model
from training.pose.teacher import Teacher

SHIPPED = shipped_checkpoint(11)


def student_config(faces, changes):
    small = {
        "init": SHIPPED,
        "teacher": SHIPPED,
        "data": {"root": faces, "reposed_root": None, "validation_share": 0},
        "schedule": {"epochs": 1, "epoch_faces": 320, "batch": 16, "warmup_steps": 2},
    }
    return make_config(merged(merged(read_settings("compact_fast"), small), changes))


def gaps(model, batch):
    teacher = Teacher(SHIPPED, model.eval())
    with torch.no_grad():
        terms = teacher.losses(model(model.normalise(batch.crop)), batch)
    return torch.stack([terms["taught_rotation"], terms["taught_tokens"]])


def test_thinning_removes_the_channels_that_do_nothing():
    torch.manual_seed(0)
    block, features = BasicBlock(8, 8).eval(), torch.randn(2, 8, 5, 5)
    with torch.no_grad():
        block.bn1.running_mean.normal_()
        block.bn1.bias[[1, 4]] = -50
        block.conv2.weight[:, [2, 7]] = 0
    before = block(features)
    thin(block, 0.5)
    assert block.conv1.weight.shape == (4, 8, 3, 3)
    assert torch.allclose(block(features), before, atol=1e-6)


def test_only_a_resnet_can_be_thinned():
    with pytest.raises(ValueError, match="needs a ResNet"):
        TokenHPE(ModelSpec(Architecture(backbone=None, patch_size=8, backbone_inner_share=0.5)))


def test_a_thinned_student_comes_closer_to_its_teacher(faces, tmp_path, caplog):
    config = student_config(faces, {"architecture.backbone_inner_share": 0.25})
    batch = Batches(config)[0]
    assert gaps(load_checkpoint(SHIPPED), batch).max() < 1e-3
    before = gaps(initial_model(config), batch)
    assert "afresh" not in caplog.text
    student = load_checkpoint(train(config, tmp_path, Machine("cpu"))["checkpoint"])
    assert student.visual.backbone.layer1[0].conv1.out_channels == 16
    assert (gaps(student, batch) < 0.7 * before).all()


def test_a_teacher_of_another_crop_is_refused(faces, tmp_path):
    with pytest.raises(ValueError, match="another crop"):
        train(student_config(faces, {"crop.scale": 1.0}), tmp_path, Machine("cpu"))
