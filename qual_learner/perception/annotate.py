"""The tracker's findings, drawn over its picture."""

import cmath

import cv2
import numpy as np

from qual_learner.core.camera import Image
from qual_learner.core.projection import plane_at
from qual_learner.perception.pixels import Places, as_places, as_points
from qual_learner.perception.tracker import Tracker

_SEEN, _UNSEEN, _FENCE, _SHADOW = (60, 255, 60), (80, 80, 255), (0, 230, 255), (0, 0, 0)  # BGR
_FRACTION_BITS = 4
_ALONG = np.linspace(0, 1, 16, endpoint=False)  # a lens bends the fence


def annotate(
    image: Image, tracker: Tracker, fence: tuple[float, float, float, float] | None = None
) -> Image:
    """A copy of the picture last tracked, with outlines, headings, the fence and what is unseen."""
    picture = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image.copy()
    height, width = picture.shape[:2]
    if fence and tracker.camera.view:
        left, bottom, right, top = fence
        corners = np.array([left, right, right, left]) + 1j * np.array([bottom, bottom, top, top])
        points = corners[:, None] + (np.roll(corners, -1) - corners)[:, None] * _ALONG
        floor = plane_at(0.0, tracker.camera, (width, height), tracker.lens)
        _line(picture, as_places(floor.to_pixels(as_points(points))), _FENCE)
    for name, sighting in tracker.sightings.items():
        centre, thing = sighting.centre, tracker.objects[name]
        _line(picture, sighting.outline, _SEEN)
        if thing.marker is not None:
            a, b, c, d = sighting.outline
            front = (b - a + c - d) / 2 * cmath.exp(1j * thing.askew)
            _line(picture, centre + front * np.array([0, 1.3, 1 + 0.2j, 1 - 0.2j, 1.3]), _SEEN)
        _label(picture, name, centre + sighting.radius * (1 - 1.5j), _SEEN)
    if unseen := [name for name in tracker.objects if name not in tracker.sightings]:
        _label(picture, "unseen: " + ", ".join(unseen), (1 + 2.5j) * width / 80, _UNSEEN)
    return picture


def _line(picture: Image, places: Places, colour: tuple[int, int, int]) -> None:
    points = np.rint(as_points(places).clip(-1e5, 1e5) * 2**_FRACTION_BITS).astype(np.int32)
    thickness = max(picture.shape[1] // 800, 1)
    cv2.polylines(picture, [points], True, colour, thickness, cv2.LINE_AA, _FRACTION_BITS)


def _label(picture: Image, text: str, place: complex, colour: tuple[int, int, int]) -> None:
    scale = max(picture.shape[1] / 1600, 0.45)
    left, base = int(place.real), int(place.imag)
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    cv2.rectangle(picture, (left - 2, base - height - 2), (left + width, base + below), _SHADOW, -1)
    cv2.putText(
        picture, text, (left, base), cv2.FONT_HERSHEY_SIMPLEX, scale, colour, 1, cv2.LINE_AA
    )
