"""Finding ArUco markers: OpenCV reads them, and lines fitted to their sides place them."""

import cmath

import cv2
import numpy as np

from qual_learner.core.angles import wrap
from qual_learner.core.aruco import detect_markers, marker_cells
from qual_learner.core.camera import Image, TrackedObject
from qual_learner.core.projection import Plane
from qual_learner.core.steps import Pose
from qual_learner.perception.pixels import (
    Places,
    Sighting,
    as_places,
    as_points,
    ink_edges,
    profiles,
    window,
)

_CELL = 6  # pixels: a known marker is shrunk to about this before it is read
_ONE_PASS = (13, 13, 1)
_WINDOW = 2.4  # radii: room for the diagonal, the rim and a jolt
_ALONG_A_SIDE = np.linspace(0.14, 0.86, 12)
_LINE_AT_ENDS = np.linalg.pinv(np.column_stack([1 - _ALONG_A_SIDE, _ALONG_A_SIDE])).T
_NEXT, _PREVIOUS = np.array([1, 2, 3, 0]), np.array([3, 0, 1, 2])


class MarkerFinder:
    unique = True

    def __init__(self, thing: TrackedObject, plane: Plane, dictionary: str) -> None:
        self._thing = thing
        self._plane = plane
        self._dictionary = dictionary
        self._cells = len(marker_cells(thing.marker or 0, dictionary))

    def near(self, image: Image, centre: complex, radius: float) -> Sighting | None:
        part, origin = window(image, centre, _WINDOW * radius)
        found = self._glance(part, origin, radius) if min(part.shape[:2]) > radius else []
        nearest = min(found, key=lambda quad: abs(quad.sum() / 4 - centre), default=None)
        return None if nearest is None else self._sighting(image, nearest)

    def anywhere(self, image: Image, radius: float | None, thorough: bool) -> list[Sighting]:
        found = self._glance(image, 0j, radius)
        if thorough and not found:
            every = read_markers(image, self._dictionary)
            found = [corners for marker, corners in every if marker == self._thing.marker]
        return [self._sighting(image, corners) for corners in found]

    def _glance(self, image: Image, origin: complex, radius: float | None) -> list[Places]:
        grey = _grey(image)
        shrink = max(int(2 * (radius or 0) / self._cells / _CELL), 1)
        if shrink > 1:
            grey = cv2.resize(grey, None, None, 1 / shrink, 1 / shrink, cv2.INTER_LINEAR)
        return [
            as_places(corners) * shrink + (origin + (shrink - 1) / 2 * (1 + 1j))
            for marker, corners in detect_markers(_stretched(grey), self._dictionary, _ONE_PASS)
            if marker == self._thing.marker
        ]

    def _sighting(self, image: Image, rough: Places) -> Sighting:
        corners = refine_corners(image, rough, self._cells)
        a, b, c, d = as_places(self._plane.from_pixels(as_points(corners))).tolist()
        centre, arrow = (a + b + c + d) / 4, b - a + c - d
        if self._plane.metric:  # on the floor it is square, so the other two sides help
            arrow += (a - d + b - c) / 1j
        pose = Pose(centre.real, centre.imag, wrap(cmath.phase(arrow) - self._thing.askew))
        a, b, c, d = corners.tolist()
        radius = (abs(c - a) + abs(d - b)) / 2 / 8**0.5
        return Sighting((a + b + c + d) / 4, radius, pose, corners, merit=radius)


def read_markers(image: Image, dictionary: str) -> list[tuple[int, Places]]:
    """Every marker's id and rough corners, trying hard: faint, small or in uneven light."""
    grey = _grey(image)
    attempts = [(grey, 1), (cv2.createCLAHE(4.0).apply(_stretched(grey)), 1)]
    if max(grey.shape) <= 1280:
        attempts.append((cv2.resize(_stretched(grey), None, None, 2, 2, cv2.INTER_CUBIC), 2))
    found: list[tuple[int, Places]] = []
    for picture, zoom in attempts:
        for marker, points in detect_markers(picture, dictionary):
            corners = as_places((points + 0.5) / zoom - 0.5)
            half_side = abs(corners[1] - corners[0]) / 2
            if all(abs(corners.mean() - other.mean()) > half_side for _, other in found):
                found.append((marker, corners))
    return found


def refine_corners(image: Image, corners: Places, cells: int) -> Places:
    """Move a marker's corners to where lines fitted to its four sides cross."""
    for reach in (0.9, 0.7):  # cells
        sides = corners[_NEXT] - corners
        normals = sides / (1j * np.abs(sides))
        # A cell's depth behind each side, which foreshortening makes differ.
        depths = (normals * sides[_PREVIOUS].conj()).real * (reach / cells)
        places = corners[:, None] + sides[:, None] * _ALONG_A_SIDE
        outwards = (normals * depths).repeat(len(_ALONG_A_SIDE))
        edges = ink_edges(_grey(profiles(image, places.ravel(), outwards))).reshape(4, -1)
        at_start, at_end = (edges @ _LINE_AT_ENDS).T * (reach / cells)
        corners = corners + at_start * sides[_PREVIOUS] - at_end[_PREVIOUS] * sides
    return corners


def _grey(image: Image) -> Image:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def _stretched(grey: Image) -> Image:
    """OpenCV's thresholds are in grey levels, so a dim picture is brightened first."""
    lightest = cv2.minMaxLoc(grey)[1]
    return grey if lightest > 160 else cv2.convertScaleAbs(grey, alpha=200 / max(lightest, 25))
