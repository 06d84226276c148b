"""What every backend offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np

from tokenhpe_ros.spec import ModelSpec

MAX_BATCH = 64


class Runtime(ABC):
    spec: ModelSpec
    path: Path
    description: str  # the device, the library and the precision

    @abstractmethod
    def run(self, crops: np.ndarray) -> dict[str, np.ndarray]:
        """Up to MAX_BATCH uint8 crops (N, H, W, C) to the fields of `model.Output`, by name."""
