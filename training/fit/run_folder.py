"""What a run leaves on disk. Every file is replaced whole, so a kill never damages one."""

from __future__ import annotations

import fcntl
import logging
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml
from torch.utils.tensorboard import SummaryWriter

from tokenhpe_ros.files import digest, written_atomically
from tokenhpe_ros.model import Network, load_network, save_checkpoint
from tokenhpe_ros.origin import Origin
from tokenhpe_ros.spec import ModelSpec, Spec, with_origin
from tokenhpe_ros.terms import origin_of_model
from training.config import Config, make_config, read_settings
from training.fit.optimiser import Optimiser
from training.fit.task import Task

log = logging.getLogger(__name__)

STATE_VERSION = 1
TOKENS_FILE = "orientation_tokens.npy"
BEST, _START = "best.safetensors", "start.safetensors"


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
        self._start_error: float | None = None  # of the weights from `init`
        self._data, self._init = task.fingerprint(), None
        if config.init and config.init.is_file():
            self._init = digest(config.init)
        self.can_resume = self._state_file.exists()
        self._saved = None
        if self.can_resume:
            self._saved = make_config(read_settings(path / "config.yaml"))
            _check_same(self._saved, config, path)
        elif writes:
            _check_unused(path, config)
        if writes:
            self._claim(config)

    def _claim(self, config: Config) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        lock = self.enter_context((self.path / ".lock").open("w"))
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            raise ValueError(f"another run is writing to {self.path}") from None
        if not (self.path / "config.yaml").exists():
            self._write_config()

    def _write_config(self) -> None:
        settings = self._task.config.model_dump(mode="json")
        with written_atomically(self.path / "config.yaml") as partial:
            partial.write_text(yaml.safe_dump(settings, sort_keys=False))

    def resume(self, model: Network, optimiser: Optimiser) -> None:
        self._tokens, state = self._task.tokens(model), {}
        if self.can_resume:
            try:
                state = torch.load(self._state_file, map_location="cpu", weights_only=True)
            except Exception as error:  # torch's reader has many ways to report a bad file
                raise ValueError(f"{self._state_file} is damaged: {error}") from error
            if state["version"] != STATE_VERSION:
                raise ValueError(f"{self._state_file} is from a newer release; upgrade to resume")
            self._check_same_inputs(state)
            model.load_state_dict(state["model"])
            for part, saved in zip(optimiser.parts, state["optimisers"], strict=True):
                part.load_state_dict(saved)
            self.step, self._tokens = state["step"], state["tokens"]
            self._errors, self._start_error = state["errors_deg"], state.get("start_error")
            self._init = state.get("init")
        # A resumed run forgets none of what it has seen.
        before = state.get("origin")
        origin = Origin.from_record(before) if before else self._task.origin_of_start()
        model.spec = with_origin(model.spec, origin | self._task.origin())
        if not self.writes:
            return
        if self._saved not in (None, self._task.config):  # its data has moved
            self._write_config()
        if not self.step:
            self._begin(model, optimiser)
        board = SummaryWriter(str(self.path / "tensorboard"), purge_step=self.step + 1)
        self._board = self.enter_context(board)

    def _check_same_inputs(self, state: dict[str, Any]) -> None:
        """Release 0.1 recorded neither, so a run that it finished is judged by its folder."""
        assert self._saved is not None
        is_finished = len(state["errors_deg"]) >= self._schedule.epochs
        roots = {Path(vars(c.data)["root"]).resolve() for c in (self._saved, self._task.config)}
        is_other = (
            state["data"] != self._data if "data" in state else is_finished and len(roots) > 1
        )
        if is_other or (is_finished and self._init and state.get("init") not in (None, self._init)):
            raise ValueError(
                f"{self.path} holds a run on other {'data' if is_other else 'starting weights'}. "
                f"Choose another --out; to go on from its result, add --init {self.path / BEST}"
            )

    def _begin(self, model: Network, optimiser: Optimiser) -> None:
        """The state comes first, since checkpoints without one are taken for a finished run's."""
        if self._task.config.init:
            self._start_error = self._validated(model, "At the start")
        self.save(model, optimiser)
        if self._task.config.pull_to_start:
            save_checkpoint(model, self.path / _START)
        if self._start_error is not None:
            save_checkpoint(model, self.path / BEST)

    def starting_model(self) -> Network:
        return load_network(self.path / _START)

    def _validated(self, model: Network, when: str) -> float | None:
        with torch.no_grad():
            error = self._task.validation_error(model.eval(), next(model.parameters()).device)
        model.train()
        if error is not None:
            name = self._task.error_name
            self.log({f"validation/{name}": error})
            log.info("%s: %s is %.3f on what is held out", when, name, error)
        return error

    def log(self, values: dict[str, float]) -> None:
        if self._board:
            for name, value in values.items():
                self._board.add_scalar(name, value, self.step)

    def end_epoch(self, model: Network) -> None:
        if not self.writes:
            return
        error = self._validated(model, f"Epoch {len(self._errors) + 1}")
        self._errors.append(error)
        self._tokens += self._task.tokens(model)
        save_checkpoint(model, self.path / "last.safetensors")
        if error == self._best_error():  # with no validation, both are None
            save_checkpoint(model, self.path / BEST)
        self._average(model, epoch=len(self._errors))
        if self._tokens:
            with written_atomically(self.path / TOKENS_FILE) as partial:
                np.save(partial, torch.stack(self._tokens).numpy())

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
            "start_error": self._start_error,
            "data": self._data,
            "init": self._init,
            "origin": asdict(model.spec.origin),
        }
        with written_atomically(self._state_file) as partial:
            torch.save(state, partial)

    def _best_error(self) -> float | None:
        return min(
            (error for error in (self._start_error, *self._errors) if error is not None),
            default=None,
        )

    def summary(self) -> dict[str, Any]:
        name, best = self._task.error_name, self.path / BEST
        summary = {
            "checkpoint": str(best),
            "steps": self.step,
            f"validation_{name}": self._best_error(),
        }
        if self._start_error is not None:
            summary[f"start_{name}"] = self._start_error
            if self._start_error == self._best_error():
                log.warning("No epoch beat the starting weights, so %s holds those", best)
        return summary | (self._task.finish(best) if self.writes else {})


