"""Pictures and videos as shots. They are told apart by their content, not their names."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

import cv2

from tokenhpe_ros.files import by_number
from tokenhpe_ros.geometry.camera import Camera
from tokenhpe_ros.images.photo import is_photo, is_photo_name, read_photo
from tokenhpe_ros.images.pixels import Frame, ImageError
from tokenhpe_ros.inputs.calibration import assumed_camera
from tokenhpe_ros.inputs.shot import Origin, Shot
from tokenhpe_ros.offline.source import DEFAULT_FPS, CutShortError, Source
from tokenhpe_ros.offline.video import is_cut_off
from tokenhpe_ros.problems import Problems
from tokenhpe_ros.settings import Settings

_LEAST_SHARE = 0.9  # of a video's stated length, which is often an estimate

# From an image, its own focal length in pixels if it has one, and its pixels' width over their
# height: the camera, and whether that is more than a guess.
Lens = Callable[[Frame, float | None, float], tuple[Camera, bool]]


def own_or_assumed_lens(settings: Settings, problems: Problems) -> Lens:
    def lens(frame: Frame, focal_px: float | None, pixel_aspect: float) -> tuple[Camera, bool]:
        try:
            if focal_px is None:
                raise ValueError("the file gives no focal length, and there is no --camera")
            camera = Camera.centred(focal_px, frame.width, frame.height)
            camera.check_possible()
        except ValueError as error:
            return assumed_camera(frame, str(error), settings, problems, pixel_aspect), False
        return camera, True

    return lens


def file_source(path: Path, fps: float | None, lens: Lens, problems: Problems) -> Source:
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    if not path.is_dir():
        if path.is_file() and is_photo(path):
            return _picture_source([path], fps, lens, problems)
        return video_source(path, fps, lens)
    pictures = []
    for file in sorted(path.iterdir(), key=lambda file: (by_number(file), file)):
        if file.name.startswith("."):  # such as the shadow that macOS leaves of each file
            continue
        if file.is_file() and (is_photo_name(file) or is_photo(file)):
            pictures.append(file)
        else:
            problems.drop("not a picture", file.name)
    if not pictures:
        raise ValueError(f"{path} holds no picture and is no bag")
    return _picture_source(pictures, fps, lens, problems)


def _picture_source(paths: list[Path], fps: float | None, lens: Lens, problems: Problems) -> Source:
    def shots() -> Iterator[Shot]:
        for number, file in enumerate(paths):
            try:
                frame, focal_px = read_photo(file)
            except (ImageError, OSError) as error:
                problems.drop("unusable image", f"{file.name}: {error}")
                continue
            time_s, timeline = (number / fps, 0) if fps else (0.0, number)
            origin = Origin(number, file.name)
            yield Shot(time_s, frame, *lens(frame, focal_px, 1.0), timeline=timeline, origin=origin)

    return Source(shots(), len(paths), fps, paths)


def video_source(source: Path | int, fps: float | None, lens: Lens) -> Source:
    """A video file, or a camera by its number."""
    capture = cv2.VideoCapture(source if isinstance(source, int) else str(source.resolve()))
    files = [] if isinstance(source, int) else [source]
    if not capture.isOpened():
        if any(map(is_cut_off, files)):
            raise ValueError(f"{source} is cut off before its index, so none of it can be read")
        raise ValueError(f"cannot open {source} as a video, camera, image or bag")
    own_fps, count = capture.get(cv2.CAP_PROP_FPS), int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
    own_fps = own_fps if 0 < own_fps < 1000 else DEFAULT_FPS
    rate, pixel_aspect = fps or own_fps, _pixel_aspect(capture)

    def shots() -> Iterator[Shot]:
        number, own_s = 0, -1 / own_fps
        try:
            while (read := capture.read())[0]:
                # Phones record at a varying rate, so the file's own times come first.
                stated_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                own_s = stated_s if stated_s > max(own_s, 0) else own_s + 1 / own_fps
                frame, origin = Frame.from_array(read[1]), Origin(number, Path(str(source)).name)
                time_s = number / fps if fps else own_s
                yield Shot(time_s, frame, *lens(frame, None, pixel_aspect), origin=origin)
                number += 1
        finally:
            capture.release()
        is_short = max(number, own_s * own_fps + 1) < _LEAST_SHARE * count - 1
        if is_short or any(map(is_cut_off, files)):
            raise CutShortError(f"{source} is cut off or damaged")

    return Source(shots(), count if count > 0 else None, rate, files)


def _pixel_aspect(capture: cv2.VideoCapture) -> float:
    width, height = (capture.get(key) for key in (cv2.CAP_PROP_SAR_NUM, cv2.CAP_PROP_SAR_DEN))
    aspect = width / height if width > 0 and height > 0 else 1.0
    is_turned = (
        capture.get(cv2.CAP_PROP_ORIENTATION_AUTO)
        and capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180
    )
    return 1 / aspect if is_turned else aspect
