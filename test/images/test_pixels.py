import re
import struct
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from helpers import PERSON, PICTURE, degrees_between, encoded
from hypothesis import given
from hypothesis import strategies as st

from tokenhpe_ros.images.compressed import frame_from_compressed
from tokenhpe_ros.images.pixels import FORMATS, Frame, ImageError

ENCODINGS = list(FORMATS)
SMOOTH = cv2.GaussianBlur(PICTURE, (0, 0), 3)


def pose_error_deg(estimator, frame):
    [pose] = estimator.estimate_frame(frame, [PERSON.box], None)
    return degrees_between(pose.matrix, estimator.estimate(PICTURE, [PERSON.box])[0].matrix)


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_gives_nearly_the_same_pose(estimator, encoding, big_endian):
    frame = Frame.from_message(encoded(PICTURE, encoding, padding=3, big_endian=big_endian))
    assert pose_error_deg(estimator, frame) < 1.5


@pytest.mark.parametrize("encoding", [name for name in ENCODINGS if not re.search("mono|c1", name)])
def test_a_region_keeps_its_colours(encoding):
    picture = SMOOTH.copy()
    picture[200:210, 280:290] = 255  # 16-bit images are scaled to their brightest sample
    region = Frame.from_message(encoded(picture, encoding)).region(270, 190, 370, 290, 3)
    assert np.abs(region.astype(int) - picture[190:290, 270:370, ::-1]).mean() < 2.5


def test_a_twelve_bit_sensor_is_not_black(estimator):
    grey = cv2.cvtColor(PICTURE, cv2.COLOR_BGR2GRAY).astype(np.uint16) * 16
    assert pose_error_deg(estimator, Frame.from_array(grey)) < 1


def test_padded_rows_decode_exactly():
    assert np.array_equal(Frame.from_message(encoded(PICTURE, "bgr8", padding=2)).bgr(), PICTURE)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"step": 1919}, "step is 1919"),
        ({"data": bytes(100)}, "data holds 100"),
        ({"encoding": "hsv8"}, "unknown encoding 'hsv8'"),
        ({"width": 0}, "empty"),
        ({"width": 12_000, "height": 12_000}, "limit"),
    ],
)
def test_a_bad_image_names_the_cause(changes, cause):
    with pytest.raises(ImageError, match=cause):
        Frame.from_message(SimpleNamespace(**vars(encoded(PICTURE, "bgr8")) | changes))


@given(
    st.builds(
        SimpleNamespace,
        width=st.integers(0, 24) | st.integers(0, 2**32 - 1),
        height=st.integers(0, 24),
        step=st.integers(0, 200),
        encoding=st.sampled_from(list(FORMATS)) | st.text(max_size=4),
        is_bigendian=st.integers(0, 1),
        data=st.integers(0, 8000).map(bytes),
    )
)
def test_any_message_decodes_or_is_refused(message):
    try:
        frame = Frame.from_message(message)
    except ImageError:
        return
    assert frame.bgr().shape == (message.height, message.width, 3)


@pytest.mark.parametrize("encoding", ["rgb8", "bgra8", "mono8", "bayer_rggb8", "bayer_grbg8"])
def test_conversions_agree_with_cv_bridge(encoding):
    bridge = pytest.importorskip("cv_bridge").CvBridge()
    samples = np.frombuffer(encoded(PICTURE, encoding).data, np.uint8).reshape(480, 640, -1)
    message = bridge.cv2_to_imgmsg(samples.squeeze(), encoding)
    assert np.array_equal(Frame.from_message(message).bgr(), bridge.imgmsg_to_cv2(message, "bgr8"))


@pytest.mark.parametrize(
    ("format_text", "payload", "suffix"),
    [
        ("jpeg", "bgr8", ".jpg"),
        ("", "bgr8", ".png"),
        ("rgb8; jpeg compressed bgr8", "bgr8", ".jpg"),
        ("mono8; jpeg compressed ", "mono8", ".jpg"),
        ("bayer_rggb8; png compressed ", "bayer_rggb8", ".png"),
        ("bayer_rggb8; jpeg compressed bgr8", "bgr8", ".jpg"),
        ("bayer_rggb8; jpeg compressed mono8", "mono8", ".jpg"),
    ],
)
def test_compressed_payloads_decode(estimator, format_text, payload, suffix):
    samples = np.frombuffer(encoded(PICTURE, payload).data, np.uint8).reshape(480, 640, -1)
    data = cv2.imencode(suffix, samples)[1].tobytes()
    assert pose_error_deg(estimator, frame_from_compressed(format_text, data, colour=False)) < 1.5
    if payload != "mono8":
        bgr = frame_from_compressed(format_text, data, colour=True).bgr()
        assert np.abs(bgr.astype(int) - PICTURE).mean() < 2


def test_a_bayer_cameras_grey_picture_is_not_demosaiced_again():
    data = cv2.imencode(".png", PICTURE[..., 1])[1].tobytes()
    frame = frame_from_compressed("bayer_rggb8; png compressed mono8", data, colour=False)
    assert np.array_equal(frame.region(0, 0, 640, 480, 1), PICTURE[..., 1])


def test_a_cut_off_jpeg_is_refused():
    data = cv2.imencode(".jpg", PICTURE)[1].tobytes()
    with pytest.raises(ImageError, match="cut off"):
        frame_from_compressed("jpeg", data[: len(data) // 2], colour=True)


@pytest.mark.parametrize("side_px", [12_000, 100_000])
def test_a_huge_png_is_refused_by_its_header(side_px):
    data = bytearray(cv2.imencode(".png", PICTURE)[1].tobytes())
    data[16:24] = struct.pack(">II", side_px, side_px)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(ImageError, match="limit"):
        frame_from_compressed("png", bytes(data), colour=True)