def averaged(checkpoints: list[Path]) -> Network:
    model = load_network(checkpoints[0])
    total = {name: tensor.double() for name, tensor in model.state_dict().items()}
    origin = origin_of_model(model.spec)
    for path in checkpoints[1:]:
        other = load_network(path)
        origin |= origin_of_model(other.spec)
        if _build(other.spec) != _build(model.spec):
            raise ValueError(f"{path} has another architecture or crop than {checkpoints[0]}")
        for name, tensor in other.state_dict().items():
            total[name] += tensor
    model.load_state_dict({name: tensor / len(checkpoints) for name, tensor in total.items()})
    model.spec = with_origin(model.spec, origin)
    return model


def _build(spec: Spec) -> object:
    return (spec.architecture, spec.crop) if isinstance(spec, ModelSpec) else spec.widths


def _check_unused(path: Path, config: Config) -> None:
    """A run that was killed before its first state leaves only its settings and its log."""
    held = {file.name for file in path.glob("[!.]*")} - {"tensorboard"}
    with suppress(ValueError):
        if "config.yaml" in held and make_config(read_settings(path / "config.yaml")) == config:
            held.remove("config.yaml")
    if held:
        raise ValueError(
            f"{path} holds {min(held)} and no state.pt to resume; choose another --out"
        )


def _check_same(saved: Config, given: Config, path: Path) -> None:
    # The data may have moved with the run, to another machine.
    roots = {name: True for name in type(given.data).model_fields if name.endswith("root")}
    movable: Any = dict.fromkeys(("init", "teacher", "licence"), True)
    movable["data"] = roots | {"more": {"__all__": {"root"}}}
    before, now = saved.model_dump(exclude=movable), given.model_dump(exclude=movable)
    if changed := [name for name in now if now[name] != before.get(name)]:
        raise ValueError(
            f"{path} holds a run with other settings ({', '.join(changed)}). Choose another "
            f"--out, or resume it with --config {path / 'config.yaml'}"
        )
