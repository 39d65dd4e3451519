"""The floor mapping and the camera's place, from four markers on the corners of a rectangle."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.core.camera import Calibration, Image, Lens, four_points, turning_sense
from qual_learner.core.errors import InputError
from qual_learner.core.projection import Plane, homography, resized_lens, undistort
from qual_learner.perception.markers import MarkerShape, read_markers
from qual_learner.perception.pixels import as_points

_UNIT_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
_FIELDS_OF_VIEW = np.radians(np.linspace(20, 130, 441))
_LAID_WITHIN = 0.002  # of the arena's diagonal: how well people lay out a rectangle
_HEIGHT_WITHIN = 0.25
_SHAPE_WITHIN = 0.08
_SIZE_WITHIN = 0.15
_MISFIT_NOISE = 0.003


@dataclass(frozen=True)
class Survey:
    """A calibration, and what to check it by.

    Attributes:
        arena: The width and depth between the corner markers' centres, in metres.
        corner_size: The side of a corner marker, measured on the calibrated floor.
        corner_pixels: The side of the smallest, in the picture.
    """

    calibration: Calibration
    arena: tuple[float, float]
    corner_size: float
    corner_pixels: float


def find_corners(image: Image, markers: Sequence[int], dictionary: str) -> Floats:
    """The four markers' corners, (4, 4, 2), anticlockwise as seen from the bottom left one."""
    shapes = {marker: MarkerShape(marker, dictionary) for marker in markers}
    seen = read_markers(image, dictionary)
    ids = sorted(marker for marker, _ in seen)
    if any(ids.count(marker) != 1 for marker in markers):
        raise InputError(
            f"expected one each of the corner markers {', '.join(map(str, markers))}, but found "
            f"{', '.join(map(str, ids)) or 'no marker'}. Each must lie flat and wholly in view, "
            "20 pixels wide or more, in a picture that is not mirrored."
        )
    quads = np.array([shapes[i].refine(image, quad)[0] for i, quad in seen if i in shapes])
    spokes = (quads.mean(axis=1) - quads.mean()).conj()
    around = np.argsort(np.angle(spokes))
    first_sides = np.roll(spokes[around], -1) - spokes[around]
    around = np.roll(around, -int(np.abs(np.angle(first_sides)).argmin()))
    return as_points(quads[around]).reshape(4, 4, 2)


def survey_floor(
    quads: Floats,
    resolution: tuple[int, int],
    corner_size: float,
    arena: tuple[float, float] | None = None,
    lens: Lens | None = None,
    camera_height: float | None = None,
) -> Survey:
    """Put the origin in the arena's middle, with +x along the side nearest the picture's bottom.

    Without `arena`, the markers' printed size gives the scale. A `lens` is left out if the markers
    are clearly squarer without it: some drivers publish a sample lens until they are calibrated.
    """
    if lens and any(lens.distortion) and turning_sense(quads.mean(axis=1)):
        # A wrong lens is also the likeliest reason for a view's being refused.
        bent = _misfit(_on_unit_floor(quads, resized_lens(lens, resolution)))
        if bent > 2 * _misfit(_on_unit_floor(quads, None)) + _MISFIT_NOISE:
            try:
                return _survey(quads, resolution, corner_size, arena, None, camera_height)
            except InputError as error:
                raise InputError(f"its lens does not fit, and without that {error}") from None
    return _survey(quads, resolution, corner_size, arena, lens, camera_height)


def _on_unit_floor(quads: Floats, lens: Lens | None) -> Floats:
    """The markers' corners, on a floor on which their centres make a unit square."""
    unit = Plane(homography(_UNIT_SQUARE, undistort(quads.mean(axis=1), lens)), lens)
    return unit.from_pixels(quads.reshape(-1, 2)).reshape(4, 4, 2)


def _arena_in_markers(shapes: Floats) -> Floats:
    """Each marker's side is 1 long, which is linear in the squares of the arena's two sides."""
    sides = (np.roll(shapes, -1, axis=1) - shapes).reshape(-1, 2)
    return np.sqrt(np.abs(np.linalg.lstsq(sides**2, np.ones(len(sides)), rcond=None)[0]))


def _misfit(shapes: Floats) -> float:
    """The root mean square share by which they are off equal squares, in the arena that suits."""
    return float(np.std(_sides_and_diagonals(shapes * _arena_in_markers(shapes))))


def _sides_and_diagonals(shapes: Floats) -> Floats:
    """Shape (2, 4, 4). Diagonals are over √2, so that a square's are all equal."""
    spans = [np.roll(shapes, by, axis=1) - shapes for by in (1, 2)]
    return np.asarray(np.linalg.norm(spans, axis=3) / np.array([1, math.sqrt(2)])[:, None, None])


