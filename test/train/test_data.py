import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import PERSON, PICTURE, degrees_between

from tokenhpe_ros.geometry.regions import region_of
from training.augment.samples import face_sample
from training.config import Augment, Data
from training.data import Face, load_dataset
from training.data.biwi import TEST_SEQUENCES, TRAINING_SEQUENCES
from training.data.face import ImageStore
from training.data.split import split
from training.pose.batches import pose_weights
from training.pose.evaluate import evaluate, score
from training.pose.negatives import Negatives

CLEAN = "image,x0,y0,x1,y1,yaw,pitch,roll\nface.png,270,190,370.5,290,-10.5,2,3\n"


@pytest.fixture
def folder(tmp_path):
    cv2.imwrite(str(tmp_path / "face.png"), PICTURE)
    return tmp_path


def read_table(folder, text):
    (folder / "labels.csv").write_bytes(text.encode())
    return load_dataset("csv", folder)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".5", ",5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", ").replace("yaw", "Yaw").replace("image", '"IMAGE"'),
        "Faces in the lab,,,\n\n" + CLEAN + ",,,,,,,\n\n",
    ],
)
def test_a_spreadsheets_csv_reads_as_the_clean_one(folder, text):
    assert read_table(folder, text) == read_table(folder, CLEAN)
    assert read_table(folder, CLEAN).faces[0].yaw_pitch_roll == (-10.5, 2, 3)


def test_a_missing_column_is_named(folder):
    with pytest.raises(ValueError, match="lacks the columns pitch"):
        read_table(folder, CLEAN.replace("pitch", "tilt"))


def test_corrupt_rows_are_named_counted_and_skipped(folder):
    (folder / "cut.jpg").write_bytes(cv2.imencode(".jpg", PICTURE)[1].tobytes()[:3000])
    row = CLEAN.splitlines()[1]
    bad = row.replace("face.png", "cut.jpg"), row.replace("face", "gone"), row + "x"
    dataset = read_table(folder, CLEAN + "\n".join(bad))
    assert len(dataset.faces) == 1
    for text, cause in zip(dataset.skipped, ("line 5: roll", "cut.jpg", "gone.png"), strict=True):
        assert cause in text


def test_a_back_is_kept_only_for_a_model_of_every_side(folder):
    (folder / "labels.csv").write_text(CLEAN + CLEAN.splitlines()[1].replace("-10.5", "170"))
    front, every = (load_dataset("csv", folder, all_round) for all_round in (False, True))
    assert (len(front.faces), front.beyond_range, len(every.faces)) == (1, 1, 2)


def test_an_eye_span_in_millimetres_is_named(folder):
    header, row = CLEAN.splitlines()
    dataset = read_table(folder, f"{header},eye_span_m\n{row},0.08\n{row},80\n{row},")
    assert [face.eye_span_m for face in dataset.faces] == [0.08, None]
    assert "must be in metres" in dataset.skipped[0]


def test_no_negative_box_touches_a_head(folder):
    (folder / "scenes.csv").write_text("image,x0,y0,x1,y1\nface.png,245,120,395,305\n")
    negatives = Negatives(Data(scenes_root=folder / "scenes.csv"), [], ImageStore().read, 1)
    rng = np.random.default_rng(0)
    boxes = [box for image, box in (negatives.draw(rng) for _ in range(300)) if len(image) == 480]
    assert len(boxes) > 100
    assert all(x0 > 395 or x1 < 245 or y0 > 305 or y1 < 120 for x0, y0, x1, y1 in boxes)


def test_300w_lp_as_downloaded(research_data, estimator, tmp_path):
    root = shutil.copytree(research_data("data/format_samples/300W_LP"), tmp_path / "300W_LP")
    label = min(root.rglob("*.mat"))
    label.chmod(0o644)
    label.write_bytes(b"not MATLAB")
    dataset = load_dataset("300w_lp", root)
    assert (len(dataset.faces), len(dataset.skipped)) == (59, 1)
    assert len({face.person for face in dataset.faces}) < 20
    assert evaluate(estimator, dataset)["mae"] < 6


