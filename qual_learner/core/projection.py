"""Between a picture's pixels and level planes in the world. Points are arrays of shape (n, 2)."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.core.camera import Camera, Lens
from qual_learner.core.errors import InputError

_NO_MOTION = np.zeros(3)
_Y_UP = np.diag([1.0, -1.0, 1.0])
_ROUNDS_OF_CORRECTION = 3
_TILE = 16  # pixels


@dataclass(frozen=True, eq=False)
class Plane:
    """One level plane, as a camera sees it.

    Attributes:
        homography: From the plane to undistorted pixels.
        metric: The plane is in metres. Otherwise it is the picture itself, with y turned up.
    """

    homography: Floats
    lens: Lens | None = None
    metric: bool = True
    _scales: dict[tuple[int, int], float] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def _inverse(self) -> Floats:
        return np.asarray(np.linalg.inv(self.homography), float)

    def from_pixels(self, pixels: Floats) -> Floats:
        return _transform(undistort(pixels, self.lens), self._inverse)

    def to_pixels(self, points: Floats) -> Floats:
        return distort(_transform(points, self.homography), self.lens)

    def scale(self, pixel: Floats) -> float:
        """Pixels to the metre near `pixel`, in the direction that is not foreshortened."""
        here, right, below = self.from_pixels(pixel + np.array([[0.0, 0], [1, 0], [0, 1]]))
        a, b = complex(*(right - here)), complex(*(below - here))
        return 2 / abs(abs(a + 1j * b) - abs(a - 1j * b))  # of the least singular value

    def scale_near(self, pixel: complex) -> float:
        """The scale to within a few percent, remembered for each tile of the picture."""
        tile = (round(pixel.real / _TILE), round(pixel.imag / _TILE))
        if tile not in self._scales:
            self._scales[tile] = self.scale(np.array(tile, float) * _TILE)
        return self._scales[tile]


def plane_at(
    height: float, camera: Camera, resolution: tuple[int, int], lens: Lens | None = None
) -> Plane:
    """The plane `height` above the floor, in pictures of this width and height."""
    view = camera.view
    if view is None:
        return Plane(_Y_UP, metric=False)
    x, y, z = view.position
    if height >= z:
        raise InputError(f"An object's height, {height} m, must be less than the camera's, {z} m.")
    lens = view.lens if camera.calibration else lens  # its pixels were measured through that one
    lens = resized_lens(lens, resolution) if lens and any(lens.distortion) else None
    pixels = (np.array(view.pixels) + 0.5) * _zoom(view.resolution, resolution) - 0.5
    if camera.calibration:  # measured through the lens, as an ideal camera's pixels were not
        pixels = undistort(pixels, lens)
    # A raised point hides the point on the floor that is further out from under the camera.
    outwards = np.array([[z, 0, -height * x], [0, z, -height * y], [0, 0, z - height]])
    return Plane(homography(np.array(view.floor), pixels) @ outwards, lens)


def homography(source: Floats, target: Floats) -> Floats:
    """The homography that takes four points to four others."""
    matrix = cv2.getPerspectiveTransform(source.astype(np.float32), target.astype(np.float32))
    return np.asarray(matrix, float)


def resized_lens(lens: Lens, resolution: tuple[int, int]) -> Lens:
    zoom = _zoom(lens.resolution, resolution)
    fx, fy, cx, cy = lens.matrix
    matrix = (fx * zoom, fy * zoom, (cx + 0.5) * zoom - 0.5, (cy + 0.5) * zoom - 0.5)
    return Lens(resolution, matrix, lens.distortion, lens.model)


def distort(pixels: Floats, lens: Lens | None) -> Floats:
    if lens is None or not any(lens.distortion):
        return pixels
    rays = (pixels - lens.matrix[2:]) / lens.matrix[:2]
    bending = np.array(lens.distortion, float)
    if lens.model == "equidistant":
        bent = cv2.fisheye.distortPoints(rays[None], lens.intrinsics, bending)
    else:
        ahead = np.column_stack([rays, np.ones(len(rays))])
        bent, _ = cv2.projectPoints(ahead, _NO_MOTION, _NO_MOTION, lens.intrinsics, bending)
    return np.asarray(bent, float).reshape(-1, 2)


def undistort(pixels: Floats, lens: Lens | None) -> Floats:
    if lens is None or not any(lens.distortion):
        return pixels
    matrix, bending = lens.intrinsics, np.array(lens.distortion, float)

    def straighten(points: Floats) -> Floats:
        undo = cv2.fisheye.undistortPoints if lens.model == "equidistant" else cv2.undistortPoints
        return np.asarray(undo(points[:, None], matrix, bending, P=matrix), float).reshape(-1, 2)

    # OpenCV stops after five iterations, pixels short in the corners of a wide lens.
    rough = straight = straighten(pixels)
    for _ in range(_ROUNDS_OF_CORRECTION):
        miss = rough - straighten(distort(straight, lens))
        straight = straight + miss
        if np.abs(miss).max() < 0.05:
            break
    return straight


def _transform(points: Floats, matrix: Floats) -> Floats:
    return np.asarray(cv2.perspectiveTransform(points[None], matrix)[0], float)


def _zoom(described: tuple[int, int], found: tuple[int, int]) -> float:
    zoom = found[0] / described[0]
    if abs(described[1] * zoom - found[1]) > 1:
        raise InputError(
            f"The picture is {found[0]}×{found[1]}, but the camera is described for "
            f"{described[0]}×{described[1]}, another shape. Set the camera to that, or "
            "run `qual_learner calibrate` again."
        )
    return zoom
