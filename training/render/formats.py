"""Reads MakeHuman's own text formats. Lengths stay in its decimetres."""

from __future__ import annotations

import gzip
import re
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tokenhpe_ros.origin import NOT_STATED, Source


def _lines(path: Path) -> list[list[str]]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    lines = map(str.split, data.decode(errors="replace").splitlines())
    return [words for words in lines if words and not words[0].startswith(("#", "//"))]


def stated_source(path: Path) -> Source:
    """An asset's terms, as the comments at its top give them."""
    text = path.read_bytes().decode(errors="replace")

    def stated(key: str) -> str:
        found = re.search(rf"^#?[ \t]*{key}:?[ \t]+(\S.*)", text, re.M | re.I)
        return found[1].strip() if found else ""

    is_relicensed = "explicitly released as CC0" in text  # MakeHuman's own, since 2020
    licence = "CC0" if is_relicensed else stated("licen[cs]e") or NOT_STATED
    return Source(f"MakeHuman {path.stem}", licence, stated("author"))


class Obj(NamedTuple):
    vertices: np.ndarray
    uvs: np.ndarray
    groups: dict[str, np.ndarray]  # (triangles, 3, 2): each corner's vertex and uv


def read_obj(path: Path) -> Obj:
    vertices, uvs, group = [], [], ""
    groups: dict[str, list[object]] = defaultdict(list)
    for key, *values in _lines(path):
        if key == "v":
            vertices.append(values[:3])
        elif key == "vt":
            uvs.append(values[:2])
        elif key == "g":
            group = " ".join(values)
        elif key == "f":
            first, *rest = ([int(n or 1) - 1 for n in f"{v}/".split("/")[:2]] for v in values)
            groups[group] += [(first, a, b) for a, b in pairwise(rest)]
    triangles = {name: np.array(corners, np.int32) for name, corners in groups.items()}
    return Obj(np.array(vertices, np.float32), np.array(uvs or [["0", "0"]], np.float32), triangles)


def read_target(path: Path) -> np.ndarray:
    """Rows of vertex, dx, dy and dz."""
    return np.array(_lines(path), float).reshape(-1, 4)


def diffuse_texture(material: Path) -> Path | None:
    names = [" ".join(words[1:]) for words in _lines(material) if words[0] == "diffuseTexture"]
    return material.parent / names[0] if names else None


class Fitting(NamedTuple):
    """A .mhclo file: each vertex of a mesh is a blend of three of the body's, and an offset."""

    obj: Path
    material: Path | None
    anchors: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray
    covered: list[int]


def read_fitting(path: Path, body: np.ndarray) -> Fitting:
    fields: dict[str, list[str]] = {}
    numbers: dict[str, list[list[str]]] = {"verts": [], "delete_verts": [], "": []}
    section = ""
    for words in _lines(path):
        if words[0].isdigit():
            numbers[section].append(words)
        else:
            fields[words[0]], section = words[1:], words[0] if words[0] in numbers else section
    # A lone number sits exactly on that vertex.
    rows = np.array([w if len(w) > 1 else [*w * 3, 1, *[0] * 5] for w in numbers["verts"]], float)
    for axis, name in enumerate(("x_scale", "y_scale", "z_scale")):
        if name in fields:  # two vertices, and how far apart they were on the maker's body
            a, b, distance = fields[name]
            rows[:, 6 + axis] *= abs(body[int(a), axis] - body[int(b), axis]) / float(distance)
    hidden = " ".join(word for words in numbers["delete_verts"] for word in words)
    spans = re.findall(r"(\d+)(?: - (\d+))?", hidden)
    covered = [index for a, b in spans for index in range(int(a), int(b or a) + 1)]
    material = path.parent / " ".join(fields["material"]) if "material" in fields else None
    obj = path.parent / " ".join(fields["obj_file"])
    return Fitting(obj, material, rows[:, :3].astype(np.int32), rows[:, 3:6], rows[:, 6:], covered)
