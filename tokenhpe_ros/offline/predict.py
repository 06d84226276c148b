"""`tokenhpe predict`: the node's pipeline over files."""

from __future__ import annotations

import argparse
import logging
import os
import signal
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from tokenhpe_ros.files import check_outputs
from tokenhpe_ros.geometry.boxes import Detection
from tokenhpe_ros.geometry.camera import Camera
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.inputs.front_end import Topics
from tokenhpe_ros.inputs.locator import Locator
from tokenhpe_ros.inputs.shot import Boxes, Shot
from tokenhpe_ros.offline import results
from tokenhpe_ros.offline.bag import Bag
from tokenhpe_ros.offline.pictures import file_source, own_or_assumed_lens
from tokenhpe_ros.offline.source import CutShortError, Source
from tokenhpe_ros.offline.storage import is_bag
from tokenhpe_ros.offline.study import EVENT_COLUMNS, SUMMARY_COLUMNS, EventTable, SummaryTable
from tokenhpe_ros.pipeline import Pipeline, load_models
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.runtime import Runtime
from tokenhpe_ros.settings import NodeSettings, Targets, targets_from
from tokenhpe_ros.terms import TERMS_FILE, as_teacher

log = logging.getLogger(__name__)

_MOST_THREADS = 4  # by default; unlike a node, the command has no robot to leave room for
_QUIET_S = 5.0  # a run that is shorter than this says everything once, at its end


def predict(arguments: argparse.Namespace) -> int:
    """Returns the exit status."""
    started_s = time.monotonic()
    problems = Problems(
        lambda text: log.warning(text) if time.monotonic() > started_s + _QUIET_S else None
    )
    try:
        return _run(arguments, problems)
    finally:
        for line in problems.summary():
            log.warning(line)


def _run(arguments: argparse.Namespace, problems: Problems) -> int:
    settings, targets = _settings(arguments, problems)
    sources = [_source(path, arguments, settings, targets, problems) for path in arguments.input]
    if len({source.fps is None for source in sources}) > 1:
        raise ValueError(
            "pictures and recordings cannot be mixed; give --fps, or run each by itself"
        )
    whole = sources[0]._replace(
        length=sum(source.length or 0 for source in sources) or None,
        files=[file for source in sources for file in source.files],
    )
    if whole.fps is None:  # a picture has no time to dwell in
        settings = replace(settings, dwell_s=0.0)
    models = load_models(settings)
    pipeline, faults, counts = Pipeline(models, settings, problems), [], Counter[str]()
    with _noted_signals() as signals, results.Results() as outputs:
        _add_results(outputs, arguments, whole, settings, models.estimator.runtime)
        for number, source in enumerate(sources):
            shot, images, ending = None, 0, None
            try:
                for shot in tqdm(
                    source.shots, total=source.length, unit="image", disable=None, delay=0.5
                ):
                    scene = pipeline.process(replace(shot, timeline=(number, shot.timeline)))
                    assert scene is not None
                    outputs.take(shot, scene)
                    images += 1
                    counts.update(images=1, heads=len(scene.heads))
                    if signals or outputs.are_all_lost:
                        break
            except CutShortError as error:
                ending = str(error)
            if shot:
                outputs.take(shot, pipeline.stop(), is_last=True)
            if ending := f"stopped by {signals[0].name}" if signals else ending:
                of_all = f" of {source.length}" if (source.length or 0) > images else ""
                faults.append(f"{ending}; the results cover the first {images}{of_all} images")
            if signals or outputs.are_all_lost:
                break
        if not counts["images"]:
            raise ValueError(faults[0] if faults else "the input holds no readable image")
        outputs.finish()
    log.info("%(heads)d heads in %(images)d images", counts)
    for fault in faults + outputs.failures:
        log.error("error: %s", fault)
    return 128 + signals[0] if signals else int(bool(faults or outputs.failures))


@contextmanager
def _noted_signals() -> Iterator[list[signal.Signals]]:
    """So that a run stops between two images, and its files can still be closed."""
    received: list[signal.Signals] = []
    before = {
        number: signal.signal(number, lambda number, _: received.append(signal.Signals(number)))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) != signal.SIG_IGN  # as under nohup
    }
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _settings(arguments: argparse.Namespace, problems: Problems) -> tuple[NodeSettings, Targets]:
    values: dict[str, Any] = {"threads": min(os.cpu_count() or 1, _MOST_THREADS)}
    if arguments.params_file:
        from tokenhpe_ros.offline.params_file import read_parameters

        values |= read_parameters(arguments.params_file, problems)
    given = {name: vars(arguments).get(name) for name in NodeSettings.declared()}
    if arguments.detector and arguments.detector.lower() not in ("auto", "builtin", "none"):
        given |= {"detector": "builtin", "detector_model": arguments.detector}
    if arguments.regions and not arguments.model:
        given["model"] = ""
    if arguments.box:
        given["detector"] = "none"
    values |= {name: value for name, value in given.items() if value is not None}
    if values.pop("face_source", "detections") != "detections":
        problems.warn("unused parameter", "face_source: REP-155's topics are not read from a bag")
    return NodeSettings(**{name: values[name] for name in given if name in values}), targets_from(
        values
    )


