"""Where a row of values falls in a tree and in an envisionment. Needs only NumPy."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping

import numpy as np

from qual_learner.core.arrays import Floats, Ints
from qual_learner.core.tree_model import Attribute, Envisionment, Extent, Tree

DIRECTIONS = {"+": 1.0, "-": -1.0, "0": 0.0, "?": math.nan}


def attribute_values(attribute: Attribute, columns: Mapping[str, Floats]) -> Floats:
    """A ratio is known only where its denominator is positive, as it was when learned."""
    values = columns[attribute.numerator]
    if not attribute.denominator:
        return values
    denominator = columns[attribute.denominator]
    return values / np.where(denominator > 0, denominator, np.nan)


def _value(attribute: Attribute, row: Mapping[str, float]) -> float:
    """`attribute_values` for one row, as each step needs, without NumPy's overhead."""
    if not attribute.denominator:
        return row[attribute.numerator]
    denominator = row[attribute.denominator]
    return row[attribute.numerator] / denominator if denominator > 0 else math.nan


def node_at(tree: Tree, row: Mapping[str, float]) -> int:
    """Find a row's leaf, or the node whose attribute is unobserved. The tree is not empty."""
    index = 0
    while (node := tree.nodes[index]).attribute:
        value = _value(node.attribute, row)
        if math.isnan(value):
            break
        index = node.children[bisect_left(node.thresholds, value)]
    return index


def visits(tree: Tree, columns: Mapping[str, Floats], rows: Ints) -> Iterator[tuple[int, Ints]]:
    """Yield each node that any of `rows` passes through, with those rows, parents first."""
    waiting = [(0, rows)]
    while waiting:
        index, rows = waiting.pop()
        yield index, rows
        node = tree.nodes[index]
        if node.attribute:
            values = attribute_values(node.attribute, columns)[rows]
            branch = np.where(np.isnan(values), -1, np.searchsorted(node.thresholds, values))
            shares = ((child, rows[branch == i]) for i, child in enumerate(node.children))
            waiting += [(child, share) for child, share in shares if len(share)]


def nodes_at(tree: Tree, columns: Mapping[str, Floats]) -> Ints:
    """`node_at`, for many rows at once."""
    found = np.zeros(len(next(iter(columns.values()))), dtype=np.int64)
    for index, rows in visits(tree, columns, np.arange(len(found))):
        found[rows] = index
    return found


def claims(tree: Tree) -> Floats:
    """Shape (nodes, sensors): 1, -1, 0, or NaN for no claim."""
    return np.array([[DIRECTIONS[d] for d in node.behaviour.directions] for node in tree.nodes])


def state_at(envisionment: Envisionment, row: Mapping[str, float]) -> int | None:
    """Find a row's qualitative state, if the robot has ever been in it."""
    for index, state in enumerate(envisionment.states):
        if all(_holds(extent, _value(extent.attribute, row)) for extent in state.extents):
            return index
    return None


def _holds(extent: Extent, value: float) -> bool:
    low = -math.inf if extent.low is None else extent.low
    return low < value <= (math.inf if extent.high is None else extent.high)
