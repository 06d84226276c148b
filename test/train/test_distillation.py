import pytest
import torch
from timm.models.resnet import BasicBlock

from tokenhpe_ros.model import TokenHPE, load_checkpoint, save_checkpoint
from tokenhpe_ros.model.thinning import thin
from tokenhpe_ros.runtime.shipped import shipped_checkpoint
from tokenhpe_ros.spec import Architecture, ModelSpec
from training.config import make_config, merged
from training.fit.loop import Machine, train
from training.pose.batches import Batches
from training.pose.task import initial_model
from training.pose.teacher import Teacher

SHIPPED = shipped_checkpoint(11)


@pytest.fixture(scope="module")
def resnet(faces, tmp_path_factory):
    """A teacher whose backbone can be thinned."""
    folder, model = tmp_path_factory.mktemp("resnet"), initial_model(config_for(faces, {}))
    for block in (part for part in model.modules() if isinstance(part, BasicBlock)):
        torch.nn.init.ones_(
            block.bn2.weight
        )  # timm starts them at zero, where a block does nothing
    save_checkpoint(model, folder / "start.safetensors")
    config = config_for(faces, {"init": folder / "start.safetensors"})
    return train(config, folder / "run", Machine("cpu"))["checkpoint"]


def config_for(faces, changes):
    small = {
        "pretrained": False,
        "architecture.backbone_stage": 2,
        "crop.size_px": 32,
        "data": {"root": faces, "validation_share": 0},
        "schedule": {"epochs": 1, "epoch_faces": 480, "batch": 16, "warmup_steps": 2},
    }
    return make_config(merged(merged({}, small), changes))


def gaps(model, teacher, batch):
    teacher = Teacher(teacher, model.eval())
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


def test_a_thinned_student_comes_closer_to_its_teacher(faces, resnet, tmp_path, caplog):
    thinned = {"architecture.backbone_inner_share": 0.25, "init": resnet, "teacher": resnet}
    config = config_for(faces, thinned | {"schedule.epochs": 4})
    batch = Batches(config)[0]
    assert gaps(load_checkpoint(resnet), resnet, batch).max() < 1e-3
    before = gaps(initial_model(config), resnet, batch)
    assert "afresh" not in caplog.text
    student = load_checkpoint(train(config, tmp_path, Machine("cpu"))["checkpoint"])
    assert student.visual.backbone.layer1[0].conv1.out_channels == 16
    assert (gaps(student, resnet, batch) < 0.7 * before).all()


def test_a_teacher_of_another_crop_is_refused(faces, tmp_path):
    config = config_for(faces, {"teacher": SHIPPED})
    with pytest.raises(ValueError, match="has another crop"):
        train(config, tmp_path, Machine("cpu"))
