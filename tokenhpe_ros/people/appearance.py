"""Remembers how each person looks from each side, and weighs whether a head is theirs.

Evidence is the log of the odds in favour. Its curves follow the distances that were measured within
and between people in renders, YouTube Faces, LFW and Pointing'04.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tokenhpe_ros.heads.looks import COLUMNS, HEAD_ROWS, LOOK_SHAPE, Looks
from tokenhpe_ros.people import MAX_PEOPLE

_SIDES = 12  # around the head
_MEMORY_S = 1.5  # so that the moment of going out of sight does not spoil what is remembered
_CUT_WEIGHT = 0.05  # of a look that the border cuts
_PATCHES = HEAD_ROWS * COLUMNS
_FLAT = _PATCHES * 0.08**2  # a pattern with less energy than this is mostly noise
_GREY = 0.05  # colours that are this close to grey say little by agreeing
# Distances, and the evidence at each.
_PATTERN = (0.05, 0.1, 0.15, 0.22, 0.35, 0.6), (5, 2.5, 0.5, -1, -3, -5)
_HEAD_COLOUR = (0.04, 0.08, 0.13, 0.2), (1.2, 0, -1.5, -3.5)
_BRIGHTNESS = (0.35, 0.9), (0, -2)
_CLOTHES = (0.08, 0.15, 0.25, 0.5), (2.5, 1.2, -0.5, -3)
_PATTERN_TRUST = (10, 40, 70), (1, 0.4, 0.1)  # by the degrees between two views
_PATTERN_PER_DEG, _SAME_VIEW_DEG = 0.005, 8
_TURN_PER_DOUBT = 3.0
_SAME_HALF = 0.07
_JUMP, _JUMP_PER_S = 0.15, 0.5  # in pattern, from one image to the next

# A description's columns.
_SHADES = slice(0, _PATCHES)  # about their mean
_TINTS = slice(_PATCHES, _PATCHES + 9)  # of the head's top, middle and bottom
_FACING, _HEAD_LEVEL, _DOUBT = slice(_PATCHES + 9, _PATCHES + 12), _PATCHES + 12, _PATCHES + 13
_CLOTHES_TINT = slice(_PATCHES + 14, _PATCHES + 17)  # from here on, 0 where none are seen
_CLOTHES_LEVEL, _HAS_CLOTHES, _LENGTH = range(_PATCHES + 17, _PATCHES + 20)


class Described(NamedTuple):
    rows: np.ndarray
    sides: np.ndarray  # which of the remembered views each is nearest to
    are_cut: np.ndarray
    are_rough: np.ndarray


def _summing() -> np.ndarray:
    """The matrix from a look's patches to its description, which is linear in them."""
    patches = np.eye(math.prod(LOOK_SHAPE)).reshape(-1, *LOOK_SHAPE)
    head, clothes = (
        patches[:, :HEAD_ROWS].reshape(len(patches), -1, 3),
        patches[:, HEAD_ROWS:].mean((1, 2)),
    )
    zones, level = head.reshape(len(patches), 3, -1, 3).mean(2), head.mean((1, 2))
    matrix = np.zeros((len(patches), _LENGTH), np.float32)
    matrix[:, _SHADES] = head.mean(2) - level[:, None]
    matrix[:, _TINTS] = (zones - zones.mean(2, keepdims=True)).reshape(len(patches), -1)
    matrix[:, _CLOTHES_TINT] = clothes - clothes.mean(1, keepdims=True)
    matrix[:, _HEAD_LEVEL], matrix[:, _CLOTHES_LEVEL] = level, clothes.mean(1) - level
    return matrix


_SUMMING = _summing()


def describe(looks: Looks, faces: np.ndarray) -> Described:
    rows, facings = looks.patches.reshape(len(faces), -1) @ _SUMMING, faces[:, :, 0]
    rows[:, _FACING], rows[:, _HAS_CLOTHES], rows[:, _DOUBT] = facings, 1, looks.doubts_deg
    rows[~looks.show_clothes, _CLOTHES_TINT.start :] = 0
    sides = (
        np.rint(np.arctan2(facings[:, 0], -facings[:, 2]) * (_SIDES / math.tau)).astype(int)
        % _SIDES
    )
    return Described(rows, sides, looks.are_cut, looks.doubts_deg > 0)


