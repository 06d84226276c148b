import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tokenhpe_ros import HeadDetector, HeadPoseEstimator

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def estimator():
    return HeadPoseEstimator(device="cpu")


@pytest.fixture(scope="session")
def detector():
    return HeadDetector(device="cpu")


@pytest.fixture(scope="session")
def research_data():
    """Finds a path among the research data, which may not be redistributed, or skips."""
    root = Path(os.environ.get("TOKENHPE_TEST_DATA", Path(__file__).parents[2] / "shared"))

    def find(name):
        if not (root / name).exists():
            pytest.skip(f"TOKENHPE_TEST_DATA holds no {name}")
        return root / name

    return find
