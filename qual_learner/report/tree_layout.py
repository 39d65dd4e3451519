"""Where the nodes of the qualitative tree and the states of the envisionment go."""

import cmath
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import networkx as nx

from qual_learner.core.model import Model
from qual_learner.core.tree_model import Extent, Transition
from qual_learner.core.wording import Wording
from qual_learner.report.diagram import FONT_SIZE, Box, Diagram, Edge, Label, box_size, text_width
from qual_learner.report.notation import branches, has_brief_signs, region, share_of, words_for
from qual_learner.report.palette import GREY, WHITE, behaviour_colours

_MARGIN = 6.0
_PAGE_WIDTH = 760.0
_FORK, _ROW_GAP = 10.0, 5.0
_STATE_GAP = 30.0
_LINE_LENGTH = 34
_MOST_LINES = 3
_MOST_DESCRIBED_STATES = 8  # in one ring
_ARROWS = {"+": "↑", "-": "↓"}


def movements(sensors: Sequence[str], directions: str) -> tuple[str, ...]:
    """A class in a few short lines: "bd↓ ba↑"."""
    pairs = zip(sensors, directions, strict=True)
    moves = [f"{name}{_ARROWS[sign]}" for name, sign in pairs if sign in _ARROWS]
    lines: list[list[str]] = []
    for move in moves:
        if lines and len(" ".join((*lines[-1], move))) <= _LINE_LENGTH:
            lines[-1].append(move)
        else:
            lines.append([move])
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 1 :] = [[f"and {sum(map(len, lines[_MOST_LINES - 1 :]))} more"]]
    return tuple(map(" ".join, lines)) or ("no change" if "0" in directions else "no claim",)


def tree_diagram(model: Model) -> Diagram:
    """The root is on the left, and the leaves line up on the right like a table's rows.

    A tree that would be too wide is indented instead, with each test above its branches.
    """
    if not model.tree.tree.nodes:
        return Diagram()
    spread = _tree_diagram(model, indented=False)
    return spread if spread.size[0] <= _PAGE_WIDTH else _tree_diagram(model, indented=True)


def _tree_diagram(model: Model, indented: bool) -> Diagram:
    words, tree = words_for(model), model.tree.tree
    boxes = _tree_boxes(model, indented)
    ends = {key: node for key, node in enumerate(tree.nodes) if not node.children}
    column = max(boxes[key].left for key in ends)
    beyond = column + max(boxes[key].width for key in ends) + _FORK
    notes = []
    for key, leaf in ends.items():
        box = boxes[key] = replace(boxes[key], x=column + boxes[key].width / 2)
        signs = leaf.behaviour.signs.replace("-", "−") if has_brief_signs(tree) else ""
        support = share_of(leaf, f"{leaf.count:,}")
        if signs:
            notes.append(Label(beyond, box.y, signs))
        notes.append(Label(beyond + 1.1 * FONT_SIZE * len(signs), box.y, support))
    edges = (
        _elbow(boxes[index], boxes[child], _interval(words, extent), indented)
        for index, node in enumerate(tree.nodes)
        for extent, child in branches(node)
    )
    return Diagram(tuple(boxes[key] for key in sorted(boxes)), tuple(edges), tuple(notes))


def _tree_boxes(model: Model, indented: bool) -> dict[int, Box]:
    words, tree, colours = words_for(model), model.tree.tree, behaviour_colours(model.tree)
    boxes: dict[int, Box] = {}

    def place(index: int, left: float, top: float) -> float:
        """Place a subtree below `top`, and return where it ends."""
        node, directions = tree.nodes[index], tree.nodes[index].behaviour.directions
        lines = (node.attribute.name,) if node.attribute else movements(tree.sensors, directions)
        width, height = box_size(lines)
        middle = top + height / 2
        if indented or not node.children:
            top += height + _ROW_GAP
        if node.children:
            reach = max(text_width(_interval(words, extent)) for extent, _ in branches(node))
            for child in node.children:
                top = place(child, left + (0 if indented else width) + reach + 2.4 * _FORK, top)
            if not indented:
                middle = (boxes[node.children[0]].y + boxes[node.children[-1]].y) / 2
                top += _ROW_GAP
        colour = WHITE if node.children else colours[directions]
        boxes[index] = Box(left + width / 2, middle, lines, colour, index)
        return top

    place(0, _MARGIN, 2 * _MARGIN)
    return boxes


def _interval(words: Wording, extent: Extent) -> str:
    name = extent.attribute.name
    if extent.low is None:
        return f"< {words.quantity(name, extent.high or 0.0)}"
    if extent.high is None:
        return f"> {words.quantity(name, extent.low)}"
    return " to ".join(words.ends(name, extent.low, extent.high))


def _elbow(parent: Box, child: Box, text: str, indented: bool) -> Edge:
    fork = (parent.left if indented else parent.right) + _FORK
    below, beside = (
        [(fork, parent.top + parent.height)],
        [(parent.right, parent.y), (fork, parent.y)],
    )
    points = (*(below if indented else beside), (fork, child.y), (child.left, child.y))
    label = Label(fork + 5, child.y - 6.5, text)
    return Edge(parent.key, child.key, points, GREY, label, directed=False)


