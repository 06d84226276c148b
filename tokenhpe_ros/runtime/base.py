"""What every backend offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np

from tokenhpe_ros.spec import Spec


class Runtime(ABC):
    spec: Spec
    path: Path
    description: str  # the device, the library and the precision

    @abstractmethod
    def run(self, crops: np.ndarray) -> dict[str, np.ndarray]:
        """uint8 (N, H, W, C), within the spec's `input_shapes`, to the outputs by name."""
