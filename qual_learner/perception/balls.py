"""A ball's centre: that of its whole outline, or of a circle through the part that shows."""

import math

import cv2
import numpy as np

from qual_learner.core.camera import Image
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
    sample,
)

_Fit = tuple[complex, float, float]  # the centre, the radius, and how much of the outline agrees

_RAYS = 40
_AROUND: Places = np.exp(2j * np.pi * np.arange(_RAYS) / _RAYS)
_SHARES = np.arange(_RAYS) / _RAYS
_LEAST_ARC = 0.35  # of a ball whose size is known
_LEAST_ARC_UNKNOWN = 0.5
_RIM = 0.35  # of its chroma: the change in colour over a fifth of its radius


def fit_clean_ball(patch: Patch, plane: Plane, size: float | None) -> Sighting | None:
    """Only a ball whose whole outline is regular."""
    return _sighting(patch, plane, _whole(patch, patch.nearest_first()[0], blurred=False))


def fit_ball(patch: Patch, plane: Plane, size: float | None) -> Sighting | None:
    pieces = patch.nearest_first()
    fit = _whole(patch, pieces[0], blurred=True) or _partial(patch, pieces[:4])
    return _sighting(patch, plane, fit)


def _sighting(patch: Patch, plane: Plane, fit: _Fit | None) -> Sighting | None:
    if fit is None:
        return None
    centre, radius, share = fit
    if patch.radius is None and not _has_rim(patch, centre, radius):
        return None
    centre += patch.origin
    x, y = plane.from_pixels(as_points(centre))[0].tolist()
    merit = share**2 * patch.chroma * math.sqrt(radius)
    return Sighting(centre, radius, Pose(x, y), centre + radius * _AROUND, merit)


