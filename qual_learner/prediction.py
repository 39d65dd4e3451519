"""One prediction from both learners' models."""

import math

import numpy as np

from qual_learner.core.angles import wrap
from qual_learner.core.arrays import Bools, Floats, Ints
from qual_learner.core.model import Model
from qual_learner.core.trace import Trace
from qual_learner.core.variables import Variable
from qual_learner.ppade.predict import predict_directions as predict_by_tree
from qual_learner.rules.predict import predict_directions as predict_by_rules

_MOST_DISAGREEMENT = 0.1


def predict_directions(model: Model, trace: Trace) -> Floats:
    """Shape (rows, sensors): 1, -1, 0 or NaN, from each row and earlier ones alone.

    Rules suit some sensors and the tree others. For each, the model that has been right more
    often so far leads. The other fills its silences, as long as the two seldom disagree.
    """
    directions = predict_by_rules(model.rules, trace)
    by_tree = predict_by_tree(model.tree, trace)
    for place, sensor in enumerate(trace.schema.sensors):
        rules, tree = directions[:, place], by_tree[:, place]
        both = ~np.isnan(rules) & ~np.isnan(tree)
        outcome, window = _outcomes(model, trace, sensor)
        tree_hits, rule_hits = (_so_far(both & (said == outcome), window) for said in (tree, rules))
        tree_leads = tree_hits > rule_hits
        leader, other = np.where(tree_leads, tree, rules), np.where(tree_leads, rules, tree)
        in_accord = _so_far(both & (rules != tree)) <= _MOST_DISAGREEMENT * _so_far(both)
        directions[:, place] = np.where(np.isnan(leader) & in_accord, other, leader)
    return directions


def _outcomes(model: Model, trace: Trace, sensor: Variable) -> tuple[Floats, int]:
    """The way that the sensor went after each row, and how many rows later that was known."""
    sensing = model.rules.sensing_of(sensor.name)
    noise, window = sensing.noise, max(sensing.window, 1)
    values, change = trace.column(sensor.name), np.full(len(trace), np.nan)
    linked = trace.runs[window:] == trace.runs[:-window]
    change[:-window] = np.where(linked, values[window:] - values[:-window], np.nan)
    change = wrap(change, sensor.period)
    return np.sign(change) * (np.abs(change) > 2 * math.sqrt(2) * noise), window


def _so_far(events: Bools, lateness: int = 0) -> Ints:
    """For each row, count the events that are at least `lateness` rows old."""
    return np.cumsum(np.pad(events, (lateness, 0))[: len(events)])
