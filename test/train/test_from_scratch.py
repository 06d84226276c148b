"""What lets a model learn without a photograph of a room, a teacher or a pretrained start."""

import cv2
import numpy as np
import pytest
import torch

from tokenhpe_ros.geometry import rotations
from tokenhpe_ros.model import Output
from training.augment.samples import Sample
from training.config import make_config
from training.data import Face, read_image
from training.data.scenes import load_pictures
from training.detector.evaluate import score
from training.pose.batches import Batch, pose_weights
from training.pose.loss import losses
from training.pose.surface import parts_seen
from training.render.folder import render
from training.render.rooms import lay
from training.render.scenes import write_scenes


def batch_of(*angles):
    geometry, crop = np.array([0.5, 0.4, 0.3, 0, 0, 1, 1]), np.zeros((8, 8, 1), np.uint8)
    matrices = [rotations.benchmark_from_degrees(*each) for each in angles]
    return Batch.of([Sample(crop, matrix, 0, geometry, True, True) for matrix in matrices])


def test_each_cell_is_taught_the_part_of_the_head_that_it_sees():
    points, is_hit = parts_seen(batch_of((0, 0, 0), (180, 0, 0)), 9)
    front, back = points.reshape(2, 9, 9, 3)
    assert front[4, 4].tolist() == pytest.approx([1, 0, 0], abs=0.2)
    assert back[4, 4].tolist() == pytest.approx([-1, 0, 0], abs=0.2)
    assert front[4, 6, 1] > 0.5 > -0.5 > back[4, 6, 1]  # the image's right is a face's left
    assert front[2, 4, 2] > 0.4
    assert is_hit.reshape(2, 9, 9)[:, [0, 4], [0, 4]].tolist() == [[False, True]] * 2


@pytest.mark.parametrize(("focus", "expected_deg"), [(0, 25), (1, 16)])
def test_with_focus_an_unsure_face_counts_for_less(focus, expected_deg):
    rotation = batch_of((10, 0, 0), (40, 0, 0)).rotation
    covariance = torch.tensor([0.1, 0.4])[:, None, None] ** 2 * torch.eye(3)
    output = Output(rotation, rotation[:, None], torch.zeros(2, 7), covariance, torch.ones(2))
    terms = losses(output, batch_of((0, 0, 0), (0, 0, 0)), make_config({"focus": focus}))
    assert np.degrees(terms["prediction"].item()) == pytest.approx(expected_deg, abs=0.01)


def test_backs_are_drawn_as_often_as_asked(tmp_path):
    faces = [Face(tmp_path, "", (0, 0, 1, 1), (yaw, 0, 0)) for yaw in (90, -150)]
    assert pose_weights(faces, 0, backs=0.25) == pytest.approx([0.8, 0.2])


@pytest.mark.parametrize(
    ("corner", "covered"), [((-1, -2), 2), ((3, 2), 2), ((1, 1), 9), ((-5, 0), 0), ((0, 9), 0)]
)
def test_a_thing_may_lie_over_any_border(corner, covered):
    room = np.zeros((4, 4), np.float32)
    lay(room, 1.0, np.ones((3, 3), np.float32), np.array(corner))
    assert room.sum() == covered


def test_drawn_rooms_are_seeded_and_never_overwrite(tmp_path):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        assert write_scenes(tmp_path / name, 2, seed) == 0
    a, b, c = (read_image(load_pictures(tmp_path / name)[1].image) for name in "abc")
    assert (a == b).all()
    assert cv2.absdiff(a, c).mean() > 20
    with pytest.raises(ValueError, match="choose another --out"):
        write_scenes(tmp_path / "a", 2, 1)


def test_a_crowds_boxes_are_where_the_detector_sees_heads(research_data, detector, tmp_path):
    render(research_data("data/makehuman"), tmp_path / "renders", 30, seed=3, size_px=128)
    assert write_scenes(tmp_path / "scenes", 16, 0, tmp_path / "renders") > 30
    assert score(detector.detect, load_pictures(tmp_path / "scenes")).report()["recall"] > 0.6
