"""The `objects` and `camera` sections of a robot file.

Pixels are as in OpenCV: x to the right, y down, and (0, 0) the centre of the first pixel.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qual_learner.core.arrays import Floats
from qual_learner.core.colours import parse_colour
from qual_learner.core.errors import InputError
from qual_learner.core.records import require_not_negative, require_positive

Point = tuple[float, float]
Image = NDArray[Any]  # 8-bit: rows by columns, by blue, green and red unless grey

DEFAULT_DICTIONARY = "DICT_4X4_50"
LARGEST_SIDE = 16384  # pixels
CORNER_SIZE = 0.14  # metres: the markers at an arena's corners, as printed


@dataclass(frozen=True)
class TrackedObject:
    """Something that the overview camera follows, by its colour or its ArUco marker.

    Attributes:
        shape: Of something coloured: a ball is round, and a flat top may be square.
        size: The side of a marker's black square or of a square, or a ball's diameter, in metres.
        height: Of the marker, the square or the ball's centre above the floor, in metres.
        askew: How far the marker's arrow (left to right, as printed) points anticlockwise of
            the object's front, in radians.
    """

    colour: str = ""
    marker: int | None = None
    shape: Literal["round", "square"] = "round"
    size: float = 0.0
    height: float = 0.0
    askew: float = 0.0

    def __post_init__(self) -> None:
        if self.colour and self.marker is not None:
            raise InputError("colour: expected either this key or marker, and not both.")
        if self.colour:
            parse_colour(self.colour)
        require_not_negative(self, "marker", "size", "height")


@dataclass(frozen=True)
class Lens:
    """What a CameraInfo message says.

    Attributes:
        matrix: fx, fy, cx and cy, in pixels.
        distortion: The coefficients, in OpenCV's order.
    """

    resolution: tuple[int, int]
    matrix: tuple[float, float, float, float]
    distortion: tuple[float, ...] = ()
    model: Literal["plumb_bob", "rational_polynomial", "equidistant"] = "plumb_bob"

    def __post_init__(self) -> None:
        if min(*self.resolution, *self.matrix[:2]) <= 0:
            raise InputError("matrix: expected a resolution and focal lengths above 0.")
        counts = (0, 4) if self.model == "equidistant" else (0, 4, 5, 8, 12, 14)
        if len(self.distortion) not in counts:
            raise InputError(
                f"distortion: {self.model} takes {' or '.join(map(str, counts))} coefficients, "
                f"found {len(self.distortion)}."
            )

    @property
    def intrinsics(self) -> Floats:
        fx, fy, cx, cy = self.matrix
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]], float)


@dataclass(frozen=True)
class Calibration:
    """Four places on the floor and where the camera sees them, as `calibrate` measures.

    Attributes:
        floor: In order round a convex shape, in metres.
        pixels: The same places in a picture of this `resolution`.
        position: Of the camera, in metres.
        lens: The one that they were measured through, which is the one to track with.
    """

    resolution: tuple[int, int]
    floor: tuple[Point, Point, Point, Point]
    pixels: tuple[Point, Point, Point, Point]
    position: tuple[float, float, float]
    lens: Lens | None = None

    def __post_init__(self) -> None:
        if min(self.resolution) <= 0 or self.position[2] <= 0:
            raise InputError("position: expected a height and a resolution above 0.")
        # The picture's y runs down, so a view from above reverses the sense of every turn.
        if not turning_sense(self.floor) * turning_sense(self.pixels) < 0:
            raise InputError(
                "pixels: expected the corners of a convex shape, in the same order as floor, "
                "and not mirrored."
            )


@dataclass(frozen=True)
class Camera:
    """The overview camera: a real one with its `calibration`, or an ideal one at a `height`.

    Attributes:
        topic: Of Image messages, or of CompressedImage if it ends in /compressed.
        info_topic: Of CameraInfo; by default camera_info, beside the images.
        noiseless: Frames may be identical, as a renderer's are. Otherwise a repeat is frozen.
        height: Of the ideal camera above the floor, in metres. +y is up in its picture.
        centre: The place on the floor that is in the middle of its picture.
        tilt: Its angle from straight down, in radians. It stands back towards -y.
        field_of_view: Across its picture's width, in radians.
        blur: The standard deviation of a built-in world's blur, in pixels.
        noise: Likewise for its noise, in grey levels out of 255.
    """

    topic: str = "image"
    info_topic: str = ""
    dictionary: str = DEFAULT_DICTIONARY
    noiseless: bool = False
    calibration: Calibration | None = None
    height: float | None = None
    centre: Point = (0.0, 0.0)
    tilt: float = 0.0
    field_of_view: float = 1.0
    resolution: tuple[int, int] = (640, 480)
    blur: float = 0.0
    noise: float = 0.0

    def __post_init__(self) -> None:
        require_positive(self, "height", "field_of_view")
        require_not_negative(self, "blur", "noise")
        for key, most in (("tilt", 1.2), ("field_of_view", 2.8), ("blur", 10), ("noise", 100)):
            if not abs(getattr(self, key)) <= most:
                raise InputError(f"{key}: expected at most {most}, found {getattr(self, key)}.")
        if not all(16 <= side <= LARGEST_SIDE for side in self.resolution):
            raise InputError(f"resolution: expected sides of 16 to {LARGEST_SIDE} pixels.")

    @property
    def compressed(self) -> bool:
        return self.topic.endswith("/compressed")

    @property
    def camera_info_topic(self) -> str:
        folder, slash, _ = self.topic.removesuffix("/compressed").rpartition("/")
        return self.info_topic or f"{folder}{slash}camera_info"

    @property
    def ideal_lens(self) -> Lens:
        width, height = self.resolution
        focal = width / 2 / math.tan(self.field_of_view / 2)
        return Lens(self.resolution, (focal, focal, (width - 1) / 2, (height - 1) / 2))

    @property
    def view(self) -> Calibration | None:
        """How the floor looks from here, or None if the camera is yet to be calibrated."""
        if self.calibration or self.height is None:
            return self.calibration
        cos, sin = math.cos(self.tilt), math.sin(self.tilt)
        position = (self.centre[0], self.centre[1] - self.height * sin / cos, self.height)
        right_down_ahead = np.array([[1, 0, 0], [0, -cos, -sin], [0, sin, -cos]])
        floor = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * self.height / 4 + self.centre
        rays = np.column_stack([floor, np.zeros(4)]) - position
        seen = rays @ (self.ideal_lens.intrinsics @ right_down_ahead).T
        pixels = seen[:, :2] / seen[:, 2:]
        return Calibration(self.resolution, four_points(floor), four_points(pixels), position)


def corner_markers(objects: Mapping[str, TrackedObject]) -> list[int]:
    """The ids for an arena's corners: 1 to 4, skipping any that an object wears."""
    worn = {thing.marker for thing in objects.values()}
    return [marker for marker in range(1, 5 + len(worn)) if marker not in worn][:4]


def four_points(points: Floats) -> tuple[Point, Point, Point, Point]:
    a, b, c, d = ((x, y) for x, y in points.tolist())
    return a, b, c, d


def turning_sense(corners: ArrayLike) -> int:
    """1 if a polygon turns from +x towards +y at every corner, -1 if the other way, else 0."""
    sides = (np.roll(corners, -1, axis=0) - np.asarray(corners)) @ (1, 1j)
    turns = (np.roll(sides, -1) * sides.conj()).imag
    return int((turns > 0).all()) - int((turns < 0).all())
