"""What a checkpoint learnt from follows it everywhere, and decides its licence."""

import json
import shutil

import pytest
from helpers import PICTURE, ROOT

from tokenhpe_ros import cli
from tokenhpe_ros.images.photo import write_photo
from tokenhpe_ros.model import load_network
from tokenhpe_ros.origin import Origin, Source
from tokenhpe_ros.spec import ModelSpec
from tokenhpe_ros.terms import origin_of_data, origin_of_model, read_terms, write_terms
from training.__main__ import main
from training.config import make_config
from training.pose.task import PoseTask
from training.render.formats import stated_source

TOY = (
    "architecture={backbone: plain, plain_stages: [[8, 1], [8, 1]], width: 16}",
    "crop.size_px=32",
    "frozen=[]",
    "schedule={epochs: 1, epoch_faces: 8, batch: 8}",
)
RESEARCH = "Research only"


def stating(faces, folder, licence):
    shutil.copytree(faces, folder)
    if licence:
        (folder / "terms.yaml").write_text(f"licence: {licence}\ncredit: its authors")
    return folder


def trained(root, out, *changes):
    assert main(["train", "--root", str(root), "--out", str(out), "--set", *TOY, *changes]) == 0
    return out / "last.safetensors"


def release(checkpoint, out, calibration, tuning, *options):
    folders = "--calibration-root", calibration, "--root", tuning
    return main(list(map(str, ("release", checkpoint, "--out", out, *folders, *options))))


@pytest.fixture(scope="module")
def folders(faces, tmp_path_factory):
    """Free faces, restricted ones and ones that state nothing; and a model of the first two."""
    root = tmp_path_factory.mktemp("terms")
    for name, licence in {"free": "CC BY 4.0", "closed": RESEARCH, "silent": None}.items():
        stating(faces, root / name, licence)
    for name in ("free", "closed"):
        trained(root / name, root / f"{name}_run")
    return root


def test_a_model_of_free_data_is_released_as_open_with_its_credits(folders, tmp_path, capsys):
    out, free = tmp_path / "own.safetensors", folders / "free"
    assert release(folders / "free_run/last.safetensors", out, free, free, "--open", "--json") == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["licence"], report["credits"]) == ("CC BY 4.0", ["free: its authors"])
    assert load_network(out).spec.licence == "CC BY 4.0"
    assert str(folders).encode() not in out.read_bytes() + out.with_suffix(".onnx").read_bytes()


def labelled_by_the_closed_model(folders, tmp_path):
    rows = "image,x0,y0,x1,y1,yaw,pitch,roll", "0.jpg,45,45,115,115,0,0,0"
    (folders / "free" / "one.csv").write_text("\n".join(rows))
    table, arguments = (
        tmp_path / "labels.csv",
        ("--model", "11", "--root", folders / "free/one.csv"),
    )
    assert main(["label", *map(str, arguments), "--out", str(table)]) == 0
    return f"data.more.labelled={{root: {table}, share: 0.2}}"


def free_table_of_closed_pictures(folders, tmp_path):
    header, *rows = (folders / "closed/labels.csv").read_text().splitlines()
    table = stating(folders / "silent", tmp_path / "table", "CC0") / "labels.csv"
    table.write_text("\n".join([header, *(f"{folders}/closed/{row}" for row in rows)]))
    return f"data.more.borrowed={{root: {table}, share: 0.2}}"


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("data.more.few={{root: {}/closed, share: 0.01}}", f"closed: {RESEARCH}"),
        ("data.more.few={{root: {}/silent, share: 0.01}}", "silent: not stated"),
        ("data.scenes_root={}/closed", f"closed: {RESEARCH}"),
        ("data.decoys_root={}/closed", f"closed: {RESEARCH}"),
        ("init={}/closed_run/last.safetensors", f"closed: {RESEARCH}"),
        ("teacher={}/closed_run/last.safetensors", f"closed: {RESEARCH}"),
        ("licence=Ours alone", "Ours alone"),
        (labelled_by_the_closed_model, "Non-commercial"),
        (free_table_of_closed_pictures, f"closed: {RESEARCH}"),
    ],
)
def test_one_restricted_or_unknown_source_forbids_an_open_release(
    folders, tmp_path, capsys, setting, cause
):
    setting = setting(folders, tmp_path) if callable(setting) else setting.format(folders)
    free, out = folders / "free", tmp_path / "own.safetensors"
    parent = trained(free, tmp_path / "parent", setting)
    child = trained(free, tmp_path / "child", f"init={parent}", "licence=CC BY 4.0")
    assert release(child, out, free, free, "--open") == 1
    assert cause in capsys.readouterr().err
    assert not out.exists()
    assert load_network(child).spec.licence != "CC BY 4.0"


@pytest.mark.parametrize("data", [("closed", "free"), ("free", "closed")])
def test_restricted_pictures_may_neither_calibrate_nor_fit_a_model_named_open(
    folders, tmp_path, capsys, data
):
    checkpoint, out = folders / "free_run/last.safetensors", tmp_path / "tokenhpe_open.safetensors"
    assert release(checkpoint, out, *(folders / name for name in data)) == 1
    assert f"closed: {RESEARCH}" in capsys.readouterr().err


