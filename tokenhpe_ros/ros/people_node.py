"""The `people` node: several cameras' heads in, one id and one pose for each person out."""

from __future__ import annotations

import math
import sys
import time
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from std_msgs.msg import Header
from vision_msgs.msg import Detection3DArray

from tokenhpe_ros.inputs.fields import frame_of, seconds
from tokenhpe_ros.inputs.locator import Locator
from tokenhpe_ros.inputs.shot import Surroundings
from tokenhpe_ros.inputs.timeline import Timeline
from tokenhpe_ros.people.reports import observations_from
from tokenhpe_ros.people.room import Room
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.ros.health import SILENCE_S, status_of
from tokenhpe_ros.ros.matched import REFRESH_PERIOD_S, MatchedSubscription
from tokenhpe_ros.ros.outputs import PICTURES, TOPICS, Outputs
from tokenhpe_ros.ros.parameters import OPTIONS, Parameters
from tokenhpe_ros.ros.running import guarded, run, steady_timer
from tokenhpe_ros.ros.tf_listener import TfListener
from tokenhpe_ros.settings import PeopleSettings, Settings, Targets, setting

NAME = "people"
MAX_SOURCES = 32
_SHORTEST_PERIOD_S = 0.03  # between outputs, however many cameras there are
_LOOPED_S = 0.5  # the other cameras' messages from before a loop come within this
_LONGEST_DELAY_S = 3.0  # of one camera behind the others


@dataclass(frozen=True)
class FusionSettings(PeopleSettings):
    sources: tuple[str, ...] = setting((), "Each camera's ~/heads topic.", read_only=True)
    fixed_frame: str = setting("", "The TF frame of all outputs.", read_only=True)
    id_prefix: str = setting("person", "Ids are this and a number.", pattern=r"[A-Za-z]\w*")
    robot_frame: str = setting(
        "", "The TF frame of the target 'robot'; empty is the first source's camera."
    )


@dataclass
class _Source:
    topic: str
    timeline: Timeline[Any]
    heard_s: float
    frame_id: str = ""
    epoch: int = 0  # of its timeline, when it was last used


class PeopleNode(Node):
    def __init__(self, **options: Any) -> None:
        super().__init__(NAME, **OPTIONS, **options)
        parameters = Parameters(self, FusionSettings, self._apply)
        self._settings = settings = parameters.settings
        topics = list(dict.fromkeys(map(self.resolve_topic_name, settings.sources)))
        if not (settings.fixed_frame and 0 < len(topics) <= MAX_SOURCES):
            raise ValueError(f"set fixed_frame, and sources to 1 to {MAX_SOURCES} ~/heads topics")
        self._problems = problems = Problems()
        self._room, self._locator = Room(settings), Locator(parameters.targets, problems)
        self._outputs = Outputs(self, TOPICS.keys() - PICTURES.keys())
        self._tf = TfListener(self, self._locator.add)
        self._tf.follow_moving_frames(True)
        self._sources = [_Source(topic, Timeline(problems), time.monotonic()) for topic in topics]
        self._inputs = [
            MatchedSubscription(self, [(Detection3DArray, source.topic)], self._callback(source))
            for source in self._sources
        ]
        self._timeline, self._newest_s, self._published_s = 0, -math.inf, -math.inf
        self._looped_s = -math.inf
        self._unpublished: Any = None  # the newest stamp
        self._flush = steady_timer(self, _SHORTEST_PERIOD_S, guarded(problems, self._publish))
        self._flush.cancel()
        steady_timer(self, REFRESH_PERIOD_S, guarded(problems, self._refresh))
        steady_timer(self, 1.0, guarded(problems, self._report))

    def _apply(self, settings: FusionSettings, targets: Targets) -> None:
        self._settings = settings
        self._room.configure(settings)
        self._locator.configure(targets)

    def _callback(self, source: _Source) -> Any:
        return guarded(self._problems, lambda message: self._on_heads(source, message))

    def _on_heads(self, source: _Source, message: Detection3DArray) -> None:
        source.heard_s = time.monotonic()
        for stamp_s, usable in source.timeline.add(
            seconds(message.header.stamp), frame_of(message), message
        ):
            has_looped, source.epoch = (
                source.timeline.number != source.epoch,
                source.timeline.number,
            )
            if has_looped and self._newest_s - stamp_s > _LOOPED_S:  # the first camera to do so
                self._timeline, self._newest_s, self._published_s = (
                    self._timeline + 1,
                    -math.inf,
                    -math.inf,
                )
                self._looped_s = time.monotonic()
            ahead_s = stamp_s - self._newest_s
            is_old_time = (
                math.inf > ahead_s > _LOOPED_S and source.heard_s - self._looped_s < _LOOPED_S
            )
            if is_old_time or ahead_s < -_LONGEST_DELAY_S:
                detail = (
                    f"{source.topic} is {ahead_s:+.1f} s from the others; synchronise their clocks"
                )
                self._problems.drop("source out of step", detail)
            else:
                self._observe(source, stamp_s, usable)

    def _observe(self, source: _Source, stamp_s: float, message: Detection3DArray) -> None:
        self._tf.catch_up()
        source.frame_id = frame_of(message)
        in_fixed = self._locator.find(
            source.frame_id or "(no frame_id)", self._fixed_frame, stamp_s
        )
        if in_fixed is None:
            self._problems.drop(
                "source with no transform", f"{source.topic} is in '{source.frame_id}'"
            )
            return
        around = Surroundings(in_fixed=in_fixed)
        self._room.observe(
            observations_from(message, source.topic, around, self._timeline, self._problems)
        )
        if stamp_s > self._newest_s:
            self._newest_s, self._unpublished = stamp_s, message.header.stamp
        if self._unpublished and self._flush.is_canceled():
            self._flush.reset()
        if self._newest_s - self._published_s >= _SHORTEST_PERIOD_S:
            self._publish()

    @property
    def _fixed_frame(self) -> str:
        return self._settings.fixed_frame.lstrip("/")

    def _publish(self) -> None:
        self._flush.cancel()
        if (stamp := self._unpublished) is None:
            return
        self._unpublished, self._published_s = None, self._newest_s
        cameras = (
            s.frame_id
            for s in self._sources
            if s.frame_id and self._locator.joins(s.frame_id, self._fixed_frame)
        )
        robot_frame = self._settings.robot_frame or next(cameras, "")
        frames = Settings(optical_frame=self._fixed_frame, robot_frame=robot_frame)
        around = self._locator.surroundings(self._fixed_frame, np.zeros(3), self._newest_s, frames)
        header = Header(stamp=stamp, frame_id=self._fixed_frame)
        self._outputs.publish_scene(
            header, self._room.scene(around), self._settings.eye_movement_deg
        )

    def _refresh(self) -> None:
        for subscription in self._inputs:
            subscription.refresh()
        self._outputs.mind_silence(self._room, self._settings.keep_id_s)

    def _report(self) -> None:
        silent = [s.topic for s in self._sources if time.monotonic() - s.heard_s > SILENCE_S]
        if silent:
            self._problems.warn("silent source", f"nothing comes on {', '.join(silent)}")
        status = status_of(self, "people", self._problems, len(silent) < len(self._sources), {})
        header = Header(stamp=self.get_clock().now().to_msg())
        self._outputs.publish(
            "/diagnostics", partial(DiagnosticArray, header=header, status=[status])
        )

    def destroy_node(self) -> None:
        self._outputs.publish_ending(self._room)
        super().destroy_node()


def main() -> int:
    return run(NAME, PeopleNode)


if __name__ == "__main__":
    sys.exit(main())