def _survey(
    quads: Floats,
    resolution: tuple[int, int],
    corner_size: float,
    arena: tuple[float, float] | None,
    lens: Lens | None,
    camera_height: float | None,
) -> Survey:
    lens = resized_lens(lens, resolution) if lens else None
    pixels = quads.mean(axis=1)
    if not turning_sense(pixels):
        raise InputError("the corner markers are not on the corners of a rectangle.")
    straight = undistort(pixels, lens)
    shapes = _on_unit_floor(quads, lens)
    width, depth = arena or (corner_size * _arena_in_markers(shapes)).tolist()
    floor = _UNIT_SQUARE * (width, depth)
    size = _check_squares(shapes * (width, depth), arena)
    if abs(size / corner_size - 1) > _SIZE_WITHIN:  # the guard's distances would all be wrong
        raise InputError(
            f"in an arena of {width:g} × {depth:g} m the corner markers would be {size:.3f} m "
            f"wide, not {corner_size:g}. Check --arena and --corner-size, both in metres."
        )
    position = _camera_position(floor, straight, resolution, lens, camera_height)
    calibration = Calibration(
        resolution, four_points(floor.round(4)), four_points(pixels.round(2)), position, lens
    )
    smallest = np.linalg.norm(np.roll(quads, 1, axis=1) - quads, axis=2).mean(axis=1).min()
    return Survey(calibration, (width, depth), size, float(smallest))


def _check_squares(shapes: Floats, arena: tuple[float, float] | None) -> float:
    """On a floor that is mapped rightly, the markers are equal squares. Give their side."""
    lengths = _sides_and_diagonals(shapes)
    size = float(lengths[0].mean())
    error = float(np.abs(lengths / size - 1).max())
    if not error < _SHAPE_WITHIN:
        given = "--arena is the width across the picture, then the depth; " if arena else ""
        raise InputError(
            f"on this floor the corner markers would be {error:.0%} off equal squares. Check that "
            f"{given}their centres make a rectangle, with equal diagonals; and that the lens does "
            "not bend straight lines, or else calibrate it and use its topic."
        )
    return size


def _camera_position(
    floor: Floats,
    pixels: Floats,
    resolution: tuple[int, int],
    lens: Lens | None,
    camera_height: float | None,
) -> tuple[float, float, float]:
    """A lens gives the focal length. Otherwise the camera's height does, or a slanting view."""
    width, height = resolution
    focals = (width / 2 / np.tan(_FIELDS_OF_VIEW / 2)).tolist()
    middle = ((width - 1) / 2, (height - 1) / 2)
    lenses = [lens] if lens else [Lens(resolution, (f, f, *middle)) for f in focals]
    fits = [_locate(floor, pixels, option.intrinsics) for option in lenses]
    positions, misses = np.array([fit[0] for fit in fits]), np.array([fit[1] for fit in fits])
    heights = positions[:, 2]
    costs = (misses / (_LAID_WITHIN * math.dist(pixels[0], pixels[2]))) ** 2
    if camera_height:
        costs += ((heights / camera_height - 1) / 0.01) ** 2
    best = int(costs.argmin())
    if camera_height and abs(heights[best] / camera_height - 1) > _HEIGHT_WITHIN:
        raise InputError(
            f"--camera-height is {camera_height:g} m, but this view is from {heights[best]:.2f} m "
            "or so. Check that it and the arena's size are in metres."
        )
    if np.abs(heights[costs < costs[best] + 4] / heights[best] - 1).max() > _HEIGHT_WITHIN:
        raise InputError(
            "this view does not show how high the camera is, which places the robot's raised "
            "marker. Measure from the floor to the lens, and give it as --camera-height METRES."
        )
    x, y, z = positions[best].round(3).tolist()
    return x, y, z


def _locate(floor: Floats, pixels: Floats, intrinsics: Floats) -> tuple[Floats, float]:
    """Where a camera with these intrinsics is, and by how many pixels it misses in all."""
    points, straight = np.column_stack([floor, np.zeros(4)]), np.zeros(5)
    _, turn, shift = cv2.solvePnP(points, pixels, intrinsics, straight)
    seen = cv2.projectPoints(points, turn, shift, intrinsics, straight)[0][:, 0]
    position = -cv2.Rodrigues(turn)[0].T @ shift.ravel()
    return np.asarray(position, float), float(np.linalg.norm(seen - pixels))
