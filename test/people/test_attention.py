import numpy as np
import pytest

from tokenhpe_ros.inputs.shot import Target
from tokenhpe_ros.people.attention import Attention, likelihoods

HEAD_M = np.array([0.0, 0.0, 1.0])
TARGETS = [Target("robot", np.zeros(3), 0.4), Target("tablet", np.array([0.7, 0.0, 0.0]), 0.2)]
TO_TABLET_DEG = np.degrees(np.arctan(0.7))


def evidence(turn_deg, error_deg=3.0):
    facing = np.array([[np.sin(np.radians(turn_deg)), 0, -np.cos(np.radians(turn_deg))]])
    covariance = np.diag([1e-4] * 3 + [np.radians(error_deg) ** 2] * 3)
    [row] = likelihoods(HEAD_M[None], facing, covariance[None], TARGETS, np.radians(10))
    return {target.name: value for target, value in zip(TARGETS, row, strict=True)}


def focuses(turns_deg, rate_hz=30):
    attention, result = Attention(), []
    for step, turn_deg in enumerate(turns_deg):
        attention.update(step / rate_hz, evidence(turn_deg), 1.0, 0.3)
        assert sum(attention.probabilities.values()) <= 1
        result.append(attention.focus)
    return result


@pytest.mark.parametrize(
    ("turn_deg", "focus"), [(0, "robot"), (-15, "robot"), (TO_TABLET_DEG, "tablet"), (-45, None)]
)
def test_the_faced_target_ranks_first(turn_deg, focus):
    assert focuses([turn_deg] * 60)[-1] == focus


def test_an_unsure_pose_says_less():
    sure, unsure = evidence(0), evidence(0, error_deg=25)
    assert unsure["robot"] < sure["robot"] / 2
    assert unsure["tablet"] > sure["tablet"]


def test_a_glance_shorter_than_the_dwell_time_changes_nothing():
    assert set(focuses([0] * 60 + [TO_TABLET_DEG] * 5 + [0] * 10)[30:]) == {"robot"}


@pytest.mark.parametrize("rate_hz", [10, 30, 100])
def test_the_dwell_time_does_not_depend_on_the_rate(rate_hz):
    result = focuses([0] * 2 * rate_hz + [TO_TABLET_DEG] * rate_hz, rate_hz)
    assert result.index("tablet") / rate_hz - 2 == pytest.approx(0.35, abs=0.11)


def test_a_head_that_wavers_between_two_targets_keeps_one():
    wavering = TO_TABLET_DEG / 2 + 1 + 2 * np.sin(np.arange(200) / 10)
    assert set(focuses([0] * 60 + list(wavering))[30:]) == {"robot"}
