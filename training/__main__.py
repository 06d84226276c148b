"""`python -m training`: the offline side. With --json, standard output is JSON only."""

from __future__ import annotations

import argparse
import json
import logging
import os
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2

from tokenhpe_ros import HeadDetector, ModelError
from tokenhpe_ros.arguments import add_model_arguments, estimator_from
from tokenhpe_ros.runtime import detector_path
from tokenhpe_ros.runtime.shipped import named_checkpoint
from training.config import make_config, merged, parse_assignments, read_settings
from training.data import DATASETS, kind_of, load_dataset
from training.data.scenes import load_pictures
from training.data.unposed import UNPOSED
from training.detector.evaluate import score
from training.pose import evaluate

# What a command prints: as JSON, and as text. Commands import torch themselves, so that
# `evaluate` runs without it.
Result = tuple[Any, str]


def _changes(arguments: argparse.Namespace) -> dict[str, Any]:
    flags = {
        "data.dataset": arguments.dataset,
        "data.root": arguments.root,
        "schedule.epochs": arguments.epochs,
        "seed": arguments.seed,
    }
    given = {name: value for name, value in flags.items() if value is not None}
    return merged(merged({}, given), parse_assignments(arguments.set))


def _machine(arguments: argparse.Namespace) -> Any:
    from training.fit.loop import Machine

    return Machine(arguments.device, arguments.workers, arguments.compile, arguments.save_every)


def _as_lines(report: dict[str, Any]) -> Result:
    return report, "\n".join(f"{name}: {value}" for name, value in report.items())


def _train(arguments: argparse.Namespace) -> Result:
    from tokenhpe_ros.model import load_network
    from training.fit.loop import train

    name, inherited = arguments.config or "compact", {}
    if arguments.init:
        inherited = asdict(load_network(arguments.init).spec)
        inherited["training_data"] = f"Fine-tuned from a model of: {inherited['training_data']}"
        for derived in ("least_score", "licence", "origin"):
            inherited.pop(derived, None)
        name = arguments.config or ("detector_finetune" if "task" in inherited else "finetune")
    settings = merged(inherited, read_settings(name))
    settings |= {"init": arguments.init} if arguments.init else {}
    out = arguments.out or Path("runs", Path(name).stem)
    if not arguments.config and (out / "state.pt").is_file():  # the defaults may have changed since
        saved = read_settings(out / "config.yaml")
        if Path(saved.get("init") or "").name == Path(arguments.init or "").name:
            settings = saved | {"init": arguments.init}
    config = make_config(merged(settings, _changes(arguments)))
    return _as_lines(train(config, out, _machine(arguments)))


def _evaluate(arguments: argparse.Namespace) -> Result:
    if arguments.dataset == "scenes":
        detector = HeadDetector(arguments.model, arguments.device, arguments.threads)
        return _as_lines(score(detector.detect, load_pictures(arguments.root)).report())
    estimator = estimator_from(arguments)
    dataset = load_dataset(
        arguments.dataset or kind_of(arguments.root),
        arguments.root,
        estimator.spec.architecture.all_round,
    )
    report = evaluate.evaluate(estimator, dataset)
    return report, evaluate.as_text(report)


def _sweep(arguments: argparse.Namespace) -> Result:
    from training.paper import sweep

    rows = sweep.sweep(
        merged(read_settings(arguments.config), _changes(arguments)),
        arguments.tables,
        arguments.seeds,
        load_dataset(arguments.test_dataset or kind_of(arguments.test_root), arguments.test_root),
        arguments.out,
        _machine(arguments),
    )
    return rows, sweep.as_text(rows)


def _visualize(arguments: argparse.Namespace) -> Result:
    from training.paper.figures import draw_figures

    faces = load_dataset(arguments.dataset or kind_of(arguments.root), arguments.root).faces
    paths = [str(path) for path in draw_figures(arguments.model, faces, arguments.out)]
    return paths, "\n".join(paths)


def _average(arguments: argparse.Namespace) -> Result:
    from tokenhpe_ros.model import save_checkpoint
    from training.fit.release import check_out
    from training.fit.run_folder import averaged

    check_out(arguments.out, arguments.checkpoints)
    save_checkpoint(averaged(arguments.checkpoints), arguments.out)
    return {"checkpoint": str(arguments.out)}, f"checkpoint: {arguments.out}"


