"""A random person, dressed and ready to draw."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from training.render import props
from training.render.body import ANCESTRIES, Traits, shaped
from training.render.mesh import Mesh
from training.render.parts import Fitted, Parts, texture_rgba

_HAIR_COLOURS = {  # RGB: share
    (0.07, 0.06, 0.06): 0.45,
    (0.22, 0.14, 0.09): 0.25,
    (0.42, 0.28, 0.16): 0.12,
    (0.72, 0.58, 0.36): 0.13,
    (0.5, 0.2, 0.09): 0.05,
}
_HEADWEAR = {"none": 0.79, "hat": 0.07, "cap": 0.1, "scarf": 0.04}


class Person(NamedTuple):
    traits: Traits
    meshes: list[Mesh]
    eyes_m: np.ndarray  # between the outer corners
    eye_span_m: float
    chin_m: np.ndarray
    pivot_m: np.ndarray  # the head turns about this


def _weighted(shares: dict[Any, float], rng: Generator) -> Any:
    return list(shares)[rng.choice(len(shares), p=list(shares.values()))]


def _skin_texture(parts: Parts, traits: Traits, rng: Generator) -> Path:
    """The one whose name fits best."""
    age = "young" if traits.age_years < 38 else "middleage" if traits.age_years < 60 else "old"
    is_male = traits.maleness > 0.5 and traits.age_years > 14  # the male skins have stubble
    words = {age, "male" if is_male else "female", ANCESTRIES[rng.choice(3, p=traits.ancestry)]}
    return max(parts.skins, key=lambda path: len(words & set(path.stem.split("_"))) + rng.random())


def _hair_colour(traits: Traits, rng: Generator) -> np.ndarray:
    greyness = np.clip((traits.age_years - rng.uniform(40, 75)) / 15, 0, 1)
    own = np.multiply(_weighted(_HAIR_COLOURS, rng), rng.uniform(0.6, 1.3))
    return own + greyness * (rng.uniform(0.45, 0.85) - own)


def _stubble(face: props.Face, has_beard: bool, has_hair: bool, rng: Generator) -> np.ndarray:
    """Per vertex, how much of the skin is hidden by hair too short for a mesh."""
    x, y, z = face.places
    hairline = np.interp(x, [-1.6, -1.15, -0.75, -0.3, 0], [-0.7, 0.2, 0.2, 0.6, 0.85])
    cover = np.clip((z - hairline) / 0.15, 0, 1) * (0.9 if has_hair else rng.uniform(0, 0.9))
    if has_beard:
        is_lip = np.hypot(y / 0.32, (z + 0.77) / 0.13) < 1
        beard = np.clip((0.5 * y - 0.6 - z) / 0.1, 0, 1) * np.clip((z + 1.6) / 0.2, 0, 1)
        cover += beard * (x > -0.75) * ~is_lip * rng.uniform(0.3, 0.95)
    return (cover * rng.uniform(0.85, 1.1, len(x))).clip(0, 1)


def random_person(parts: Parts, rng: Generator) -> Person:
    traits = Traits.random(rng)
    body_m = shaped(parts, traits, rng)
    at = {name: body_m[indices].mean(0) for name, indices in parts.landmarks.items()}
    left_m, right_m = at["left_eye_corner"], at["right_eye_corner"]
    eyes_m, span_m = (left_m + right_m) / 2, float(np.linalg.norm(left_m - right_m))

    skin_tint = rng.uniform(0.6, 1.1) * rng.normal(1, 0.03, 3)
    texture = _skin_texture(parts, traits, rng)
    skin = Mesh(body_m, parts.skin, parts.head_weight, texture, gloss=rng.uniform(0.03, 0.3))
    skin.is_head = True
    is_drawn = np.bincount(parts.skin.corner_vertices, minlength=len(body_m)) > 0
    face, meshes = props.Face(skin, skin.normals(), eyes_m, span_m, is_drawn), [skin]

    def wear(kind: str, **looks: Any) -> Fitted | None:
        if not parts.fitted[kind]:
            return None
        part = parts.fitted[kind][rng.integers(len(parts.fitted[kind]))]
        own_texture = part.textures[rng.integers(len(part.textures))]
        vertices_m = part.follow(body_m) + part.offsets_m
        head_weight = part.follow(parts.head_weight).clip(0, 1)
        meshes.append(Mesh(vertices_m, part.surface, head_weight, own_texture, **looks))
        return part

    def dyed() -> dict[str, Any]:
        return {"tint": props.cloth_colour(rng), "recolouring": 1.0} if rng.random() < 0.7 else {}

    wear("eyes", gloss=0.6)
    wear("teeth", tint=(0.8, 0.8, 0.8))
    if clothes := wear("clothes", **dyed()):
        corners = parts.skin.corner_vertices[parts.skin.triangles]
        is_bare = ~np.isin(corners, clothes.covered).any(1)
        skin.surface = parts.skin._replace(triangles=parts.skin.triangles[is_bare])

    hair_colour, headwear = _hair_colour(traits, rng), _weighted(_HEADWEAR, rng)
    is_man = traits.maleness > 0.5 and traits.age_years > 17
    has_hair = headwear == "none" and rng.random() > (0.2 if is_man else 0.03)
    cover = _stubble(face, is_man and rng.random() < 0.35, has_hair or headwear != "none", rng)
    skin_colour = np.median(texture_rgba(texture)[::16, ::16, :3], axis=(0, 1)).clip(min=1) / 255
    skin.tint = skin_tint + cover[:, None] * (hair_colour / skin_colour - skin_tint)
    wear("eyebrows", tint=0.7 * hair_colour, recolouring=1.0)
    if has_hair:
        wear("hair", tint=hair_colour, recolouring=1.0, gloss=rng.uniform(0, 0.15), is_head=True)
    elif headwear == "hat":
        wear("hats", **dyed())
    elif headwear != "none":
        meshes += (props.cap if headwear == "cap" else props.scarf)(face, rng)
    if rng.random() < 0.1:
        meshes += props.mask(face, rng)
    if rng.random() < 0.1:
        meshes += props.hand(face, skin_colour * skin_tint, rng)
    if rng.random() < 0.22:  # last, as lenses are see-through
        wear("glasses", gloss=0.5)
    pivot_m = 0.7 * at["head_joint"] + 0.3 * at["neck_joint"]
    return Person(traits, meshes, eyes_m, span_m, at["chin"], pivot_m)