def test_parents_and_teachers_are_named_and_an_average_takes_all_terms(folders, tmp_path):
    free, closed = (folders / f"{name}_run/last.safetensors" for name in ("free", "closed"))
    child = trained(folders / "free", tmp_path / "run", f"init={free}", f"teacher={closed}")
    origin = load_network(child).spec.origin
    assert [name.split(":")[0] for name in origin.parents] == ["last.safetensors sha256"]
    assert len(origin.teachers) == 1
    assert origin.teachers != origin.parents
    mean = tmp_path / "mean.safetensors"
    assert main(["average", str(free), str(closed), "--out", str(mean)]) == 0
    assert load_network(mean).spec.licence == f"{RESEARCH} (closed); CC BY 4.0 for the rest"


def test_a_run_that_resumes_without_its_parent_remembers_it(folders, tmp_path, monkeypatch):
    parent = shutil.copy(folders / "closed_run/last.safetensors", tmp_path)
    arguments = folders / "free", tmp_path / "run", f"init={parent}"
    with monkeypatch.context() as killed, pytest.raises(ZeroDivisionError):
        killed.setattr("training.fit.loop.learning_rate", lambda *_: 1 / 0)
        trained(*arguments)
    (tmp_path / "last.safetensors").unlink()
    licence = load_network(trained(*arguments)).spec.licence
    assert licence == f"{RESEARCH} (closed); CC BY 4.0 for the rest"


def test_a_pretrained_backbone_or_a_makers_mere_word_is_not_open(folders):
    config = make_config({"data": {"root": folders / "free"}})
    assert "ImageNet" in PoseTask(config, 0, 1).origin_of_start().licence
    assert not origin_of_model(ModelSpec(licence="CC0")).is_open


def test_labels_from_a_recording_carry_the_labellers_terms(tmp_path):
    (tmp_path / "clip").mkdir()
    for number in range(6):
        write_photo(tmp_path / "clip" / f"{number}.png", PICTURE)
    outputs = "-o", tmp_path / "rows.csv", "--labels", tmp_path / "faces"
    assert cli.main(list(map(str, ("predict", tmp_path / "clip", "--fps", 30, *outputs)))) == 0
    origin = origin_of_data(tmp_path / "faces")
    assert "Non-commercial" in origin.licence
    assert "not stated (your recording)" in origin.licence
    assert origin.teachers[0].startswith("tokenhpe_11")


def test_a_folder_does_not_borrow_the_terms_of_the_one_above(tmp_path):
    (tmp_path / "terms.yaml").write_text("licence: CC0")
    (tmp_path / "download" / "odd").mkdir(parents=True)
    assert origin_of_data(tmp_path / "download").licence == "not stated (download)"
    (tmp_path / "download/odd/terms.yaml").write_text(f"licence: {RESEARCH}")
    assert not origin_of_data(tmp_path, [tmp_path / "download/odd/a.jpg"]).is_open


def test_a_tables_own_terms_hold_when_its_folder_is_named(tmp_path):
    (tmp_path / "terms.yaml").write_text("licence: CC0")
    write_terms(tmp_path / "labels.csv", Origin.of(Source("a labeller", RESEARCH)))
    assert origin_of_data(tmp_path).licence == f"{RESEARCH} (a labeller)"


@pytest.mark.parametrize("licence", ["CC0", "cc0-1.0", "CC-BY-4.0", "CC BY 3.0", "Public domain"])
def test_open_terms_are_known_in_their_usual_spellings(licence):
    assert Source("faces", licence).is_open


@pytest.mark.parametrize(
    "licence", ["CC BY-NC 4.0", "CC BY-SA 4.0", "CC BY-ND", "said to be CC0", "CC0?", "", "AGPL"]
)
def test_any_other_terms_are_not(licence):
    assert not Source("faces", licence).is_open


def test_terms_are_read_as_typed_and_as_written(tmp_path):
    path = tmp_path / "terms.yaml"
    path.write_bytes("\ufeff# Ours\r\n\r\nName: 2026\r\nLicense:  CC0 \r\n".encode())
    assert read_terms(path) == Origin.of(Source("2026", "CC0"))
    origin = Origin((Source("a: b", "no", "Kärkkäinen"), Source("z")), ("p",), ("t",))
    write_terms(tmp_path, origin)
    assert read_terms(path) == origin


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs lines such as"),
        ("CC0", "needs lines such as"),
        (f"licence: {RESEARCH}\nlicence: CC0", "twice"),
        ("lisence: CC0", "'lisence' is not one of"),
        ("licence: [CC0, AGPL]", "must be text"),
        ("sources: []", "no source"),
        ("licence: 'CC0", "cannot be read"),
    ],
)
def test_doubtful_terms_are_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "terms.yaml").write_text(text)
    with pytest.raises(ValueError, match=cause):
        origin_of_data(tmp_path)


@pytest.mark.parametrize(
    ("header", "terms"),
    [
        ("# This asset was explicitly released as CC0 in september 2020.", ("CC0", "")),
        ("# author: Its maker\r\n# license CC BY 4.0\r\n", ("CC BY 4.0", "Its maker")),
        ("# This file is licensed AGPLv3", ("not stated", "")),
    ],
)
def test_a_makehuman_part_has_the_terms_in_its_header(tmp_path, header, terms):
    (tmp_path / "hat.mhclo").write_text(header)
    assert stated_source(tmp_path / "hat.mhclo") == Source("MakeHuman hat", *terms)


def test_the_model_card_credits_every_author_of_the_open_recipe():
    card = " ".join((ROOT / "models/README.md").read_text().split())
    for path in (ROOT / "training/terms").glob("*.yaml"):
        origin = read_terms(path)
        assert origin.is_open
        assert [s.credit for s in origin.sources if s.credit not in card] == []