def envisionment_diagram(model: Model, row_width: float = _PAGE_WIDTH) -> Diagram:
    """The states that one command links form a ring, under a heading that names the command."""
    words, envisionment = words_for(model), model.tree.envisionment
    boxes: dict[int, Box] = {}
    notes = []
    left, top, bottom = _MARGIN, _MARGIN, 0.0
    for members in _rings(model):
        extents = [envisionment.states[key].extents for key in members]
        shared = tuple(each for each in extents[0] if all(each in others for others in extents))
        heading = region(words, shared)
        ring = _ring(list(_state_boxes(words, model, members, shared)))
        width = max(1.1 * text_width(heading), *(box.right for box in ring))
        if left > _MARGIN and left + width > row_width:
            left, top = _MARGIN, bottom + 20
        notes.append(Label(left, top + 6, heading, heading=True))
        boxes |= {box.key: replace(box, x=box.x + left, y=box.y + top + 18) for box in ring}
        bottom = max(box.top + box.height for box in boxes.values())
        left += width + _STATE_GAP
    linked = {(each.source, each.target) for each in envisionment.transitions}
    edges = (
        _straight(boxes, each, both_ways=(each.target, each.source) in linked)
        for each in envisionment.transitions
        if each.source != each.target
    )
    return Diagram(tuple(boxes[key] for key in sorted(boxes)), tuple(edges), tuple(notes))


def _rings(model: Model) -> list[list[int]]:
    """Group the states by command, and order each group along its commonest transitions."""
    envisionment, motors = model.tree.envisionment, model.tree.tree.motors
    graph: nx.DiGraph = nx.DiGraph()
    graph.add_nodes_from(range(len(envisionment.states)))
    ranked = sorted(envisionment.transitions, key=lambda each: -each.count)
    graph.add_edges_from((each.source, each.target) for each in ranked)
    groups = graph.to_undirected()
    first_with: dict[tuple[Extent, ...], int] = {}
    for key, state in enumerate(envisionment.states):
        command = tuple(each for each in state.extents if each.attribute.numerator in motors)
        groups.add_edge(key, first_with.setdefault(command, key))
    rings = []
    for members in sorted(nx.connected_components(groups), key=min):
        starts = sorted(members, key=lambda key: (graph.in_degree(key) > 0, key))
        walks = (key for start in starts for key in nx.dfs_preorder_nodes(graph, start))
        rings.append(list(dict.fromkeys(walks)))
    return rings


def _state_boxes(
    words: Wording, model: Model, members: list[int], shared: tuple[Extent, ...]
) -> Iterator[Box]:
    """States are described if there is room, and otherwise only named, for the table to explain."""
    colours, sensors = behaviour_colours(model.tree), model.tree.tree.sensors
    states = {key: model.tree.envisionment.states[key] for key in members}
    details = {
        key: (
            *movements(sensors, state.behaviour.directions),
            *(words.extent(each) for each in state.extents if each not in shared),
        )
        for key, state in states.items()
    }
    roomy = len(members) <= _MOST_DESCRIBED_STATES and all(
        len(lines) <= 4 and max(map(len, lines)) <= _LINE_LENGTH for lines in details.values()
    )
    for key, (first, *rest) in details.items():
        lines = (f"Q{key + 1}: {first}", *rest) if roomy else (f"Q{key + 1}",)
        yield Box(0, 0, lines, colours[states[key].behaviour.directions], key)


def _ring(boxes: list[Box]) -> list[Box]:
    """Space boxes clockwise round an ellipse, from the top left, as tightly as they fit."""
    count = len(boxes)
    start = math.pi if count == 2 else -math.pi / 2 - math.pi / count
    spots = [cmath.rect(1, start + math.tau * i / count) for i in range(count)]
    steps = (spots[i] - spots[i - 1] for i in range(count))
    closest = min(max(abs(step.real), abs(step.imag)) for step in steps) or 1.0
    width, height = max(box.width for box in boxes), max(box.height for box in boxes)
    gap = _STATE_GAP if count <= _MOST_DESCRIBED_STATES else _STATE_GAP / 2
    left, top = min(spot.real for spot in spots), min(spot.imag for spot in spots)
    return [
        replace(
            box,
            x=width / 2 + (spot.real - left) / closest * (width + gap),
            y=height / 2 + (spot.imag - top) / closest * (height + gap),
        )
        for box, spot in zip(boxes, spots, strict=True)
    ]


def _straight(boxes: dict[int, Box], transition: Transition, both_ways: bool) -> Edge:
    source, target = boxes[transition.source], boxes[transition.target]
    along = complex(target.x - source.x, target.y - source.y)
    along /= abs(along)
    aside = -1j * along

    def border(box: Box, outward: complex) -> complex:
        reach = 1 / max(abs(outward.real) / (box.width + 3), abs(outward.imag) / (box.height + 3))
        return complex(box.x, box.y) + outward * reach / 2 + aside * 3 * both_ways

    start, end = border(source, along), border(target, -along)
    text = f"{transition.count:,}"
    spot = (start + end) / 2 + aside * (7 + abs(aside.real) * text_width(text) / 2)
    label = Label(spot.real, spot.imag, text, centred=True) if len(source.lines) > 1 else None
    return Edge(
        source.key, target.key, ((start.real, start.imag), (end.real, end.imag)), GREY, label
    )
