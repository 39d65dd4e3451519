"""A square's centre, from whatever parts of its sides show."""

import cmath
import math

import cv2
import numpy as np

from qual_learner.core.angles import wrap
from qual_learner.core.arrays import Bools, Floats
from qual_learner.core.projection import Plane
from qual_learner.core.steps import Pose
from qual_learner.perception.pixels import (
    Patch,
    Places,
    Sighting,
    as_places,
    as_points,
    colour_edges,
    profiles,
)

_PER_SIDE = 20
_SIDES = np.array([1, 1j, -1, -1j])
_NORMALS = _SIDES.repeat(_PER_SIDE)
_ALONG = np.tile(np.linspace(-0.9, 0.9, _PER_SIDE), 4)
# How far each point of a side moves outwards with the square's x, y, half-side and turn.
_MOVES = np.column_stack([_NORMALS.real, _NORMALS.imag, np.ones(len(_ALONG)), -_ALONG])
_LEAST_PER_SIDE = 3
_SIZE_TOLERANCE = 0.1


def fit_square(patch: Patch, plane: Plane, size: float | None) -> Sighting | None:
    """Three sides are enough. A straight cut along one of them leaves the centre unknown."""

    def to_patch(places: Places) -> Places:
        return as_places(plane.to_pixels(as_points(places))) - patch.origin

    centre, facing, half_width, half_height = _bounding_box(patch, plane, size)
    half = max(half_width, half_height)
    if min(half_width, half_height) <= 0.3 * half:
        return None
    scale = plane.scale_near(patch.centre + patch.origin)
    reach = min(3 / scale, half / 2)
    halves = np.array([half_width, half_height] * 2).repeat(_PER_SIDE)
    on_box = _NORMALS * (halves + 1j * _ALONG * halves[::-1])
    rough = to_patch(centre + facing * on_box)
    outwards = to_patch(centre + facing * (on_box + reach * _NORMALS)) - rough
    edges = colour_edges(profiles(patch.image, rough, outwards))
    showing = patch.bounded_at(rough, 0.7 * outwards) & patch.contains(rough, 1.5)
    fit = _fit_sides(halves + reach * edges, showing, max(0.5 / scale, 0.012 * half))
    if fit is None:
        return None
    (x, y, half, turn), share = fit
    if size and abs(2 * half / size - 1) > _SIZE_TOLERANCE + 1 / (size * scale):
        return None
    centre += facing * complex(x, y)
    facing *= cmath.exp(1j * turn / half)
    corners = to_patch(centre + facing * half * (1 + 1j) * _SIDES) + patch.origin
    pose = Pose(centre.real, centre.imag, wrap(cmath.phase(facing), math.pi / 2))
    return Sighting(complex(corners.sum() / 4), half * scale, pose, corners, share * patch.chroma)


def _bounding_box(
    patch: Patch, plane: Plane, size: float | None
) -> tuple[complex, complex, float, float]:
    """The least rectangle in the plane round the pieces that one square could have left."""
    origin = as_points(patch.origin)
    longest = 1.15 * size if size else math.inf
    taken = np.empty((0, 2), np.float32)
    box = None
    for piece in patch.nearest_first()[: 4 if size else 1]:
        hull = plane.from_pixels(cv2.convexHull(piece)[:, 0] + origin)
        together = np.concatenate([taken, hull], dtype=np.float32)
        wider = cv2.minAreaRect(together)
        if box is None or max(wider[1]) < longest:
            taken, box = together, wider
    (x, y), (width, height), degrees = box or ((0, 0), (0, 0), 0)
    return complex(x, y), cmath.exp(1j * math.radians(degrees)), width / 2, height / 2


def _fit_sides(
    distances: Floats, showing: Bools, tolerance: float
) -> tuple[list[float], float] | None:
    """Fit a square to its sides' distances from the box's centre, and say how much agrees."""
    by_side = np.sort(np.where(showing, distances, np.inf).reshape(4, -1))
    counts = showing.reshape(4, -1).sum(axis=1)
    medians = by_side[range(4), counts // 2].repeat(_PER_SIDE)
    agreed = showing & (np.abs(distances - medians) < 2 * tolerance)
    for _ in range(2):
        sides = agreed.reshape(4, -1).sum(axis=1) >= _LEAST_PER_SIDE
        agreed &= sides.repeat(_PER_SIDE)
        if sides.sum() < 3 or agreed.mean() < 0.3:
            return None
        moves = _MOVES[agreed]
        fit = np.linalg.solve(moves.T @ moves, moves.T @ distances[agreed])
        earlier, agreed = agreed, showing & (np.abs(distances - _MOVES @ fit) < tolerance)
        if agreed.sum() < 0.7 * earlier.sum():
            return None
        if (agreed == earlier).all():
            break
    return fit.tolist(), float(agreed.mean())