def _pattern(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distance, less what turning explains; the share of it that is no noise; the turn."""
    energy = np.einsum("...i,...i", a[..., _SHADES], a[..., _SHADES]) + np.einsum(
        "...i,...i", b[..., _SHADES], b[..., _SHADES]
    )
    common = np.einsum("...i,...i", a[..., _SHADES], b[..., _SHADES])
    turn_deg = np.degrees(
        np.arccos(np.einsum("...i,...i", a[..., _FACING], b[..., _FACING]).clip(-1, 1))
    )
    turn_deg += _TURN_PER_DOUBT * (a[..., _DOUBT] + b[..., _DOUBT])
    distance = (energy - 2 * common) / (energy + _FLAT)
    return (
        distance - _PATTERN_PER_DEG * (turn_deg - _SAME_VIEW_DEG).clip(0),
        energy / (energy + 2 * _FLAT),
        turn_deg,
    )


def _is_only_covered(now: np.ndarray, before: np.ndarray) -> bool:
    """Whether some half of the head is as it was, so that a hand or a neighbour hides the other."""
    both = np.array([now[_SHADES], before[_SHADES]]).reshape(2, HEAD_ROWS, COLUMNS)
    for half in (both[:, :5], both[:, -5:], both[..., : COLUMNS // 2], both[..., COLUMNS // 2 :]):
        a, b = half - half.mean((1, 2), keepdims=True)
        energy = float(np.square(a).sum() + np.square(b).sum())
        if energy > _FLAT and np.square(a - b).sum() < _SAME_HALF * energy:
            return True
    return False


def _evidence(own: np.ndarray, kept: np.ndarray) -> np.ndarray:
    def apart(columns: slice, share: np.ndarray | float = 1.0) -> tuple[np.ndarray, np.ndarray]:
        tints = [
            v.reshape(*v.shape[:-1], -1, 3) for v in (own[..., columns], kept[..., columns] / share)
        ]
        return tuple(np.linalg.norm(v, axis=-1).mean(-1) for v in (tints[0] - tints[1], tints[0]))  # type: ignore[return-value]

    def weakened(evidence: np.ndarray, share: np.ndarray) -> np.ndarray:
        return np.where(evidence > 0, evidence * share, evidence)

    distance, contrast, turn_deg = _pattern(own, kept)
    trust = np.interp(turn_deg, *_PATTERN_TRUST)
    total = trust * weakened(np.interp(distance, *_PATTERN), contrast * trust)
    head, colourful = apart(_TINTS)
    total += weakened(np.interp(head, *_HEAD_COLOUR), (colourful / _GREY).clip(0, 1)) * (
        0.25 + 0.75 * trust
    )
    total += np.interp(np.abs(own[..., _HEAD_LEVEL] - kept[..., _HEAD_LEVEL]), *_BRIGHTNESS) * trust
    share = kept[..., _HAS_CLOTHES].clip(1e-3)
    clothes = apart(_CLOTHES_TINT, share[..., None])[0] + 0.4 * trust * np.abs(
        own[..., _CLOTHES_LEVEL] - kept[..., _CLOTHES_LEVEL] / share
    )
    # Many people dress alike, so where heads can be compared, like clothes count for less.
    worn = weakened(np.interp(clothes, *_CLOTHES), 1 - 0.6 * trust * contrast)
    return total + worn * own[..., _HAS_CLOTHES] * (share > 0.3)


class Appearances:
    def __init__(self) -> None:
        self._views = np.zeros((MAX_PEOPLE, _SIDES, _LENGTH), np.float32)
        self._counts = np.zeros((MAX_PEOPLE, _SIDES))
        self._last = np.zeros((MAX_PEOPLE, _LENGTH), np.float32)

    def forget(self, slots: np.ndarray | int) -> None:
        self._views[slots] = self._counts[slots] = self._last[slots] = 0

    def learn(self, slots: np.ndarray, described: Described, elapsed_s: np.ndarray) -> None:
        where = slots, described.sides
        weights = np.where(described.are_cut, _CUT_WEIGHT, 1.0)
        self._counts[where] += weights
        share = weights * np.maximum(
            1 / self._counts[where], np.minimum(elapsed_s / _MEMORY_S, 0.3)
        )
        self._views[where] += share[:, None] * (described.rows - self._views[where])
        self._last[slots] = described.rows

    def have_jumped(self, slots: np.ndarray, rows: np.ndarray, elapsed_s: np.ndarray) -> np.ndarray:
        """Since the last image, by more than moving explains."""
        last = self._last[slots]
        recoloured = np.abs(rows[:, _TINTS] - last[:, _TINTS]).mean(1) > 0.06
        have_jumped = recoloured | (_pattern(rows, last)[0] > _JUMP + _JUMP_PER_S * elapsed_s)
        have_jumped &= rows[:, _DOUBT] + last[:, _DOUBT] < 1
        for row in np.flatnonzero(have_jumped):
            have_jumped[row] = not _is_only_covered(rows[row], last[row])
        return have_jumped

    def evidence(self, rows: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """(heads, people), from each person's nearest view, or their last sight if better."""
        views = self._views[slots]
        nearness = np.where(
            self._counts[slots] > 0,
            np.einsum("hi,psi->hps", rows[:, _FACING], views[..., _FACING]),
            -2,
        )
        # A view that was only glimpsed is less to go by than one a little further round.
        nearest = (nearness + 0.03 * np.minimum(self._counts[slots], 10) / 10).argmax(2)
        kept = views[np.arange(len(slots)), nearest]
        return np.maximum(
            _evidence(rows[:, None], kept), _evidence(rows[:, None], self._last[slots][None]) - 1
        )