def _release(arguments: argparse.Namespace) -> Result:
    from tokenhpe_ros.model import DetectorNetwork, load_network
    from training.detector.judge import DetectorJudge
    from training.fit.release import Judge, release
    from training.pose.judge import PoseJudge

    training, tuning = arguments.calibration_root, arguments.root
    judge: Judge = (
        DetectorJudge(training, tuning, arguments.least_score)
        if isinstance(load_network(arguments.checkpoint), DetectorNetwork)
        else PoseJudge(
            load_dataset("csv", training),
            load_dataset(arguments.dataset or kind_of(tuning), tuning),
            may_narrow=not arguments.widen_only,
        )
    )
    return _as_lines(release(arguments.checkpoint, arguments.out, judge, arguments.open))


def _parts(arguments: argparse.Namespace) -> Result:
    from training.render.convert import convert

    return _as_lines(convert(arguments.anny, arguments.assets, arguments.out))


def _render(arguments: argparse.Namespace) -> Result:
    from training.render.folder import render

    people = arguments.count, arguments.seed, arguments.size
    count = render(arguments.parts, arguments.out, *people, arguments.scenes, arguments.workers)
    return {"pictures": count}, f"{count} pictures; look at {arguments.out / 'contact_sheet.jpg'}"


def _scenes(arguments: argparse.Namespace) -> Result:
    from training.render.scenes import write_scenes

    heads = write_scenes(arguments.out, arguments.count, arguments.seed, arguments.renders)
    return _as_lines({"scenes": arguments.count, "heads": heads})


def _new_table(out: Path) -> Path:
    if out.exists():
        raise ValueError(f"{out} exists, and labels are never overwritten; choose another --out")
    return out


def _label(arguments: argparse.Namespace) -> Result:
    from training.fit.loop import Machine
    from training.pose.label import label

    machine, out = Machine(arguments.device, arguments.workers), _new_table(arguments.out)
    return _as_lines(label(arguments.model, arguments.dataset, arguments.root, out, machine))


def _mine(arguments: argparse.Namespace) -> Result:
    from training.detector.mistakes import write_decoys

    out = _new_table(arguments.out)
    return _as_lines({"decoys": write_decoys(detector_path(arguments.model), arguments.root, out)})


def _add_machine_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")
    parser.add_argument("--workers", type=int, default=0, help="loader processes; 8 suits a GPU")


def _add_training_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dataset", choices=DATASETS, help="overrides data.dataset")
    parser.add_argument("--root", type=Path, help="overrides data.root")
    parser.add_argument("--epochs", type=int, help="overrides schedule.epochs")
    parser.add_argument("--seed", type=int, help="overrides seed")
    parser.add_argument("--set", nargs="+", action="extend", default=[], metavar="NAME=VALUE")
    _add_machine_arguments(parser)
    parser.add_argument("--compile", action="store_true", help="use torch.compile")
    parser.add_argument("--save-every", type=float, default=120.0, metavar="SECONDS")


