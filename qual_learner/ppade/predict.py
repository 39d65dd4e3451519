"""What a tree expects each sensor to do next."""

import numpy as np

from qual_learner.core.arrays import Floats
from qual_learner.core.trace import Trace
from qual_learner.core.tree_model import TreeModel
from qual_learner.ppade.lookup import claims, nodes_at


def predict_directions(model: TreeModel, trace: Trace) -> Floats:
    """Shape (rows, sensors): 1, -1, 0, or NaN where the tree can't say. No later row is read."""
    tree, names = model.tree, list(trace.schema.sensor_names)
    directions = np.full((len(trace), len(names)), np.nan)
    if not tree.nodes or not len(trace):
        return directions

    issued = _issuing_rows(trace, tree.delay - tree.step / 2 if tree.lag else 0.0)
    in_force = (issued >= 0) & ~trace.overridden[issued]
    columns = {name: trace.column(name)[issued] for name in tree.motors}
    for name in tree.sensors:
        columns[name] = trace.column(name) if name in names else np.full(len(trace), np.nan)
    nodes = nodes_at(tree, columns)
    is_tried = np.array([node.count > 0 for node in tree.nodes])[nodes]  # the rest are guesses
    for name, claimed in zip(tree.sensors, claims(tree).T, strict=True):
        if name in names:
            answered = in_force & is_tried & np.isfinite(columns[name])
            directions[answered, names.index(name)] = claimed[nodes[answered]]
    return directions


def _issuing_rows(trace: Trace, delay: float) -> np.ndarray:
    """For each row, the newest that is at least `delay` older, or -1. Clocks may restart."""
    if not delay:
        return np.arange(len(trace))
    steps = np.diff(trace.times, prepend=trace.times[0])
    clock = np.where(steps < 0, 2 * delay, steps).cumsum()
    issued = np.searchsorted(clock, clock - delay, side="right") - 1
    recording = (steps < 0).cumsum()
    return np.where(recording[issued] == recording, issued, -1)
