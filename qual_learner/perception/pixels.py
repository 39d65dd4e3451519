"""What the finders share: a sighting, a window on a picture, and edges to a fraction of a pixel.

Places in a picture are complex numbers, x + iy, which keeps the geometry short and quick.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from qual_learner.core.arrays import Bools, Floats
from qual_learner.core.camera import Image
from qual_learner.core.steps import Pose

Places = NDArray[np.complexfloating[Any, Any]]

ACROSS_AN_EDGE = np.linspace(-1, 1, 11)
_EITHER_SIDE = np.array([-1.0, 1.0])
_MIDDLE = len(ACROSS_AN_EDGE) // 2
_TRAPEZIUM = np.array([0.5, *[1] * (len(ACROSS_AN_EDGE) - 2), 0.5]) / _MIDDLE
_FIRST, _LAST = np.eye(len(ACROSS_AN_EDGE))[[0, -1]]
# The area between a profile and the level midway between its ends, and the rise from end to end.
_LEAN_AND_CONTRAST = np.array([_FIRST + _LAST - _TRAPEZIUM, _LAST - _FIRST])


@dataclass(frozen=True, eq=False)
class Sighting:
    """One thing found in one picture.

    Attributes:
        centre: In pixels.
        radius: Of a ball, or half the side of a square, in pixels.
        pose: In the thing's own plane.
        outline: In pixels. A marker's is its corners, clockwise from its top left.
        merit: Which to prefer, among several with nothing else to tell them apart.
    """

    centre: complex
    radius: float
    pose: Pose
    outline: Places
    merit: float = 1.0


@dataclass(frozen=True, eq=False)
class Patch:
    """A window on a picture in which a colour was found. Places are within the window.

    Attributes:
        vivid: How strongly each pixel has the colour.
        mask: 255 where the colour is.
        origin: The window's first pixel, in the whole picture.
        pieces: The contours of the mask. Something that lies across a thing cuts it in two.
        centre: Roughly where the thing should be.
        radius: Its likely size, if known.
        chroma: Of its most vivid part.
    """

    image: Image
    vivid: Image
    mask: Image
    origin: complex
    pieces: list[Image]
    centre: complex
    radius: float | None
    chroma: float

    def nearest_first(self) -> list[Image]:
        if len(self.pieces) == 1:
            return self.pieces
        place = (self.centre.real, self.centre.imag)
        return sorted(self.pieces, key=lambda piece: -cv2.pointPolygonTest(piece, place, True))

    def contains(self, places: Places, margin: float) -> Bools:
        height, width = self.mask.shape
        x, y = np.abs(places.real - (width - 1) / 2), np.abs(places.imag - (height - 1) / 2)
        return (x < (width - 1) / 2 - margin) & (y < (height - 1) / 2 - margin)

    def bounded_at(self, places: Places, outwards: Places) -> Bools:
        """Whether the colour ends at each place, give or take one `outwards`."""
        sides = sample(self.mask, places[:, None] + outwards[:, None] * _EITHER_SIDE) > 127
        return sides[:, 0] & ~sides[:, 1]


def as_places(points: NDArray[np.generic]) -> Places:
    return np.ascontiguousarray(points, float).view(complex).ravel()


def as_points(places: Places | complex) -> Floats:
    return np.asarray(places, complex).reshape(-1, 1).view(float)


def window(image: Image, centre: complex, reach: float) -> tuple[Image, complex]:
    """The part of a picture within `reach` of `centre`, perhaps empty, and its first pixel."""
    left, top = max(int(centre.real - reach), 0), max(int(centre.imag - reach), 0)
    right, bottom = max(int(centre.real + reach) + 2, 0), max(int(centre.imag + reach) + 2, 0)
    return image[top:bottom, left:right], complex(left, top)


def sample(image: Image, places: Places) -> Image:
    """Interpolate a picture at a two-dimensional array of places."""
    grid: Image = places.astype(np.complex64)[..., None].view(np.float32)
    return cv2.remap(image, grid, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)  # type: ignore[call-overload, unused-ignore]


def profiles(image: Image, places: Places, outwards: Places) -> Image:
    """A row of samples across an edge at each place, from one `outwards` inside to one outside."""
    return sample(image, places[:, None] + outwards[:, None] * ACROSS_AN_EDGE)


def colour_edges(rows: Image) -> Floats:
    """Where each profile leaves its first colour, from -1 to 1.

    The distance from that colour is blind to what lies outside, be it floor or another object.
    """
    change = np.subtract(rows, rows[:, :1], dtype=np.float32)
    distance = np.sqrt(np.einsum("ijk,ijk->ij", change, change))
    edges: Floats = 1 - np.minimum(distance / (distance[:, -1:] + 1e-3), 1) @ _TRAPEZIUM
    return edges


def ink_edges(rows: Image) -> Floats:
    """Where each grey profile passes from ink to paper, from -1 to 1."""
    # Whatever lies past the darkest ink or the lightest paper belongs to another edge.
    inside, outside = rows[:, _MIDDLE::-1], rows[:, _MIDDLE:]
    np.minimum.accumulate(inside, axis=1, out=inside)
    np.maximum.accumulate(outside, axis=1, out=outside)
    lean, contrast = _LEAN_AND_CONTRAST @ rows.T.astype(float)
    edges: Floats = lean / (contrast + 1e-3)
    return edges
