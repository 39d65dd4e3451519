"""Finding things by colour: patches of the right hue that stand out, then the shape in them."""

import math
from collections.abc import Iterator

import cv2

from qual_learner.core.camera import Image, TrackedObject
from qual_learner.core.colours import Colour, parse_colour
from qual_learner.core.projection import Plane
from qual_learner.perception.balls import fit_ball, fit_clean_ball
from qual_learner.perception.pixels import Patch, Sighting, window
from qual_learner.perception.squares import fit_square

_FAINTEST = 24  # chroma, of 255
_SEARCH_LEVELS = (_FAINTEST, 60, 110, 160)
# Where to draw the outline, as a share of the thing's own chroma. A low level keeps a ball's
# shaded side, and a high one parts it from skin or wood.
_ATTEMPTS = {
    "round": ((0.2, fit_clean_ball), (0.45, fit_ball), (0.7, fit_ball)),
    "square": ((0.45, fit_square), (0.7, fit_square)),
}
_SMALLEST = 2.5  # radius, in pixels
_MOST_SEEDS = 12
_SIZE_RATIO = 1.4


class ColourFinder:
    unique = False

    def __init__(self, thing: TrackedObject, plane: Plane) -> None:
        self._thing = thing
        self._plane = plane
        self._colour = parse_colour(thing.colour)
        self._sized = plane.metric and thing.size > 0

    def near(self, image: Image, last: Sighting, shift: complex) -> Sighting | None:
        radius = last.radius
        return self._measure(image, last.centre + shift, radius, 1.8 * radius + 4, radius)

    def anywhere(self, image: Image, radius: float | None, thorough: bool) -> list[Sighting]:
        height, width = image.shape[:2]
        radius = self._true_radius(complex(width, height) / 2) or radius
        stride = max(int(radius / 3), 1) if radius else max(max(height, width) // 640, 1)
        if thorough and not self._sized:
            stride = min(stride, 2)
        small = cv2.resize(image, None, None, 1 / stride, 1 / stride, cv2.INTER_NEAREST)
        seeds = sorted(_seeds(vividness(small, self._colour), stride), key=lambda seed: -seed[0])
        found: list[Sighting] = []
        tried = 0
        for _, centre, extent in seeds:
            expected = self._true_radius(centre)
            is_found = any(abs(centre - other.centre) < other.radius for other in found)
            if is_found or (expected and not 0.3 < extent / expected < 4):
                continue
            reach = 2.5 * max(extent, expected or 0) + 2 * stride + 4
            sighting = self._measure(image, centre, extent, reach, expected or radius)
            if sighting and all(abs(sighting.centre - o.centre) > o.radius for o in found):
                found.append(sighting)
            if (tried := tried + 1) == _MOST_SEEDS:
                break
        return found

    def _true_radius(self, centre: complex) -> float | None:
        if not self._sized:
            return None
        return self._thing.size / 2 * self._plane.scale_near(centre)

    def _measure(
        self, image: Image, centre: complex, extent: float, reach: float, radius: float | None
    ) -> Sighting | None:
        """Fit the shape to the colour within `extent` of `centre`. `radius` is its likely size."""
        part, origin = window(image, centre, reach)
        if min(part.shape[:2]) < 3:
            return None
        vivid = vividness(part, self._colour)
        core, _ = window(vivid, centre - origin, extent)
        peak = cv2.minMaxLoc(cv2.blur(core, (3, 3)))[1] if core.size else 0.0
        if peak < _FAINTEST:
            return None
        for level, fit in _ATTEMPTS[self._thing.shape]:
            _, mask = cv2.threshold(vivid, level * peak, 255, cv2.THRESH_BINARY)
            contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
            pieces = [piece for piece in contours if len(piece) > max(4 * _SMALLEST, extent)]
            if not pieces:
                return None
            patch = Patch(part, vivid, mask, origin, pieces, centre - origin, radius, peak)
            sighting = fit(patch, self._plane, self._thing.size if self._sized else None)
            if sighting and self._plausible(sighting):
                return sighting
        return None

    def _plausible(self, sighting: Sighting) -> bool:
        ratio = sighting.radius / (self._true_radius(sighting.centre) or sighting.radius)
        return sighting.radius >= _SMALLEST and 1 / _SIZE_RATIO < ratio < _SIZE_RATIO


def vividness(image: Image, colour: Colour) -> Image:
    """Each pixel's chroma, from 0 to 255, or 0 where it is of another hue or too pale."""
    hsv = cv2.cvtColor(image, cv2.COLOR_BGR2HSV)
    first, last = colour.hues[0] / 2, colour.hues[1] / 2  # OpenCV's hues run to 180
    palest = 255 * colour.least_saturation
    if first <= last:
        mask = cv2.inRange(hsv, (first, palest, 0), (last, 255, 255))
    else:
        mask = cv2.inRange(hsv, (first, palest, 0), (180, 255, 255))
        mask = cv2.bitwise_or(mask, cv2.inRange(hsv, (0, palest, 0), (last, 255, 255)))
    _, saturation, value = cv2.split(hsv)
    return cv2.multiply(cv2.bitwise_and(saturation, mask), value, scale=1 / 255)


def _seeds(vivid: Image, stride: int) -> Iterator[tuple[float, complex, float]]:
    """The promise, centre and radius of each compact patch, at each of several levels of chroma."""
    brightest = cv2.minMaxLoc(vivid)[1]
    for level in _SEARCH_LEVELS:
        if level >= brightest:
            return
        _, mask = cv2.threshold(vivid, level, 255, cv2.THRESH_BINARY)
        # A list, since a ball may lie on a mat within a floor of the ball's own hue.
        contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        for contour in contours:
            if len(contour) * stride < 4 * _SMALLEST:
                continue
            area = -cv2.contourArea(contour, oriented=True)  # negative for a hole
            (x, y), radius = cv2.minEnclosingCircle(contour)
            fullness = area / (math.pi * radius**2)
            if fullness > 0.15:
                promise = fullness * level * min(radius * stride, 20)
                yield promise, complex(x, y) * stride, (radius + 0.5) * stride
