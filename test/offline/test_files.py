"""Pictures and videos as users have them, and outputs that lose nothing."""

import resource
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import PAIR, PERSON, PICTURE
from PIL import Image

from tokenhpe_ros.cli import main
from tokenhpe_ros.files import written_atomically
from tokenhpe_ros.images.photo import write_photo
from tokenhpe_ros.offline.scene import compose
from tokenhpe_ros.offline.video import VideoWriter

COMMAND = sys.executable, "-m", "tokenhpe_ros.cli", "predict"
ANGLES = "yaw_deg", "pitch_deg", "roll_deg"


def write_video(name, pictures, codec="MJPG"):
    writer = cv2.VideoWriter(name, cv2.VideoWriter_fourcc(*codec), 30, pictures[0].shape[1::-1])
    for picture in pictures:
        writer.write(picture)
    writer.release()
    return Path(name)


def assert_same_head(row, plain, degrees=3):
    assert [row[name] for name in ANGLES] == pytest.approx(
        [plain[name] for name in ANGLES], abs=degrees
    )
    assert row["z_m"] == pytest.approx(plain["z_m"], rel=0.05)


@pytest.fixture
def plain(rows_of):
    cv2.imwrite("plain.png", PICTURE)
    return rows_of("plain.png")[0]


@pytest.mark.parametrize("name", ["a.jfif", "a.pgm", "a.HEIC", "a.webp", "a.tiff"])
def test_a_picture_is_read_by_its_content_and_drawn_in_its_format(rows_of, plain, name):
    write_photo(Path("in", name), PICTURE)
    Path("in/no_suffix").write_bytes(Path("in", name).read_bytes())
    for row in rows_of("in", "--annotated", "drawn"):
        assert_same_head(row, plain)
    assert {path.name for path in Path("drawn").iterdir()} == {name, "no_suffix.png"}


def test_a_phones_photo_gives_the_clean_ones_pose(rows_of, research_data):
    assert_same_head(
        *(rows_of(research_data(f"data/reported/{n}"))[0] for n in ("phone", "clean.jpg"))
    )


def test_a_photo_of_48_megapixels_is_read(rows_of, plain):
    cv2.imwrite("large.jpg", cv2.resize(PICTURE, (8000, 6000)))
    assert_same_head(max(rows_of("large.jpg"), key=lambda row: row["x1_px"] - row["x0_px"]), plain)


def test_an_upright_picture_gives_the_range_of_a_wide_one(rows_of, plain):
    cv2.imwrite("upright.png", compose([PERSON._replace(x_px=240, y_px=320)], 480, 640))
    assert_same_head(*rows_of("upright.png"), plain)


def test_a_photos_own_focal_length_gives_the_range(rows_of):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0xA405] = 52  # mm on film, so 52 / 43.27 of the diagonal
    Image.fromarray(PICTURE[..., ::-1]).save("zoomed.jpg", exif=exif, quality=95)
    assert_same_head(
        *rows_of("zoomed.jpg"), *rows_of("zoomed.jpg", "--camera", 961.5, 961.5, 319.5, 239.5), 0.1
    )


def test_numbered_files_come_in_the_order_of_their_numbers(rows_of, caplog):
    names = ["9.5.png", "10.25.png", "10.5.png", "100.png"]
    for name in names:
        write_photo(Path("in", name), PICTURE)
    Path("in/notes.txt").write_text("mine")
    assert [row["source"] for row in rows_of("in", "--fps", 10)] == names
    assert "Dropped 1 for not a picture: notes.txt" in caplog.text


def test_anamorphic_video_gives_the_square_ones_pose(rows_of):
    rolled = compose([PERSON._replace(roll_deg=30)])
    square = rows_of(write_video("square.mp4", [rolled] * 5, "mp4v"))[-1]
    data = write_video("thin.mp4", [cv2.resize(rolled, (480, 480))] * 5, "mp4v").read_bytes()
    shown = data.index(b"tkhd") + 80  # the track's width on screen
    data = data[:shown] + struct.pack(">I", 640 << 16) + data[shown + 4 :]
    Path("thin.mp4").write_bytes(
        data.replace(b"pasp" + struct.pack(">II", 1, 1), b"pasp" + struct.pack(">II", 4, 3))
    )
    assert_same_head(rows_of("thin.mp4")[-1], square)


