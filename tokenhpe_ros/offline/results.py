"""The files that `predict` writes. Each appears only once whole, and fails alone."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TextIO

import numpy as np

from tokenhpe_ros.files import written_atomically
from tokenhpe_ros.images.photo import is_photo_name, write_photo
from tokenhpe_ros.inputs.shot import Shot
from tokenhpe_ros.offline.labels import LABEL_COLUMNS, Labeller
from tokenhpe_ros.offline.records import COLUMNS, FIXED_COLUMNS, RecordWriter, records
from tokenhpe_ros.offline.source import Source
from tokenhpe_ros.offline.study import EventTable, SummaryTable
from tokenhpe_ros.offline.video import VideoWriter
from tokenhpe_ros.origin import Origin
from tokenhpe_ros.origin import Source as Material
from tokenhpe_ros.overlay import annotate
from tokenhpe_ros.people.scene import Scene
from tokenhpe_ros.terms import write_terms

log = logging.getLogger(__name__)

# After a recording's last shot, it is called once more: with that shot, no heads, and True.
Take = Callable[[Shot, Scene, bool], object]
Result = AbstractContextManager[Take]  # its file is put in place on leaving it


@contextmanager
def text_file(path: Path | None) -> Iterator[TextIO]:
    """Standard output, for None."""
    if path is None:
        yield sys.stdout
        return
    with (
        written_atomically(path) as partial,
        partial.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        yield file


@contextmanager
def rows(path: Path | None, json_lines: bool, with_fixed: bool) -> Iterator[Take]:
    with text_file(path) as file:
        writer = RecordWriter(file, json_lines, COLUMNS + FIXED_COLUMNS * with_fixed)
        yield lambda shot, scene, _: writer.write(records(shot, scene, with_fixed))


@contextmanager
def table(path: Path, maker: EventTable | SummaryTable, columns: Sequence[str]) -> Iterator[Take]:
    with text_file(path) as file:
        writer = RecordWriter(file, path.suffix.lower() == ".jsonl", columns)
        yield lambda shot, scene, is_last: writer.write(maker.add(scene, shot.origin.name, is_last))


@contextmanager
def labels(folder: Path, labeller_origin: Origin) -> Iterator[Take]:
    with text_file(folder / "labels.csv") as file:
        writer, labeller = RecordWriter(file, False, LABEL_COLUMNS), Labeller(folder)
        yield lambda shot, scene, _: writer.write(labeller.add(shot, scene))
        write_terms(folder, labeller_origin | Origin.of(Material("your recording")))
    log.warning(
        "%s now holds %d pictures of people's faces, model-labelled", folder, labeller.count
    )


@contextmanager
def plot(path: Path) -> Iterator[Take]:
    from tokenhpe_ros.offline.plot import Plot

    with written_atomically(path) as partial:
        figure = Plot(partial)
        yield lambda shot, scene, _: figure.add(records(shot, scene))
        figure.save()


def picture_in(folder: Path, name: str) -> Path:
    return folder / (name if is_photo_name(Path(name)) else f"{name}.png")


def is_picture_folder(path: Path, source: Source) -> bool:
    return (path.is_dir() or not path.suffix) and source.fps is None


@contextmanager
def annotated(path: Path, source: Source) -> Iterator[Take]:
    def drawing(write: Callable[[Shot, np.ndarray], None]) -> Take:
        return lambda shot, scene, is_last: None if is_last else write(shot, annotate(shot, scene))

    if is_picture_folder(path, source):
        yield drawing(
            lambda shot, picture: write_photo(picture_in(path, shot.origin.name), picture)
        )
    elif is_photo_name(path):
        if source.length != 1:
            raise ValueError(f"{path} can hold one picture; for several, name a .mp4 or a folder")
        yield drawing(lambda _, picture: write_photo(path, picture))
    else:
        with written_atomically(path) as partial:
            video = VideoWriter(partial, source.fps or 1.0)
            yield drawing(lambda shot, picture: video.write(picture, shot.stamp_s))
            video.close()


class Results(ExitStack):
    """An error from outside discards them all. One's own error is kept in `failures`."""

    def __init__(self) -> None:
        super().__init__()
        self.failures: list[str] = []
        self._open: dict[str, tuple[ExitStack, Take]] = {}

    def add(self, name: str, result: Result) -> None:
        own = self.enter_context(ExitStack())
        self._open[name] = own, own.enter_context(result)

    @property
    def are_all_lost(self) -> bool:
        return not self._open

    def take(self, shot: Shot, scene: Scene, is_last: bool = False) -> None:
        for name, (_, take) in list(self._open.items()):
            with self._failing_alone(name):
                take(shot, scene, is_last)

    def finish(self) -> None:
        for name, (own, _) in list(self._open.items()):
            with self._failing_alone(name):
                own.close()

    @contextmanager
    def _failing_alone(self, name: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            own, _ = self._open.pop(name)
            self.failures.append(f"{name} was not written: {error}")
            with suppress(OSError):  # closing a file on a full disk fails again
                own.__exit__(type(error), error, None)
