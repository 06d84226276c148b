import math

import numpy as np
import pytest
import torch

from tokenhpe_ros.geometry import rotations
from training.config import make_config
from training.pose.batches import Batches
from training.pose.loss import disagreement


def batches(faces, rank=0, processes=1, batch=16):
    settings = {
        "agreement_weight": 1,
        "data": {"root": faces, "validation_share": 0},
        "augment": {"backgrounds": 0},
        "schedule": {"batch": batch},
    }
    return Batches(make_config(settings), rank, processes)


def test_a_mistake_in_a_label_is_no_disagreement(faces):
    batch = batches(faces)[0]
    assert (batch.is_mirrored[::2] != batch.is_mirrored[1::2]).any()
    mistake, mirror = rotations.benchmark_from_degrees(8, -5, 3), np.diag([-1, 1, 1])
    seen = np.array([mirror @ mistake @ mirror if flip else mistake for flip in batch.is_mirrored])
    assert disagreement(torch.tensor(seen).float() @ batch.rotation, batch) < 1e-5


def test_an_error_in_one_view_counts_in_full(faces):
    batch = batches(faces)[0]
    predicted = batch.rotation.clone()
    predicted[::2] @= torch.tensor(rotations.benchmark_from_degrees(10, 0, 0)).float()
    assert math.degrees(disagreement(predicted, batch)) == pytest.approx(10, abs=0.01)


def test_both_views_of_a_face_stay_in_one_process(faces):
    pairs = batches(faces)[0].crop.unflatten(0, (-1, 2))
    assert not torch.equal(*pairs[0])
    for rank in range(2):
        assert torch.equal(batches(faces, rank, 2)[0].crop, pairs[rank::2].flatten(0, 1))


def test_a_batch_that_would_split_a_pair_is_refused(faces):
    with pytest.raises(ValueError, match="agreement_weight"):
        batches(faces, processes=2, batch=6)
