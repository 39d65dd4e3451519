"""The qualitative states that the robot has been in, and which led to which."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from qual_learner.core.arrays import Ints
from qual_learner.core.tree_model import Attribute, Envisionment, Extent, State, Transition, Tree
from qual_learner.core.variables import Schema
from qual_learner.ppade.coverage import MOST_AXES, Coverage
from qual_learner.ppade.lookup import attribute_values
from qual_learner.ppade.samples import Samples


def envision(tree: Tree, samples: Samples) -> Envisionment:
    """Cut the leaves at the landmarks that other leaves have found, and follow the samples."""
    regions = [State(extents, tree.nodes[leaf].behaviour, 0) for leaf, extents in _regions(tree)]
    counted = count_states(Envisionment(tuple(regions)), samples)
    visited = [index for index, state in enumerate(counted.states) if state.count]
    return Envisionment(
        tuple(counted.states[index] for index in visited),
        tuple(
            Transition(visited.index(move.source), visited.index(move.target), move.count)
            for move in counted.transitions
        ),
    )


def count_states(envisionment: Envisionment, samples: Samples) -> Envisionment:
    """Add more samples to the counts of the states and transitions."""
    states = _states_at(envisionment.states, samples)
    counts = np.bincount(states + 1, minlength=len(envisionment.states) + 1)[1:].tolist()
    moved = (np.diff(states) != 0) & (np.diff(samples.holds) == 0)
    moved &= (states[:-1] >= 0) & (states[1:] >= 0)
    moves = Counter(zip(states[:-1][moved].tolist(), states[1:][moved].tolist(), strict=True))
    moves.update({(move.source, move.target): move.count for move in envisionment.transitions})
    # Noise crosses a border back and forth; what is left over is the robot's doing.
    net = moves - Counter({(target, source): count for (source, target), count in moves.items()})
    return replace(
        envisionment,
        states=tuple(
            State(state.extents, state.behaviour, state.count + count)
            for state, count in zip(envisionment.states, counts, strict=True)
        ),
        transitions=tuple(Transition(*ends, count) for ends, count in sorted(net.items())),
    )


def _states_at(states: tuple[State, ...], samples: Samples) -> Ints:
    tested = {extent.attribute for state in states for extent in state.extents}
    columns = {attribute: attribute_values(attribute, samples.columns) for attribute in tested}
    found = np.full(len(samples), -1)
    for index, state in enumerate(states):
        inside = np.ones(len(samples), dtype=bool)
        for extent in state.extents:
            if extent.low is not None:
                inside &= columns[extent.attribute] > extent.low
            if extent.high is not None:
                inside &= columns[extent.attribute] <= extent.high
        found[inside] = index
    return found


def _regions(tree: Tree) -> Iterator[tuple[int, tuple[Extent, ...]]]:
    landmarks: dict[Attribute, set[float]] = {}
    for node in tree.nodes:
        if node.attribute and node.attribute.numerator in tree.sensors:
            for threshold, pair in zip(node.thresholds, pairwise(node.children), strict=True):
                if not any(tree.nodes[child].children for child in pair):
                    landmarks.setdefault(node.attribute, set()).add(threshold)
    for leaf, extents in tree.leaf_extents().items():
        pieces = [_pieces(extent, landmarks.get(extent.attribute, set())) for extent in extents]
        yield from ((leaf, region) for region in product(*pieces))


def _pieces(extent: Extent, landmarks: set[float]) -> list[Extent]:
    """Cut at the landmarks well inside, for one near an end is that end, measured again."""
    if not landmarks:
        return [extent]
    margin = (max(landmarks) - min(landmarks)) / 6
    cuts: list[float | None] = [extent.low]
    for landmark in sorted(landmarks):
        clear_below = cuts[-1] is None or landmark > cuts[-1] + margin
        if clear_below and (extent.high is None or landmark < extent.high - margin):
            cuts.append(landmark)
    return [Extent(extent.attribute, *ends) for ends in pairwise([*cuts, extent.high])]


def with_motions(
    envisionment: Envisionment, tree: Tree, samples: Samples, schema: Schema
) -> Envisionment:
    """Add each action's mean rates, place by place, if there are only a few actions."""
    axes = _axes(tree, schema)
    coverage = Coverage.of(tree, samples, schema, axes)
    return (
        replace(envisionment, axes=axes, motions=coverage.motions()) if coverage else envisionment
    )


def _axes(tree: Tree, schema: Schema) -> tuple[str, ...]:
    """The sensors that decide most, then those that the tree says most about."""

    def importance(name: str) -> tuple[int, int]:
        index = tree.sensors.index(name)
        decided = sum(node.count for node in tree.nodes if node.attribute == Attribute(name))
        return decided, sum(
            node.count for node in tree.nodes if node.behaviour.directions[index] in "+-"
        )

    continuous = [name for name in tree.sensors if not schema[name].values]
    chosen = sorted(continuous, key=importance, reverse=True)[:MOST_AXES]
    if len(continuous) > 2:
        chosen = [name for name in chosen if any(importance(name))]
    return tuple(name for name in continuous if name in chosen)
