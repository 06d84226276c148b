"""People who are given as poses, for what does not depend on pictures."""

import numpy as np
import pytest

from tokenhpe_ros.geometry import rotations
from tokenhpe_ros.geometry.transform import IDENTITY, Poses
from tokenhpe_ros.heads.head_pose import position_covariance
from tokenhpe_ros.heads.observations import Observations
from tokenhpe_ros.inputs.shot import Surroundings
from tokenhpe_ros.people.room import Room
from tokenhpe_ros.settings import Settings


class Watch:
    """`events` holds the time, id and name of each so far."""

    def __init__(self, targets=(), rate_hz=30, **settings):
        self.room, self.around = Room(Settings(**settings)), Surroundings(targets=tuple(targets))
        self.stamp_s, self.period_s, self.events = 0.0, 1 / rate_hz, []

    def report(self, people, source="", camera=IDENTITY, delay_s=0.0, error_deg=3.0):
        """By name: a position in the camera's frame, and yaw and pitch along the ray to it."""
        poses = Poses()
        if people:
            places_m = np.array([place_m for place_m, *_ in people.values()], float)
            faces = [
                rotations.aim_at(*place_m)
                @ rotations.face_from_benchmark(
                    rotations.benchmark_from_degrees(*(*angles, 0, 0)[:2], 0)
                )
                for place_m, *angles in people.values()
            ]
            covariances = np.tile(np.radians(error_deg) ** 2 * np.eye(6), (len(people), 1, 1))
            covariances[:, :3, :3] = [position_covariance(place_m, 0.07) for place_m in places_m]
            poses = Poses(np.array(faces), places_m, covariances)
        around = Surroundings(in_fixed=camera)
        self.room.observe(
            Observations(
                self.stamp_s - delay_s,
                tuple(people),
                poses,
                np.ones(len(people)),
                around,
                source=source,
            )
        )

    def step(self, people=None, times=1, **options):
        for _ in range(times):
            if people is not None:
                self.report(people, **options)
            scene = self.note(self.room.scene(self.around))
            self.stamp_s += self.period_s
        return scene

    def note(self, scene):
        self.events += [(event.stamp_s, event.head.id, event.name) for event in scene.events]
        return scene

    def names(self):
        return [name for _, _, name in self.events]


@pytest.fixture
def watch():
    return Watch
