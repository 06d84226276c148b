"""From an image alone to poses: hard pictures, and the search's place between two images."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import LEFT, PAIR, PERSON, PICTURE, RIGHT, WALL, Player, degrees_between

from benchmarks.finding import Finder
from tokenhpe_ros import HeadPoseEstimator
from tokenhpe_ros.geometry import rotations
from tokenhpe_ros.geometry.boxes import Detection
from tokenhpe_ros.geometry.rotations import QUARTER_TURNS
from tokenhpe_ros.images.pixels import Frame
from tokenhpe_ros.inputs.shot import Boxes, Shot
from tokenhpe_ros.offline.scene import CAMERA, compose, crowd
from training.data import load_dataset, read_image
from training.data.scenes import load_pictures

NO_HURRY_S, NO_TIME_S = 100.0, -100.0


class Live(Player):
    def ids(self, picture, times=1, left_s=NO_HURRY_S, boxes=None, **options):
        return super().ids(picture, boxes, times, left_s, **options)


@pytest.fixture
def finder(estimator, detector):
    return Finder(estimator, detector)


@pytest.fixture
def live(estimator, detector):
    return Live(estimator, detector)


def dim(picture):
    noise = np.random.default_rng(0).normal(0, 1, picture.shape)
    return (0.08 * picture + noise).clip(0, 255).astype(np.uint8)


def backlit(picture):
    return np.where(picture == WALL, 255, 0.15 * picture).astype(np.uint8)


def infrared_with_a_glint(picture):
    levels = picture[..., 2].astype(np.uint16) * 3
    levels[20:24, 20:24] = levels[200:202, 330:332] = 65535
    return levels


def masked(picture):
    return cv2.ellipse(picture.copy(), ((320, 268), (88, 52), 0), (225, 215, 190), -1)


@pytest.mark.parametrize("change", [dim, backlit, infrared_with_a_glint, masked])
def test_a_hard_picture_gives_the_plain_ones_pose(finder, change):
    [plain], [hard] = finder.poses(PICTURE), finder.poses(change(PICTURE))
    assert degrees_between(plain.matrix, hard.matrix) < 10


def test_a_crowd_gives_one_pose_each(finder):
    assert len(finder.poses(compose(crowd(40, 1280, 720), 1280, 720))) == 40


def test_a_face_that_overflows_the_frame_gets_its_pose(finder):
    [plain], [near] = finder.poses(PICTURE), finder.poses(compose([PERSON._replace(size_px=520)]))
    assert near.yaw_pitch_roll == pytest.approx(plain.yaw_pitch_roll, abs=10)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_camera_gives_the_turned_pose_with_or_without_a_box(finder, estimator, turns):
    square = compose([PERSON._replace(x_px=239.5, y_px=239.5)], 480, 480)
    picture, turn = np.rot90(square, -turns), QUARTER_TURNS[turns]
    [plain], [turned] = finder.poses(square), finder.poses(picture)
    assert degrees_between(turn @ plain.matrix, turned.matrix) < 3
    assert turned.position == pytest.approx(turn @ plain.position, abs=0.03)
    box = 189.5, 189.5, 289.5, 289.5
    [given] = estimator.estimate(picture, [box])
    assert degrees_between(turn @ plain.matrix, given.matrix) < 4

    [upright] = estimator.estimate(square, [box])
    [known] = estimator.estimate_frame(Frame.from_array(picture), [box], None, [turns])
    spread = turn @ upright.covariance[3:, 3:] @ turn.T
    assert known.covariance[3:, 3:] == pytest.approx(spread, abs=0.1 * spread.max())


@pytest.mark.parametrize(
    ("name", "turns"),
    [
        *((name, 0) for name in ("dim.png", "near.jpg", "masked.jpg", "glint.png")),
        *(("upside_down.jpg", turns) for turns in (0, 1, 3)),
    ],
)
def test_a_reported_picture_gives_the_clean_ones_angles(finder, research_data, name, turns):
    picture = cv2.imread(str(research_data(f"data/reported/{name}")), cv2.IMREAD_UNCHANGED)
    [pose] = finder.poses(np.rot90(picture, -turns))
    clean = rotations.face_from_benchmark(rotations.benchmark_from_degrees(1, 5, -4))
    turn = QUARTER_TURNS[(turns + 2 * name.startswith("upside")) % 4]
    assert degrees_between(turn @ clean, pose.line_of_sight.T @ pose.matrix) < 8


def test_real_faces_get_a_pose_nearly_as_good_as_from_the_landmarks(finder, research_data):
    faces = load_dataset("aflw2000", research_data("data/AFLW2000_dev")).faces
    has_pose = finder.has_pose(faces)
    assert has_pose.mean() >= 0.98
    assert has_pose[[abs(face.yaw_pitch_roll[0]) > 60 for face in faces]].mean() >= 0.95
    detected, landmarks = finder.maes(faces)
    assert detected - landmarks <= 0.15


def test_every_group_of_people_gets_poses(finder, research_data):
    assert min(finder.share_by_group(research_data("data/fairface_dev")).values()) >= 0.95


def test_nobody_is_published_in_an_empty_room(finder, research_data):
    rooms = [p for p in load_pictures(research_data("data/scenes_dev")) if not p.boxes]
    assert np.mean([bool(finder.poses(read_image(room.image))) for room in rooms]) <= 0.01


@pytest.mark.parametrize("before", [1, 2, 3, 4])
def test_a_newcomer_has_a_pose_within_three_frames_and_takes_nobodys_id(live, before):
    beside = RIGHT._replace(x_px=LEFT.x_px + 135)
    [first] = live.ids(compose([LEFT]), times=before)
    assert live.ids(compose([LEFT, beside]), times=3) == [first, "p2"]


def test_a_still_empty_room_is_searched_once_a_second_and_a_newcomer_at_once(
    live, detector, monkeypatch
):
    tiles, search, rng = [], detector.search, np.random.default_rng(0)
    monkeypatch.setattr(detector, "search", lambda *args: tiles.append(args[1]) or search(*args))
    for _ in range(70):
        assert not live.ids((WALL + rng.normal(0, 2, WALL.shape)).astype(np.uint8))
    assert tiles.count(tiles[-1]) == 3
    assert len(live.ids(compose([PERSON._replace(size_px=30)]), times=2)) == 1


@pytest.mark.parametrize("turns", [0, 1])
@pytest.mark.parametrize(("x_px", "y_px", "people"), [(0, -250, 1), (60, 400, 1), (330, 0, 2)])
def test_a_small_face_on_a_cap_or_a_shirt_is_nobody(finder, turns, x_px, y_px, people):
    wearer = PERSON._replace(x_px=400, y_px=340, size_px=240)
    small = PERSON._replace(x_px=400 + x_px, y_px=340 + y_px, size_px=28)
    assert len(finder.poses(np.rot90(compose([wearer, small], 800, 800), turns))) == people


def test_no_pose_waits_for_the_search(live):
    first = live.ids(compose([LEFT]))
    assert live.ids(PAIR, times=10, has_spare_time=False) == first
    assert len(live.ids(PAIR, times=2)) == 2


def test_with_no_time_left_the_search_is_slow_but_does_not_starve(live):
    first = live.ids(compose([LEFT]))
    assert live.ids(PAIR, times=3, left_s=NO_TIME_S) == first
    assert len(live.ids(PAIR, times=45, left_s=NO_TIME_S)) == 2


def test_heads_that_are_refused_again_and_again_are_looked_at_less_often(detector, monkeypatch):
    estimator = HeadPoseEstimator(device="cpu")
    live, run, crops = (
        Live(estimator, detector, max_rotation_error_deg=1),
        estimator.runtime.run,
        [],
    )
    monkeypatch.setattr(estimator.runtime, "run", lambda batch: crops.extend(batch) or run(batch))
    assert live.ids(PICTURE) == []
    each_time = len(crops)
    for number in range(1, 60):  # it moves, or it would be passed over as still
        live.ids(np.roll(PICTURE, 4 * (number % 3), axis=1))
    assert 5 <= len(crops) / each_time <= 12  # of 30 sweeps


def test_a_slow_camera_is_searched_at_once(estimator, detector):
    slow = Live(estimator, detector, rate_hz=2)
    slow.ids(compose([LEFT]), times=2)
    assert len(slow.ids(PAIR)) == 2


def test_the_search_keeps_a_face_followed_past_follow_s(estimator, detector):
    live = Live(estimator, detector, follow_s=0.2)
    assert {tuple(live.ids(PICTURE)) for _ in range(20)} == {("p1",)}


def test_without_following_every_image_is_searched(estimator, detector):
    live = Live(estimator, detector, follow_s=0)
    assert {tuple(live.ids(PICTURE, left_s=NO_TIME_S)) for _ in range(5)} == {("p1",)}


def test_someone_who_comes_back_soon_keeps_their_id(live):
    first = live.ids(PICTURE)
    assert live.ids(WALL, times=10) == []
    assert live.ids(compose([PERSON._replace(x_px=420)]), times=3) == first


def test_a_given_box_and_the_search_make_one_head(live):
    assert live.ids(PAIR, times=5, boxes=[RIGHT.box]) == ["p2", "p1"]


def test_when_the_search_stops_only_the_heads_with_given_boxes_stay(live):
    _, right = live.ids(PAIR)
    live.pipeline.configure(live.models, replace(live.settings, detector="none"))
    assert live.ids(PAIR, times=35, boxes=[RIGHT.box]) == [right]


@pytest.mark.parametrize(
    "fields",
    [
        {"detections": (), "has_others": True},
        {"detections": (Detection((20, 20, 90, 90)),)},
        {"detections": (Detection(RIGHT.box),), "is_foreign": True},
    ],
    ids=["only other classes", "on a wall", "another camera's"],
)
def test_boxes_that_yield_no_head_of_ours_leave_the_search_on(estimator, detector, fields):
    pipeline, frame = Player(estimator, detector).pipeline, Frame.from_array(PAIR)
    shot = Shot(1.0, frame, CAMERA, boxes=Boxes(1.0, **fields), expects_boxes=True)
    assert len(pipeline.process(shot).heads) == 2


@pytest.mark.parametrize("boxes", [None, []])
def test_a_detector_that_never_finds_anyone_is_waited_for_only_so_long(estimator, detector, boxes):
    player = Player(estimator, detector, rate_hz=5)
    assert player.ids(PAIR, boxes, times=10, expects_boxes=True) == []
    assert len(player.ids(PAIR, boxes, times=10, expects_boxes=True)) == 2


def test_a_detector_that_has_found_a_head_is_believed_when_it_says_nobody(estimator, detector):
    player = Player(estimator, detector, rate_hz=5, follow_s=0)
    assert len(player.ids(PAIR, [RIGHT.box], expects_boxes=True)) == 1
    assert player.ids(PAIR, [], times=25, expects_boxes=True) == []
    assert len(player.ids(PAIR, None, times=20, expects_boxes=True)) == 2


def test_past_max_faces_the_largest_are_found(estimator, detector):
    live = Live(estimator, detector, max_faces=2)
    people = [
        person._replace(size_px=50 if index > 3 else 28) for index, person in enumerate(crowd(6))
    ]
    assert len(live.ids(compose(people), times=4)) == 2
    assert min(head.estimate.box[2] - head.estimate.box[0] for head in live.scene.heads) > 40
    assert set(live.problems.drops) == {"too many faces"}


def test_a_model_without_face_outputs_gets_a_face_box_and_not_a_head_box(detector):
    plain = HeadPoseEstimator(device="cpu")
    plain.spec = replace(
        plain.spec,
        architecture=replace(plain.spec.architecture, face_outputs=False, size_output=False),
    )
    [pose] = Finder(plain, detector).poses(PICTURE)
    assert pose.box == pytest.approx(PERSON.box, abs=15)
