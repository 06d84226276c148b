"""Builds the folder of parts from the `anny` package and MakeHuman's folders of assets."""

from __future__ import annotations

import json
import logging
import re
import tempfile
from collections import Counter
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tokenhpe_ros.images.compressed import decode_image
from tokenhpe_ros.origin import Origin, Source
from tokenhpe_ros.terms import write_terms
from training.render.body import ANCESTRIES
from training.render.formats import (
    diffuse_texture,
    read_fitting,
    read_obj,
    read_target,
    stated_source,
)
from training.render.parts import MORPH_STEPS_PER_DM

log = logging.getLogger(__name__)

_ANNY = Source("MakeHuman's body and morphs", "CC0", "The MakeHuman team, NAVER and Mika Suominen")
_LOWEST_DM = 2.6  # below the chest, nothing is in the picture
_LANDMARK_VERTICES = {"left_eye_corner": [6805], "right_eye_corner": [21], "chin": [5296]}
_FEATURES = (
    "head",
    "forehead",
    "eyebrows",
    "eyes",
    "nose",
    "cheek",
    "mouth",
    "chin",
    "ears",
    "neck",
)
_MOVES = ("head-trans", "head-angle", "neck-trans")  # would move the head, not shape it
_BUILDS = {
    "thin": "averagemuscle-minweight",
    "heavy": "averagemuscle-maxweight",
    "slight": "minmuscle-averageweight",
    "muscular": "maxmuscle-averageweight",
}
_NECK_BONES = {"neck01": 0.15, "neck02": 0.4, "neck03": 0.7}  # how far each follows the head
_NATURAL_SKIN = re.compile(rf"({'|'.join(ANCESTRIES)})_(fe)?male\d*$")  # no cartoons or suits
_FOLDERS = ("hair", "eyebrows", "eyes", "teeth", "clothes")


def _head_weight(rigs: Path, vertices: int) -> np.ndarray:
    bones = json.loads((rigs / "rig.default.json").read_text())
    weights = json.loads((rigs / "weights.default.json").read_text())["weights"]

    def is_in_head(bone: str) -> bool:
        return bone == "head" or (bool(bone) and is_in_head(bones[bone]["parent"]))

    following, total = np.zeros(vertices), np.zeros(vertices)
    for bone, pairs in weights.items():
        index, weight = np.reshape(pairs, (-1, 2)).T
        following[index.astype(int)] += weight * _NECK_BONES.get(bone, is_in_head(bone))
        total[index.astype(int)] += weight
    return (following / total.clip(min=1e-6)).astype(np.float32)


def _surface(corners: np.ndarray, vertices: np.ndarray, uvs: np.ndarray) -> dict[str, Any]:
    corners = corners[(vertices[corners[..., 0], 1] > _LOWEST_DM).all(1)]
    return {"uvs": uvs, "triangles": corners[..., 0], "triangle_uvs": corners[..., 1]}


def _body(mpfb: Path) -> dict[str, Any]:
    vertices, uvs, groups = read_obj(mpfb / "3dobjs" / "base.obj")
    joints = {f"{n}_joint": np.unique(groups[f"joint-{n}"][..., 0]) for n in ("head", "neck")}
    return {
        "vertices": vertices,
        **_surface(groups["body"], vertices, uvs),
        "head_weight": _head_weight(mpfb / "rigs" / "standard", len(vertices)),
        **joints,
        **_LANDMARK_VERTICES,
    }


def _morphs(anny: Path) -> dict[str, Any]:
    targets, files = anny / "mpfb2" / "targets", dict[str, Path]()
    for sex, age in product(("female", "male"), ("child", "young", "old")):
        names = {f"macro/{a}-{sex}-{age}": f"{a}-{sex}-{age}" for a in ANCESTRIES}
        names |= {
            f"build/{sex}-{age}-{b}": f"universal-{sex}-{age}-{n}" for b, n in _BUILDS.items()
        }
        files |= {
            key: targets / "macrodetails" / f"{name}.target.gz" for key, name in names.items()
        }
    for feature in _FEATURES:
        for path in sorted(targets.glob(f"{feature}/*.target.gz")):
            if not path.name.startswith(_MOVES):
                files[f"{feature}/{path.name.partition('.')[0]}"] = path
    files |= {f"expression/{p.stem}": p for p in sorted(anny.glob("faceunits01/**/*.target"))}
    steps = (1, *[MORPH_STEPS_PER_DM] * 3)
    return {
        name: (read_target(path) * steps).round().astype(np.int16) for name, path in files.items()
    }


