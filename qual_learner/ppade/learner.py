"""Learning a qualitative tree and its envisionment from a trace."""

from dataclasses import replace

import numpy as np

from qual_learner.core.trace import Trace
from qual_learner.core.tree_model import Tree, TreeModel
from qual_learner.ppade.envisionment import count_states, envision, with_motions
from qual_learner.ppade.fitting import fit_nodes
from qual_learner.ppade.lookup import visits
from qual_learner.ppade.response import find_response
from qual_learner.ppade.samples import excerpt, take_samples
from qual_learner.ppade.settings import BEST, Settings
from qual_learner.signals.channels import Channel, read_channels
from qual_learner.signals.readings import usual_step

MOST_SENSORS = 12  # of more, those that answer the motors most clearly are kept
_WIDEST = 12  # rows on each side of a slope; wider windows would blur the thresholds
_SETTLED = 5000  # rows; a younger tree is cheap to grow, and its thresholds still move
_REGROWTH = 1.5


def learn_tree(
    trace: Trace, previous: TreeModel | None = None, settings: Settings = BEST
) -> TreeModel:
    """Learn from the whole trace. `previous` was learned from its first rows, and saves time."""
    if previous and settings.updates and (updated := _update(trace, previous, settings)):
        return updated
    steps, trace = len(trace), excerpt(trace)
    if not (trace.links.any() and trace.schema.motors and trace.schema.sensors):
        return TreeModel(steps=steps, grown=steps)
    tree, channels = _measure(trace, settings)
    samples = take_samples(trace, tree, channels, settings.method)
    if not samples:
        return TreeModel(steps=steps, grown=steps)
    tree = replace(tree, nodes=fit_nodes(tree, samples, trace.schema, settings))
    envisionment = with_motions(envision(tree, samples), tree, samples, trace.schema)
    return TreeModel(tree, envisionment, steps, steps)


def _measure(trace: Trace, settings: Settings) -> tuple[Tree, dict[str, Channel]]:
    """Make a tree with no nodes yet, which says how its sensors' channels are to be read."""
    sensors, motors = trace.schema.sensor_names, trace.schema.motor_names
    step, lag = usual_step(trace), 0
    if settings.finds_delay or len(sensors) > MOST_SENSORS:
        response = find_response(trace)
        lag = response.lag if settings.finds_delay else 0
        kept = np.sort(np.argsort(-response.scores, kind="stable")[:MOST_SENSORS])
        sensors = tuple(sensors[index] for index in kept)
    channels = read_channels(trace, sensors, settings.denoises)
    noise = tuple(channel.noise for channel in channels.values())
    windows = tuple(
        max(min((channel.window + 1) // 2, _WIDEST), channel.spacing) if settings.denoises else 1
        for channel in channels.values()
    )
    return Tree(sensors, motors, (), lag * step, step, noise, windows), channels


def _update(trace: Trace, previous: TreeModel, settings: Settings) -> TreeModel | None:
    """Count the new rows into the tree, unless they are many or they surprise it."""
    tree = previous.tree
    blank = int(np.argmax(~np.isnan(trace.commands).any(axis=1))) if len(trace) else 0  # outdated
    steps, kept, grown = (count - blank for count in (previous.steps, len(trace), previous.grown))
    if not (tree.nodes and _SETTLED <= steps <= kept < _REGROWTH * grown):
        return None
    if np.isnan(trace.commands[previous.grown - 1]).any():
        return None  # the commands that it was grown from have been declared outdated
    first = previous.steps - 1  # the step from the last old row is new
    start = max(first - tree.lag - max(tree.windows), 0)
    leaves = [node.behaviour.directions for node in tree.nodes if not node.children]
    resting = {name for i, name in enumerate(tree.sensors) if any(d[i] == "0" for d in leaves)}
    recent = excerpt(trace[start:])
    channels = read_channels(recent, tree.sensors, settings.denoises)
    samples = take_samples(recent, tree, channels, settings.method, first - start, resting)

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
