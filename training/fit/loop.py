"""The training loop: on one CPU or GPU, or on several under torchrun."""

from __future__ import annotations

import logging
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import distributed
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader
from tqdm import tqdm

from tokenhpe_ros.model import Network
from training.config import DetectorConfig, PoseConfig
from training.detector.task import DetectorTask
from training.fit.anchor import Anchor
from training.fit.optimiser import Optimiser, learning_rate
from training.fit.run_folder import RunFolder
from training.fit.task import Task
from training.pose.task import PoseTask

log = logging.getLogger(__name__)

_LOG_EVERY_STEPS = 20


@dataclass(frozen=True)
class Machine:
    """Settings that may differ when a run is resumed."""

    device: str = "auto"
    workers: int = 0
    compile: bool = False
    save_every_s: float = 120.0


def _freeze(model: Network, names: tuple[str, ...]) -> None:
    modules = dict(model.named_modules())
    for name in names:
        if name not in modules:
            raise ValueError(f"frozen names {name!r}, which this architecture does not have")
        modules[name].requires_grad_(False)


@contextmanager
def process_group(device_name: str) -> Iterator[tuple[torch.device, int, int]]:
    """This process's device and rank, and the number of processes."""
    if device_name == "cuda" and not torch.cuda.is_available():
        raise ValueError("--device is cuda, but torch sees no CUDA GPU")
    device = torch.device("cpu")
    if device_name != "cpu" and torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
        torch.cuda.set_device(device)
        torch.backends.cudnn.deterministic = True
    if not distributed.is_torchelastic_launched():
        yield device, 0, 1
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield device, distributed.get_rank(), distributed.get_world_size()
    finally:
        distributed.destroy_process_group()


def has_fast_bfloat16(device: torch.device) -> bool:
    """Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def train(config: PoseConfig | DetectorConfig, folder: Path, machine: Machine) -> dict[str, Any]:
    """Trains, or resumes the run in `folder`. Returns a summary."""
    with process_group(machine.device) as (device, rank, processes):
        task: Task = (
            PoseTask(config, rank, processes)
            if isinstance(config, PoseConfig)
            else DetectorTask(config, rank, processes)
        )
        with RunFolder(folder, task, writes=rank == 0) as run:
            model = task.model(initialised=not run.can_resume)
            _freeze(model, config.frozen)
            model.to(device, memory_format=torch.channels_last)
            optimiser = Optimiser(model, config.schedule)
            run.resume(model, optimiser)
            log.info("Training on %s, from step %d of %d", device, run.step, len(task.steps))
            data_share = _run_steps(task, machine, model, optimiser, run, rank)
            return {**run.summary(), "data_share": data_share}


def _run_steps(
    task: Task, machine: Machine, model: Network, optimiser: Optimiser, run: RunFolder, rank: int
) -> float:
    """Returns the share of the steps' time that went on waiting for data."""
    config, batches, objective = task.config, task.steps, task.objective(model)
    device = next(model.parameters()).device
    bfloat16 = config.mixed_precision and has_fast_bfloat16(device)
    forward: Any = DistributedDataParallel(model) if distributed.is_initialized() else model
    if machine.compile:
        torch.compiler.reset()  # or a sweep would exhaust the number of recompilations
        forward = torch.compile(forward)
    anchor = None
    if config.pull_to_start:
        anchor = Anchor(model, run.starting_model() if run.step else model, config.pull_to_start)
    loader = DataLoader(
        batches,
        batch_size=None,
        sampler=range(run.step, len(batches)),
        num_workers=machine.workers,
        pin_memory=device.type == "cuda",
    )
    progress = tqdm(total=len(batches), initial=run.step, unit="step", disable=rank > 0 or None)
    waiting_s = working_s = 0.0
    saved_at = asked_at = time.monotonic()
    for batch in loader:
        received_at, step = time.monotonic(), run.step
        torch.manual_seed(hash((config.seed, step, rank)))  # for dropout
        batch = batch._make(tensor.to(device, non_blocking=True) for tensor in batch)
        with torch.autocast(device.type, torch.bfloat16, enabled=bfloat16):
            output = forward(model.normalise(batch.crop))
        terms = objective(output, batch)
        model.zero_grad()
        terms["total"].backward()
        clip_norm = config.schedule.clip_norm or math.inf
        if not torch.nn.utils.clip_grad_norm_(model.parameters(), clip_norm).isfinite():
            raise ValueError(f"training diverged at step {step}; lower schedule.learning_rate")
        rate = learning_rate(config.schedule, step, batches.steps_per_epoch)
        optimiser.step(rate)
        if anchor:
            anchor.pull()
        run.step += 1
        progress.update()
        waiting_s += received_at - asked_at
        working_s += time.monotonic() - received_at

        if step % _LOG_EVERY_STEPS == 0:
            run.log({"learning_rate": rate, **{f"loss/{k}": v.item() for k, v in terms.items()}})
            progress.set_postfix(loss=terms["total"].item())
        epoch_ended = run.step % batches.steps_per_epoch == 0
        if epoch_ended:
            run.end_epoch(model)
        if epoch_ended or time.monotonic() - saved_at > machine.save_every_s:
            run.save(model, optimiser)
            saved_at = time.monotonic()
        asked_at = time.monotonic()
    progress.close()
    return waiting_s / (waiting_s + working_s or 1.0)
