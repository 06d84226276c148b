"""Draws a person with OpenGL, with no screen. Mesa does it on a CPU."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import moderngl
import numpy as np
from numpy.random import Generator

from tokenhpe_ros.geometry.rotations import aim_at
from tokenhpe_ros.images.crop import halved
from training.render.mesh import Mesh
from training.render.parts import texture_rgba
from training.render.view import View

_SHADOW_PX, _SHADOW_REACH_M = 256, 0.35
_DEPTH_REACH_M = 0.42  # before and behind the face
_ATTRIBUTES = {"rest_position": 3, "rest_normal": 3, "rest_tint": 3, "rest_uv": 2, "head_weight": 1}


class Light(NamedTuple):
    directions: np.ndarray  # (2, 3), toward each lamp, in the optical frame
    colours: np.ndarray
    sky: np.ndarray
    floor: np.ndarray

    @classmethod
    def random(cls, up: np.ndarray, rng: Generator) -> Light:
        directions = rng.normal(0, 1, (2, 3)) + 0.7 * up - (0, 0, 0.7)
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        warmth = np.exp(rng.normal(0, 0.13, (3, 1)) * (1, 0, -1))
        key, fill, sky = warmth * rng.uniform((0.15, 0, 0.08), (1.2, 0.45, 0.65))[:, None]
        return cls(directions, np.array([key, fill]), sky, sky * rng.uniform(0.15, 0.8))


def _to_clip(view: View, range_m: float) -> np.ndarray:
    """Rows come out from the top, as images hold them."""
    near_m, far_m = range_m - _DEPTH_REACH_M, range_m + 2 * _DEPTH_REACH_M
    (x, y), depth_m = 2 * view.centre - 1, far_m - near_m
    z_row = [0, 0, (far_m + near_m) / depth_m, -2 * far_m * near_m / depth_m]
    return np.array([[2 * view.focal, 0, x, 0], [0, 2 * view.focal, y, 0], z_row, [0, 0, 1, 0]])


def _to_shadow(light: Light, range_m: float) -> np.ndarray:
    axes = aim_at(*-light.directions[0]).T / _SHADOW_REACH_M * [[1], [1], [0.5]]
    return np.vstack([np.column_stack([axes, -range_m * axes[:, 2]]), [0, 0, 0, 1]])


class Painter(ExitStack):
    def __init__(self, size_px: int) -> None:
        super().__init__()
        try:
            self._gl = gl = moderngl.create_context(standalone=True, backend="egl")  # type: ignore[arg-type]
        except Exception as error:  # moderngl raises nothing narrower
            raise OSError(
                f"OpenGL did not start ({error}). Install libegl1, libgl1 and libgl1-mesa-dri."
            ) from error
        self.callback(gl.release)
        self._worn = self.enter_context(ExitStack())
        gl.enable(moderngl.DEPTH_TEST | moderngl.BLEND)
        gl.blend_func = moderngl.ONE, moderngl.ONE_MINUS_SRC_ALPHA
        gl.front_face = "cw"  # since y points down
        vertex, shadow, person = (
            Path(__file__).with_name(name).read_text()
            for name in ("person.vert", "shadow.frag", "person.frag")
        )
        self._programs = gl.program(vertex, shadow), gl.program(vertex, person)
        self._shadows = gl.depth_texture((_SHADOW_PX,) * 2)
        self._shadows.repeat_x = self._shadows.repeat_y = False
        self._size = (2 * size_px,) * 2  # halved afterwards, which smooths the edges
        self._targets = gl.framebuffer([], self._shadows), gl.simple_framebuffer(self._size)
        self._textures: dict[Path | None, tuple[Any, float]] = {}
        self._meshes: list[tuple[Mesh, list[Any]]] = []

    def _texture(self, path: Path | None) -> tuple[Any, float]:
        """With its mean grey."""
        if path not in self._textures:
            rgba = texture_rgba(path) if path else np.full((1, 1, 4), 255, np.uint8)
            texture = self._gl.texture(rgba.shape[1::-1], 4, rgba.tobytes())
            texture.build_mipmaps()
            texture.filter = moderngl.LINEAR_MIPMAP_NEAREST, moderngl.LINEAR
            grey = np.average(rgba[..., :3].mean(2), weights=rgba[..., 3] + 1e-6) / 255
            self._textures[path] = texture, float(grey)
        return self._textures[path]

    def load(self, meshes: list[Mesh]) -> None:
        """In place of the last person's."""
        self._worn.close()
        self._meshes = [(mesh, self._arrays(mesh)) for mesh in meshes]

    def _arrays(self, mesh: Mesh) -> list[Any]:
        corners, uvs, triangles = mesh.surface
        shape = mesh.vertices_m.shape
        columns = [mesh.vertices_m, mesh.normals(), np.broadcast_to(mesh.tint, shape)]
        head_weight = np.broadcast_to(mesh.head_weight, shape[:1])[corners]
        rows = np.column_stack([*(column[corners] for column in columns), uvs, head_weight])
        buffers: list[Any] = [
            self._gl.buffer(a.tobytes()) for a in (rows.astype("f4"), triangles.astype("i4"))
        ]
        arrays: list[Any] = []
        for program in self._programs:
            used = [name for name in _ATTRIBUTES if program.get(name, None)]
            layout = " ".join(f"{n}f" if a in used else f"{n}x4" for a, n in _ATTRIBUTES.items())
            arrays.append(self._gl.vertex_array(program, [(buffers[0], layout, *used)], buffers[1]))
        for resource in (*buffers, *arrays):
            self._worn.callback(resource.release)
        return arrays

    def paint(self, view: View, light: Light, range_m: float) -> np.ndarray:
        """RGBA, with the colours already multiplied by alpha."""
        to_shadow = _to_shadow(light, range_m)
        uniforms = {
            "head": view.head.T,  # OpenGL holds matrices by columns
            "shoulders": view.shoulders.T,
            "to_shadow": to_shadow.T,
            "up": view.up,
            "sky": light.sky,
            "floor_light": light.floor,
            "lamp_directions": light.directions,
            "lamp_colours": light.colours,
        }
        shadow_map: Any = self._programs[1]["shadows"]
        shadow_map.value = 1
        self._shadows.use(1)
        for index, to_clip in enumerate((to_shadow, _to_clip(view, range_m))):
            self._targets[index].use()
            self._targets[index].clear()
            _set(self._programs[index], to_clip=to_clip.T, **uniforms)
            for mesh, arrays in self._meshes:
                texture, grey = self._texture(mesh.texture)
                texture.use(0)
                looks = {"recolouring": mesh.recolouring, "mean_grey": grey, "gloss": mesh.gloss}
                _set(self._programs[index], **looks)
                arrays[index].render()
        pixels = np.frombuffer(self._targets[1].read(components=4), np.uint8)
        return halved(pixels.reshape(*self._size, 4))


def _set(program: Any, **uniforms: Any) -> None:
    for name, value in uniforms.items():
        if uniform := program.get(name, None):  # the compiler drops those that it does not need
            uniform.write(np.asarray(value, "f4").tobytes())
