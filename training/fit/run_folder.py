"""What a run leaves on disk. Every file is replaced whole, so a kill never damages one."""

from __future__ import annotations

import fcntl
import logging
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml
from torch.utils.tensorboard import SummaryWriter

from tokenhpe_ros.files import written_atomically
from tokenhpe_ros.model import Network, load_network, save_checkpoint
from tokenhpe_ros.spec import ModelSpec, Spec
from training.config import Config, make_config, read_settings
from training.fit.optimiser import Optimiser
from training.fit.task import Task

log = logging.getLogger(__name__)

STATE_VERSION = 1
TOKENS_FILE = "orientation_tokens.npy"


class RunFolder(ExitStack):
    def __init__(self, path: Path, task: Task, writes: bool) -> None:
        """Of several processes, one `writes`; all read."""
        super().__init__()
        self.path, self.writes, self.step = path, writes, 0
        self._task, config = task, task.config
        self._schedule = config.schedule
        self._state_file = path / "state.pt"
        self._errors: list[float | None] = []  # on what is held out, per epoch
        self._tokens: list[torch.Tensor] = []  # at the start, then per epoch
        self._board: SummaryWriter | None = None
        self.can_resume = self._state_file.exists()
        if self.can_resume:
            _check_same(make_config(read_settings(path / "config.yaml")), config, path)
        elif not (path / "config.yaml").exists() and any(path.glob("*.safetensors")):
            raise ValueError(f"{path} holds checkpoints that are no run's; choose another --out")
        if writes:
            self._claim(config)

    def _claim(self, config: Config) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        lock = self.enter_context((self.path / ".lock").open("w"))
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            raise ValueError(f"another run is writing to {self.path}") from None
        with written_atomically(self.path / "config.yaml") as partial:
            partial.write_text(yaml.safe_dump(config.model_dump(mode="json"), sort_keys=False))

    def resume(self, model: Network, optimiser: Optimiser) -> None:
        self._tokens = self._task.tokens(model)
        if self.can_resume:
            try:
                state = torch.load(self._state_file, map_location="cpu", weights_only=True)
            except Exception as error:  # torch's reader has many ways to report a bad file
                raise ValueError(f"{self._state_file} is damaged: {error}") from error
            if state["version"] != STATE_VERSION:
                raise ValueError(f"{self._state_file} is from a newer release; upgrade to resume")
            model.load_state_dict(state["model"])
            for part, saved in zip(optimiser.parts, state["optimisers"], strict=True):
                part.load_state_dict(saved)
            self.step, self._tokens = state["step"], state["tokens"]
            self._errors = state["errors_deg"]
        if self.writes:
            board = SummaryWriter(str(self.path / "tensorboard"), purge_step=self.step + 1)
            self._board = self.enter_context(board)

    def log(self, values: dict[str, float]) -> None:
        if self._board:
            for name, value in values.items():
                self._board.add_scalar(name, value, self.step)

    def end_epoch(self, model: Network) -> None:
        if not self.writes:
            return
        with torch.no_grad():
            error = self._task.validation_error(model.eval(), next(model.parameters()).device)
        model.train()
        self._errors.append(error)
        self._tokens += self._task.tokens(model)
        save_checkpoint(model, self.path / "last.safetensors")
        if error == self._best_error():  # with no validation, both are None
            save_checkpoint(model, self.path / "best.safetensors")
        self._average(model, epoch=len(self._errors))
        if self._tokens:
            with written_atomically(self.path / TOKENS_FILE) as partial:
                np.save(partial, torch.stack(self._tokens).numpy())
        if error is not None:
            name = self._task.error_name
            self.log({f"validation/{name}": error})
            log.info("Epoch %d: %s is %.3f on what is held out", len(self._errors), name, error)

    def _average(self, model: Network, epoch: int) -> None:
        """Each epoch has its own file, so one that is repeated after a kill still counts once."""
        if self._schedule.average_from is None:
            return
        first = min(self._schedule.average_from, self._schedule.epochs)
        if epoch >= first:
            files = [self.path / f"epoch_{n}.safetensors" for n in range(first, epoch + 1)]
            save_checkpoint(model, files[-1])
            if epoch == self._schedule.epochs:
                save_checkpoint(averaged(files), self.path / "average.safetensors")

    def save(self, model: Network, optimiser: Optimiser) -> None:
        if not self.writes:
            return
        state = {
            "version": STATE_VERSION,
            "step": self.step,
            "model": model.state_dict(),
            "optimisers": [part.state_dict() for part in optimiser.parts],
            "errors_deg": self._errors,  # in the task's own unit
            "tokens": self._tokens,
        }
        with written_atomically(self._state_file) as partial:
            torch.save(state, partial)

    def _best_error(self) -> float | None:
        return min((error for error in self._errors if error is not None), default=None)

    def summary(self) -> dict[str, Any]:
        return {
            "checkpoint": str(self.path / "best.safetensors"),
            "steps": self.step,
            f"validation_{self._task.error_name}": self._best_error(),
        }


def averaged(checkpoints: list[Path]) -> Network:
    model = load_network(checkpoints[0])
    total = {name: tensor.double() for name, tensor in model.state_dict().items()}
    for path in checkpoints[1:]:
        other = load_network(path)
        if _build(other.spec) != _build(model.spec):
            raise ValueError(f"{path} has another architecture or crop than {checkpoints[0]}")
        for name, tensor in other.state_dict().items():
            total[name] += tensor
    model.load_state_dict({name: tensor / len(checkpoints) for name, tensor in total.items()})
    return model


def _build(spec: Spec) -> object:
    return (spec.architecture, spec.crop) if isinstance(spec, ModelSpec) else spec.widths


def _check_same(saved: Config, given: Config, path: Path) -> None:
    # The data may have moved with the run, to another machine.
    roots = {name: True for name in type(given.data).model_fields if name.endswith("root")}
    movable: Any = {"data": roots | {"more": {"__all__": {"root"}}}, "init": True, "teacher": True}
    before, now = saved.model_dump(exclude=movable), given.model_dump(exclude=movable)
    if changed := [name for name in now if now[name] != before.get(name)]:
        raise ValueError(
            f"{path} holds a run with other settings ({', '.join(changed)}). Choose another "
            f"--out, or resume it with --config {path / 'config.yaml'}"
        )