def _source(
    path: Path,
    arguments: argparse.Namespace,
    settings: NodeSettings,
    targets: Targets,
    problems: Problems,
) -> Source:
    def given_camera(frame: Frame, *_: object) -> tuple[Camera, bool]:
        fx, fy, cx, cy = arguments.camera
        camera = Camera(fx, fy, cx, cy, frame.width, frame.height)
        try:
            camera.check_possible()
        except ValueError as error:  # it may be a crop of a larger picture, and was asked for
            problems.warn("doubtful --camera", str(error))
        return camera, True

    if arguments.fps is not None and not 0 < arguments.fps <= 1000:
        raise ValueError(f"--fps is {arguments.fps}; it must be above 0 and at most 1000")
    topics = Topics(*(vars(arguments)[f"{role}_topic"] or "" for role in Topics._fields))
    lens = given_camera if arguments.camera else None
    locator = None
    if is_bag(path):
        wants_boxes = not arguments.box and (
            settings.detector != "builtin" or not arguments.detector or bool(topics.faces)
        )
        source = Bag(path, problems).source(topics, settings, targets, wants_boxes, lens)
        if arguments.fps:
            problems.warn("unused option", "--fps, as a bag has its own stamps")
    else:
        source = file_source(
            path,
            arguments.fps,
            lens or own_or_assumed_lens(settings, problems),
            problems,
        )
        locator = Locator(targets, problems)
        if any(topics):
            problems.warn(
                "unused option", f"{', '.join(filter(None, topics))}, as the input is no bag"
            )
    boxes = tuple(Detection(tuple(box)) for box in arguments.box or ())

    def completed(shot: Shot) -> Shot:
        if locator:
            shot = replace(shot, surroundings=locator.without_tf(settings))
        return (
            replace(shot, boxes=Boxes(shot.stamp_s, boxes), expects_boxes=True) if boxes else shot
        )

    return source._replace(shots=map(completed, source.shots))


def _add_results(
    outputs: results.Results,
    arguments: argparse.Namespace,
    source: Source,
    settings: NodeSettings,
    pose_model: Runtime,
) -> None:
    out, pictures, folder = arguments.out, arguments.annotated, arguments.labels
    tables = out, arguments.events, arguments.summary
    paths = [path for path in (*tables, pictures, arguments.plot, folder) if path]
    if pictures and results.is_picture_folder(pictures, source):
        paths += [results.picture_in(pictures, file.name) for file in source.files]
    if folder:
        paths += [folder / "labels.csv", folder / TERMS_FILE, *folder.glob("[0-9]*.jpg")]
    read = (
        arguments.params_file,
        *(Path(name) for name in (settings.model, settings.detector_model) if name),
    )
    check_outputs(paths, [*arguments.input, *source.files, *filter(None, read)], arguments.force)
    for path in filter(None, tables):
        if path.suffix.lower() not in (".csv", ".jsonl"):
            raise ValueError(f"{path} must end in .csv or .jsonl")
    if source.fps is None and (arguments.events or arguments.summary):
        raise ValueError(
            "--events and --summary need a recording; for a folder of pictures, give --fps"
        )

    named = ("source",) * (len(arguments.input) > 1)
    json_lines = arguments.jsonl or bool(out and out.suffix.lower() == ".jsonl")
    wanted = {
        pictures: results.annotated(pictures, source),
        arguments.plot: results.plot(arguments.plot),
        arguments.events: results.table(arguments.events, EventTable(), EVENT_COLUMNS + named),
        arguments.summary: results.table(
            arguments.summary, SummaryTable(settings.keep_id_s), SUMMARY_COLUMNS + named
        ),
    }
    if folder:
        wanted[folder] = results.labels(folder, as_teacher(pose_model.path, pose_model.spec))
    for path in filter(None, wanted):
        outputs.add(str(path), wanted[path])
    outputs.add(str(out or "The output"), results.rows(out, json_lines, bool(settings.fixed_frame)))