def test_biwi_as_downloaded_and_split_by_sequence(research_data, estimator):
    root = research_data("data/format_samples/BIWI")
    dataset = load_dataset("biwi_test", root)
    assert dataset.faces[0].yaw_pitch_roll == pytest.approx((32.3, 21.6, 9.1), abs=0.06)
    assert evaluate(estimator, dataset)["mae"] < 10
    assert not TEST_SEQUENCES & TRAINING_SEQUENCES
    with pytest.raises(ValueError, match="no usable"):
        load_dataset("biwi_train", root)


def test_validation_holds_whole_people_whatever_the_order():
    faces = [Face(Path(f"{i}.png"), f"person {i % 20}", PERSON.box, (0, 0, 0)) for i in range(100)]
    trained, held_out = split(faces, 0.2)
    assert (len(trained), len({face.person for face in held_out})) == (80, 4)
    assert set(split(faces[::-1], 0.2)[1]) == set(held_out)


@pytest.mark.parametrize("count", [140, 2000])
@pytest.mark.parametrize("person", ["me", "{}.png"])
def test_neighbouring_frames_are_never_on_both_sides(count, person):
    faces = [Face(Path(f"{i}.png"), person.format(i), PERSON.box, (0, 0, 0)) for i in range(count)]
    trained, held_out = (np.array([int(f.image.stem) for f in part]) for part in split(faces, 0.15))
    assert len(held_out) == pytest.approx(0.15 * count, rel=0.05)
    assert np.abs(trained[:, None] - held_out).min() > 5


def test_labels_in_radians_are_named(faces, tmp_path):
    rows = (f"{faces}/{i}.jpg,45,45,115,115,{i / 10},0.1,-0.2" for i in range(8))
    (tmp_path / "labels.csv").write_text("image,x0,y0,x1,y1,yaw,pitch,roll\n" + "\n".join(rows))
    with pytest.raises(ValueError, match="look like radians"):
        load_dataset("csv", tmp_path)


def test_a_much_photographed_person_does_not_crowd_out_the_others():
    faces = [Face("a.png", person, PERSON.box, (0, 0, 0)) for person in "a" * 400 + "b" * 4]
    assert pose_weights(faces, 0.5)[:400].sum() == pytest.approx(100 / 101)
    assert pose_weights(faces, 0.5, person_cap=4)[:400].sum() == pytest.approx(10 / 11)


def test_labels_follow_the_mirror_and_the_roll(folder, estimator):
    [pose] = estimator.estimate(PICTURE, [PERSON.box])
    augment = Augment(roll_deg=20, outliers=0, borders=0, occlusion=0, degradation=0)
    rng = np.random.default_rng(0)
    face = Face(folder / "face.png", "her", PERSON.box, pose.yaw_pitch_roll)
    samples = [face_sample(face, estimator.spec, augment, rng) for _ in range(20)]
    seen = estimator.runtime.run(np.array([sample.crop for sample in samples]))["rotation"]
    assert np.mean(list(map(degrees_between, seen, (s.rotation for s in samples)))) < 4

    turned, regions = Face(face.image, "her", PERSON.box, (70, 0, 0)), set()
    for sample in (face_sample(turned, estimator.spec, augment, rng) for _ in range(20)):
        assert sample.region == region_of(sample.rotation, estimator.spec.architecture)
        regions.add(sample.region)
    assert len(regions) > 1


def test_scores_wrap_at_360_only_and_maev_is_in_degrees():
    assert score(np.array([[0.0, 0, 179]]), np.array([[0.0, 0, -179]]))["roll"] == pytest.approx(2)
    assert score(np.array([[0.0, 0, 180]]), np.zeros((1, 3)))["mae"] == pytest.approx(60)
    turned = score(np.array([[30.0, 0, 0]]), np.zeros((1, 3)))
    assert (turned["maev"], turned["geodesic"]) == pytest.approx((20, 30))


def test_a_profile_is_scored_by_the_benchmarks_own_angles():
    """The same rotation, but for a degree of yaw."""
    assert score(np.array([[101.0, 85, 80]]), np.array([[80.0, -95, -100]]))[
        "mae"
    ] == pytest.approx(1 / 3)
