"""A random person's shape: age, sex, ancestry, build, features and expression."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from training.render.parts import Parts

ANCESTRIES = ("african", "asian", "caucasian")
_AGES_YEARS = {"child": 10.0, "young": 25.0, "old": 90.0}  # what MakeHuman's shapes stand for
_YOUNGEST_YEARS = 5.0  # reached by going on past the child's shape
_CHILDREN = 0.18
_FEATURES_CHANGED = 0.35
_EXPRESSIONS = {  # the units that move together, and the chance of it
    "mouthSmile|cheekSquint": 0.35,
    "jawOpen": 0.25,
    "mouthUpperUp|mouthLowerDown": 0.2,
    "mouthFrown|browDown": 0.12,
    "browInnerUp|browOuterUp|eyeWide": 0.15,
    "eyeBlink": 0.12,
    "eyeSquint": 0.2,
    "mouthPucker": 0.06,
    "cheekPuff": 0.03,
    "eyeLookInLeft|eyeLookOutRight": 0.25,
    "eyeLookOutLeft|eyeLookInRight": 0.25,
    "eyeLookDown": 0.2,
    "eyeLookUp": 0.12,
}


class Traits(NamedTuple):
    age_years: float
    maleness: float  # 0 to 1
    ancestry: np.ndarray  # shares of ANCESTRIES

    @classmethod
    def random(cls, rng: Generator) -> Traits:
        age_years = (
            rng.uniform(_YOUNGEST_YEARS, 14)
            if rng.random() < _CHILDREN
            else rng.triangular(14, 25, 90)
        )
        return cls(age_years, rng.beta(0.25, 0.25), rng.dirichlet([0.3] * 3))

    @property
    def age_shares(self) -> dict[str, float]:
        younger, older = ("child", "young") if self.age_years < 25 else ("young", "old")
        low, high = _AGES_YEARS[younger], _AGES_YEARS[older]
        share = (self.age_years - low) / (high - low)
        return {younger: 1 - share, older: share}


@cache
def _features(parts: Parts) -> list[list[list[str]]]:
    """For each feature, its opposite directions; each is one morph, or a left and a right one."""
    features: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name in sorted(parts.morphs):
        if not name.startswith(("macro/", "build/", "expression/")):
            feature, _, direction = re.sub(r"/[lr]-", "/", name).rpartition("-")
            features[feature][direction].append(name)
    return [list(directions.values()) for directions in features.values()]


def _morph_weights(parts: Parts, traits: Traits, rng: Generator) -> dict[str, float]:
    weights = {}
    builds = {
        str(rng.choice(pair)): rng.random() ** 1.5
        for pair in (["thin", "heavy"], ["slight", "muscular"])
    }
    for sex, sex_share in {"female": 1 - traits.maleness, "male": traits.maleness}.items():
        for age, age_share in traits.age_shares.items():
            for ancestry, share in zip(ANCESTRIES, traits.ancestry, strict=True):
                weights[f"macro/{ancestry}-{sex}-{age}"] = sex_share * age_share * share
            for build, share in builds.items():
                weights[f"build/{sex}-{age}-{build}"] = sex_share * age_share * share
    for directions in _features(parts):
        if rng.random() < _FEATURES_CHANGED:
            amount = min(abs(rng.normal(0, 0.4)), 1.0)
            weights |= dict.fromkeys(directions[rng.integers(len(directions))], amount)
    for units, chance in _EXPRESSIONS.items():
        if rng.random() < chance:
            names = filter(re.compile(f"expression/({units})").match, parts.morphs)
            weights |= dict.fromkeys(names, rng.uniform(0.1, 0.6 if units == "jawOpen" else 1))
    return weights


def shaped(parts: Parts, traits: Traits, rng: Generator) -> np.ndarray:
    """The body's vertices."""
    vertices_m = parts.vertices_m.copy()
    for name, weight in _morph_weights(parts, traits, rng).items():
        if name in parts.morphs:
            indices, shifts_m = parts.morphs[name]
            vertices_m[indices] += np.float32(weight) * shifts_m
    return vertices_m
