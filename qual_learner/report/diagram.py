"""A graph that has been laid out, ready for matplotlib, Qt, RViz or DOT.

Lengths are in points, from the top left corner, with y downwards.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import east_asian_width

FONT_SIZE = 9.0
LINE_HEIGHT = 12.0
_PADDING = 6.0

Point = tuple[float, float]


@dataclass(frozen=True)
class Box:
    """A node, centred on (x, y). `key` is its index among the tree's nodes or the states."""

    x: float
    y: float
    lines: tuple[str, ...]
    colour: str
    key: int

    @property
    def width(self) -> float:
        return box_size(self.lines)[0]

    @property
    def height(self) -> float:
        return box_size(self.lines)[1]

    @property
    def left(self) -> float:
        return self.x - self.width / 2

    @property
    def right(self) -> float:
        return self.x + self.width / 2

    @property
    def top(self) -> float:
        return self.y - self.height / 2

    @property
    def rows(self) -> list[tuple[float, str]]:
        """Each line, with the y of its middle."""
        first = self.y - (len(self.lines) - 1) * LINE_HEIGHT / 2
        return [(first + i * LINE_HEIGHT, line) for i, line in enumerate(self.lines)]


@dataclass(frozen=True)
class Label:
    """Text that starts at x, or is centred on it, and is centred on y."""

    x: float
    y: float
    text: str
    centred: bool = False
    heading: bool = False


@dataclass(frozen=True)
class Edge:
    """A line through `points`, between the boxes whose keys are `source` and `target`."""

    source: int
    target: int
    points: tuple[Point, ...]
    colour: str
    label: Label | None = None
    dashed: bool = False
    directed: bool = True

    @property
    def head(self) -> tuple[Point, ...]:
        """The corners of its arrowhead."""
        if not self.directed:
            return ()
        before, tip = (complex(*point) for point in self.points[-2:])
        back = 6 * (before - tip) / abs(before - tip)
        return tuple(
            (z.real, z.imag) for z in (tip, tip + back * (1 + 0.4j), tip + back * (1 - 0.4j))
        )


@dataclass(frozen=True)
class Diagram:
    boxes: tuple[Box, ...] = ()
    edges: tuple[Edge, ...] = ()
    notes: tuple[Label, ...] = ()

    @property
    def labels(self) -> tuple[Label, ...]:
        return self.notes + tuple(edge.label for edge in self.edges if edge.label)

    @property
    def size(self) -> Point:
        corners = [
            *((box.right, box.top + box.height) for box in self.boxes),
            *(point for edge in self.edges for point in edge.points),
            *(
                (label.x + text_width(label.text) * (0.5 if label.centred else 1.1), label.y + 6)
                for label in self.labels
            ),
        ]
        width, height = (max((corner[i] for corner in corners), default=0.0) for i in (0, 1))
        return width + _PADDING, height + _PADDING


def text_width(text: str) -> float:
    """A generous estimate, since each viewer has fonts of its own."""
    return FONT_SIZE * sum(map(_em_width, text))


def box_size(lines: Sequence[str]) -> Point:
    return max(map(text_width, lines)) + 2 * _PADDING, len(lines) * LINE_HEIGHT + _PADDING


def _em_width(character: str) -> float:
    if character in " ./:,-()|iljftr":
        return 0.37
    if character in "mwMW%" or east_asian_width(character) in "WF":
        return 1.0
    return 0.84 if character in "<>=+↑↓" else 0.72 if character.isupper() else 0.63
