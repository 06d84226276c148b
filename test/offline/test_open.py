"""`open` chooses both models, and no restricted weight runs beside them."""

import logging
import re
from dataclasses import replace

import pytest
from helpers import LEFT, PAIR, RIGHT, WALL

from tokenhpe_ros import HeadDetector, HeadPoseEstimator, cli
from tokenhpe_ros.images.photo import write_photo
from tokenhpe_ros.origin import Origin, Source
from tokenhpe_ros.pipeline import load_models
from tokenhpe_ros.runtime.shipped import detector_for, named_checkpoint, shipped_detector
from tokenhpe_ros.settings import NodeSettings
from tokenhpe_ros.terms import as_parent
from training.data import load_dataset
from training.pose.evaluate import evaluate


@pytest.mark.parametrize("model", ["open", "Open", named_checkpoint("open").with_suffix(".onnx")])
def test_the_command_loads_open_weights_alone(model, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    write_photo(picture := tmp_path / "pair.png", PAIR)
    options = "--model", model, "--device", "cpu", "--detector", "builtin", "-o", tmp_path / "a.csv"
    assert cli.main(["predict", *map(str, (picture, *options))]) == 0
    assert len((tmp_path / "a.csv").read_text().splitlines()) == 3
    loaded = [re.match(r"Running (\w+)", record.getMessage()) for record in caplog.records]
    assert {found[1] for found in loaded if found} == {"tokenhpe_open", "head_detector_open"}


def test_the_detector_follows_a_change_of_model_and_a_named_one_wins():
    usual, opened = NodeSettings(device="cpu"), NodeSettings(device="cpu", model="open")
    models = load_models(opened, (load_models(usual), usual))
    assert models.detector.path == shipped_detector("open")
    assert load_models(usual, (models, opened)).detector.path == shipped_detector()
    named = replace(opened, detector_model=str(shipped_detector()))
    assert load_models(named, (models, opened)).detector.path == shipped_detector()


def test_a_model_fine_tuned_from_open_keeps_the_open_detector(estimator):
    spec = HeadPoseEstimator(model="open", device="cpu").spec
    tuned = as_parent(named_checkpoint("open"), spec) | Origin.of(Source("my_faces"))
    assert detector_for(replace(spec, origin=tuned)) == "open"
    assert detector_for(estimator.spec) == ""


def test_the_open_pair_agrees_with_the_default_and_records_only_open_sources(estimator):
    detector, opened = HeadDetector("open", "cpu"), HeadPoseEstimator(model="open", device="cpu")
    assert detector.detect(WALL) == []
    boxes = sorted(head.box for head in detector.detect(PAIR)[:2])
    usual = estimator.estimate(PAIR, [LEFT.box, RIGHT.box])
    for ours, theirs in zip(opened.estimate(PAIR, boxes), usual, strict=True):
        assert ours.yaw_pitch_roll == pytest.approx(theirs.yaw_pitch_roll, abs=8)
        assert ours.eyes_px == pytest.approx(theirs.eyes_px, abs=4)
    for spec in (detector.runtime.spec, opened.spec):
        assert spec.origin.is_open
        assert spec.licence == "CC BY 4.0"


def test_the_open_models_mae_is_at_most_4_3(research_data):
    faces = load_dataset("aflw2000", research_data("data/AFLW2000_dev"))
    assert evaluate(HeadPoseEstimator(model="open", device="cpu"), faces)["mae"] <= 4.3
