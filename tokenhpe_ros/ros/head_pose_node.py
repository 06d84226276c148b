"""The `head_pose` lifecycle node: its states and its parameters. `Stream` does the work."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import cv2
from rcl_interfaces.msg import SetParametersResult
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.parameter import Parameter

from tokenhpe_ros.heads.detector import HeadDetector
from tokenhpe_ros.heads.estimator import HeadPoseEstimator
from tokenhpe_ros.pipeline import Pipeline
from tokenhpe_ros.ros.outputs import Outputs
from tokenhpe_ros.ros.parameters import NodeSettings, declare, read_targets, values_of
from tokenhpe_ros.ros.running import run
from tokenhpe_ros.ros.stream import Stream

NAME = "head_pose"


def _model_choice(settings: NodeSettings) -> tuple[int, str, str, int]:
    return settings.regions, settings.model, settings.device, settings.threads


def _detector_choice(settings: NodeSettings) -> tuple[str, str, int] | None:
    if settings.detector == "none" or settings.face_source == "ros4hri":
        return None
    return settings.detector_model, settings.device, settings.threads


class HeadPoseNode(LifecycleNode):
    def __init__(self, **options: Any) -> None:
        super().__init__(NAME, automatically_declare_parameters_from_overrides=True, **options)
        self._pipeline: Pipeline | None = None
        self._detector: HeadDetector | None = None
        self._outputs: Outputs | None = None
        self._stream: Stream | None = None
        declare(self, NodeSettings, nested="targets")
        self._settings = self._read_settings({})
        self._targets = read_targets(self)
        self.add_on_set_parameters_callback(self._on_set_parameters)
        if self._settings.autostart:
            for trigger in (self.trigger_configure, self.trigger_activate):
                if trigger() != TransitionCallbackReturn.SUCCESS:
                    raise ValueError("The node could not start; the cause is logged above.")

    def _read_settings(self, changes: dict[str, Any]) -> NodeSettings:
        values = values_of(self, NodeSettings)
        settings = NodeSettings(**{name: changes.get(name, values[name]) for name in values})
        if settings.id_prefix:
            return settings
        # TF has no namespaces, so two cameras' ids must differ.
        namespace = re.findall(r"[A-Za-z]\w*", self.get_namespace())
        return replace(settings, id_prefix="_".join([*namespace, "p"]))

    def _on_set_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        """Everything that can fail comes first, so that a refusal changes nothing."""
        try:
            settings = self._read_settings({p.name: p.value for p in parameters})
            if self._pipeline is not None:
                estimator = self._pipeline.estimator
                if _model_choice(settings) != _model_choice(self._settings):
                    estimator = self._load(settings)
                if _detector_choice(settings) != _detector_choice(self._settings):
                    self._detector = self._load_detector(settings)
                self._pipeline.configure(estimator, settings)
                if self._stream is not None:
                    self._stream.configure(settings, self._detector)
        except Exception as error:
            self.get_logger().warning(f"Refused a parameter change: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        self._settings = settings
        return SetParametersResult(successful=True)

    @staticmethod
    def _load(settings: NodeSettings) -> HeadPoseEstimator:
        estimator = HeadPoseEstimator(*_model_choice(settings))
        cv2.setNumThreads(settings.threads)
        return estimator

    @staticmethod
    def _load_detector(settings: NodeSettings) -> HeadDetector | None:
        choice = _detector_choice(settings)
        return HeadDetector(*choice) if choice else None

    def _transition(self, name: str, action: Callable[[], None]) -> TransitionCallbackReturn:
        try:
            action()
        except Exception as error:  # rclpy would swallow it without a word
            self.get_logger().error(f"Cannot {name}: {error}")
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _configure(self) -> None:
        self._detector = self._load_detector(self._settings)
        self._pipeline = Pipeline(self._load(self._settings), self._settings)
        self._outputs = Outputs(self)

    def _activate(self) -> None:
        assert self._pipeline is not None and self._outputs is not None
        self._stream = Stream(
            self, self._pipeline, self._detector, self._settings, self._targets, self._outputs
        )

    def _deactivate(self) -> None:
        if self._stream is not None:
            self._stream.close()
        self._stream = None

    def _clean_up(self) -> None:
        self._deactivate()
        if self._outputs is not None:
            self._outputs.close()
        self._pipeline = self._detector = self._outputs = None

    def on_configure(self, state: Any) -> TransitionCallbackReturn:
        return self._transition("configure", self._configure)

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        return self._transition("activate", self._activate)

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        return self._transition("deactivate", self._deactivate)

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        return self._transition("clean up", self._clean_up)

    def on_shutdown(self, state: Any) -> TransitionCallbackReturn:
        return self._transition("shut down", self._clean_up)

    def destroy_node(self) -> None:
        self._deactivate()
        super().destroy_node()


def main() -> int:
    return run(NAME, HeadPoseNode)


if __name__ == "__main__":
    sys.exit(main())