def _add_dataset_arguments(
    parser: argparse.ArgumentParser, prefix: str = "", more: tuple[str, ...] = ()
) -> None:
    parser.add_argument(
        f"--{prefix}dataset", choices=[*DATASETS, *more], help="else csv or aflw2000, by the folder"
    )
    parser.add_argument(f"--{prefix}root", type=Path, required=True, help="the data set's folder")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m training")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Any, purpose: str) -> argparse.ArgumentParser:
        added = commands.add_parser(run.__name__.lstrip("_"), help=purpose, description=purpose)
        added.add_argument("--json", action="store_true", help="print JSON only")
        added.set_defaults(run=run)
        return added

    train = command(_train, "Train a model, or resume the run in --out.")
    train.add_argument("--config", help="a YAML file, or a name in training/configs")
    train.add_argument(
        "--init", type=named_checkpoint, help="to fine-tune: a path, 9, 11, fast or open"
    )
    train.add_argument("--out", type=Path, help="the run's folder; runs/CONFIG by default")
    _add_training_arguments(train)

    scoring = command(_evaluate, "Score a pose model on a data set, or a detector on scenes.")
    _add_dataset_arguments(scoring, more=("scenes",))
    add_model_arguments(scoring)

    sweep = command(_sweep, "Run the paper's ablations and print ours beside the paper's.")
    sweep.add_argument("--config", default="tokenhpe_e", help="what every row varies")
    sweep.add_argument(
        "--tables", nargs="+", help="of IV V tokens VI VII VIII fig6 fig7; all by default"
    )
    sweep.add_argument("--seeds", type=int, default=1, help="runs per row")
    sweep.add_argument("--out", type=Path, default=Path("runs/sweep"))
    _add_training_arguments(sweep)
    _add_dataset_arguments(sweep, "test-")

    visualize = command(_visualize, "Draw the paper's figures for a checkpoint.")
    visualize.add_argument(
        "--model", type=named_checkpoint, default="11", help="a path, 9, 11, fast or open"
    )
    visualize.add_argument("--out", type=Path, default=Path("runs/figures"))
    _add_dataset_arguments(visualize)

    average = command(_average, "Write the mean of checkpoints that grew from the same weights.")
    average.add_argument("checkpoints", type=Path, nargs="+")
    average.add_argument("--out", type=Path, required=True, help="the .safetensors file to write")

    parts = command(_parts, "Convert MakeHuman's own files into the parts that `render` reads.")
    parts.add_argument("--anny", type=Path, required=True, help="the anny package's data folder")
    parts.add_argument("--assets", type=Path, nargs="+", required=True, help="MakeHuman's folders")
    parts.add_argument("--out", type=Path, default=Path("data/makehuman"))

    render = command(_render, "Draw heads with exact labels, or resume the folder in --out.")
    render.add_argument("--parts", type=Path, default=Path("data/makehuman"))
    render.add_argument("--out", type=Path, default=Path("data/renders"))
    render.add_argument("--count", type=int, default=12000, help="pictures")
    render.add_argument("--size", type=int, default=160, help="a picture's side in pixels")
    render.add_argument("--seed", type=int, default=0, help="another seed gives other people")
    render.add_argument("--scenes", type=Path, help="a table of scenes, for backgrounds")
    render.add_argument("--workers", type=int, default=0, help="drawing processes")

    scenes = command(_scenes, "Draw rooms from scratch, as a table of scenes.")
    scenes.add_argument("--out", type=Path, required=True)
    scenes.add_argument("--count", type=int, default=1000, help="pictures")
    scenes.add_argument("--seed", type=int, default=0, help="another seed gives other rooms")
    scenes.add_argument("--renders", type=Path, help="whose people then fill half of the rooms")

    label = command(_label, "Write a table of faces whose poses are model-labelled.")
    label.add_argument(
        "--model", type=named_checkpoint, default="11", help="a path, 9, 11, fast or open"
    )
    label.add_argument("--dataset", choices=[*DATASETS, *UNPOSED], default="csv")
    label.add_argument("--root", type=Path, required=True, help="the data set's folder")
    label.add_argument("--out", type=Path, required=True, help="the .csv file to write")
    _add_machine_arguments(label)

    mine = command(_mine, "Write a table of what a detector takes for heads in empty pictures.")
    mine.add_argument("--model", help="a detector; the shipped one by default")
    mine.add_argument("--root", type=Path, required=True, help="a table of scenes")
    mine.add_argument("--out", type=Path, required=True, help="the .csv file to write")

    release = command(_release, "Calibrate a checkpoint, and write it with its ONNX.")
    release.add_argument("checkpoint", type=Path)
    release.add_argument("--out", type=Path, required=True, help="the .safetensors file to write")
    release.add_argument("--calibration-root", type=Path, required=True, help="training data")
    release.add_argument("--least-score", type=float, help="a detector's, 0.15 to 0.9; else fitted")
    release.add_argument("--widen-only", action="store_true", help="never narrow the covariance")
    release.add_argument("--open", action="store_true", help="refuse unless it may be CC BY 4.0")
    _add_dataset_arguments(release)
    return parser


def main(argv: list[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    logging.basicConfig(format="%(message)s")
    for package in ("training", "tokenhpe_ros"):
        logging.getLogger(package).setLevel(logging.INFO)
    cv2.setNumThreads(0)  # on crops this small, threads cost more than they save
    try:
        with redirect_stdout(sys.stderr):  # libraries print too
            result, text = arguments.run(arguments)
    except (ValueError, OSError, ImportError, ModelError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted. The same command resumes a run.", file=sys.stderr)
        return 130
    if os.environ.get("RANK", "0") == "0":
        print(json.dumps(result, indent=2) if arguments.json else text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
