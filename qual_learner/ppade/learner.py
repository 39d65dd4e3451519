"""Learning a qualitative tree and its envisionment from a trace."""

from dataclasses import replace

import numpy as np

from qual_learner.core.trace import Trace
from qual_learner.core.tree_model import Tree, TreeModel
from qual_learner.ppade.delay import find_response
from qual_learner.ppade.envisionment import count_states, envision, with_motions
from qual_learner.ppade.fitting import fit_nodes
from qual_learner.ppade.lookup import visits
from qual_learner.ppade.samples import excerpt, measure_sensors, take_samples, usual_step
from qual_learner.ppade.settings import BEST, Settings

MOST_SENSORS = 12  # of more, those that answer the motors most clearly are kept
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
    tree = replace(tree, nodes=fit_nodes(tree, samples, trace.schema, settings))
    envisionment = with_motions(envision(tree, samples), tree, samples, trace.schema)
    return TreeModel(tree, envisionment, steps, steps)


def _measure(trace: Trace, settings: Settings) -> Tree:
    """Make a tree with no nodes yet, which says how the trace is to be read."""
    sensors = list(trace.schema.sensor_names)
    motors = trace.schema.motor_names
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


def _update(trace: Trace, previous: TreeModel, settings: Settings) -> TreeModel | None:
    """Count the new rows into the tree, unless they are many or they surprise it."""
    tree = previous.tree
    if not (tree.nodes and _SETTLED <= previous.steps <= len(trace) < _REGROWTH * previous.grown):
        return None
    if np.isnan(trace.commands[previous.grown - 1]).any():
        return None  # the commands that it was grown from have been declared outdated
    first = previous.steps - 1  # the step from the last old row is new
    start = max(first - tree.lag - max(tree.windows), 0)
    leaves = [node.behaviour.directions for node in tree.nodes if not node.children]
    resting = {name for i, name in enumerate(tree.sensors) if any(d[i] == "0" for d in leaves)}
    samples = take_samples(excerpt(trace[start:]), tree, settings.method, first - start, resting)

    nodes = list(tree.nodes)
    for index, rows in visits(tree, samples.columns, np.arange(len(samples))) if samples else ():
        node = nodes[index]
        wrong = samples.contradictions(node.behaviour.directions, rows)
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
