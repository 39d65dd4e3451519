"""Learning a qualitative tree and its envisionment from a trace."""

from dataclasses import replace
from itertools import compress

import numpy as np

from qual_learner.core.arrays import Floats, Ints
from qual_learner.core.delay import find_response
from qual_learner.core.trace import Trace
from qual_learner.core.tree_model import Attribute, Behaviour, Tree, TreeModel, TreeNode
from qual_learner.core.variables import Schema
from qual_learner.ppade.chain_rule import command_attributes, path_signs
from qual_learner.ppade.envisionment import count_states, envision, fair_weights, with_motions
from qual_learner.ppade.evidence import commands_matter, predictable, tells_time
from qual_learner.ppade.growing import Branch, Grower, join, prune, rank
from qual_learner.ppade.lookup import attribute_values, visits
from qual_learner.ppade.samples import (
    CLASSES,
    Samples,
    excerpt,
    measure_sensors,
    take_samples,
    usual_step,
)
from qual_learner.ppade.settings import BEST, Settings
from qual_learner.ppade.thresholds import settle

MOST_SENSORS = 12  # of more, those that answer the motors most clearly are kept
_RELIABLE = 0.75  # the share of votes that makes a claim
_LEAST_PRICE = 0.45  # of an independent sample
_SETTLED = 5000  # rows; a younger tree is cheap to grow, and its thresholds still move
_REGROWTH = 1.5


def learn_tree(
    trace: Trace, previous: TreeModel | None = None, settings: Settings = BEST
) -> TreeModel:
    """Learn from the whole trace. `previous` was learned from its first rows, and saves time."""
    if previous and settings.updates and (updated := _update(trace, previous, settings)):
        return updated
    steps, trace = len(trace), excerpt(trace)
    tree = _measure(trace, settings) if trace.links.any() else Tree()
    samples = take_samples(trace, tree, settings.method) if tree.sensors else None
    if not samples:
        return TreeModel(steps=steps, grown=steps)
    tree = replace(tree, nodes=_grow(tree, samples, trace.schema, settings))
    envisionment = with_motions(envision(tree, samples), tree, samples, trace.schema)
    return TreeModel(tree, envisionment, steps, steps)


def _measure(trace: Trace, settings: Settings) -> Tree:
    """Make a tree with no nodes yet, which says how the trace is to be read."""
    sensors = [sensor.name for sensor in trace.schema.sensors]
    motors = tuple(motor.name for motor in trace.schema.motors)
    if not sensors or not motors:
        return Tree()
    step, lag = usual_step(trace), 0
    if settings.finds_delay or len(sensors) > MOST_SENSORS:
        response = find_response(trace)
        lag = response.lag if settings.finds_delay else 0
        kept = np.sort(np.argsort(-response.scores, kind="stable")[:MOST_SENSORS])
        sensors = [sensors[index] for index in kept]
    noise, windows = (0.0,) * len(sensors), (1,) * len(sensors)
    if settings.method != "differences":
        noise, windows = measure_sensors(trace, sensors, lag, step)
    return Tree(tuple(sensors), motors, (), lag * step, step, noise, windows)


def _grow(tree: Tree, samples: Samples, schema: Schema, settings: Settings) -> tuple[TreeNode, ...]:
    attributes = command_attributes(tree.motors, samples.columns)
    commands = len(attributes)
    attributes += [
        Attribute(name)
        for name in tree.sensors
        if schema[name].period or not tells_time(samples.columns[name])
    ]
    values = np.stack([attribute_values(attribute, samples.columns) for attribute in attributes]).T
    ranks, votes, rows = rank(values), samples.votes, np.arange(len(samples))
    if settings.sceptical:
        votes = votes * predictable(votes, ranks, samples.spacings)[:, None]
    voting = votes.any(axis=(0, 2))
    weights = fair_weights(tree, samples, schema, list(compress(tree.sensors, voting)))
    least_price = _LEAST_PRICE * samples.spacings[voting].max(initial=1)

    least_votes = samples.spacings / 2
    root = Branch(rows, votes.sum(axis=0), least_price)
    if not settings.sceptical or commands_matter(votes, ranks[:, :commands], samples.holds):
        grower = Grower(values, ranks, commands, votes, weights, samples.holds, least_price)
        root = grower.grow()
        _simplify(root, least_votes, settings.most_leaves)
        settle(root, values, commands, votes * weights[:, None, None], samples.rates)
        grower.recount(root, rows)
        _simplify(root, least_votes, settings.most_leaves)

    shape = replace(tree, nodes=tuple(_nodes(root, attributes, least_votes)))
    nodes = list(shape.nodes)
    motors = np.column_stack([samples.columns[name] for name in tree.motors])
    for index, reached in visits(shape, samples.columns, rows):
        directions = nodes[index].behaviour.directions
        behaviour = Behaviour(directions, path_signs(directions, motors[reached]))
        purity = 1 - _contradictions(directions, samples, reached) / len(reached)
        nodes[index] = replace(nodes[index], behaviour=behaviour, count=len(reached), purity=purity)
    return tuple(nodes)