def test_a_video_at_a_varying_rate_is_drawn_at_its_own_speed():
    video, times_s = (
        VideoWriter(Path("drawn.avi"), 20),
        [*np.arange(0, 1, 1 / 30), *np.arange(1, 2.01, 0.1)],
    )
    for time_s in times_s:
        video.write(np.full((32, 32, 3), round(100 * time_s), np.uint8), time_s)
    video.close()
    capture = cv2.VideoCapture("drawn.avi")
    shown_s = [capture.read()[1].mean() / 100 for _ in range(40)]
    assert shown_s == pytest.approx(np.arange(40) / 20, abs=0.12)


@pytest.mark.parametrize(("name", "kept"), [("in.avi", 0.5), ("in.avi", 0.96), ("in.mkv", 0.96)])
def test_a_cut_video_keeps_its_rows_and_fails(rows_of, caplog, name, kept):
    video = write_video(name, [PICTURE] * 40)
    assert len(rows_of(video)) == 40
    video.write_bytes(video.read_bytes()[: round(kept * video.stat().st_size)])
    assert main(["predict", name, "-o", "heads.csv"]) == 1
    count = len(Path("heads.csv").read_text().splitlines()) - 1
    assert count == pytest.approx(40 * kept, abs=3)
    assert "cut off or damaged; the results cover the first" in caplog.text


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_rows_so_far_and_fails(number):
    write_video("in.avi", [PAIR] * 1500)
    arguments = "in.avi", "-o", "heads.csv", "--annotated", "drawn.mp4"
    with subprocess.Popen(
        [*COMMAND, *arguments],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not any(p.stat().st_size for p in Path().glob(".*.csv")):
            time.sleep(0.01)
        process.send_signal(number)
        said = process.communicate()[1]
    count = len(Path("heads.csv").read_text().splitlines()) // 2
    assert process.returncode == 128 + number
    assert f"the first {count} of 1500 images" in said
    assert cv2.VideoCapture("drawn.mp4").get(cv2.CAP_PROP_FRAME_COUNT) == count


@pytest.mark.parametrize("name", ["drawn.mp4", "drawn.avi"])
def test_a_full_disk_costs_only_the_new_video(name):
    write_video("in.avi", [PAIR, PICTURE] * 10)
    Path(name).write_text("the good one")
    result = subprocess.run(
        [*COMMAND, "in.avi", "-o", "heads.csv", "--annotated", name, "--force"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000)),
        capture_output=True,
        text=True,
    )
    assert (result.returncode, Path(name).read_text()) == (1, "the good one")
    assert f"{name} was not written" in result.stderr
    assert len(Path("heads.csv").read_text().splitlines()) > 20
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("output", ["in", "in/../in", "link", "in/a.png", "copies"])
def test_no_option_overwrites_an_input(capsys, output):
    write_photo(Path("in/a.png"), PICTURE)
    Path("link").symlink_to("in")
    Path("copies").mkdir()
    Path("copies/a.png").symlink_to("../in/a.png")
    for source in ("in", "in/a.png"):
        assert main(["predict", source, "--annotated", output, "--force"]) == 1
        assert "also the input" in capsys.readouterr().err
    assert np.array_equal(cv2.imread("in/a.png"), PICTURE)


def test_a_second_run_on_one_output_is_refused_and_force_keeps_permissions(capsys, plain):
    with written_atomically(Path("heads.csv")) as partial:
        partial.write_text("the first run's")
        assert main(["predict", "plain.png", "-o", "heads.csv"]) == 1
    assert "another run is writing" in capsys.readouterr().err
    assert Path("heads.csv").read_text() == "the first run's"
    Path("heads.csv").chmod(0o600)
    assert main(["predict", "plain.png", "-o", "heads.csv", "--force"]) == 0
    assert Path("heads.csv").stat().st_mode & 0o777 == 0o600


def test_the_nodes_yaml_sets_the_command_and_options_win(rows_of, plain, caplog):
    Path("node.yaml").write_text(
        "/**:\n  ros__parameters: {id_prefix: all, eye_span_m: 0.18, use_sim_time: true}\n"
        "/**/head_pose:\n  ros__parameters:\n    id_prefix: own\n    smothing: 2\n"
        "    targets: {lamp: {position_m: [0, 0, 0], size_m: 0.1}}\n    robot_size_m: 0\n"
        "other_node:\n  ros__parameters: {max_faces: none}\n"
    )
    [row] = rows_of("plain.png", "--params-file", "node.yaml")
    assert (row["id"], row["z_m"]) == ("own1", pytest.approx(2 * plain["z_m"], rel=0.1))
    assert "Did you mean 'smoothing'?" in caplog.text
    assert rows_of("plain.png", "--params-file", "node.yaml", "--id-prefix", "x")[0]["id"] == "x1"
