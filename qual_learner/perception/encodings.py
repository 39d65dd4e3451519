"""The pixel layouts of sensor_msgs/Image, to and from OpenCV's BGR."""

import cv2
import numpy as np

from qual_learner.core.camera import LARGEST_SIDE, Image
from qual_learner.core.errors import InputError, suggest

# Bytes in a pixel, and the conversion to BGR. OpenCV names a Bayer pattern by its second row.
_LAYOUTS: dict[str, tuple[int, int | None]] = {
    "bgr8": (3, None),
    "8uc3": (3, None),
    "rgb8": (3, cv2.COLOR_RGB2BGR),
    "bgra8": (4, cv2.COLOR_BGRA2BGR),
    "rgba8": (4, cv2.COLOR_RGBA2BGR),
    "mono8": (1, None),
    "8uc1": (1, None),
    "yuv422": (2, cv2.COLOR_YUV2BGR_UYVY),
    "uyvy": (2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2BGR_YUY2),
    "yuyv": (2, cv2.COLOR_YUV2BGR_YUY2),
    "nv21": (1, cv2.COLOR_YUV2BGR_NV21),
    "nv12": (1, cv2.COLOR_YUV2BGR_NV12),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2BGR),
}


def decode_raw(
    data: bytes | memoryview, encoding: str, width: int, height: int, step: int
) -> Image:
    """Read rows that start `step` bytes apart. The result is BGR or grey, and may share `data`."""
    name = encoding.casefold()
    if name not in _LAYOUTS:
        raise InputError(f"The encoding '{encoding}' can't be read. {suggest(name, _LAYOUTS)}")
    depth, conversion = _LAYOUTS[name]
    planar = name.startswith("nv")
    rows = height * 3 // 2 if planar else height
    if not (0 < width <= LARGEST_SIDE and 0 < height <= LARGEST_SIDE):
        raise InputError(f"The picture is {width}×{height}; expected sides of 1 to {LARGEST_SIDE}.")
    if ((planar or depth == 2) and width % 2) or (planar and height % 2):
        raise InputError(f"A picture in {name} has even sides, but this is {width}×{height}.")
    if step < width * depth or len(data) < rows * step:
        raise InputError(
            f"A {width}×{height} picture in {name} needs {rows} rows of at least {width * depth} "
            f"bytes, but has a step of {step} and {len(data)} bytes in all."
        )
    padded = np.frombuffer(data, np.uint8, rows * step).reshape(rows, step)
    image = padded[:, : width * depth]
    if depth > 1:
        image = image.reshape(rows, width, depth)
    return np.ascontiguousarray(image) if conversion is None else cv2.cvtColor(image, conversion)


def decode_compressed(data: bytes | memoryview) -> Image:
    """Read a JPEG or a PNG, or any other still that OpenCV knows."""
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    except cv2.error:  # empty, or beyond OpenCV's limit of size
        image = None
    if image is None:
        raise InputError("The picture can't be decoded: expected a whole JPEG or PNG.")
    return image


def encode_raw(image: Image, encoding: str) -> Image:
    """Lay a BGR picture out as a camera driver would, in rows of bytes."""
    height, width = image.shape[:2]
    if encoding == "bgr8":
        return image.reshape(height, -1)
    if encoding in ("rgb8", "mono8"):
        conversion = cv2.COLOR_BGR2RGB if encoding == "rgb8" else cv2.COLOR_BGR2GRAY
        return cv2.cvtColor(image, conversion).reshape(height, -1)
    if encoding not in ("nv21", "yuv422", "yuv422_yuy2"):
        choices = ("bgr8", "rgb8", "mono8", "nv21", "yuv422", "yuv422_yuy2")
        raise InputError(f"The encoding '{encoding}' can't be made. {suggest(encoding, choices)}")
    luma, red, blue = cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb))
    luma = cv2.convertScaleAbs(luma, alpha=219 / 255, beta=16)  # video's narrower range
    planar = encoding == "nv21"
    chroma = cv2.convertScaleAbs(cv2.merge([red, blue] if planar else [blue, red]), None, 0.878, 16)
    shared = (width // 2, height // 2 if planar else height)
    chroma = cv2.resize(chroma, shared, interpolation=cv2.INTER_AREA).reshape(-1, width)
    if planar:
        return np.vstack([luma, chroma])
    return cv2.merge([chroma, luma] if encoding == "yuv422" else [luma, chroma]).reshape(height, -1)