def _directions(branch: Branch, least_votes: Floats) -> str:
    tally = branch.tally
    claimed = tally.max(axis=1) >= np.maximum(_RELIABLE * tally.sum(axis=1), least_votes)
    return "".join(
        CLASSES[best] if sure else "?"
        for best, sure in zip(tally.argmax(axis=1), claimed, strict=True)
    )


def _simplify(root: Branch, least_votes: Floats, most_leaves: int) -> None:
    severity = 1.0
    while severity == 1 or root.leaves > most_leaves:
        prune(root, severity)
        _join_alike(root, least_votes)
        severity *= 1.4


def _join_alike(branch: Branch, least_votes: Floats) -> None:
    """Join neighbouring leaves that make the same claims."""
    for child in branch.children:
        _join_alike(child, least_votes)
    for index in reversed(range(len(branch.thresholds))):
        first, second = branch.children[index : index + 2]
        alike = _directions(first, least_votes) == _directions(second, least_votes)
        if alike and not first.children and not second.children:
            join(branch, index)
    if len(branch.children) == 1:
        branch.children = []


def _nodes(root: Branch, attributes: list[Attribute], least_votes: Floats) -> list[TreeNode]:
    """List the branches breadth first, with no counts yet."""
    branches, nodes = [root], []
    for branch in branches:
        directions = _directions(branch, least_votes)
        nodes.append(
            TreeNode(
                Behaviour(directions, ""),
                count=0,
                purity=1.0,
                attribute=attributes[branch.attribute] if branch.children else None,
                thresholds=tuple(map(float, branch.thresholds)),
                children=tuple(range(len(branches), len(branches) + len(branch.children))),
            )
        )
        branches += branch.children
    return nodes


def _contradictions(directions: str, samples: Samples, rows: Ints) -> int:
    """Count the samples in which some sensor clearly did other than is claimed."""
    against = np.array([[d not in ("?", kind) for kind in CLASSES] for d in directions])
    return int(np.count_nonzero((samples.votes[rows][:, against] > 0.99).any(axis=1)))


def _update(trace: Trace, previous: TreeModel, settings: Settings) -> TreeModel | None:
    """Count the new rows into the tree, unless they are many or they surprise it."""
    tree = previous.tree
    if not (tree.nodes and _SETTLED <= previous.steps <= len(trace) < _REGROWTH * previous.grown):
        return None
    if np.isnan(trace.values[previous.grown - 1, : len(tree.motors)]).any():
        return None  # the commands that it was grown from have been declared outdated
    first = previous.steps - 1  # the step from the last old row is new
    start = max(first - tree.lag - max(tree.windows), 0)
    leaves = [node.behaviour.directions for node in tree.nodes if not node.children]
    resting = {name for i, name in enumerate(tree.sensors) if any(d[i] == "0" for d in leaves)}
    samples = take_samples(excerpt(trace[start:]), tree, settings.method, first - start, resting)

    nodes = list(tree.nodes)
    for index, rows in visits(tree, samples.columns, np.arange(len(samples))) if samples else ():
        node = nodes[index]
        wrong = _contradictions(node.behaviour.directions, samples, rows)
        usual = (1 - node.purity) * len(rows)
        tolerated = usual + 3 * np.sqrt((usual + 1) * samples.spacings.max()) + node.count / 50
        if not node.children and wrong > tolerated:
            return None
        count = node.count + len(rows)
        nodes[index] = replace(
            node, count=count, purity=(node.purity * node.count + len(rows) - wrong) / count
        )
    envisionment = count_states(previous.envisionment, samples)
    return TreeModel(replace(tree, nodes=tuple(nodes)), envisionment, len(trace), previous.grown)
