"""The overview camera of the built-in worlds: a scene, drawn to a small fraction of a pixel."""

import cmath
import math

import cv2
import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.core.aruco import marker_cells
from qual_learner.core.camera import Image, Lens, TrackedObject
from qual_learner.core.colours import parse_colour
from qual_learner.core.errors import InputError
from qual_learner.core.projection import Plane, plane_at
from qual_learner.core.robot import Robot
from qual_learner.core.steps import Pose, Scene

_FLOOR, _TILE, _TRAY, _BODY, _INK, _PAPER = 186, 194, 222, 84, 24, 244  # grey levels
_TILES_ACROSS = 12
_NOISE_PATTERNS = 1 << 20
_CORNERS = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])


class SimulatedCamera:
    """Draws a robot's objects as its `camera` would see them, through `lens` if one is given."""

    def __init__(self, robot: Robot, rng: np.random.Generator, lens: Lens | None = None) -> None:
        camera = robot.camera
        if camera is None or camera.view is None:
            raise InputError(f"{robot.name}: drawing pictures needs a `camera` with a `height`.")
        for name, thing in robot.objects.items():
            if not thing.size or (thing.marker is None and not thing.colour):
                raise InputError(
                    f"{robot.name}: objects.{name}: drawing needs a size, and a colour or marker."
                )
        self._camera = camera
        self._rng = rng
        width, height = resolution = camera.view.resolution
        self._lowest_first = [
            (name, thing, plane_at(thing.height, camera, resolution, lens))
            for name, thing in sorted(robot.objects.items(), key=lambda item: item[1].height)
        ]
        self._cells = {
            name: _cells(thing, camera.dictionary) for name, thing in robot.objects.items()
        }
        self._floor = np.full((height, width, 3), _FLOOR, np.uint8)
        self._draw_floor(robot, plane_at(0.0, camera, resolution), camera.view.position[2])
        count = self._floor.size + _NOISE_PATTERNS if camera.noise else 0
        self._noise = np.rint(camera.noise * rng.standard_normal(count, np.float32)).astype("i2")

    def draw(self, scene: Scene) -> Image:
        image: Image = self._floor.copy()
        for name, thing, plane in self._lowest_first:
            if pose := scene.poses.get(name):
                _draw_object(image, plane, thing, self._cells[name], pose)
        if self._camera.blur:
            image = cv2.GaussianBlur(image, (0, 0), self._camera.blur)
        if self._camera.noise:  # fresh numbers for each pixel would take ten times all the rest
            start = self._rng.integers(_NOISE_PATTERNS)
            noise = self._noise[start : start + image.size].reshape(image.shape)
            image = cv2.add(image, noise, dtype=cv2.CV_8U)
        return image

    def _draw_floor(self, robot: Robot, floor: Plane, camera_height: float) -> None:
        if robot.world and robot.world.tray:
            side, cells = 2 * robot.world.tray.edge, np.full((1, 1, 3), _TRAY)
        else:
            chequer = np.indices((_TILES_ACROSS, _TILES_ACROSS, 1)).sum(axis=0) % 2
            side, cells = camera_height, np.where(chequer, _TILE, (_FLOOR,) * 3)
        _draw_cells(self._floor, floor, Pose(0.0, 0.0), side, cells.astype(float))


def _cells(thing: TrackedObject, dictionary: str) -> Floats:
    """An object's top as a grid of colours. A marker has a white rim, one cell wide."""
    if thing.marker is None:
        return np.array([[parse_colour(thing.colour).rgb[::-1]]], float)
    white = np.pad(marker_cells(thing.marker, dictionary), 1, constant_values=True)
    return np.where(white[..., None], _PAPER, (_INK,) * 3).astype(float)


def _draw_object(
    image: Image, plane: Plane, thing: TrackedObject, cells: Floats, pose: Pose
) -> None:
    if thing.marker is not None:
        side = thing.size * len(cells) / (len(cells) - 2)
        _draw_disc(image, plane, pose, side / math.sqrt(2), np.full(3, _BODY, float))
        _draw_cells(image, plane, pose._replace(heading=pose.heading + thing.askew), side, cells)
    elif thing.shape == "square":
        _draw_cells(image, plane, pose, thing.size, cells)
    else:
        _draw_disc(image, plane, pose, thing.size / 2, cells[0, 0])


def _draw_disc(image: Image, plane: Plane, pose: Pose, radius: float, colour: Floats) -> None:
    """Draw a sphere, which is round from every side."""
    centre = plane.to_pixels(np.array([pose[:2]], float))[0]
    radius *= plane.scale(centre)
    patch, pixels = _patch(image, centre + np.array([[-radius], [radius]]))
    if patch.size:
        distance = np.hypot(pixels[..., 0] - centre[0], pixels[..., 1] - centre[1])
        _blend(patch, colour, np.clip(radius + 0.5 - distance, 0, 1))


def _draw_cells(image: Image, plane: Plane, pose: Pose, side: float, cells: Floats) -> None:
    """Draw a level square of cells, each pixel the mean of what it covers."""
    centre, turn = complex(pose.x, pose.y), cmath.exp(1j * pose.heading)
    corners = plane.to_pixels((centre + turn * side / 2 * _CORNERS).view(float).reshape(4, 2))
    patch, pixels = _patch(image, corners)
    if min(patch.shape[:2]) < 2:
        return
    places = plane.from_pixels(pixels.reshape(-1, 2)).view(complex).reshape(patch.shape[:2])
    # Cell edges fall on whole numbers, with rows running down the print.
    grid = ((places - centre) * (len(cells) / side / turn)).conj() + len(cells) / 2 * (1 + 1j)
    row, column = (len(grid) - 1) // 2, (grid.shape[1] - 1) // 2
    right, down = grid[[row, row + 1], [column + 1, column]] - grid[row, column]
    lookups = []
    for along, footprint in (
        (grid.real.astype(np.float32), math.hypot(right.real, down.real)),
        (grid.imag.astype(np.float32), math.hypot(right.imag, down.imag)),
    ):
        edge = np.rint(along)
        lookups.append(edge - 1 + np.clip((along - edge) / footprint + 0.5, 0, 1))
    across, downwards = lookups
    texture = cells.astype(np.float32)
    colours = cv2.remap(texture, across, downwards, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    cover = cv2.remap(np.ones(cells.shape[:2], np.float32), across, downwards, cv2.INTER_LINEAR)
    _blend(patch, colours, cover)


def _patch(image: Image, points: Floats) -> tuple[Image, Floats]:
    """The part of the image around some points, and the coordinates of its pixels."""
    size = image.shape[1::-1]
    left, top = np.clip(points.min(axis=0) - 1, 0, size).astype(int)
    right, bottom = np.clip(points.max(axis=0) + 3, 0, size).astype(int)
    pixels = np.empty((bottom - top, right - left, 2))
    pixels[..., 0], pixels[..., 1] = np.arange(left, right), np.arange(top, bottom)[:, None]
    return image[top:bottom, left:right], pixels


def _blend(patch: Image, colours: Image, cover: Image) -> None:
    paint = np.broadcast_to(colours, patch.shape).astype(np.uint8)
    share = cover.astype(np.float32)
    patch[:] = cv2.blendLinear(paint, patch, share, 1 - share)
