"""What every node's `main` does: logging, spinning and a clean exit."""

from __future__ import annotations

import ctypes
import logging
import platform
import signal
from collections.abc import Callable
from functools import wraps
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from tokenhpe_ros.problems import Problems
from tokenhpe_ros.spec import ModelError

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # malloc.h


def steady_timer(node: Node, period_s: float, callback: Callable[[], None]) -> Timer:
    """Keeps running while simulated time is paused or has not begun."""
    return node.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def guarded(problems: Problems, callback: Callable[..., None]) -> Callable[..., None]:
    """Whatever goes wrong with one message, the next gets its chance."""

    @wraps(callback)  # rclpy reads the signature to decide what to pass
    def call(*arguments: Any) -> None:
        try:
            callback(*arguments)
        except Exception as error:
            problems.drop("failed frame", f"{type(error).__name__}: {error}")

    return call


class _ToRosLog(logging.Handler):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._logger = rclpy.logging.get_logger(name)

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:  # rclpy ties one severity to each calling line
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())


def _reuse_large_buffers() -> None:
    """glibc returns each freed image to the kernel, and faulting it in again costs 45 ms at 4K."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)  # the most that it takes
        libc.mallopt(_M_TRIM_THRESHOLD, 256 * 2**20)


def run(name: str, make_node: Callable[[], Node]) -> int:
    """Spins until Ctrl-C or SIGTERM. Returns the exit status."""
    _reuse_large_buffers()
    package_log = logging.getLogger("tokenhpe_ros")
    package_log.setLevel(logging.INFO)
    package_log.addHandler(_ToRosLog(name))
    # rclpy's own handler ends the context first, and the node could then publish no last word.
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # such as a parameter file that is not YAML
        rclpy.logging.get_logger(name).fatal(str(error))
        return 1
    try:
        node = make_node()
    except (ValueError, OSError, ModelError, ImportError) as error:
        rclpy.logging.get_logger(name).fatal(str(error))
        return 1
    except KeyboardInterrupt:
        return 0

    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    status = 0
    try:
        while not signals:
            executor.spin_once(timeout_sec=0.2)
    except ValueError as error:  # such as a webcam that is unplugged
        rclpy.logging.get_logger(name).fatal(str(error))
        status = 1
    for number in (signal.SIGINT, signal.SIGTERM):  # under launch, Ctrl-C comes twice
        signal.signal(number, signal.SIG_IGN)
    node.destroy_node()
    rclpy.shutdown()
    return status
