import numpy as np
import pytest

from tokenhpe_ros.inputs.shot import Target

AHEAD_M = 0, 0, 1
TABLET = Target("tablet", np.array([-0.7, 0.0, 0.0]), 0.2)
TO_TABLET_DEG = np.degrees(np.arctan(0.7))
SCREEN = Target("screen", np.array([-2.0, 0, 0]), 0.3, np.array([[1.2, 0, 0], [0, 0.3, 0]]))


def firsts(watching, turns_deg, place_m=AHEAD_M, pitch_deg=0):
    ranked = [
        watching.step({"a": (place_m, turn, pitch_deg)}).heads[0].attention for turn in turns_deg
    ]
    assert sum(probability for _, probability in ranked[-1]) == pytest.approx(1)
    return [attention[0][0].name for attention in ranked]


@pytest.mark.parametrize(
    ("turn_deg", "focus"),
    [(0, "robot"), (-15, "robot"), (TO_TABLET_DEG, "tablet"), (-45, "none"), (180, "none")],
)
def test_the_faced_target_ranks_first(watch, turn_deg, focus):
    assert firsts(watch([TABLET]), [turn_deg] * 60)[-1] == focus


def test_someone_who_faces_the_ceiling_faces_none(watch):
    assert set(firsts(watch(), [0] * 30, pitch_deg=70)) == {"none"}


@pytest.mark.parametrize(
    ("range_m", "turn_deg", "focus"),
    [(1, 14, "robot"), (3, 14, "robot"), (5, 14, "none"), (7, 0, "none")],
)
def test_range_counts(watch, range_m, turn_deg, focus):
    assert firsts(watch(), [turn_deg] * 60, (0, 0, range_m))[-1] == focus


@pytest.mark.parametrize(
    ("turn_deg", "pitch_deg", "focus"),
    [(45, 0, "screen"), (72, 0, "screen"), (45, 70, "none"), (-120, 0, "none")],
)
def test_a_rectangle_is_faced_along_its_width_but_not_above_it(watch, turn_deg, pitch_deg, focus):
    assert firsts(watch([SCREEN]), [turn_deg] * 60, pitch_deg=pitch_deg)[-1] == focus


def test_an_unsure_pose_says_less(watch):
    sure, unsure = (
        watch().step({"a": (AHEAD_M,)}, 60, error_deg=error).heads[0].attention[0][1]
        for error in (3, 25)
    )
    assert unsure < sure - 0.05


def test_a_glance_shorter_than_the_dwell_time_changes_nothing(watch):
    assert set(firsts(watch([TABLET]), [0] * 60 + [TO_TABLET_DEG] * 5 + [0] * 10)[30:]) == {"robot"}


@pytest.mark.parametrize("rate_hz", [10, 30, 100])
def test_the_dwell_time_does_not_depend_on_the_rate(watch, rate_hz):
    result = firsts(
        watch([TABLET], rate_hz, smoothing=0), [0] * 2 * rate_hz + [TO_TABLET_DEG] * rate_hz
    )
    assert result.index("tablet") / rate_hz - 2 == pytest.approx(0.35, abs=0.11)


def test_a_head_that_wavers_between_two_targets_keeps_one(watch):
    wavering = TO_TABLET_DEG / 2 + 1 + 2 * np.sin(np.arange(200) / 10)
    assert set(firsts(watch([TABLET]), [0] * 60 + list(wavering))[30:]) == {"robot"}


def test_two_people_face_each_other_and_the_attender_is_the_nearest_who_faces_the_robot(watch):
    people = {
        "a": ((-0.3, 0, 1), -73),
        "b": ((0.3, 0, 1), 73),
        "c": ((0, 0.5, 2),),
        "d": ((1, 0.5, 2.5),),
    }
    scene = watch().step(people, 40)
    assert [head.focus.name for head in scene.heads] == ["face_p2", "face_p1", "robot", "robot"]
    assert (scene.nearest.id, scene.attender.id) == ("p1", "p3")
