"""The command-line options that choose a model, for every command that runs one."""

from __future__ import annotations

import argparse

from tokenhpe_ros.heads.estimator import HeadPoseEstimator
from tokenhpe_ros.runtime import DEVICES
from tokenhpe_ros.runtime.shipped import SHIPPED_REGIONS


def add_model_arguments(parser: argparse.ArgumentParser, device: bool = True) -> None:
    parser.add_argument("--model", help="fast, open, or a .safetensors, .onnx or .tar checkpoint")
    parser.add_argument(
        "--regions", type=int, choices=SHIPPED_REGIONS, default=11, help="picks a shipped model"
    )
    parser.add_argument("--threads", type=int, default=1)
    if device:
        parser.add_argument("--device", choices=DEVICES, default="auto")


def estimator_from(arguments: argparse.Namespace) -> HeadPoseEstimator:
    return HeadPoseEstimator(
        arguments.regions, arguments.model, arguments.device, arguments.threads
    )
