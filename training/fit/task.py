"""What the loop and the run folder need to know about the network that they train."""

from __future__ import annotations

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from tokenhpe_ros.model import load_network
from tokenhpe_ros.origin import NOT_STATED, Origin, Source
from tokenhpe_ros.terms import as_parent
from training.augment.backgrounds import PHOTOGRAPHS_ORIGIN
from training.config import Config

Objective = Callable[[Any, Any], dict[str, Tensor]]  # output and batch to losses, with "total"


def stacked(samples: list[Any]) -> list[Tensor]:
    """Tuples of arrays to a tensor for each field."""
    columns = [torch.from_numpy(np.array(column)) for column in zip(*samples, strict=True)]
    return [column.float() if column.is_floating_point() else column for column in columns]


class Steps(Dataset[Any]):
    """Item `step` is this process's part of that step's batch: a named tuple with a `crop`.

    It is a pure function of the seed and the step, so that a run resumes exactly.
    """

    origin: Origin = PHOTOGRAPHS_ORIGIN  # with that of each folder that is read

    def __init__(self, config: Config, items: int, rank: int, processes: int, views: int) -> None:
        """`views` neighbouring slots of a batch stay in one process."""
        schedule = config.schedule
        if schedule.batch % (processes * views):
            pairs = " into the pairs that agreement_weight needs" if views > 1 else ""
            raise ValueError(f"{processes} processes do not divide batch {schedule.batch}{pairs}")
        self.slots = [slot for slot in range(schedule.batch) if slot // views % processes == rank]
        self.steps_per_epoch = math.ceil((schedule.epoch_faces or items) / schedule.batch)
        self._epochs = schedule.epochs

    def __len__(self) -> int:
        return self.steps_per_epoch * self._epochs


class Task(ABC):
    config: Config
    steps: Steps
    error_name: str  # of what `validation_error` measures

    @abstractmethod
    def model(self, initialised: bool) -> Any:
        """Unless `initialised`, a saved state is about to replace its weights."""

    @abstractmethod
    def objective(self, model: Any) -> Objective: ...

    @abstractmethod
    def validation_error(self, model: Any, device: torch.device) -> float | None:
        """Of a model in eval mode; None if nothing is held out."""

    @abstractmethod
    def examples(self) -> Iterable[tuple[Path, object]]:
        """Each picture with its label, to tell one data set from another."""

    def fingerprint(self) -> str:
        """The same wherever the data is moved to."""
        lines = sorted(
            f"{path.name} {path.stat().st_size} {label}" for path, label in self.examples()
        )
        return hashlib.sha256("\n".join(lines).encode(errors="replace")).hexdigest()

    def origin(self) -> Origin:
        """All that the run learns from, apart from its starting weights."""
        if self.config.licence == NOT_STATED:
            return self.steps.origin
        return self.steps.origin | Origin.of(Source("the run's settings", self.config.licence))

    def origin_of_start(self) -> Origin:
        init = self.config.init
        if init and not init.is_file():  # a run may be resumed without it
            return Origin.of(Source(init.name))
        return as_parent(init, load_network(init).spec) if init else Origin()

    def finish(self, best: Path) -> dict[str, float]:
        """What is left to do for the best checkpoint. Returns what that measured."""
        return {}

    def tokens(self, model: Any) -> list[Tensor]:
        """The orientation tokens, whose history a run keeps, if the model has any."""
        return []
