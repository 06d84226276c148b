"""The `tokenhpe` command. Each subcommand imports only what it needs."""

from __future__ import annotations

import argparse
import json
import logging
import sys
from functools import cache
from pathlib import Path

import cv2

from tokenhpe_ros.arguments import add_model_arguments, estimator_from
from tokenhpe_ros.dependencies import explained_imports
from tokenhpe_ros.geometry.boxes import Detection
from tokenhpe_ros.geometry.camera import Camera
from tokenhpe_ros.heads.detector import HeadDetector
from tokenhpe_ros.offline.sources import Shot, Source, file_source
from tokenhpe_ros.pipeline import Pipeline
from tokenhpe_ros.runtime import model_path
from tokenhpe_ros.settings import Settings
from tokenhpe_ros.spec import ModelError

log = logging.getLogger(__name__)

_BAG_TOPICS = ("image", "camera_info", "faces", "depth")


def _source(arguments: argparse.Namespace) -> Source:
    path = arguments.input
    if arguments.fps is not None and not 0 < arguments.fps <= 1000:
        raise ValueError(f"--fps is {arguments.fps}; it must be above 0 and at most 1000")
    if path.suffix.lower() in (".mcap", ".db3") or (path / "metadata.yaml").is_file():
        from tokenhpe_ros.offline.bag import Topics, bag_source

        source = bag_source(path, Topics(*(vars(arguments)[f"{r}_topic"] for r in _BAG_TOPICS)))
    else:
        source = file_source(path, arguments.fps)

    def overridden(shot: Shot) -> Shot:
        if arguments.camera:
            fx, fy, cx, cy = arguments.camera
            shot = shot._replace(camera=Camera(fx, fy, cx, cy, shot.frame.width, shot.frame.height))
        if arguments.box:
            return shot._replace(detections=[Detection(tuple(box)) for box in arguments.box])
        return shot._replace(detections=None) if arguments.detector else shot

    return source._replace(shots=map(overridden, source.shots))


def _predict(arguments: argparse.Namespace) -> None:
    from tokenhpe_ros.offline.predict import Destinations, follow, write_results

    outputs = [path for path in (arguments.out, arguments.annotated, arguments.plot) if path]
    _check_outputs(outputs, arguments.input, arguments.force)
    suffix = arguments.out.suffix.lower() if arguments.out else ".csv"
    if suffix not in (".csv", ".jsonl"):
        raise ValueError(f"--out must end in .csv or .jsonl, not {suffix!r}")
    settings = Settings(**{name: vars(arguments)[name] for name in Settings.declared()})
    source = _source(arguments)
    cv2.setNumThreads(arguments.threads)
    pipeline = Pipeline(estimator_from(arguments), settings)
    if arguments.box:
        pipeline.lookout.on_drop = lambda cause, detail: log.warning("%s: %s", cause, detail)
    choice = arguments.detector, arguments.device, arguments.threads
    detector = cache(lambda: HeadDetector(*choice))  # lazily, as a bag may bring its boxes
    results = follow(source, pipeline, detector)
    json_lines = arguments.jsonl or suffix == ".jsonl"
    write_results(
        results,
        source,
        Destinations(arguments.out, json_lines, arguments.annotated, arguments.plot),
    )


def _check_outputs(outputs: list[Path], source: Path, force: bool) -> None:
    resolved = [path.resolve() for path in (source, *outputs)]
    for path in outputs:
        if resolved.count(path.resolve()) > 1:
            raise ValueError(f"{path} is also the input or another output")
        if not force and (path.is_file() or any(path.glob("*"))):
            raise ValueError(f"{path} exists; choose another name, or replace it with --force")


def _export(arguments: argparse.Namespace) -> None:
    given = arguments.checkpoint or arguments.model
    checkpoint = model_path(arguments.regions, given)
    is_own = given and Path(given).name == checkpoint.name  # a shipped export is left alone
    out = arguments.out or (checkpoint if is_own else Path(checkpoint.name)).with_suffix(".onnx")
    if checkpoint.suffix == ".onnx" or out.suffix != ".onnx":
        raise ValueError("export takes a .safetensors or .tar checkpoint, and writes a .onnx file")
    _check_outputs([out], checkpoint, arguments.force)

    from tokenhpe_ros.model.export import export_onnx

    export_onnx(checkpoint, out)
    print(out)


def _bench(arguments: argparse.Namespace) -> None:
    from tokenhpe_ros.offline import bench

    cv2.setNumThreads(arguments.threads)
    model = model_path(arguments.regions, arguments.model)
    rows = bench.bench(model, arguments.threads, arguments.seconds)
    print(json.dumps(rows, indent=2) if arguments.json else bench.as_text(rows))


def _add_predict_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="an image, a folder of images, a video or a bag")
    parser.add_argument("-o", "--out", type=Path, help="a .csv or .jsonl file; else printed")
    parser.add_argument("--jsonl", action="store_true", help="print JSON Lines, not CSV")
    parser.add_argument("--annotated", type=Path, help="a picture, a .mp4 or .avi, or a folder")
    parser.add_argument("--plot", type=Path, help="angles and attention over time; .png or .svg")
    parser.add_argument("--fps", type=float, help="takes a folder's images as one sequence")
    parser.add_argument("--camera", type=float, nargs=4, metavar=("FX", "FY", "CX", "CY"))
    parser.add_argument("--detector", help="'builtin', a detector's file, or 'hub' for YuNet")
    corners = "X0", "Y0", "X1", "Y1"
    parser.add_argument("--box", type=float, nargs=4, action="append", metavar=corners)
    for role in _BAG_TOPICS:
        parser.add_argument(f"--{role.replace('_', '-')}-topic", metavar="TOPIC", help="in a bag")
    group = parser.add_argument_group("as the node's parameters")
    for name, field in Settings.declared().items():
        group.add_argument(
            f"--{name.replace('_', '-')}",
            type=type(field.default),
            default=field.default,
            metavar=str(field.default) or "TEXT",
            help=field.metadata["description"],
        )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tokenhpe", description="Head pose, with no ROS.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    predict = commands.add_parser("predict", help="head poses in pictures or a recording")
    predict.set_defaults(run=_predict)
    _add_predict_arguments(predict)
    add_model_arguments(predict)

    export = commands.add_parser("export", help="a checkpoint as float32 ONNX")
    export.set_defaults(run=_export)
    export.add_argument("checkpoint", nargs="?", help="the same as --model")
    export.add_argument("-o", "--out", type=Path, help="beside the checkpoint by default")
    add_model_arguments(export, device=False)

    for writer in (predict, export):
        writer.add_argument("--force", action="store_true", help="replace existing outputs")

    bench = commands.add_parser("bench", help="the speed of each backend on this machine")
    bench.set_defaults(run=_bench)
    bench.add_argument("--seconds", type=float, default=1.0, help="per measurement")
    bench.add_argument("--json", action="store_true")
    add_model_arguments(bench, device=False)
    return parser


def main(argv: list[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("tokenhpe_ros").setLevel(logging.INFO)
    try:
        with explained_imports():
            arguments.run(arguments)
    except (ValueError, OSError, ImportError, ModelError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
