"""The `tokenhpe` command. Each subcommand imports only what it needs."""

from __future__ import annotations

import argparse
import json
import logging
import sys
from pathlib import Path
from typing import Any

import cv2

from tokenhpe_ros.arguments import add_model_arguments
from tokenhpe_ros.dependencies import explained_imports
from tokenhpe_ros.files import check_outputs, written_atomically
from tokenhpe_ros.inputs.front_end import Topics
from tokenhpe_ros.runtime import model_path
from tokenhpe_ros.settings import Settings
from tokenhpe_ros.spec import ModelError


def _predict(arguments: argparse.Namespace) -> int:
    from tokenhpe_ros.offline.predict import predict

    return predict(arguments)


def _export(arguments: argparse.Namespace) -> None:
    from tokenhpe_ros.runtime.onnx_runtime import is_export_of

    given = arguments.checkpoint or arguments.model
    checkpoint = model_path(arguments.regions, given)
    is_own = given and Path(given).name == checkpoint.name  # a shipped export is left alone
    out = arguments.out or (checkpoint if is_own else Path(checkpoint.name)).with_suffix(".onnx")
    if checkpoint.suffix == ".onnx" or out.suffix != ".onnx":
        raise ValueError("export takes a .safetensors or .tar checkpoint, and writes a .onnx file")
    # A fine-tuning run leaves one, in int8, for which it needed its training data.
    ready = checkpoint.with_suffix(".onnx")
    is_ready = is_own and not arguments.float32 and is_export_of(ready, checkpoint)
    if not (is_ready and out.resolve() == ready.resolve()):
        check_outputs([out], [checkpoint], arguments.force)
        if is_ready:
            with written_atomically(out) as partial:
                partial.write_bytes(ready.read_bytes())
        else:
            from tokenhpe_ros.model.export import export_onnx

            export_onnx(checkpoint, out)
    print(out)


def _bench(arguments: argparse.Namespace) -> None:
    from tokenhpe_ros.offline import bench

    cv2.setNumThreads(arguments.threads)
    model = model_path(arguments.regions, arguments.model)
    rows = bench.bench(model, arguments.threads, arguments.seconds)
    print(json.dumps(rows, indent=2) if arguments.json else bench.as_text(rows))
    if wrong := {row["backend"] for row in rows if not row["agrees"]}:
        raise ModelError(f"{', '.join(sorted(wrong))} does not answer as the CPU does")


def _add_predict_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", type=Path, nargs="+", help="images, folders of images, videos or bags"
    )
    parser.add_argument("-o", "--out", type=Path, help="a .csv or .jsonl file; else printed")
    parser.add_argument("--jsonl", action="store_true", help="print JSON Lines, not CSV")
    parser.add_argument("--annotated", type=Path, help="a picture, a .mp4 or .avi, or a folder")
    parser.add_argument("--plot", type=Path, help="angles and attention over time; .png or .svg")
    parser.add_argument("--events", type=Path, help="arrivals, turns and gestures; .csv or .jsonl")
    parser.add_argument("--summary", type=Path, help="who faced what for how long; .csv or .jsonl")
    parser.add_argument(
        "--labels",
        type=Path,
        metavar="FOLDER",
        help="STORES FACES: model-labelled crops, to fine-tune on",
    )
    parser.add_argument("--fps", type=float, help="takes a folder's images as one sequence")
    parser.add_argument("--camera", type=float, nargs=4, metavar=("FX", "FY", "CX", "CY"))
    parser.add_argument(
        "--detector", help="auto, builtin, none, open, a detector's file, or hub for YuNet"
    )
    parser.add_argument("--params-file", type=Path, help="the node's YAML; options win over it")
    corners = "X0", "Y0", "X1", "Y1"
    parser.add_argument("--box", type=float, nargs=4, action="append", metavar=corners)
    for role in Topics._fields:
        parser.add_argument(f"--{role.replace('_', '-')}-topic", metavar="TOPIC", help="in a bag")
    group = parser.add_argument_group("as the node's parameters")
    for name, field in Settings.declared().items():
        if name != "detector":
            kind: Any = {"nargs": "+"} if field.default == () else {"type": type(field.default)}
            flag, shown = (
                f"--{name.replace('_', '-')}",
                str(field.default) if field.default not in ("", ()) else "TEXT",
            )
            group.add_argument(flag, **kind, metavar=shown, help=field.metadata["description"])


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tokenhpe", description="Head pose, with no ROS.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    predict = commands.add_parser("predict", help="head poses in pictures or a recording")
    predict.set_defaults(run=_predict)
    _add_predict_arguments(predict)
    add_model_arguments(predict)
    predict.set_defaults(regions=None, threads=None, device=None)

    export = commands.add_parser("export", help="a checkpoint as ONNX")
    export.set_defaults(run=_export)
    export.add_argument("checkpoint", nargs="?", help="the same as --model")
    export.add_argument("-o", "--out", type=Path, help="beside the checkpoint by default")
    export.add_argument("--float32", action="store_true", help="even if its run left int8")
    add_model_arguments(export, device=False)

    for writer in (predict, export):
        writer.add_argument("--force", action="store_true", help="replace existing outputs")

    bench = commands.add_parser("bench", help="check and time each backend on this machine")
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
            return arguments.run(arguments) or 0
    except (ValueError, OSError, ImportError, ModelError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
