"""Taking claims out of a finished tree, with the tests and the states that only they needed."""

from collections import Counter
from dataclasses import dataclass, field, replace

from qual_learner.core.arrays import Bools
from qual_learner.core.tree_model import (
    Behaviour,
    Envisionment,
    Extent,
    State,
    Transition,
    Tree,
    TreeModel,
    TreeNode,
)


@dataclass
class _Subtree:
    """A node whose children are objects, and the old leaves that it covers."""

    node: TreeNode
    leaves: list[int]
    children: list["_Subtree"] = field(default_factory=list)


def withdrawn(model: TreeModel, is_void: Bools) -> TreeModel:
    """Blank the claims in `is_void`, of shape (nodes, sensors), and join leaves that then agree."""
    old = model.tree
    blanked = [
        replace(node, behaviour=_blanked(node.behaviour, void.tolist()))
        for node, void in zip(old.nodes, is_void, strict=True)
    ]
    if tuple(blanked) == old.nodes:
        return model
    subtrees, nodes = [_joined(blanked, 0)], []
    for subtree in subtrees:
        children = range(len(subtrees), len(subtrees) + len(subtree.children))
        nodes.append(replace(subtree.node, children=tuple(children)))
        subtrees += subtree.children
    tree = replace(old, nodes=tuple(nodes))
    heirs = {leaf: i for i, each in enumerate(subtrees) for leaf in each.leaves}  # the deepest last
    return replace(model, tree=tree, envisionment=_regrouped(model, tree, heirs))


def _blanked(behaviour: Behaviour, is_void: list[bool]) -> Behaviour:
    def blank(text: str) -> str:
        each = len(text) // len(is_void)  # characters for each sensor
        return "".join("?" if is_void[i // each] else sign for i, sign in enumerate(text))

    return Behaviour(blank(behaviour.directions), blank(behaviour.signs))


def _joined(nodes: list[TreeNode], index: int) -> _Subtree:
    node = nodes[index]
    if not node.children:
        return _Subtree(node, [index])
    children, thresholds = [_joined(nodes, node.children[0])], []
    for threshold, child in zip(node.thresholds, node.children[1:], strict=True):
        last, new = children[-1], _joined(nodes, child)
        is_alike = last.node.behaviour.directions == new.node.behaviour.directions
        if is_alike and not (last.children or new.children):
            children[-1] = _Subtree(_pooled(last.node, new.node), last.leaves + new.leaves)
        else:
            children.append(new)
            thresholds.append(threshold)
    if not thresholds:
        return children[0]
    return _Subtree(replace(node, thresholds=tuple(thresholds)), [], children)


def _pooled(first: TreeNode, second: TreeNode) -> TreeNode:
    """Its purity is a lower bound, since it still counts what contradicted a withdrawn claim."""
    count = first.count + second.count
    purity = (first.purity * first.count + second.purity * second.count) / count if count else 1.0
    pairs = zip(first.behaviour.signs, second.behaviour.signs, strict=True)
    signs = "".join(one if one == other else "?" for one, other in pairs)
    return TreeNode(Behaviour(first.behaviour.directions, signs), count, purity)


def _regrouped(model: TreeModel, tree: Tree, heirs: dict[int, int]) -> Envisionment:
    """The states of leaves that were joined become one."""
    old_regions, regions = model.tree.leaf_extents(), tree.leaf_extents()
    joined = Counter(heirs.values())
    counts: Counter[State] = Counter()
    keys = []
    for state in model.envisionment.states:
        leaf = next(heirs[i] for i, region in old_regions.items() if _within(state.extents, region))
        extents = regions[leaf] if joined[leaf] > 1 else state.extents
        keys.append(State(extents, tree.nodes[leaf].behaviour, 0))
        counts[keys[-1]] += state.count
    places = [list(counts).index(key) for key in keys]
    moves: Counter[tuple[int, int]] = Counter()
    for move in model.envisionment.transitions:
        if places[move.source] != places[move.target]:
            moves[places[move.source], places[move.target]] += move.count
    return replace(
        model.envisionment,
        states=tuple(replace(state, count=count) for state, count in counts.items()),
        transitions=tuple(Transition(*ends, count) for ends, count in sorted(moves.items())),
    )


def _within(inner: tuple[Extent, ...], outer: tuple[Extent, ...]) -> bool:
    own = {extent.attribute: extent for extent in inner}
    return all(
        (part := own.get(whole.attribute)) is not None
        and (whole.low is None or (part.low is not None and part.low >= whole.low))
        and (whole.high is None or (part.high is not None and part.high <= whole.high))
        for whole in outer
    )
