"""The peer of the tree learner: a scikit-learn tree on the signs of plain differences."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from qual_learner.bench.truth.ball import Score, grid, score_directions
from qual_learner.core.angles import wrap
from qual_learner.core.arrays import Floats
from qual_learner.core.robot import Robot
from qual_learner.core.trace import Trace

_LEAVES = 24


def examples(trace: Trace) -> tuple[Floats, Floats]:
    """The attributes, L/R among them, and one class for the directions of bd and ba together."""
    columns = {name: trace.column(name) for name in trace.schema.names}
    changes = np.diff(columns["bd"], append=np.nan), wrap(np.diff(columns["ba"], append=np.nan))
    rows = trace.links & np.isfinite(changes[0] + changes[1])
    classes = 2.0 * (changes[0] > 0) + (changes[1] > 0)
    return _attributes({name: values[rows] for name, values in columns.items()}), classes[rows]


def fit(attributes: Floats, classes: Floats) -> DecisionTreeClassifier:
    return DecisionTreeClassifier(max_leaf_nodes=_LEAVES, random_state=0).fit(attributes, classes)


def score_peer(robot: Robot, trace: Trace) -> Score:
    classes = fit(*examples(trace)).predict(_attributes(grid(robot)))
    return score_directions(robot, 2 * np.column_stack(np.divmod(classes, 2)) - 1)


def _attributes(columns: dict[str, Floats]) -> Floats:
    left, right = columns["L"], columns["R"]
    return np.column_stack((left / right, left, right, columns["bd"], columns["ba"]))
