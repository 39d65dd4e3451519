"""From samples to the nodes of a qualitative tree."""

from collections.abc import Callable
from dataclasses import replace
from itertools import compress

import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.core.tree_model import Attribute, Behaviour, Tree, TreeNode
from qual_learner.core.variables import Schema
from qual_learner.ppade.chain_rule import command_attributes, path_signs
from qual_learner.ppade.claims import Claims, held_out
from qual_learner.ppade.coverage import Coverage
from qual_learner.ppade.evidence import commands_matter, predictable, tells_time
from qual_learner.ppade.growing import Branch, Grower, join, prune, rank
from qual_learner.ppade.lookup import attribute_values, visits
from qual_learner.ppade.samples import Samples
from qual_learner.ppade.settings import Settings
from qual_learner.ppade.thresholds import settle

Claim = Callable[[Branch], str]

_LEAST_PRICE = 0.45  # of an independent sample


def fit_nodes(
    tree: Tree, samples: Samples, schema: Schema, settings: Settings
) -> tuple[TreeNode, ...]:
    """Grow, prune and settle the nodes of a tree that says how `samples` were taken."""
    attributes = command_attributes(tree.motors, samples.columns)
    commands = len(attributes)
    attributes += [
        Attribute(name)
        for name in tree.sensors
        if schema[name].period or not tells_time(samples.columns[name])
    ]
    columns, votes = samples.columns, samples.votes
    ranks = rank(_attribute_values(attributes, columns))
    if settings.sceptical:
        votes = votes * predictable(votes, ranks, samples.spacings, tree.noise)[:, None]
    voting = votes.sum(axis=(0, 2)) > 0
    least_price = _LEAST_PRICE * samples.spacings[voting].max(initial=1)
    axes = [name for name in compress(tree.sensors, voting) if not schema[name].values]
    coverage = Coverage.of(tree, samples, schema, axes)
    # A survey of a few actions tries each only once or twice in a place, and so can spare none.
    is_surveyed = bool(schema.actions) or all(motor.values for motor in schema.motors)
    is_sparse = coverage is not None and (is_surveyed or not coverage.is_repeated)
    unseen = held_out(samples) & (settings.sceptical and not is_sparse)
    claims = Claims(samples, unseen)
    final = claims.proven if settings.sceptical else claims.voted

    root = Branch(np.arange(len(samples)), votes.sum(axis=0), least_price)
    if not settings.sceptical or commands_matter(votes, ranks[:, :commands], samples.holds):
        weights = coverage.weights() if coverage else np.ones(len(samples))
        votes = votes * weights[:, None, None]
        in_hold = np.bincount(samples.holds, weights * ~unseen)[samples.holds]
        by_hold = np.divide(1, in_hold, out=np.zeros(len(samples)), where=in_hold > 0)
        if coverage and settings.guesses:
            guessed, faint = coverage.guesses()
            columns = {name: np.append(columns[name], guessed[name]) for name in columns}
            votes, by_hold = np.concatenate((votes, faint)), np.pad(by_hold, (0, len(faint)))
        values = _attribute_values(attributes, columns)
        every_row = np.arange(len(votes))
        fitted = np.delete(every_row, np.flatnonzero(unseen))
        grower = Grower(values, commands, votes, by_hold, least_price, fitted, settings)
        root = grower.grow()
        _simplify(root, claims.voted, settings.most_leaves)
        settle(root, values, commands, votes, samples.rates)
        grower.recount(root, fitted)
        _simplify(root, claims.voted, settings.most_leaves)
        grower.recount(root, every_row)
        _join_alike(root, final)
    return _counted(replace(tree, nodes=tuple(_nodes(root, attributes, final))), samples, columns)


def _counted(tree: Tree, samples: Samples, columns: dict[str, Floats]) -> tuple[TreeNode, ...]:
    """Fill in signs, counts and purities. `columns` are those of the samples, then any guesses."""
    nodes = list(tree.nodes)
    motors = np.column_stack([columns[name] for name in tree.motors])
    for index, reached in visits(tree, columns, np.arange(len(motors))):
        directions, seen = nodes[index].behaviour.directions, reached[reached < len(samples)]
        behaviour = Behaviour(directions, path_signs(directions, motors[reached]))
        purity = 1 - samples.contradictions(directions, seen) / max(len(seen), 1)
        nodes[index] = replace(nodes[index], behaviour=behaviour, count=len(seen), purity=purity)
    return tuple(nodes)


def _attribute_values(attributes: list[Attribute], columns: dict[str, Floats]) -> Floats:
    return np.stack([attribute_values(attribute, columns) for attribute in attributes]).T


def _simplify(root: Branch, claim: Claim, most_leaves: int) -> None:
    severity = 1.0
    while severity == 1 or root.leaves > most_leaves:
        prune(root, severity)
        _join_alike(root, claim)
        severity *= 1.4


def _join_alike(branch: Branch, claim: Claim) -> None:
    """Join neighbouring leaves that make the same claims."""
    for child in branch.children:
        _join_alike(child, claim)
    for index in reversed(range(len(branch.thresholds))):
        first, second = branch.children[index : index + 2]
        if not first.children and not second.children and claim(first) == claim(second):
            join(branch, index)
    if len(branch.children) == 1:
        branch.children = []


def _nodes(root: Branch, attributes: list[Attribute], claim: Claim) -> list[TreeNode]:
    """List the branches breadth first, with no counts yet."""
    branches, nodes = [root], []
    for branch in branches:
        nodes.append(
            TreeNode(
                Behaviour(claim(branch), ""),
                count=0,
                purity=1.0,
                attribute=attributes[branch.attribute] if branch.children else None,
                thresholds=tuple(map(float, branch.thresholds)),
                children=tuple(range(len(branches), len(branches) + len(branch.children))),
            )
        )
        branches += branch.children
    return nodes
