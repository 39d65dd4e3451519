"""The qualitative states that the robot has been in, and which led to which."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from qual_learner.core.arrays import Floats, Ints
from qual_learner.core.tree_model import (
    MOST_ACTIONS,
    Attribute,
    Envisionment,
    Extent,
    Motion,
    State,
    Transition,
    Tree,
)
from qual_learner.core.variables import Schema
from qual_learner.ppade.lookup import attribute_values
from qual_learner.ppade.samples import Samples

_MOST_AXES = 3
_ENOUGH = 2  # independent samples of one action in one cell
_CELLS = {1: (24, 16), 2: (24, 8), 3: (8, 5)}  # by the number of axes: for an angle, for others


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
    axes, (actions, taken) = _axes(tree, schema), _actions(tree, samples)
    if not axes or taken is None:
        return envisionment
    places = np.column_stack([samples.columns[name] for name in axes])
    sensors = [tree.sensors.index(name) for name in axes]
    rates, weights = samples.rates[:, sensors], samples.precisions[:, sensors]
    known = np.isfinite(places + rates).all(axis=1)
    if not known.any():
        return envisionment

    places, rates, weights, taken = (
        places[known],
        rates[known],
        weights[known],
        taken[known],
    )
    cells = _cells(taken, places, [schema[name].period for name in axes])
    _, first, cells, counts = np.unique(
        cells, return_index=True, return_inverse=True, return_counts=True
    )
    means = zip(
        actions[taken[first]].tolist(),
        _means(places, weights[:, [0] * len(axes)], cells).tolist(),
        _means(rates, weights, cells).tolist(),
        counts.tolist(),
        strict=True,
    )
    motions = (Motion(tuple(a), tuple(place), tuple(rate), n) for a, place, rate, n in means)
    return replace(envisionment, axes=axes, motions=tuple(motions))


def _cells(actions: Ints, places: Floats, periods: list[float | None]) -> Ints:
    cells = actions
    for period, column in zip(periods, places.T, strict=True):
        count = _CELLS[len(periods)][not period]
        width = (period or np.ptp(column) or 1.0) / count
        index = column // width % count if period else (column - column.min()) // width
        cells = cells * count + index.astype(int).clip(max=count - 1)
    return cells


def fair_weights(tree: Tree, samples: Samples, schema: Schema, sensors: list[str]) -> Floats:
    """Weigh samples so that where the robot lingered counts no more than where it had a look."""
    taken = _actions(tree, samples)[1]
    axes = [name for name in sensors if not schema[name].values]
    if taken is None or not 0 < len(axes) <= _MOST_AXES:
        return np.ones(len(samples))
    places = np.nan_to_num(np.column_stack([samples.columns[name] for name in axes]))
    cells = _cells(taken, places, [schema[name].period for name in axes])
    weights: Floats = (_ENOUGH * samples.spacings.max() / np.bincount(cells)[cells]).clip(max=1)
    return weights


def _actions(tree: Tree, samples: Samples) -> tuple[Floats, Ints | None]:
    """The distinct commands, and which each sample had; None if they are more than a few."""
    commands = np.column_stack([samples.columns[name] for name in tree.motors])
    taken = np.zeros(len(samples), dtype=np.int64)
    for column in commands.T:
        _, levels = np.unique(column, return_inverse=True)
        _, first, taken = np.unique(
            taken * len(samples) + levels, return_index=True, return_inverse=True
        )
        if len(first) > MOST_ACTIONS:
            return commands, None
    return commands[first], taken


def _axes(tree: Tree, schema: Schema) -> tuple[str, ...]:
    """The sensors that decide most, then those that the tree says most about."""

    def importance(name: str) -> tuple[int, int]:
        index = tree.sensors.index(name)
        decided = sum(node.count for node in tree.nodes if node.attribute == Attribute(name))
        return decided, sum(
            node.count for node in tree.nodes if node.behaviour.directions[index] in "+-"
        )

    continuous = [name for name in tree.sensors if not schema[name].values]
    chosen = sorted(continuous, key=importance, reverse=True)[:_MOST_AXES]
    if len(continuous) > 2:
        chosen = [name for name in chosen if any(importance(name))]
    return tuple(name for name in continuous if name in chosen)


def _means(values: Floats, weights: Floats, cells: Ints) -> Floats:
    sums = [
        np.bincount(cells, v * w) / np.bincount(cells, w)
        for v, w in zip(values.T, weights.T, strict=True)
    ]
    return np.column_stack(sums)
