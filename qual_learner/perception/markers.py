"""Finding ArUco markers: OpenCV finds them, and lines fitted to their sides place them."""

import cmath

import cv2
import numpy as np

from qual_learner.core.angles import wrap
from qual_learner.core.aruco import detect_markers, marker_cells
from qual_learner.core.camera import Image, TrackedObject
from qual_learner.core.projection import Plane
from qual_learner.core.steps import Pose
from qual_learner.perception.pixels import (
    ACROSS_AN_EDGE,
    Places,
    Sighting,
    as_places,
    as_points,
    ink_edges,
    sample,
    window,
)

_CELL = 6  # pixels: a marker of known size is shrunk to about this before it is looked for
_ONE_PASS = (13, 13, 1)
_WINDOW = 2.6  # radii: room for the diagonal, the rim and a jolt
_FAINTEST = 6  # grey levels between the darkest paper and the lightest ink
_ALONG_A_SIDE = np.linspace(0.14, 0.86, 24)  # fewer would beat against a small marker's pixels
_LINE_AT_ENDS = np.linalg.pinv(np.column_stack([1 - _ALONG_A_SIDE, _ALONG_A_SIDE])).T
_OFF_THE_LINE = np.eye(len(_ALONG_A_SIDE)) - _LINE_AT_ENDS @ [1 - _ALONG_A_SIDE, _ALONG_A_SIDE]
_REACH = 0.8  # cells, to either side of an edge
_SETTLED, _STRAIGHT = 0.15, 0.4  # of that reach


class MarkerShape:
    """Where to sample a marker, as weights on its four corners."""

    def __init__(self, marker: int, dictionary: str) -> None:
        white = marker_cells(marker, dictionary)
        self.cells = len(white)
        self._reach = _REACH / self.cells
        normals = np.array([-1j, 1, 1j, -1])[:, None, None]
        across, along = self._reach * ACROSS_AN_EDGE, _ALONG_A_SIDE[:, None] - 0.5
        edges = 0.5 + 0.5j + normals * (0.5 + across + 1j * along)
        self._edges = _weights(edges.ravel())
        centres = (np.argwhere(np.ones_like(white)) + 0.5) @ (1j, 1) / self.cells
        self._centres = _weights(np.concatenate([centres[white.ravel()], centres[~white.ravel()]]))
        self._white_count = int(white.sum())

    def refine(self, image: Image, corners: Places) -> tuple[Places, bool]:
        """Move the corners to where the sides' lines cross, and say if the sides are straight."""
        for _ in range(3):
            rows = _grey(sample(image, (self._edges @ corners).reshape(-1, len(ACROSS_AN_EDGE))))
            edges = ink_edges(rows).reshape(4, -1)
            ends = (edges @ _LINE_AT_ENDS).tolist()
            c = corners.tolist()
            sides = [(c[i - 3] - c[i]) * self._reach for i in range(4)]
            moves = [ends[i][0] * sides[i - 1] - ends[i - 1][1] * sides[i] for i in range(4)]
            corners = corners + moves
            if max(abs(end) for side in ends for end in side) < _SETTLED:
                return corners, bool(np.abs(edges @ _OFF_THE_LINE).max() < _STRAIGHT)
        return corners, False

    def reads_true(self, image: Image, corners: Places) -> bool:
        """Whether every white cell is lighter than every black one."""
        shades = _grey(sample(image, (self._centres @ corners)[None]))[0].tolist()
        return bool(min(shades[: self._white_count]) > max(shades[self._white_count :]) + _FAINTEST)


