"""Photos, videos and video devices, as pictures."""

import os
from collections.abc import Iterator
from pathlib import Path

import cv2

from qual_learner.core.camera import Image
from qual_learner.core.errors import InputError, naming
from qual_learner.perception.encodings import decode_compressed

USUAL_FRAME_RATE = 30.0
_TEXT = int.from_bytes(b"ansi", "little")  # FFmpeg plays a text file as a terminal would


def read_footage(
    path: Path, resolution: tuple[int, int] | None = None
) -> Iterator[tuple[float, Image]]:
    """Each frame with its time in seconds. A device is asked for `resolution`, and never ends."""
    if path.is_file() and cv2.haveImageReader(str(path)):
        with naming(path):
            photo = decode_compressed(path.read_bytes())
        yield 0.0, photo
        return
    is_device = path.is_char_device()
    if not (is_device or path.is_file()):
        raise InputError(f"{path}: no such file. Expected a photo or a video.")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # our own message says it better
    capture = cv2.VideoCapture(str(path.resolve()))
    try:
        if is_device and resolution:
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, resolution[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, resolution[1])
        rate = capture.get(cv2.CAP_PROP_FPS)
        period = 1 / (rate if 0 < rate < 10_000 else USUAL_FRAME_RATE)
        count, time, start = 0, -period, 0.0
        is_text = capture.get(cv2.CAP_PROP_FOURCC) == _TEXT
        while not is_text and (frame := capture.read()[1]) is not None:
            # A phone's frame rate varies, so a frame's own stamp counts, where it has one.
            stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            start = start if count else stamp
            time = stamp - start if stamp - start > time else time + period
            yield time, frame
            count += 1
    finally:
        capture.release()
    if not count and is_device:
        raise InputError(f"{path}: gives no pictures. If a ROS driver holds it, name its topic.")
    if not count:
        raise InputError(f"{path}: this is no photo or video that OpenCV can read.")
