"""What stands beside the stage in RViz: the graphs, the findings and the current experiment."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from qual_learner.core.model import Model
from qual_learner.report.activity import Activity
from qual_learner.report.diagram import FONT_SIZE, Box, Diagram, Point
from qual_learner.report.findings import findings, headline
from qual_learner.report.palette import GREY, INK, box_colours
from qual_learner.report.sections import fit
from qual_learner.report.shapes import (
    PAGE,
    SIDE,
    Area,
    Frame,
    Layers,
    Line,
    Shape,
    Text,
    outline,
    rectangle,
)
from qual_learner.report.tree_layout import envisionment_diagram, tree_diagram

_TREE_LEFT, _STATES_LEFT, _TOP = SIDE + 30, SIDE + 440, 24.0
_TEXT_TOP, _TEXT_SIZE, _ROW = SIDE + 30, 11.0, 13.0
_FINDING_ROWS, _FINDING_COLUMNS, _CAPTION_COLUMNS = 17, 120, 66


@dataclass(frozen=True)
class _Pinned:
    """A diagram on the page, shrunk if it must be to fit `width`."""

    diagram: Diagram
    frame: Frame
    left: float
    width: float

    @cached_property
    def zoom(self) -> float:
        width, height = self.diagram.size
        return min(1.0, self.width / width, (SIDE - _TOP) / height)

    def place(self, point: Point) -> Point:
        return self.frame.page(self.left + self.zoom * point[0], _TOP + self.zoom * point[1])

    def corners(self, box: Box, margin: float = 0.0) -> tuple[Point, ...]:
        top, bottom = box.top - margin, box.top + box.height + margin
        return tuple(map(self.place, rectangle(box.left - margin, bottom, box.right + margin, top)))

    def shapes(self, title: str) -> Iterator[Shape]:
        size = FONT_SIZE * self.zoom
        if self.diagram.boxes:
            yield Text(self.frame.page(self.left + 6, 8), title, size=12, centred=False)
        for edge in self.diagram.edges:
            yield Line(tuple(map(self.place, edge.points)), edge.colour, self.zoom)
            if edge.directed:
                yield Area(tuple(map(self.place, edge.head)), edge.colour)
        for box in self.diagram.boxes:
            fill, border = box_colours(box.colour)
            yield Area(self.corners(box), fill)
            yield outline(self.corners(box), border, self.zoom)
            for y, line in box.rows:
                yield Text(self.place((box.x, y)), line, size=size)
        for label in self.diagram.labels:
            colour = INK if label.heading else GREY
            yield Text(self.place((label.x, label.y)), label.text, colour, size, label.centred)

    def lit(self, key: int | None) -> list[Shape]:
        return [
            outline(self.corners(box, 2), INK, 3) for box in self.diagram.boxes if box.key == key
        ]


class Board:
    """Laid out once for each model; only `live` changes from step to step."""

    def __init__(self, model: Model, frame: Frame) -> None:
        self._model, self._frame = model, frame
        self._tree = _Pinned(tree_diagram(model), frame, _TREE_LEFT, _STATES_LEFT - _TREE_LEFT - 10)
        width = PAGE[0] - _STATES_LEFT
        self._states = _Pinned(envisionment_diagram(model, width), frame, _STATES_LEFT, width)

    def fixed(self) -> Layers:
        sections = fit(findings(self._model), _FINDING_ROWS, _FINDING_COLUMNS)
        lines = [headline(self._model)]
        for section in sections:
            lines += ["", section.title]
            for finding in section.findings:
                lines += finding.lines(_FINDING_COLUMNS)
        return {
            "tree": list(self._tree.shapes("Qualitative tree")),
            "envisionment": list(self._states.shapes("Envisionment")),
            "findings": [self._paragraph(_TREE_LEFT + 6, lines)],
        }

    def live(self, activity: Activity) -> Layers:
        leaf, state = activity.leaf(self._model), activity.state(self._model)
        return {
            "current": self._tree.lit(leaf) + self._states.lit(state),
            "experiment": [self._paragraph(10, activity.caption(self._model, _CAPTION_COLUMNS))],
        }

    def _paragraph(self, left: float, lines: list[str]) -> Text:
        place = self._frame.page(left, _TEXT_TOP + len(lines) * _ROW / 2)
        return Text(place, "\n".join(lines), size=_TEXT_SIZE, centred=False)