class MarkerFinder:
    unique = True

    def __init__(self, thing: TrackedObject, plane: Plane, dictionary: str) -> None:
        self._thing = thing
        self._plane = plane
        self._dictionary = dictionary
        self._shape = MarkerShape(thing.marker or 0, dictionary)
        self._needs_care = False  # a glance has missed it where it could be seen

    def near(self, image: Image, last: Sighting, shift: complex) -> Sighting | None:
        corners, straight = self._shape.refine(image, last.outline + shift)
        if straight and self._shape.reads_true(image, corners):
            return self._sighting(corners)
        centre = last.centre + shift
        part, origin = window(image, centre, _WINDOW * last.radius)
        found = self._glance(part, origin, last.radius) if min(part.shape[:2]) > last.radius else []
        nearest = min(found, key=lambda quad: abs(quad.mean() - centre), default=None)
        return None if nearest is None else self._sighting(self._shape.refine(image, nearest)[0])

    def anywhere(self, image: Image, radius: float | None, thorough: bool) -> list[Sighting]:
        found = self._glance(image, 0j, radius)
        if not found and (thorough or self._needs_care):
            every = read_markers(image, self._dictionary, self._needs_care or radius is None)
            found = [corners for marker, corners in every if marker == self._thing.marker]
            self._needs_care |= bool(found)
        return [self._sighting(self._shape.refine(image, corners)[0]) for corners in found]

    def _glance(self, image: Image, origin: complex, radius: float | None) -> list[Places]:
        grey = _grey(image)
        shrink = max(int(2 * (radius or 0) / self._shape.cells / _CELL), 1)
        if shrink > 1:
            grey = cv2.resize(grey, None, None, 1 / shrink, 1 / shrink, cv2.INTER_LINEAR)
        return [
            as_places(corners) * shrink + (origin + (shrink - 1) / 2 * (1 + 1j))
            for marker, corners in detect_markers(_stretched(grey), self._dictionary, _ONE_PASS)
            if marker == self._thing.marker
        ]

    def _sighting(self, corners: Places) -> Sighting:
        a, b, c, d = as_places(self._plane.from_pixels(as_points(corners))).tolist()
        centre, arrow = (a + b + c + d) / 4, b - a + c - d
        if self._plane.metric:  # on the floor it is square, so the other two sides help
            arrow += (a - d + b - c) / 1j
        pose = Pose(centre.real, centre.imag, wrap(cmath.phase(arrow) - self._thing.askew))
        a, b, c, d = corners.tolist()
        radius = (abs(c - a) + abs(d - b)) / 2 / 8**0.5
        return Sighting((a + b + c + d) / 4, radius, pose, corners, merit=radius)


def read_markers(image: Image, dictionary: str, faint: bool = True) -> list[tuple[int, Places]]:
    """Every marker's id and rough corners. Looking for `faint` ones takes ten times as long."""
    grey = _grey(image)
    attempts = [(grey, 1.0)]
    if faint:
        attempts.append((cv2.createCLAHE(4.0).apply(_stretched(grey)), 1.0))
        # In a small picture a marker may be too small, and in a large one its edges too soft.
        zoom, how = (2.0, cv2.INTER_CUBIC) if max(grey.shape) <= 1280 else (0.25, cv2.INTER_AREA)
        if min(grey.shape) * zoom >= 1:
            attempts.append((cv2.resize(_stretched(grey), None, None, zoom, zoom, how), zoom))
    found: list[tuple[int, Places]] = []
    for picture, zoom in attempts:
        for marker, points in detect_markers(picture, dictionary):
            corners = as_places((points + 0.5) / zoom - 0.5)
            half_side = abs(corners[1] - corners[0]) / 2
            if all(abs(corners.mean() - other.mean()) > half_side for _, other in found):
                found.append((marker, corners))
    return found


def _weights(places: Places) -> Places:
    """Bilinear weights for places in the unit square, which is the marker as printed."""
    x, y = places.real, places.imag
    return np.column_stack([(1 - x) * (1 - y), x * (1 - y), x * y, (1 - x) * y]).astype(complex)


def _grey(image: Image) -> Image:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def _stretched(grey: Image) -> Image:
    """OpenCV's thresholds are in grey levels, so a dim picture is brightened first."""
    lightest = cv2.minMaxLoc(grey)[1]
    return grey if lightest > 160 else cv2.convertScaleAbs(grey, alpha=200 / max(lightest, 25))