def _write_texture(material: Path | None, out: Path, size_px: int) -> None:
    source = diffuse_texture(material) if material else None
    image: np.ndarray = np.full((1, 1, 3), 128, np.uint8)
    if source:
        try:
            image = decode_image(source.read_bytes(), cv2.IMREAD_UNCHANGED)
        except ValueError as error:
            raise ValueError(f"{source}: {error}. In a clone, run `git lfs pull`") from error
    out.parent.mkdir(exist_ok=True)
    image = cv2.resize(image, (size_px, size_px), interpolation=cv2.INTER_AREA)
    cv2.imwrite(str(out), image, [cv2.IMWRITE_WEBP_QUALITY, 90])


def _write_fitted(path: Path, kind: str, body: dict[str, Any], out: Path) -> str | None:
    """Returns its kind, or None if it is out of the picture, as shoes are."""
    fitting = read_fitting(path, body["vertices"])
    _, uvs, groups = read_obj(fitting.obj)
    vertices = (fitting.weights[..., None] * body["vertices"][fitting.anchors]).sum(1)
    surface = _surface(np.vstack(list(groups.values())), vertices + fitting.offsets, uvs)
    if not len(surface["triangles"]):
        return None
    if kind == "clothes" and body["head_weight"][fitting.anchors].mean() > 0.8:
        kind = "glasses" if "glass" in path.stem.lower() else "hats"
    _write_texture(fitting.material, out / kind / f"{path.stem}.webp", 512)
    arrays = {name: getattr(fitting, name) for name in ("anchors", "weights", "offsets", "covered")}
    np.savez_compressed(out / kind / f"{path.stem}.npz", **arrays, **surface)
    return kind


def _write_assets(
    folder: Path, body: dict[str, Any], out: Path, counts: Counter[str]
) -> list[Source]:
    """Returns the terms of those that were written."""
    sources = []
    for kind in (*_FOLDERS, "skins"):
        for path in sorted(folder.glob(f"{kind}/**/*.{'mhmat' if kind == 'skins' else 'mhclo'}")):
            try:
                if kind == "skins":
                    if _NATURAL_SKIN.search(path.stem):
                        _write_texture(path, out / kind / f"{path.stem}.webp", 1024)
                        counts[kind] += 1
                        sources.append(stated_source(path))
                elif written := _write_fitted(path, kind, body, out):
                    counts[written] += 1
                    sources.append(stated_source(path))
            except (ValueError, KeyError, IndexError, OSError) as error:
                log.warning("Skipped %s: %s", path, error)
                counts["skipped"] += 1
    return sources


def convert(anny: Path, assets: list[Path], out: Path) -> dict[str, int]:
    """Returns how many parts there are of each kind. `out` appears only once it is whole."""
    if not (anny / "mpfb2").is_dir():
        raise ValueError(f"{anny} has no mpfb2 folder; give the anny package's `data` folder")
    if missing := [folder for folder in assets if not folder.is_dir()]:
        raise ValueError(f"{missing[0]} is not a folder")
    if out.exists():
        raise ValueError(f"{out} exists; choose another --out")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        (partial := Path(scratch, out.name)).mkdir()
        body, morphs = _body(anny / "mpfb2"), _morphs(anny)
        np.savez_compressed(partial / "body.npz", **body)
        np.savez_compressed(partial / "targets.npz", **morphs)
        counts = Counter(morphs=len(morphs))
        sources = [s for folder in assets for s in _write_assets(folder, body, partial, counts)]
        write_terms(partial, Origin.of(_ANNY, *sources))
        if lacking := [kind for kind in ("skins", "eyes") if not counts[kind]]:
            raise ValueError(f"--assets holds no usable {' or '.join(lacking)}")
        partial.rename(out)
    return dict(counts)
