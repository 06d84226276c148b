"""What rviz shows: each head, its attention cone coloured by state, its id, and the targets."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from tokenhpe_ros.geometry.rotations import to_xyzw
from tokenhpe_ros.overlay import state_colour_rgb
from tokenhpe_ros.people.scene import Scene
from tokenhpe_ros.ros.messages import HEAD_CENTRE_M, HEAD_EXTENT_M, set_pose, set_xyz, set_xyzw

_CONE_LENGTH_M = 0.5
_CONE_SIDES = 16
_TEXT_HEIGHT_M = 0.06
_ABOVE_HEAD_M = np.array([-0.07, 0.0, 0.18])
_LIFETIME = Duration(sec=1)  # clears rviz even if the node dies
_SKIN_RGB, _TARGET_RGB, _TEXT_RGB = (225, 200, 180), (80, 160, 255), (255, 255, 255)


@lru_cache(maxsize=1)
def _cone(half_angle_deg: float) -> list[Point]:
    """Triangles along the face frame's x axis, wound both ways to show from any side."""
    radius_m = _CONE_LENGTH_M * math.tan(math.radians(half_angle_deg))
    rim = [
        Point(x=_CONE_LENGTH_M, y=radius_m * math.cos(angle), z=radius_m * math.sin(angle))
        for angle in np.linspace(0, math.tau, _CONE_SIDES + 1).tolist()
    ]
    return [point for a, b in pairwise(rim) for point in (Point(), a, b, Point(), b, a)]


def markers_message(header: Header, scene: Scene, cone_deg: float) -> MarkerArray:
    markers = [Marker(header=header, action=Marker.DELETEALL)]

    def add(
        namespace: str, kind: int, scale: Sequence[float], rgb: Sequence[int], alpha: float = 1.0
    ) -> Marker:
        red, green, blue = (value / 255 for value in rgb)
        marker = Marker(
            header=header,
            ns=namespace,
            id=len(markers),
            type=kind,
            color=ColorRGBA(r=red, g=green, b=blue, a=alpha),
            lifetime=_LIFETIME,
        )
        set_xyz(marker.scale, scale)
        markers.append(marker)
        return marker

    def add_text(namespace: str, text: str, position_m: np.ndarray) -> None:
        marker = add(namespace, Marker.TEXT_VIEW_FACING, (0, 0, _TEXT_HEIGHT_M), _TEXT_RGB)
        marker.text = text
        set_xyz(marker.pose.position, position_m)

    for head in scene.heads:
        set_pose(add("heads", Marker.SPHERE, HEAD_EXTENT_M, _SKIN_RGB).pose, head, HEAD_CENTRE_M)
        cone = add("cones", Marker.TRIANGLE_LIST, (1, 1, 1), state_colour_rgb(head), alpha=0.4)
        cone.points = _cone(cone_deg)
        set_pose(cone.pose, head)
        add_text("ids", head.id, head.pose.apply(_ABOVE_HEAD_M))
    for name, position_m, size_m, half_sides_m, _ in scene.things:
        if half_sides_m is None:
            shape = add("targets", Marker.SPHERE, [max(size_m, 0.02)] * 3, _TARGET_RGB, alpha=0.3)
        else:
            halves_m = np.linalg.norm(half_sides_m, axis=1)
            shape = add("targets", Marker.CUBE, [*2 * halves_m, 0.01], _TARGET_RGB, alpha=0.3)
            x, y = half_sides_m / halves_m[:, None]
            set_xyzw(shape.pose.orientation, to_xyzw(np.column_stack([x, y, np.cross(x, y)])))
        set_xyz(shape.pose.position, position_m)
        add_text("target_names", name, position_m)
    return MarkerArray(markers=markers)
