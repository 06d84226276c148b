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

from tokenhpe_ros import ModelError
from tokenhpe_ros.arguments import add_model_arguments, estimator_from
from tokenhpe_ros.runtime.shipped import named_checkpoint
from training.config import make_config, merged, parse_assignments, read_settings
from training.data import DATASETS, load_dataset
from training.fit import evaluate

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


def _train(arguments: argparse.Namespace) -> Result:
    from tokenhpe_ros.model import load_checkpoint
    from training.fit.loop import train

    name = arguments.config or ("finetune" if arguments.init else "compact")
    settings = read_settings(name)
    if arguments.init:
        spec = asdict(load_checkpoint(arguments.init).spec)
        spec["training_data"] = f"Fine-tuned from a model of: {spec['training_data']}"
        settings = merged(spec, settings) | {"init": arguments.init}
    config = make_config(merged(settings, _changes(arguments)))
    summary = train(config, arguments.out or Path("runs", Path(name).stem), _machine(arguments))
    return summary, "\n".join(f"{name}: {value}" for name, value in summary.items())


def _evaluate(arguments: argparse.Namespace) -> Result:
    estimator = estimator_from(arguments)
    report = evaluate.evaluate(estimator, load_dataset(arguments.dataset, arguments.root))
    return report, evaluate.as_text(report)


def _sweep(arguments: argparse.Namespace) -> Result:
    from training.paper import sweep

    rows = sweep.sweep(
        merged(read_settings(arguments.config), _changes(arguments)),
        arguments.tables,
        arguments.seeds,
        load_dataset(arguments.test_dataset, arguments.test_root),
        arguments.out,
        _machine(arguments),
    )
    return rows, sweep.as_text(rows)


def _visualize(arguments: argparse.Namespace) -> Result:
    from training.paper.figures import draw_figures

    faces = load_dataset(arguments.dataset, arguments.root).faces
    paths = [str(path) for path in draw_figures(arguments.model, faces, arguments.out)]
    return paths, "\n".join(paths)


def _average(arguments: argparse.Namespace) -> Result:
    from tokenhpe_ros.model import save_checkpoint
    from training.fit.run_folder import averaged

    if arguments.out.suffix != ".safetensors":
        raise ValueError(f"--out is {arguments.out}; it must end in .safetensors")
    if arguments.out.resolve() in map(Path.resolve, arguments.checkpoints):
        raise ValueError(f"--out would overwrite the input {arguments.out}")
    save_checkpoint(averaged(arguments.checkpoints), arguments.out)
    return {"checkpoint": str(arguments.out)}, f"checkpoint: {arguments.out}"


def _release(arguments: argparse.Namespace) -> Result:
    from training.fit.release import release

    report = release(
        arguments.checkpoint,
        arguments.out,
        load_dataset("csv", arguments.calibration_root),
        load_dataset(arguments.dataset, arguments.root),
    )
    return report, "\n".join(f"{name}: {value}" for name, value in report.items())


def _add_training_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dataset", choices=DATASETS, help="overrides data.dataset")
    parser.add_argument("--root", type=Path, help="overrides data.root")
    parser.add_argument("--epochs", type=int, help="overrides schedule.epochs")
    parser.add_argument("--seed", type=int, help="overrides seed")
    parser.add_argument("--set", nargs="+", action="extend", default=[], metavar="NAME=VALUE")
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")
    parser.add_argument("--workers", type=int, default=0, help="loader processes; 8 suits a GPU")
    parser.add_argument("--compile", action="store_true", help="use torch.compile")
    parser.add_argument("--save-every", type=float, default=120.0, metavar="SECONDS")


def _add_dataset_arguments(parser: argparse.ArgumentParser, prefix: str = "") -> None:
    parser.add_argument(f"--{prefix}dataset", choices=DATASETS, default="aflw2000")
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
    train.add_argument("--init", type=named_checkpoint, help="to fine-tune: a path, 9, 11 or fast")
    train.add_argument("--out", type=Path, help="the run's folder; runs/CONFIG by default")
    _add_training_arguments(train)

    score = command(_evaluate, "Score a checkpoint on a data set.")
    _add_dataset_arguments(score)
    add_model_arguments(score)

    sweep = command(_sweep, "Run the paper's ablations and print ours beside the paper's.")
    sweep.add_argument("--config", default="tokenhpe_e", help="what every row varies")
    sweep.add_argument("--tables", nargs="+", help="of IV V VI VII VIII fig6 fig7; all by default")
    sweep.add_argument("--seeds", type=int, default=1, help="runs per row")
    sweep.add_argument("--out", type=Path, default=Path("runs/sweep"))
    _add_training_arguments(sweep)
    _add_dataset_arguments(sweep, "test-")

    visualize = command(_visualize, "Draw the paper's figures for a checkpoint.")
    visualize.add_argument(
        "--model", type=named_checkpoint, default="11", help="a path, 9, 11 or fast"
    )
    visualize.add_argument("--out", type=Path, default=Path("runs/figures"))
    _add_dataset_arguments(visualize)

    average = command(_average, "Write the mean of checkpoints that grew from the same weights.")
    average.add_argument("checkpoints", type=Path, nargs="+")
    average.add_argument("--out", type=Path, required=True, help="the .safetensors file to write")

    release = command(_release, "Fit the covariance's scale, and write a checkpoint and its ONNX.")
    release.add_argument("checkpoint", type=Path)
    release.add_argument("--out", type=Path, required=True, help="the .safetensors file to write")
    release.add_argument("--calibration-root", type=Path, required=True, help="training faces")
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
