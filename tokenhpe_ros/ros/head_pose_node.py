"""The `head_pose` lifecycle node: its states and its parameters. `Stream` does the work."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from tokenhpe_ros.heads.lookout import Models
from tokenhpe_ros.pipeline import Pipeline, load_models
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.ros.outputs import Outputs
from tokenhpe_ros.ros.parameters import OPTIONS, Parameters
from tokenhpe_ros.ros.running import run
from tokenhpe_ros.ros.stream import Stream
from tokenhpe_ros.settings import NodeSettings, Targets

NAME = "head_pose"


class HeadPoseNode(LifecycleNode):
    def __init__(self, **options: Any) -> None:
        super().__init__(NAME, **OPTIONS, **options)
        self._pipeline: Pipeline | None = None
        self._models: Models | None = None
        self._problems = Problems()
        self._outputs: Outputs | None = None
        self._stream: Stream | None = None
        self._given = Parameters(self, NodeSettings, self._apply)
        self._settings = self._with_prefix(self._given.settings)
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = self._refusing_invalid(service.callback)
        if self._settings.autostart:
            for trigger in (self.trigger_configure, self.trigger_activate):
                if trigger() != TransitionCallbackReturn.SUCCESS:
                    raise ValueError("The node could not start; the cause is logged above.")

    def _refusing_invalid(self, change_state: Callable[..., Any]) -> Callable[..., Any]:
        """rclpy lets a transition that the state does not have end the process."""

        def guarded(request: ChangeState.Request, response: ChangeState.Response) -> Any:
            try:
                return change_state(request, response)
            except RuntimeError as error:
                self.get_logger().warning(f"Refused transition {request.transition.id}: {error}")
                response.success = False
                return response

        return guarded

    def _with_prefix(self, settings: NodeSettings) -> NodeSettings:
        if settings.id_prefix:
            return settings
        # TF has no namespaces, so two cameras' ids must differ.
        namespace = re.findall(r"[A-Za-z]\w*", self.get_namespace())
        return replace(settings, id_prefix="_".join([*namespace, "p"]))

    def _apply(self, settings: NodeSettings, targets: Targets) -> None:
        """What can fail comes first, so that a refusal changes nothing."""
        settings = self._with_prefix(settings)
        if self._pipeline and self._models:
            self._models = load_models(settings, (self._models, self._settings))
            self._pipeline.configure(self._models, settings)
            if self._stream is not None:
                self._stream.configure(settings, targets, self._models)
        self._settings = settings

    def _transition(self, name: str, action: Callable[[], None]) -> TransitionCallbackReturn:
        try:
            action()
        except Exception as error:  # rclpy would swallow it without a word
            self.get_logger().error(f"Cannot {name}: {error}")
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _configure(self) -> None:
        self._models = load_models(self._settings)
        self._pipeline = Pipeline(self._models, self._settings, self._problems)
        self._outputs = Outputs(self)

    def _activate(self) -> None:
        assert self._pipeline and self._outputs and self._models
        parts = self._pipeline, self._problems, self._outputs, self._models
        self._stream = Stream(self, *parts, self._settings, self._given.targets)

    def _deactivate(self) -> None:
        if self._stream is not None:
            self._stream.close()
        self._stream = None

    def _clean_up(self) -> None:
        self._deactivate()
        if self._outputs is not None:
            self._outputs.close()
        self._pipeline = self._models = self._outputs = None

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
