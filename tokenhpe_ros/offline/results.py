"""The files that `predict` writes. Each appears only once whole, and fails alone."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TextIO

from tokenhpe_ros.files import written_atomically
from tokenhpe_ros.images.photo import is_photo_name, write_photo
from tokenhpe_ros.inputs.shot import Shot
from tokenhpe_ros.offline.records import RecordWriter, records
from tokenhpe_ros.offline.source import Source
from tokenhpe_ros.offline.video import VideoWriter
from tokenhpe_ros.overlay import annotate
from tokenhpe_ros.people.scene import Scene

Take = Callable[[Shot, Scene], object]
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
def rows(path: Path | None, json_lines: bool) -> Iterator[Take]:
    with text_file(path) as file:
        writer = RecordWriter(file, json_lines)
        yield lambda shot, scene: writer.write(records(shot, scene))


@contextmanager
def plot(path: Path) -> Iterator[Take]:
    from tokenhpe_ros.offline.plot import Plot

    with written_atomically(path) as partial:
        figure = Plot(partial)
        yield lambda shot, scene: figure.add(records(shot, scene))
        figure.save()


def picture_in(folder: Path, name: str) -> Path:
    return folder / (name if is_photo_name(Path(name)) else f"{name}.png")


def is_picture_folder(path: Path, source: Source) -> bool:
    return (path.is_dir() or not path.suffix) and source.fps is None


@contextmanager
def annotated(path: Path, source: Source) -> Iterator[Take]:
    if is_picture_folder(path, source):
        yield lambda shot, scene: write_photo(
            picture_in(path, shot.origin.name), annotate(shot, scene)
        )
    elif is_photo_name(path):
        if source.length != 1:
            raise ValueError(f"{path} can hold one picture; for several, name a .mp4 or a folder")
        yield lambda shot, scene: write_photo(path, annotate(shot, scene))
    else:
        with written_atomically(path) as partial:
            video = VideoWriter(partial, source.fps or 1.0)
            yield lambda shot, scene: video.write(annotate(shot, scene), shot.stamp_s)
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

    def take(self, shot: Shot, scene: Scene) -> None:
        for name, (_, take) in list(self._open.items()):
            with self._failing_alone(name):
                take(shot, scene)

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
