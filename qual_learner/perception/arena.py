"""What lies on a calibrated floor: the fence that the camera can watch, and the ball."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from qual_learner.core.camera import Camera, Image, TrackedObject
from qual_learner.core.colours import NAMED_COLOURS
from qual_learner.core.errors import InputError
from qual_learner.core.projection import plane_at
from qual_learner.perception.blobs import ColourFinder
from qual_learner.perception.markers import read_markers
from qual_learner.perception.pixels import Sighting, as_points, sample

Fence = tuple[float, float, float, float]

_SMALLEST_SHARE = 0.5


def watched_fence(
    arena: tuple[float, float],
    camera: Camera,
    resolution: tuple[int, int],
    objects: Iterable[TrackedObject],
) -> Fence:
    """The arena, drawn in until a raised marker is wholly in view anywhere inside it."""
    raised = [
        plane_at(thing.height, camera, resolution) for thing in objects if thing.marker is not None
    ]
    along = np.linspace(-1, 1, 9)
    border = as_points(np.outer([1, 1j, -1, -1j], 1 + 1j * along))
    half = np.array(arena) / 2
    for inset in np.arange(0, _SMALLEST_SHARE * half.min(), 0.01):
        pixels = [plane.to_pixels(border * (half - inset)) for plane in raised]
        if all(((seen >= 0) & (seen < resolution)).all() for seen in pixels):
            x, y = (half - inset).round(3).tolist()
            return -x, -y, x, y
    raise InputError(
        "the robot's marker would be out of view in most of the arena. Raise the camera."
    )


def measure_ball(
    image: Image, camera: Camera, fence: Fence, ball: TrackedObject, any_colour: bool
) -> TrackedObject | None:
    """The ball inside the fence, with the colour and size that it has here, or None.

    Its own colour is looked for first; then, with `any_colour`, each that has a name.
    """
    resolution = (image.shape[1], image.shape[0])
    floor = plane_at(0.0, camera, resolution)

    def inside(colours: Iterable[str]) -> list[Sighting]:
        found: list[Sighting] = []
        for colour in colours:
            for seen in ColourFinder(TrackedObject(colour), floor).anywhere(image, None, True):
                x, y, _ = seen.pose
                is_new = all(abs(seen.centre - other.centre) > other.radius for other in found)
                if is_new and fence[0] < x < fence[2] and fence[1] < y < fence[3]:
                    found.append(seen)
        return found

    found = inside([ball.colour])
    if any_colour and not found:  # a robot's lamps are round and vivid too
        markers = [corners for _, corners in read_markers(image, camera.dictionary)]
        found = [
            seen
            for seen in inside(NAMED_COLOURS)
            if all(abs(seen.centre - m.mean()) > 1.6 * abs(m[2] - m[0]) for m in markers)
        ]
    if not found:
        return None
    if len(found) > 1:
        places = ", ".join(f"({seen.centre.real:.0f}, {seen.centre.imag:.0f})" for seen in found)
        raise InputError(
            f"more than one thing in the arena could be the ball, at pixels {places}. "
            "Take the others out, or name its colour with --ball."
        )
    (seen,) = found
    face = seen.centre + np.outer((0.2, 0.4, 0.6), seen.outline - seen.centre)
    blue, green, red = np.median(sample(image, face).reshape(-1, 3), axis=0).astype(int)
    radius = 0.0
    for _ in range(3):  # its centre is a radius above the floor, and so looks a little larger
        radius = seen.radius / plane_at(radius, camera, resolution).scale(as_points(seen.centre)[0])
    colour = f"#{red:02x}{green:02x}{blue:02x}"
    return replace(ball, colour=colour, size=round(2 * radius, 4), height=round(radius, 4))
