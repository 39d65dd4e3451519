"""Where the variables go in the picture of what moves what: one column for each stratum."""

import math
from collections import defaultdict
from itertools import pairwise
from statistics import fmean

import networkx as nx

from qual_learner.core.model import Model
from qual_learner.core.rule_model import Rule
from qual_learner.report.diagram import Box, Diagram, Edge, Label, Point, box_size, text_width
from qual_learner.report.palette import BLUE, GREY, INK, VERMILION, WHITE

STRATA_LEGEND = (
    "An arrow joins a cause to what it moves. Blue (+): they move the same way. "
    "Red (−): opposite ways. Grey: it depends. Solid is causal and dashed functional."
)
_CAUSES_IN_SMALL, _CAUSES_IN_LARGE, _LARGE = 3, 1, 20
_COLUMN_GAP, _ROW, _LANE = 80.0, 34.0, 10.0
_TOP, _APPROACH = 22.0, 16.0
_SWEEPS = 4
_SIGNS = {frozenset({1}): (BLUE, "+"), frozenset({-1}): (VERMILION, "−")}

Link = tuple[str, str]
Place = str | tuple[Link, int]  # a variable, or a long link where it crosses a column


def strata_diagram(model: Model) -> Diagram:
    """Each variable's surest causes are drawn; the table of rules has the rest."""
    strata = model.rules.strata
    column_of = {name: i for i, names in enumerate(strata) for name in names}
    if not model.rules.rules or not column_of:
        return Diagram()
    links = _strongest_links(model, column_of)
    routes: dict[Link, list[Place]] = {
        (cause, effect): [
            cause,
            *(((cause, effect), i) for i in range(column_of[cause] + 1, column_of[effect])),
            effect,
        ]
        for cause, effect in links
    }
    columns: list[list[Place]] = [list(names) for names in strata]
    for route in routes.values():
        for place in route[1:-1]:
            columns[int(place[1])].append(place)
    forward = (route for (a, b), route in routes.items() if column_of[a] < column_of[b])
    heights = _untangle(columns, nx.Graph(hop for route in forward for hop in pairwise(route)))

    boxes: dict[str, Box] = {}
    notes, spans = [], []
    left, motors = 6.0, set(model.schema.motor_names)
    for i, names in enumerate(strata):
        heading = f"S{i}: motors" if motors.issuperset(names) else f"S{i}"
        width = max([text_width(heading), *(box_size([name])[0] for name in names)])
        notes.append(Label(left + width / 2, 10, heading, centred=True, heading=True))
        for name in names:
            colour = INK if name in motors else WHITE
            boxes[name] = Box(left + width / 2, heights[name], (name,), colour, len(boxes))
        spans.append((left, left + width))
        left += width + _COLUMN_GAP

    edges = []
    for (cause, effect), rules in links.items():
        source, target = boxes[cause], boxes[effect]
        start, end = column_of[cause], column_of[effect]
        if start == end:
            points = _loop(source, target, spans[start][1])
        else:
            levels = [heights[place] for place in routes[cause, effect]]
            points = _flow(source, target, levels, spans[start : end + 1])
        edges.append(_edge(source, target, points, rules))
    return Diagram(tuple(boxes.values()), tuple(edges), tuple(notes))


def _strongest_links(model: Model, column_of: dict[str, int]) -> dict[Link, list[Rule]]:
    links: dict[Link, list[Rule]] = defaultdict(list)
    for rule in model.rules.rules:
        cause, effect = rule.cause.variable, rule.effect.variable
        placed = cause != effect and cause in column_of and effect in column_of
        if placed and column_of[cause] <= column_of[effect] and rule.effect.direction != 0:
            links[cause, effect].append(rule)

    def weakness(link: Link) -> tuple[int, float]:
        distance = abs(column_of[link[1]] - column_of[link[0]] - 1)
        return distance, -max(rule.interval[0] for rule in links[link])

    most = _CAUSES_IN_LARGE if len(column_of) > _LARGE else _CAUSES_IN_SMALL
    kept: dict[Link, list[Rule]] = {}
    for link in sorted(links, key=weakness):
        if sum(effect == link[1] for _, effect in kept) < most and link[::-1] not in kept:
            kept[link] = links[link]
    return kept


def _untangle(columns: list[list[Place]], hops: nx.Graph) -> dict[Place, float]:
    """Sugiyama's barycentre heuristic: order each column by where its neighbours are."""

    def room(place: Place) -> float:
        return _ROW if isinstance(place, str) else _LANE

    tallest = max(sum(map(room, column)) for column in columns)
    heights: dict[Place, float] = {}

    def stack(column: list[Place]) -> None:
        y = _TOP + (tallest - sum(map(room, column))) / 2
        for place in column:
            heights[place] = y + room(place) / 2
            y += room(place)

    def barycentre(place: Place, beside: list[Place]) -> float:
        near = [heights[other] for other in beside if hops.has_edge(place, other)]
        return fmean(near) if near else heights[place]

    for column in columns:
        stack(column)
    rightwards = list(pairwise(columns))
    for fixed, column in (rightwards + list(pairwise(columns[:0:-1]))) * _SWEEPS + rightwards:
        column.sort(key=lambda place: barycentre(place, fixed))
        stack(column)
    return heights


def _bezier(*controls: complex) -> list[Point]:
    a, b, c, d = controls
    spots = (
        (1 - t) ** 3 * a + 3 * t * (1 - t) ** 2 * b + 3 * t**2 * (1 - t) * c + t**3 * d
        for t in (i / 16 for i in range(17))
    )
    return [(spot.real, spot.imag) for spot in spots]


def _flow(source: Box, target: Box, heights: list[float], spans: list[Point]) -> list[Point]:
    """Run level through each column, and curve between them."""
    arrival = target.y + max(-6.0, min(6.0, (heights[-2] - target.y) / 5))
    points = [(source.right, source.y)]
    for (y0, y1), (before, after) in zip(
        pairwise([*heights[:-1], arrival]), pairwise(spans), strict=True
    ):
        start, end = complex(before[1], y0), complex(after[0] - _APPROACH, y1)
        pull = (end.real - start.real) / 2
        points += _bezier(start, start + pull, end - pull, end)
    return [*points, (target.left - 1, arrival)]


def _loop(source: Box, target: Box, column_right: float) -> list[Point]:
    """Join two variables of one stratum, round its right side."""
    towards = 5.0 if target.y > source.y else -5.0
    start = complex(source.right, source.y + towards)
    end = complex(target.right + 1, target.y - towards)
    bulge = column_right + min(16 + abs(end.imag - start.imag) / 5, _COLUMN_GAP / 2)
    return _bezier(start, complex(bulge, start.imag), complex(bulge, end.imag), end)


def _edge(source: Box, target: Box, points: list[Point], rules: list[Rule]) -> Edge:
    signs = frozenset(rule.cause.side * (rule.effect.direction or 0) for rule in rules)
    colour, sign = _SIGNS.get(signs, (GREY, ""))
    x, y = points[-1]
    x, y = x + math.copysign(11, x - target.x), y + math.copysign(6, y - target.y - 1)
    label = Label(x, y, sign, centred=True) if sign else None
    functional = all(rule.kind == "functional" for rule in rules)
    return Edge(source.key, target.key, tuple(points), colour, label, functional)
