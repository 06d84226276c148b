"""Says who each observed head is: by its track, by place and motion, and by appearance."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from scipy.optimize import linear_sum_assignment

from tokenhpe_ros.geometry.transform import Poses, Transform
from tokenhpe_ros.heads.observations import Observations
from tokenhpe_ros.people import MAX_PEOPLE
from tokenhpe_ros.people.appearance import Appearances, Described, describe

NOBODY = -1
_SLACK_M, _RUN_M_S, _WALK_M_S, _ROOM_M = 0.12, 1.5, 0.8, 2.5  # deviations
_COAST_S, _VELOCITY_TIME_S = 2.0, 0.4
# Squared Mahalanobis distances.
_SAME_PERSON, _SURELY_SAME, _NO_LONGER = 14.0, 4.0, 30.0
_HANDOVER_S = 2.0  # unseen, between two cameras
# Evidence is the log of the odds in favour.
_ENOUGH, _CLEAR_LEAD, _WORTH_WAITING = 1.5, 1.5, -1.0
_PLACE_RANGE = -3.0, 3.0
_BLINK_S, _LEAST_AFTER_A_BLINK = 0.5, -1.0  # after longer, appearance must speak in favour
_LONGEST_WAITS_S = 0.3, 1.0  # for a whole head, and for one that is partly out of sight
_PROBATION_S, _PLAINLY_THEM = 2.0, 3.0
_DOUBLE_ACROSS_M, _DOUBLE_LOG_RANGE = 0.12, 0.25
_STAYS_PUT_S = 8.0  # behind a camera that has turned away
_TURNED_AWAY = math.cos(math.radians(5)), 0.2  # and metres
_VIEW_MARGIN = 0.08  # of the image


def _clear_matches(gains: np.ndarray) -> Iterator[tuple[int, int]]:
    """Of the best assignment, the pairs for which no other would do about as well."""
    chosen = linear_sum_assignment(gains, maximize=True)
    for row, column in zip(*chosen, strict=True):
        if (gain := gains[row, column]) > 0:
            without = gains.copy()
            without[row, column] = 0
            lead = (
                gains[chosen].sum() - without[linear_sum_assignment(without, maximize=True)].sum()
            )
            if lead >= min(_CLEAR_LEAD, gain) - 1e-9:
                yield row, column


def _is_a_double(seen: Observations, index: np.integer, is_known: np.ndarray) -> bool:
    """Whether a new head is where a known one already is, as when a back is read in two ways."""
    places_m = seen.poses.positions_m - seen.surroundings.optical.translation_m
    ranges_m = np.linalg.norm(places_m, axis=1)
    rays = places_m / ranges_m[:, None]
    across_m = np.linalg.norm(rays - rays[index], axis=1) * ranges_m[index]
    is_as_far = np.abs(np.log(ranges_m / ranges_m[index])) < _DOUBLE_LOG_RANGE
    return bool((is_known & is_as_far & (across_m < _DOUBLE_ACROSS_M)).any())


class Identities:
    def __init__(self) -> None:
        self.ids = [""] * MAX_PEOPLE
        self.velocities_m_s = np.zeros((MAX_PEOPLE, 3))
        self._seen_s = np.full(MAX_PEOPLE, -math.inf)
        self._born_s = np.zeros(MAX_PEOPLE)
        self._places_m = np.zeros((MAX_PEOPLE, 3))
        self._spreads = np.zeros((MAX_PEOPLE, 3, 3))
        self._numbers = np.zeros(MAX_PEOPLE, int)  # in the order of arrival; 0 is a free slot
        self._is_missed = np.zeros(MAX_PEOPLE, bool)
        self._lens = np.zeros((MAX_PEOPLE, 2, 3))  # its place and direction, at the last sight
        self._has_gone = np.zeros(MAX_PEOPLE, bool)  # their place has been seen empty since
        self._appearances = Appearances()
        self._bound: dict[str, dict[int | str, int]] = {}  # by source, and then by track
        self._doubted_s: dict[int | str, float] = {}  # since when each track has been held back
        self._count = 0

    def forget(self, unseen_since_s: float = math.inf, even_unmissed: bool = True) -> None:
        is_old = (self._numbers > 0) & (self._seen_s < unseen_since_s)
        self._free(np.flatnonzero(is_old & (self._is_missed | even_unmissed)))

    def _free(self, slots: np.ndarray) -> None:
        if slots.size:
            self._numbers[slots], self._seen_s[slots] = 0, -math.inf
            self._appearances.forget(slots)
            for source, bound in self._bound.items():
                self._bound[source] = {
                    track: slot for track, slot in bound.items() if self._numbers[slot]
                }

    def move(self, stamp_s: float, slots: np.ndarray, poses: Poses) -> None:
        """Where everyone in view now is, by all the cameras."""
        elapsed_s = (stamp_s - self._seen_s[slots]).clip(0, 1e3)[:, None]
        steps_m = (poses.positions_m - self._places_m[slots]) * (elapsed_s < _COAST_S)
        pull = steps_m / elapsed_s.clip(1e-3) - self.velocities_m_s[slots]
        self.velocities_m_s[slots] -= np.expm1(-elapsed_s / _VELOCITY_TIME_S) * pull
        self._places_m[slots], self._spreads[slots] = (
            poses.positions_m,
            poses.covariances[:, :3, :3],
        )
        self._is_missed[:] = True
        self._seen_s[slots], self._is_missed[slots], self._has_gone[slots] = stamp_s, False, False

    def assign(
        self, seen: Observations, poses: Poses, lens: Transform, prefix: str, others: set[int]
    ) -> np.ndarray:
        """Each head's slot, or NOBODY while it is in doubt.

        `poses` and `lens` are in the fixed frame. `others` are in view of other cameras.
        """
        bound = self._bound.get(seen.source, {})
        slots = np.array([bound.get(track, NOBODY) for track in seen.tracks], int)
        described, is_held = None, np.zeros(len(slots), bool)
        if seen.pixels:
            self._note_empty_places(seen, lens)
        if not slots.size:
            pass
        elif seen.pixels is None:
            self._match_places(seen, poses, slots, others)
        else:
            described = describe(seen.pixels.looks, seen.pixels.faces)
            is_held = self._match_looks(seen, poses, described, slots, lens)
        for index in np.flatnonzero((slots == NOBODY) & ~is_held):
            name = seen.tracks[index] if seen.pixels else None
            if isinstance(name, int) and _is_a_double(seen, index, slots != NOBODY):
                continue
            slots[index] = self._admit(
                name if isinstance(name, str) else None,
                prefix,
                poses.take(index),
                seen.stamp_s,
                slots,
            )
        is_known = slots != NOBODY
        if described:
            known = slots[is_known]
            elapsed_s = (seen.stamp_s - self._seen_s[known]).clip(0, _BLINK_S)
            self._appearances.learn(known, Described(*(c[is_known] for c in described)), elapsed_s)
            self._lens[known] = lens.translation_m, lens.rotation[:, 2]
        now = {t: s for t, s in zip(seen.tracks, slots.tolist(), strict=True) if s != NOBODY}
        taken = set(now.values())
        lasting = {t: s for t, s in bound.items() if isinstance(t, str) and s not in taken}
        self._bound[seen.source] = lasting | now
        return slots

    def _admit(
        self, name: str | None, prefix: str, pose: Poses, stamp_s: float, taken: np.ndarray
    ) -> int:
        unseen_s = self._seen_s.copy()
        unseen_s[taken[taken != NOBODY]] = math.inf
        slot = int(unseen_s.argmin())
        if self._numbers[slot]:
            self._free(np.array([slot]))
        self._count += 1
        self.ids[slot], self._numbers[slot] = name or f"{prefix or 'p'}{self._count}", self._count
        self._places_m[slot], self._spreads[slot] = pose.positions_m, pose.covariances[:3, :3]
        self.velocities_m_s[slot], self._seen_s[slot], self._is_missed[slot] = 0, stamp_s, False
        self._born_s[slot] = stamp_s
        return slot

    def _distances(
        self,
        stamp_s: float,
        positions_m: np.ndarray,
        spreads: np.ndarray,
        slots: np.ndarray,
        speed_m_s: float,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Squared Mahalanobis distances from where each person is expected, and the variance of
        how far they may have strayed. The arguments broadcast."""
        elapsed_s = stamp_s - self._seen_s[slots]
        expected_m = (
            self._places_m[slots]
            + self.velocities_m_s[slots] * elapsed_s.clip(-_COAST_S, _COAST_S)[..., None]
        )
        strayed = _SLACK_M**2 + np.minimum(speed_m_s * np.abs(elapsed_s), _ROOM_M) ** 2
        offsets_m = positions_m - expected_m
        spread = spreads + self._spreads[slots] + strayed[..., None, None] * np.eye(3)
        return (offsets_m * np.linalg.solve(spread, offsets_m[..., None])[..., 0]).sum(-1), strayed

    def _match_places(
        self, seen: Observations, poses: Poses, slots: np.ndarray, others: set[int]
    ) -> None:
        """For cameras that have ids of their own, which are only joined up here."""
        places = poses.positions_m, poses.covariances[:, :3, :3]
        is_shared = np.array([slot in others for slot in slots.tolist()])
        if is_shared.any():
            slots[
                is_shared
                & (self._distances(seen.stamp_s, *places, slots, _RUN_M_S)[0] > _NO_LONGER)
            ] = NOBODY
        # Someone whom only this camera knows may yet turn out to be another camera's.
        rows = np.flatnonzero(~is_shared | (slots == NOBODY))
        if not rows.size:
            return
        is_free = np.abs(seen.stamp_s - self._seen_s) < _HANDOVER_S
        is_free[
            [slot for slot in self._bound.get(seen.source, {}).values() if slot not in others]
        ] = False
        is_free[slots[slots != NOBODY]] = False
        people = np.flatnonzero(is_free)
        pairs = np.nonzero(
            np.linalg.norm(places[0][rows, None] - self._places_m[people], axis=2) < _ROOM_M
        )
        heads, near = rows[pairs[0]], people[pairs[1]]
        is_elder = (self._numbers[near] < self._numbers[slots[heads]]) & ~self._is_missed[near]
        limits = np.where(slots[heads] == NOBODY, _SAME_PERSON, _SURELY_SAME * is_elder)
        gains = np.zeros((len(rows), len(people)))
        gains[pairs] = (
            limits
            - self._distances(
                seen.stamp_s, places[0][heads], places[1][heads], near, _WALK_M_S / 2
            )[0]
        )
        for row, column in zip(*linear_sum_assignment(gains.clip(0), maximize=True), strict=True):
            if gains[row, column] > 0:
                slots[rows[row]] = people[column]

    def _match_looks(
        self,
        seen: Observations,
        poses: Poses,
        described: Described,
        slots: np.ndarray,
        lens: Transform,
    ) -> np.ndarray:
        """Fills in `slots`, and returns which heads are held back, in doubt."""
        stamp_s, places = seen.stamp_s, (poses.positions_m, poses.covariances[:, :3, :3])
        is_named = np.array([isinstance(track, str) for track in seen.tracks])
        is_broken = self._appearances.have_jumped(
            slots, described.rows, (stamp_s - self._seen_s[slots]).clip(0, 1)
        )
        is_broken &= ~described.are_cut
        is_still = np.abs(poses.positions_m - self._places_m[slots]).max() < _SLACK_M
        if seen.surroundings.in_fixed is not None and not is_still:  # which spares the sums
            distances = self._distances(stamp_s, *places, slots, _RUN_M_S)[0]
            is_broken |= distances > _NO_LONGER * (1 + described.are_cut)
        slots[is_broken & ~is_named] = NOBODY
        is_held, doubted_s, self._doubted_s = np.zeros(len(slots), bool), self._doubted_s, {}
        # A new id may have come of half a face, behind a pillar, so it can still give way.
        is_open = (slots == NOBODY) | (stamp_s - self._born_s[slots] < _PROBATION_S)
        if not is_open.any():
            return is_held
        is_free = self._numbers > 0
        is_free[slots[slots != NOBODY]] = False
        rows, people = np.flatnonzero(is_open & ~is_named), np.flatnonzero(is_free)
        if not (rows.size and people.size):
            return is_held

        looks = self._appearances.evidence(described.rows[rows], people)
        total = looks + self._place_evidence(
            seen, places[0][rows], places[1][rows], people, looks, lens
        )
        least_look = np.where(stamp_s - self._seen_s[people] < _BLINK_S, _LEAST_AFTER_A_BLINK, 0.0)
        least_look[~self._is_missed[people]] = 0.0  # in view until now, and suddenly unlike
        gains = np.where(looks > least_look, total - _ENOUGH - math.log(len(people)) / 2, 0).clip(0)
        own = slots[rows, None]
        was_apart = self._seen_s[people] < self._born_s[own]  # two who were seen together are two
        gains *= (own == NOBODY) | (was_apart & (looks > _PLAINLY_THEM))
        for row, column in _clear_matches(gains):
            self._free(own[row][own[row] != NOBODY])
            slots[rows[row]] = people[column]
        # The first sight of a head is often of half of it, so a likely one gets a moment more.
        is_likely = (total > _WORTH_WAITING) | (
            (described.are_cut | described.are_rough)[rows, None] & (total > -math.inf)
        )
        is_left = ~np.isin(people, slots)
        for row in rows[is_likely[:, is_left].any(1) & (slots[rows] == NOBODY)]:
            self._doubted_s[seen.tracks[row]] = since_s = doubted_s.get(seen.tracks[row], stamp_s)
            is_held[row] = stamp_s - since_s < _LONGEST_WAITS_S[int(described.are_cut[row])]
        return is_held

    def _place_evidence(
        self,
        seen: Observations,
        positions_m: np.ndarray,
        spreads: np.ndarray,
        people: np.ndarray,
        looks: np.ndarray,
        lens: Transform,
    ) -> np.ndarray:
        """(heads, people): each either kept to their course, or walked off anywhere."""
        if seen.surroundings.in_fixed is None:
            return np.zeros_like(looks)
        pairs = seen.stamp_s, positions_m[:, None], spreads[:, None], people
        (kept, near), (walked, far) = (
            self._distances(*pairs, 0.0),
            self._distances(*pairs, _WALK_M_S),
        )
        odds = (np.exp(-kept / 2) / (4 * near) + np.exp(-walked / 2) / far) * _ROOM_M**2 / 2
        evidence = np.log(odds + 1e-9).clip(*_PLACE_RANGE)

        # Whoever the camera has turned away from is taken to be still there, so a head elsewhere
        # is a look-alike; unless it stands in another's place, which shows that people have moved.
        shift_m = np.linalg.norm(self._lens[people, 0] - lens.translation_m, axis=1)
        has_turned = (self._lens[people, 1] @ lens.rotation[:, 2] < _TURNED_AWAY[0]) | (
            shift_m > _TURNED_AWAY[1]
        )
        stays = (
            has_turned
            & ~self._has_gone[people]
            & (seen.stamp_s - self._seen_s[people] < _STAYS_PUT_S)
        )
        has_displaced = ((kept < _SAME_PERSON) & (looks < 0)).any(1, keepdims=True)
        return np.where(stays & (kept > _SAME_PERSON) & ~has_displaced, -math.inf, evidence)

    def _note_empty_places(self, seen: Observations, lens: Transform) -> None:
        assert seen.pixels
        is_lost = self._is_missed & ~self._has_gone & (self._numbers > 0)
        if (lost := np.flatnonzero(is_lost & (seen.stamp_s - self._seen_s > _BLINK_S))).size:
            camera, points_m = seen.pixels.camera, lens.undo(self._places_m[lost])
            shares = (
                points_m
                @ camera.matrix[:2].T
                / points_m[:, 2:].clip(1e-6)
                / (camera.width, camera.height)
            )
            self._has_gone[lost] = (np.abs(shares - 0.5) < 0.5 - _VIEW_MARGIN).all(1) & (
                points_m[:, 2] > 0
            )
