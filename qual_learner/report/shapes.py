"""Flat shapes on the floor, in metres, for RViz and for the film."""

import math
from dataclasses import dataclass

from qual_learner.core.robot import Robot
from qual_learner.report.diagram import FONT_SIZE, Point
from qual_learner.report.palette import INK

SIDE = 400.0  # of the stage, in typographic points
PAGE = (1100.0, 620.0)  # the stage and the board beside it
_DEFAULT_HALF_SIDE = 3.0
_BORDER = 1.1


@dataclass(frozen=True)
class Area:
    """A filled polygon, all of which can be seen from its first corner."""

    corners: tuple[Point, ...]
    colour: str


@dataclass(frozen=True)
class Line:
    """`width` is in points."""

    points: tuple[Point, ...]
    colour: str
    width: float = 1.0


@dataclass(frozen=True)
class Text:
    """Centred on `place` or starting there. `size` is in points."""

    place: Point
    text: str
    colour: str = INK
    size: float = FONT_SIZE
    centred: bool = True


Shape = Area | Line | Text
Layers = dict[str, list[Shape]]  # later ones lie on top


@dataclass(frozen=True)
class Frame:
    """The square of floor that is in view. It sets the size of all text and lines."""

    x: float
    y: float
    half: float

    @staticmethod
    def of(robot: Robot | None) -> "Frame":
        """Take in the fence, or else what the camera sees."""
        guard, camera = (robot.guard, robot.camera) if robot else (None, None)
        xs: tuple[float, ...]
        ys: tuple[float, ...]
        if guard and guard.fence:
            xs, ys = guard.fence[::2], guard.fence[1::2]
        elif camera and camera.calibration:
            xs, ys = zip(*camera.calibration.floor, strict=True)
        elif camera and camera.height:
            across = camera.height * math.tan(camera.field_of_view / 2)
            return Frame(*camera.centre, across * min(camera.resolution) / camera.resolution[0])
        else:
            return Frame(0.0, 0.0, _DEFAULT_HALF_SIDE)
        half = _BORDER * max(max(xs) - min(xs), max(ys) - min(ys)) / 2
        return Frame((min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2, half)

    @property
    def point(self) -> float:
        """The length of a point, in metres."""
        return 2 * self.half / SIDE

    def page(self, across: float, down: float) -> Point:
        """A place given in points from the top left corner."""
        return self.x - self.half + across * self.point, self.y + self.half - down * self.point


def outline(corners: tuple[Point, ...], colour: str, width: float = 1.0) -> Line:
    return Line((*corners, corners[0]), colour, width)


def rectangle(left: float, bottom: float, right: float, top: float) -> tuple[Point, ...]:
    return (left, bottom), (right, bottom), (right, top), (left, top)


def square(centre: Point, half: float) -> tuple[Point, ...]:
    return rectangle(centre[0] - half, centre[1] - half, centre[0] + half, centre[1] + half)


def towards(origin: Point, angle: float, distance: float) -> Point:
    return origin[0] + distance * math.cos(angle), origin[1] + distance * math.sin(angle)


def arc(centre: Point, radius: float, start: float = 0, end: float = math.tau) -> tuple[Point, ...]:
    count = max(1, math.ceil((end - start) / math.tau * 36))
    return tuple(
        towards(centre, start + (end - start) * i / count, radius) for i in range(count + 1)
    )
