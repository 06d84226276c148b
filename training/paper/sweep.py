"""Trains and scores the paper's ablations. A run is resumed, or reused once finished."""

from __future__ import annotations

import hashlib
import logging
import statistics
from pathlib import Path
from typing import Any

from torch import distributed, get_num_threads

from tokenhpe_ros import HeadPoseEstimator
from training.config import Config, make_config, merged, read_settings
from training.data import Dataset
from training.fit.loop import Machine, train
from training.paper.ablations import ABLATIONS
from training.pose.evaluate import evaluate

log = logging.getLogger(__name__)


def _folder(config: Config, out: Path) -> Path:
    """Found by its settings, so that rows which the tables share are trained once."""
    for stored in sorted(out.glob("*/config.yaml")):
        if make_config(read_settings(stored)) == config:
            return stored.parent
    return out / hashlib.sha256(config.model_dump_json().encode()).hexdigest()[:12]


def sweep(
    settings: dict[str, Any],
    tables: list[str] | None,
    seeds: int,
    test_set: Dataset,
    out: Path,
    machine: Machine,
) -> list[dict[str, Any]]:
    if distributed.is_torchelastic_launched():
        raise ValueError("sweep runs in one process; give each GPU its own --tables and --out")
    if unknown := set(tables or ()) - set(ABLATIONS):
        raise ValueError(f"no table {', '.join(unknown)}; known: {' '.join(ABLATIONS)}")
    if seeds < 1:
        raise ValueError(f"--seeds is {seeds}; it must be at least 1")
    first_seed, results = make_config(settings).seed, []
    for table in tables or ABLATIONS:
        for row in ABLATIONS[table]:
            reports = []
            for seed in range(first_seed, first_seed + seeds):
                config = make_config(merged(settings, row.changes | {"seed": seed}))
                folder = _folder(config, out)
                log.info("Table %s, %s, seed %d: %s", table, row.name, seed, folder)
                checkpoint = train(config, folder, machine)["checkpoint"]
                estimator = HeadPoseEstimator(  # its thread count would stay for the next run
                    model=checkpoint, device=machine.device, threads=get_num_threads()
                )
                reports.append(evaluate(estimator, test_set))
            maes = [report["mae"] for report in reports]
            results.append(
                {
                    "table": table,
                    "row": row.name,
                    "mae": statistics.mean(maes),
                    "mae_deviation": statistics.stdev(maes) if seeds > 1 else None,
                    "mae_by_seed": maes,
                    "maev": statistics.mean(report["maev"] for report in reports),
                    "paper_mae": row.paper_mae,
                }
            )
    return results


def as_text(results: list[dict[str, Any]]) -> str:
    columns = {"mae": "MAE", "mae_deviation": "deviation", "maev": "MAEV", "paper_mae": "paper MAE"}
    lines = [f"{'table':8}{'row':46}" + "".join(f"{title:>11}" for title in columns.values())]
    for result in results:
        cells = ["-" if result[name] is None else f"{result[name]:.2f}" for name in columns]
        lines.append(f"{result['table']:8}{result['row']:46}" + "".join(f"{c:>11}" for c in cells))
    return "\n".join(lines)
