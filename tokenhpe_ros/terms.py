"""The `terms.yaml` in which a folder of data states what it was made from."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import yaml

from tokenhpe_ros.files import digest, written_atomically
from tokenhpe_ros.origin import NOT_STATED, Origin, Source
from tokenhpe_ros.spec import Spec

TERMS_FILE = "terms.yaml"
_MAX_BYTES = 1 << 20
_SOURCE_KEYS = "name", "licence", "credit"


def terms_file(root: Path) -> Path:
    """Of a folder, or of one table apart from its folder."""
    return root / TERMS_FILE if root.is_dir() else root.with_name(f"{root.stem}.{TERMS_FILE}")


def origin_of_data(root: Path, pictures: Iterable[Path] = ()) -> Origin:
    """The terms of a folder or table, and of the pictures that it names, wherever those lie."""
    root = root.resolve()
    folder = root if root.is_dir() else root.parent
    own = [terms_file(root / "labels.csv" if root.is_dir() else root), folder / TERMS_FILE]
    origin = _first_stated(own, root.name)
    for place in {parent.resolve() for parent in {picture.parent for picture in pictures}}:
        files = [above / TERMS_FILE for above in (place, *place.parents)]
        if place.is_relative_to(folder):
            files = [*files[: files.index(own[1]) + 1], own[0]]
        origin |= _first_stated(files, root.name if place.is_relative_to(folder) else place.name)
    return origin


def _first_stated(files: list[Path], name: str) -> Origin:
    stated = next(filter(Path.is_file, files), None)
    return read_terms(stated) if stated else Origin.of(Source(name))


def origin_of_model(spec: Spec) -> Origin:
    """A checkpoint with no record has only its maker's word, which cannot make it open."""
    if spec.origin.sources:
        return spec.origin
    said = Source("weights with no record of their sources", spec.licence)
    return Origin.of(Source(said.name) if said.is_open else said)


def as_parent(checkpoint: Path, spec: Spec) -> Origin:
    return origin_of_model(spec) | Origin(parents=(_identity(checkpoint),))


def as_teacher(checkpoint: Path, spec: Spec) -> Origin:
    origin = origin_of_model(spec)
    return Origin(origin.sources) | Origin(teachers=(*origin.teachers, _identity(checkpoint)))


def _identity(checkpoint: Path) -> str:
    return f"{checkpoint.name} sha256:{digest(checkpoint)[:16]}"


def write_terms(root: Path, origin: Origin) -> None:
    record = {name: list(values) for name, values in asdict(origin).items() if values}
    with written_atomically(terms_file(root)) as partial:
        partial.write_text(yaml.safe_dump(record, sort_keys=False, allow_unicode=True), "utf-8")


def read_terms(path: Path) -> Origin:
    """One source's `name`, `licence` and `credit`, or a list of them under `sources`."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError(f"it is over {_MAX_BYTES:,} bytes")
        record = _entries(yaml.compose(path.read_bytes(), yaml.SafeLoader))
        if "sources" not in record:
            return Origin.of(_source(record, path))
        _allow_only(record, ("sources", "parents", "teachers"))
        sources = [_source(_entries(node), path) for node in _items(record.pop("sources"))]
        if not sources:
            raise ValueError("it lists no source")
        lineage = {key: tuple(map(_text, _items(node))) for key, node in record.items()}
        return Origin.of(*sources) | Origin((), **lineage)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise ValueError(f"{path} cannot be read: {error}") from error


# These read YAML's nodes, since a loader would let a second `licence` silently replace the first.
def _entries(node: yaml.Node | None) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        raise ValueError("it needs lines such as `licence: CC BY 4.0`")
    keys = [_text(key).lower().replace("license", "licence") for key, _ in node.value]
    if len(set(keys)) < len(keys):
        raise ValueError("a key stands twice; list each source under `sources`")
    return {key: value for key, (_, value) in zip(keys, node.value, strict=True)}


def _items(node: yaml.Node) -> list[yaml.Node]:
    if not isinstance(node, yaml.SequenceNode):
        raise ValueError(f"line {node.start_mark.line + 1} must begin a list")
    return node.value


def _text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise ValueError(f"line {node.start_mark.line + 1} must be text")
    return node.value.strip()


def _allow_only(entries: dict[str, yaml.Node], keys: tuple[str, ...]) -> None:
    if others := sorted(entries.keys() - set(keys)):
        raise ValueError(f"{others[0]!r} is not one of {', '.join(keys)}")


def _source(entries: dict[str, yaml.Node], path: Path) -> Source:
    _allow_only(entries, _SOURCE_KEYS)
    name, licence, credit = (_text(entries[key]) if key in entries else "" for key in _SOURCE_KEYS)
    return Source(name or path.parent.name, licence or NOT_STATED, credit)