def _has_rim(patch: Patch, centre: complex, radius: float) -> bool:
    """A lamp's glow fades all round. Even a blurred ball is sharp on two sides."""
    rings = centre + np.outer(radius * np.linspace(0.6, 1.4, 5), _AROUND)
    steps = np.abs(np.diff(sample(patch.image, rings).astype(int), axis=0)).max(axis=(0, 2))
    return bool(np.sort(steps)[-_RAYS // 4] > _RIM * patch.chroma * min(radius / 12, 1))


def _whole(patch: Patch, contour: Image, blurred: bool) -> _Fit | None:
    """Perspective and motion blur stretch a ball but leave it symmetric. Hiding a part does not."""
    left, top, width, height = cv2.boundingRect(contour)
    rows, columns = patch.mask.shape
    if min(left, top, columns - left - width, rows - top - height) < 1:
        return None
    box = np.s_[top : top + height, left : left + width]
    rough = as_places(contour[(_SHARES * len(contour)).astype(int)])
    spokes = rough - complex(left + (width - 1) / 2, top + (height - 1) / 2)
    outwards = spokes * (_reach(min(width, height) / 2) / (np.abs(spokes) + 1e-9))
    outline = rough + outwards * colour_edges(profiles(patch.image, rough, outwards))
    m = cv2.moments(as_points(outline).astype(np.float32))
    area, spread = m["m00"], m["mu20"] * m["mu02"] - m["mu11"] ** 2
    if area < 1 or spread <= 0:
        return None
    radius = math.sqrt(area / math.pi)
    elliptic = area**2 / (4 * math.pi * math.sqrt(spread))  # 1 for an ellipse, 0.955 for a square
    stretch = math.hypot(m["mu20"] - m["mu02"], 2 * m["mu11"]) / (m["mu20"] + m["mu02"])
    # The outline's third harmonic, in pixels: about as far as it pulls the centroid.
    lopsided = math.hypot(m["mu30"] - 3 * m["mu12"], 3 * m["mu21"] - m["mu03"]) / (area * radius**2)
    excess = max(lopsided - 0.1 - 0.02 * radius, (0.975 - elliptic) * 3 * radius)
    allowed = max(_softness(patch, box, radius) / 2, 0.0) if blurred and excess > 0 else 0.0
    if elliptic < 0.963 or stretch > 0.6 or (excess > allowed):
        return None
    return complex(m["m10"], m["m01"]) / area, radius, 1.0 if excess <= 0 else 0.7


def _softness(patch: Patch, box: tuple[slice, slice], radius: float) -> float:
    """The width of the rim in which the colour fades, past a sharp edge's. It hides the outline."""
    fading = (patch.mask[box] > 0) & (patch.vivid[box] < 0.7 * patch.chroma)
    return min(np.count_nonzero(fading) / (math.tau * radius) - 1.0, 0.2 * radius)


def _partial(patch: Patch, pieces: list[Image]) -> _Fit | None:
    circle = _likeliest_circle(patch, [as_places(piece) for piece in pieces])
    if circle is None:
        return None
    centre, radius = circle
    for tolerance in (0.8 + 0.05 * radius, 0.3 + 0.03 * radius):
        rough, outwards = centre + radius * _AROUND, _reach(radius) * _AROUND
        outline = rough + outwards * colour_edges(profiles(patch.image, rough, outwards))
        agreed = patch.bounded_at(outline, outwards) & patch.contains(rough, 1.0)
        agreed &= np.abs(outline - rough) < tolerance
        if agreed.sum() < _LEAST_ARC * _RAYS:
            return None
        centre, radius = _circle_through(outline[agreed])
    share = float(agreed.mean())
    as_expected = patch.radius is not None and 0.8 < radius / patch.radius < 1.25
    # A ball is filled with its colour, and the colour does not run on past it.
    inside, outside = sample(patch.mask, centre + radius * np.outer((0.8, 1.25), _AROUND)) > 127
    least_arc, most_spill = (_LEAST_ARC, 0.3) if as_expected else (_LEAST_ARC_UNKNOWN, 0.1)
    if share < least_arc or inside[agreed].mean() < 0.7 or outside.mean() > most_spill:
        return None
    return (centre, radius, share) if as_expected or radius > 6 else None


def _likeliest_circle(patch: Patch, pieces: list[Places]) -> tuple[complex, float] | None:
    """Of the circles through three points of one piece, that which most of the contour follows."""
    triples = [
        piece[((_SHARES[:, None] + np.array([0, gap, 2 * gap])) % 1 * len(piece)).astype(int)]
        for piece in pieces
        for gap in (0.07, 0.14, 0.24)
    ]
    a, b, c = np.concatenate(triples).T
    b, c = b - a, c - a
    turn = (b.conj() * c).imag
    convex = turn < 0  # OpenCV's outer contours run anticlockwise, as seen
    a, b, c = a[convex], b[convex], c[convex]
    spokes = (np.abs(b) ** 2 * c - np.abs(c) ** 2 * b) / (2j * turn[convex])
    centres, radii = a + spokes, np.abs(spokes)
    usable = radii < (1.3 * patch.radius if patch.radius else max(patch.mask.shape) / 2)
    usable &= np.abs(centres - patch.centre) < 1.5 * radii
    contour = np.concatenate(pieces)
    contour = contour[:: len(contour) // 150 + 1]
    contour = contour[patch.contains(contour, 0.5)]
    if not usable.any() or not contour.size:
        return None
    centres, radii = centres[usable], radii[usable]
    misses = (np.abs(contour - centres[:, None]) - radii[:, None]) / (0.8 + 0.03 * radii[:, None])
    best = np.maximum(1 - misses**2, 0).sum(axis=1).argmax()
    following = contour[np.abs(misses[best]) < 1]
    return _circle_through(following) if len(following) > 4 else None


def _circle_through(places: Places) -> tuple[complex, float]:
    """Least squares in |z - c|² - r², which is linear."""
    mean = complex(places.mean())
    z = places - mean
    terms = np.column_stack([2 * z.real, 2 * z.imag, np.ones(len(z))])
    x, y, rest = np.linalg.lstsq(terms, np.abs(z) ** 2, rcond=None)[0].tolist()
    return mean + complex(x, y), math.sqrt(rest + x**2 + y**2)


def _reach(radius: float) -> float:
    return min(0.7 * radius, max(3.0, 0.1 * radius))
